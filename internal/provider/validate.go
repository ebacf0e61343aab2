package provider

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"k8s.io/apimachinery/pkg/util/validation"

	"terraform.local/terraform-provider-helm/internal/chart"
	"terraform.local/terraform-provider-helm/internal/health"
	"terraform.local/terraform-provider-helm/internal/release"
	"terraform.local/terraform-provider-helm/internal/values"
)

const invalidExpression = "Invalid CEL expression"

var (
	validName       = textValidator{"Invalid release name", release.ValidateName}
	validVersion    = textValidator{"Invalid chart version or range", chart.ValidateVersion}
	validExpression = textValidator{invalidExpression, func(source string) error {
		_, err := health.Compile(source)
		return err
	}}
	validNamespace = textValidator{"Invalid namespace", func(name string) error {
		if problems := validation.IsDNS1123Label(name); name != "" && len(problems) > 0 {
			return errors.New(strings.Join(problems, "; "))
		}
		return nil
	}}
)

type textValidator struct {
	summary string
	check   func(string) error
}

func (v textValidator) Description(context.Context) string         { return v.summary }
func (v textValidator) MarkdownDescription(context.Context) string { return v.summary }

func (v textValidator) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if req.ConfigValue.IsNull() || req.ConfigValue.IsUnknown() {
		return
	}
	if err := v.check(req.ConfigValue.ValueString()); err != nil {
		resp.Diagnostics.AddAttributeError(req.Path, v.summary, req.Path.String()+": "+err.Error())
	}
}

func (r *releaseResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config := decode[releaseModel](ctx, req.Config, &resp.Diagnostics)
	for key, value := range config.Labels {
		if err := release.ValidateLabel(key, value.ValueString()); err != nil {
			resp.Diagnostics.AddAttributeError(path.Root("labels").AtMapKey(key), "Invalid release label", key+": "+err.Error())
		}
	}
	// An entry that is not known yet may be what lets a later one make sense.
	entries := config.entries(config.ValuesWO)
	if attributesOf(req.Config.Raw).known(append(valueArguments, writeOnlyArguments...)...) {
		mergeEntries(entries, &resp.Diagnostics)
		return
	}
	for _, entry := range entries {
		if entry.Set == nil || attributesOf(req.Config.Raw).known(entry.Argument) {
			mergeEntries([]values.Entry{entry}, &resp.Diagnostics)
		}
	}
}

// mergeEntries gives its error no attribute path, since Terraform would print that line of the configuration.
func mergeEntries(entries []values.Entry, diags *diag.Diagnostics) *values.Merged {
	merged, err := values.Merge(entries)
	if err != nil {
		diags.AddError("Invalid chart values", err.Error()+".")
		return &values.Merged{}
	}
	return merged
}
