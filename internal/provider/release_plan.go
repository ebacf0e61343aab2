package provider

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/release"
)

var (
	// computedAttributes are all planned here, whatever the framework made of them.
	computedAttributes = []string{"id", "status", "metadata", "version", "description", "chart_digest", "manifest", "resources", "ready", "health", "drifted"}
	// deletionSettings are the way out of a blocked destroy, which reads them from state.
	deletionSettings = []string{"timeout", "timeouts", "wait", "wait_for_deletion", "deletion", "disable_webhooks"}
)

// newChange returns nil if anything cannot be decoded. For a create, state is null.
func (s *shared) newChange(ctx context.Context, config tfsdk.Config, plan tfsdk.Plan, state tfsdk.State, diags *diag.Diagnostics) *change {
	c := &change{shared: s, config: attributesOf(config.Raw), planned: attributesOf(plan.Raw), prior: attributesOf(state.Raw)}
	// The plan has the defaults, and the configuration has what no plan holds.
	wanted := attributesOf(plan.Raw)
	wanted.copyFrom(c.config, slices.Concat(computedAttributes, writeOnlyArguments, []string{"repository_password_wo"})...)
	c.want = decode[releaseModel](ctx, tfsdk.Plan{Schema: plan.Schema, Raw: wanted.object(plan.Raw)}, diags)
	secrets := c.want.secrets()
	if !state.Raw.IsNull() {
		c.have = decode[releaseModel](ctx, state, diags)
		secrets = append(secrets, c.have.secrets()...)
	}
	if diags.HasError() {
		return nil
	}
	c.call = s.newCall(ctx, c.want.owner(), diags, secrets)
	return c
}

func (r *releaseResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if r.shared == nil {
		return
	}
	private := loadPrivate(ctx, req.Private, &resp.Diagnostics)
	if req.Plan.Raw.IsNull() {
		r.warnOfCollateral(ctx, decode[releaseModel](ctx, req.State, &resp.Diagnostics), private, &resp.Diagnostics)
		return
	}
	c := r.newChange(ctx, req.Config, req.Plan, req.State, &resp.Diagnostics)
	if c == nil {
		return
	}
	defer c.finish()
	c.private = private

	var err error
	uninstalling := c.have != nil && c.have.Status.ValueString() == release.StatusUninstalling
	renamed := c.have != nil && (!c.config.known("name", "namespace") || c.want.owner() != c.have.owner())
	switch {
	case c.have == nil:
		err = c.planCreate(ctx)
	case renamed || uninstalling && !c.planned.differ(c.prior, deletionSettings...):
		// Terraform heeds those of these that change, and then plans the create.
		resp.RequiresReplace = path.Paths{path.Root("name"), path.Root("namespace"), path.Root("status")}
		c.planned.set("status", types.StringValue(release.StatusDeployed))
		r.warnOfCollateral(ctx, c.have, private, &resp.Diagnostics)
	case uninstalling:
		c.keepComputed()
	default:
		err = c.planUpdate(ctx)
	}
	if err != nil {
		c.fail("plan", err)
		return
	}
	resp.Plan.Raw = c.planned.object(req.Plan.Raw)
}

func (c *change) keepComputed() {
	for _, name := range computedAttributes {
		if c.config[name].IsNull() {
			c.planned[name] = c.prior[name]
		}
	}
}

// planCreate leaves id and metadata unknown, since configurations use them to make other things wait.
func (c *change) planCreate(ctx context.Context) (err error) {
	c.answer = helmRuns
	if source := c.want.source(); c.sourceKnown(c.config, source) {
		if c.chart, err = c.resolve(ctx, source); err != nil {
			return err
		}
	}
	c.planRevision()
	return c.checkInputs()
}

func (c *change) planUpdate(ctx context.Context) error {
	if err := c.decide(ctx); err != nil {
		return err
	}
	c.keepComputed()
	if c.answer == helmRests {
		if c.private.Imported && c.private.HasWriteOnly {
			c.planImportedValues()
		}
		if c.planned.differ(c.prior, "readiness", "wait_ready", "drift") {
			c.planned.setUnknown("ready", "health", "drifted")
		}
		return c.checkInputs()
	}
	c.planRevision()
	c.planMetadata()
	if err := c.checkInputs(); err != nil {
		return err
	}
	if c.answer == helmRuns && c.chart != nil && c.valuesKnown() && c.config.known("postrender") {
		c.showPreview(ctx)
	}
	return nil
}

