package provider

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/datasource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	resourceschema "github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/release"
)

type templateDataSource struct{ *shared }

var _ datasource.DataSourceWithConfigure = (*templateDataSource)(nil)

type templateModel struct {
	chartModel
	APIVersions []types.String `tfsdk:"api_versions"`
	KubeVersion types.String   `tfsdk:"kube_version"`
	IncludeCRDs types.Bool     `tfsdk:"include_crds"`
	IsUpgrade   types.Bool     `tfsdk:"is_upgrade"`
	ShowOnly    []types.String `tfsdk:"show_only"`
	SkipTests   types.Bool     `tfsdk:"skip_tests"`
	Validate    types.Bool     `tfsdk:"validate"`
	Timeouts    timeouts.Value `tfsdk:"timeouts"`

	CRDs      types.List   `tfsdk:"crds"`
	Manifests types.Map    `tfsdk:"manifests"`
	Notes     types.String `tfsdk:"notes"`
}

func (d *templateDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_template"
}

func (d *templateDataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.shared, _ = req.ProviderData.(*shared)
}

func (d *templateDataSource) Schema(ctx context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	described := chartAttributes()
	maps.Copy(described, map[string]resourceschema.Attribute{
		"api_versions":          optionalTexts("More entries for `.Capabilities.APIVersions`, unless `validate` is set."),
		"kube_version":          optionalText("`.Capabilities.KubeVersion`, unless `validate` is set.", "the Helm library's, `v1.20.0`"),
		"include_crds":          optionalBool("Put `crds/` in the output.", "`false`"),
		"is_upgrade":            optionalBool("Render with `.Release.IsUpgrade`.", "`false`"),
		"show_only":             optionalTexts("Patterns of the only files to put in the output, such as `templates/*.yaml`."),
		"skip_tests":            optionalBool("Leave the tests out of the output.", "`false`"),
		"disable_webhooks":      optionalBool("Leave the hooks out of the output.", "`false`"),
		"render_subchart_notes": optionalBool("Include the subcharts' notes.", "`false`"),
		"validate":              optionalBool("Render with the cluster's capabilities, and check that it serves every kind and that no object belongs to someone else.", "`false`"),
		"timeout":               storedCount("Seconds allowed for fetching and rendering. `0` is no limit.", defaultTimeout),
		"version":               optionalText("A version or a range.", "the newest, which it is then set to"),
	})
	attributes := forDataSource(described)
	attributes["namespace"], attributes["version"] = filledIn(attributes["namespace"]), filledIn(attributes["version"])
	restateSets(attributes)

	const inert = "It has no effect on a rendering, and is accepted only because hashicorp/helm accepts it. Defaults to none."
	const advice = "This argument has no effect on helm_template. Remove it."
	for _, name := range []string{"atomic", "create_namespace", "disable_openapi_validation", "replace", "reset_values", "reuse_values", "skip_crds", "wait"} {
		attributes[name] = schema.BoolAttribute{Optional: true, MarkdownDescription: inert, DeprecationMessage: advice}
	}
	limits := timeouts.AttributesWithOpts(ctx, timeouts.Opts{ReadDescription: "Limit on the whole read, such as `2m`. Defaults to none."}).(schema.SingleNestedAttribute)
	limits.MarkdownDescription = "A limit besides `timeout`. Defaults to none."
	const result = " A result: hashicorp/helm lets it be set, and overwrites it."
	maps.Copy(attributes, map[string]schema.Attribute{
		"description": schema.StringAttribute{Optional: true, MarkdownDescription: inert, DeprecationMessage: advice},
		"timeouts":    limits,
		"manifest":    schema.StringAttribute{Optional: true, Computed: true, MarkdownDescription: "The rendered YAML, secrets included." + result},
		"notes":       schema.StringAttribute{Optional: true, Computed: true, MarkdownDescription: "The chart's notes." + result},
		"manifests":   schema.MapAttribute{Optional: true, Computed: true, ElementType: types.StringType, MarkdownDescription: "`manifest` by file." + result},
		"crds":        schema.ListAttribute{Optional: true, Computed: true, ElementType: types.StringType, MarkdownDescription: "The files of `crds/`." + result},
	})
	resp.Schema = schema.Schema{MarkdownDescription: "A chart rendered as by `helm template`. It needs no cluster unless `validate` is set.", Attributes: attributes}
}