// planImportedValues has the apply fill in what the import hid for want of a configuration.
func (c *change) planImportedValues() {
	metadata := *c.have.Metadata
	metadata.Notes, metadata.Values = types.StringUnknown(), types.StringUnknown()
	c.planned.set("metadata", metadata.value())
	c.planObservations()
}

func (c *change) planObservations() {
	c.planned.setUnknown("ready", "health", "drifted", "manifest", "resources")
	if !c.manifest && !c.manifestUnknown {
		c.planned.setNull("manifest", "resources")
	}
}

func (c *change) valuesKnown() bool {
	return c.config.known(slices.Concat(valueArguments, writeOnlyArguments)...)
}

// planRevision may make known only what will hold whether or not Helm runs in the end.
func (c *change) planRevision() {
	c.planned.set("status", types.StringValue(release.StatusDeployed))
	c.planned.setUnknown("chart_digest")
	c.planObservations()
	pinned := c.chart != nil && (c.answer != helmMayRun || !c.have.ChartDigest.IsNull())
	if pinned {
		c.planned.set("chart_digest", types.StringValue(c.chart.Digest))
	}
	if c.config["version"].IsNull() {
		if c.planned.setUnknown("version"); c.chart != nil && c.answer != helmMayRun {
			c.planned.set("version", types.StringValue(c.chart.Version))
		}
	}
	if c.config["description"].IsNull() {
		if c.planned.setNull("description"); c.answer == helmMayRun && !c.prior["description"].IsNull() {
			c.planned.setUnknown("description")
		}
	}
}

func (c *change) planMetadata() {
	if c.have.Metadata == nil {
		c.planned.setUnknown("metadata")
		return
	}
	metadata := *c.have.Metadata
	metadata.Revision, metadata.LastDeployed = types.Int64Unknown(), types.Int64Unknown()
	metadata.Chart, metadata.Version, metadata.AppVersion = types.StringUnknown(), types.StringUnknown(), types.StringUnknown()
	metadata.Notes, metadata.Values = types.StringUnknown(), types.StringUnknown()
	if c.chart != nil {
		metadata.Chart, metadata.Version = types.StringValue(c.chart.Name), types.StringValue(c.chart.Version)
		metadata.AppVersion = types.StringValue(c.chart.AppVersion)
	}
	if c.answer == helmRuns && c.valuesKnown() && c.config.known("reuse_values", "reset_values") && !c.want.reusesValues() && !c.hasWriteOnly() {
		if merged, err := c.want.merged(); err == nil {
			metadata.Values = types.StringValue(release.ShownValues(merged.Tree, merged.Marks))
		}
	}
	c.planned.set("metadata", metadata.value())
}

// checkInputs warns of doubtful values whenever they change, and lints whenever Helm runs.
func (c *change) checkInputs() error {
	if !c.valuesKnown() || c.answer == helmRests && !c.planned.differ(c.prior, valueArguments...) {
		return nil
	}
	merged, err := c.want.merged()
	if err != nil {
		return err
	}
	c.Add(merged.Marks.Secrets(merged.Tree)...)
	c.warnOfValues(merged)
	if c.answer == helmRuns && c.chart != nil && c.want.Lint.ValueBool() {
		if err := c.chart.Lint(c.release.Namespace, merged.Tree, c.want.SkipSchemaValidation.ValueBool()); err != nil {
			return fmt.Errorf("the chart does not pass helm lint:\n\n%w", err)
		}
	}
	return nil
}

func (s *shared) warnOfCollateral(ctx context.Context, have *releaseModel, private private, diags *diag.Diagnostics) {
	if s.clusterUnknown || diags.HasError() {
		return
	}
	c := s.newCall(ctx, have.owner(), diags, have.secrets())
	defer c.finish()
	spec := have.spec(diags)
	spec.Memory, spec.Deadline = private.Memory, deadline(ctx, have.Timeouts.Read, diags)
	lines, err := s.engine.Collateral(ctx, spec, c.Report)
	if err != nil {
		c.warn("may take more with it when it is destroyed", "That could not be checked: "+err.Error())
	} else if len(lines) > 0 {
		c.warn("takes more with it when it is destroyed", cluster.Bullets(lines))
	}
}