// restateSets gives the set family the types that it has in hashicorp/helm's data source.
func restateSets(attributes map[string]schema.Attribute) {
	for _, name := range []string{"set", "set_sensitive"} {
		list := attributes[name].(schema.ListNestedAttribute)
		attributes[name] = schema.SetNestedAttribute{Optional: true, MarkdownDescription: list.MarkdownDescription, NestedObject: list.NestedObject}
	}
	attributes["set_list"].(schema.ListNestedAttribute).NestedObject.Attributes["name"] = schema.StringAttribute{
		Optional: true, MarkdownDescription: "The path, as in `--set`. Defaults to none, which skips the entry.",
	}
	writeOnly := attributes["set_wo"].(schema.ListNestedAttribute)
	writeOnly.MarkdownDescription = "Like `set_sensitive`, and applied after it. A data source has no write-only arguments, so it is stored in state. Defaults to none."
	attributes["set_wo"] = writeOnly
}

func (d *templateDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	config := decode[templateModel](ctx, req.Config, &resp.Diagnostics)
	merged := mergeEntries(config.entries(nil), &resp.Diagnostics)
	spec := config.renderSpec()
	spec.Values, spec.Marks, spec.Deadline = merged.Tree, merged.Marks, deadline(ctx, config.Timeouts.Read, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	c := d.newCall(ctx, spec.Owner, &resp.Diagnostics, config.secrets())
	defer c.finish()
	c.warnOfValues(merged)
	rendering, err := d.render(ctx, config, &spec, c)
	if err != nil {
		c.fail("render", err)
		return
	}
	result := attributesOf(req.Config.Raw)
	result.set("id", config.Name)
	result.set("namespace", types.StringValue(spec.Namespace))
	result.set("manifest", types.StringValue(rendering.Manifest))
	result.set("manifests", textMapValue(rendering.Manifests))
	result.set("notes", types.StringValue(rendering.Notes))
	result.set("crds", textList(rendering.CRDs))
	if config.Version.IsNull() {
		result.set("version", types.StringValue(spec.Chart.Version))
	}
	resp.State.Raw = result.object(req.Config.Raw)
}

func (d *templateDataSource) render(ctx context.Context, config *templateModel, spec *release.Spec, c *call) (_ *release.Rendering, err error) {
	if d.clusterUnknown && config.Validate.ValueBool() {
		return nil, errClusterUnknown
	}
	if d.chartsUnknown && !d.charts.Local(config.source()) {
		return nil, errors.New("the provider's registry or repository settings are not known yet. Give the data source depends_on, so that it is read during the apply")
	}
	ctx, cancelWhole := spec.Bound(ctx)
	defer cancelWhole()
	ctx, cancel := cluster.WithTimeout(ctx, spec.Timeout)
	defer cancel()
	source := config.source()
	if d.charts.Local(source) {
		source.Version = ""
	}
	if spec.Chart, err = d.resolve(ctx, source); err != nil {
		return nil, err
	}
	if err := config.source().Admits(spec.Chart); err != nil && source.Version == "" {
		c.warn("was rendered from another version", sentence(err.Error()))
	}
	return d.engine.Template(ctx, *spec, release.TemplateOptions{
		KubeVersion: config.KubeVersion.ValueString(), APIVersions: texts(config.APIVersions),
		ShowOnly:    slices.DeleteFunc(texts(config.ShowOnly), func(pattern string) bool { return pattern == "" }),
		IncludeCRDs: config.IncludeCRDs.ValueBool(), IsUpgrade: config.IsUpgrade.ValueBool(),
		SkipTests: config.SkipTests.ValueBool(), Validate: config.Validate.ValueBool(),
	}, c.Report)
}
