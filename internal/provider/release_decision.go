package provider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"terraform.local/terraform-provider-helm/internal/chart"
	"terraform.local/terraform-provider-helm/internal/release"
	"terraform.local/terraform-provider-helm/internal/values"
)

var (
	valueArguments     = []string{"values", "set", "set_list", "set_sensitive"}
	writeOnlyArguments = []string{"values_wo", "set_wo"}
	// otherInputs are the remaining arguments that bear on whether Helm runs.
	otherInputs = []string{"postrender", "labels", "description", "reuse_values", "reset_values", "set_wo_revision", "values_wo_revision", "drift"}
)

// answer is the answer to "will Helm run?".
type answer int

const (
	helmRests answer = iota
	// helmMayRun means that an input is not known until apply.
	helmMayRun
	// helmRunsOnDrift means that state cannot say what the new drift settings will find.
	helmRunsOnDrift
	helmRuns
)

// change is what a configuration asks of one resource. For a create, have and prior are nil.
type change struct {
	*shared
	*call
	// want is the configuration with its defaults filled in.
	want, have             *releaseModel
	config, planned, prior attributes
	private                private

	answer answer
	// chart is nil if it is not needed, or not known yet.
	chart *chart.Chart
}

// decide never looks at a rendering, or a chart with a random value would
// never settle. Terraform plans twice and Update asks again, and all three
// must agree, so what it knows of the cluster comes from state.
func (c *change) decide(ctx context.Context) error {
	inputs, err := c.compareInputs(ctx)
	if err != nil {
		return err
	}
	c.answer = inputs
	policy := c.want.driftPolicy()
	switch {
	case c.have.Status.ValueString() != release.StatusDeployed || c.private.Unrecorded || c.private.Unapplied:
		c.answer = helmRuns
	case !policy.Correct || !c.config.known("drift"):
	case c.config.differ(c.prior, "drift") && !reflect.DeepEqual(policy, c.have.driftPolicy()):
		if c.answer == helmRests {
			c.answer = helmRunsOnDrift
		}
	case len(c.have.Drifted) > 0:
		c.answer = helmRuns
	}
	return c.compareChart(ctx, inputs)
}

func (c *change) compareInputs(ctx context.Context) (answer, error) {
	if !c.config.known(slices.Concat(valueArguments, otherInputs)...) {
		return helmMayRun, nil
	}
	if c.private.Imported {
		return c.compareWithRecord(ctx)
	}
	want, have := c.want, c.have
	newRevision := want.SetWORevision != have.SetWORevision || want.ValuesWORevision != have.ValuesWORevision
	if newRevision && (c.private.HasWriteOnly || c.hasWriteOnly()) ||
		!reflect.DeepEqual(want.postRender(), have.postRender()) || edited(c.private.ScriptDigest, want.postRender().ScriptDigest()) ||
		!maps.Equal(textMap(want.Labels), textMap(have.Labels)) ||
		want.Description.ValueString() != "" && want.Description != have.Description ||
		have.reusesValues() && !want.reusesValues() {
		return helmRuns, nil
	}
	wanted, err := want.visibleValues()
	if err != nil {
		return 0, err
	}
	if had, err := have.visibleValues(); err == nil && values.Equal(wanted.Tree, had.Tree) {
		return helmRests, nil
	}
	// hashicorp/helm 2 kept set entries in an order of its own.
	if have.ChartDigest.IsNull() {
		return c.compareWithRecord(ctx)
	}
	return helmRuns, nil
}

// edited compares digests, of which an empty one says nothing.
func edited(before, now string) bool { return before != "" && now != "" && before != now }

func (c *change) hasWriteOnly() bool {
	return len(c.want.SetWO)+len(c.want.ValuesWO) > 0 || !c.config.known(writeOnlyArguments...)
}

// compareWithRecord is for state that does not say which inputs the release was given.
func (c *change) compareWithRecord(ctx context.Context) (answer, error) {
	if c.clusterUnknown || !c.config.known(writeOnlyArguments...) {
		return helmMayRun, nil
	}
	spec, err := c.spec()
	if err != nil {
		return 0, err
	}
	if matches, err := c.engine.Matches(ctx, spec, c.Report); err != nil || matches {
		return helmRests, err
	}
	return helmRuns, nil
}

// compareChart fetches the chart only if it may have changed, or if Helm needs it.
func (c *change) compareChart(ctx context.Context, inputs answer) error {
	source, deployed := c.want.source(), cmp.Or(c.have.Metadata, &metadataModel{})
	if !c.sourceKnown(c.config, source) {
		if c.answer != helmRests || c.planDiffers() {
			c.answer = helmMayRun
		}
		return nil
	}
	had := c.have.source()
	moved := source.Chart != had.Chart || source.Repository != had.Repository
	settled := !moved && !c.charts.Local(source) && source.Pins(deployed.Version.ValueString())
	if source.Version == "" && c.charts.Versioned(source) {
		// As in hashicorp/helm, an unset version moves on only together with another change.
		switch {
		case inputs == helmMayRun:
			c.answer = helmMayRun
			return nil
		case inputs == helmRests && (c.private.Imported || !moved && source.Devel == had.Devel):
			if source.Version = had.Version; !had.Pins(had.Version) {
				source.Version = deployed.Version.ValueString()
			}
			settled = !moved
		}
	}
	if settled && c.answer == helmRests && !c.appliesCRDs() {
		return nil
	}
	var err error
	if c.chart, err = c.resolve(ctx, source); err != nil {
		return err
	}
	same := c.chart.Digest == c.have.ChartDigest.ValueString()
	if c.have.ChartDigest.IsNull() {
		same = !edited(c.private.TemplatesDigest, c.chart.TemplatesDigest) && !edited(c.private.LocalDigest, c.chart.Digest)
	}
	// A version that was published again is installed only if Helm does run.
	if settled && !same && c.answer == helmMayRun {
		c.chart = nil
	}
	if !settled && (!same || c.chart.Name != deployed.Chart.ValueString() || c.chart.Version != deployed.Version.ValueString()) {
		c.answer = helmRuns
	}
	return nil
}

// planDiffers reports whether any argument differs from state, so that there is an update in any case.
func (c *change) planDiffers() bool {
	for name, planned := range c.planned {
		if !slices.Contains(computedAttributes, name) && !planned.Equal(c.prior[name]) {
			return true
		}
	}
	return !c.config["version"].IsNull() && c.config.differ(c.prior, "version") || !c.config["description"].IsNull() && c.config.differ(c.prior, "description")
}

// appliesCRDs reports whether crd_policy has just become "upgrade", which needs no revision to take effect.
func (c *change) appliesCRDs() bool {
	return c.want.CRDPolicy.ValueString() == crdUpgrade && c.want.CRDPolicy != c.have.CRDPolicy
}

func (s *shared) sourceKnown(config attributes, source chart.Source) bool {
	return config.known(sourceArguments...) && config.known("repository_password_wo") && (!s.chartsUnknown || s.charts.Local(source))
}

func (s *shared) resolve(ctx context.Context, source chart.Source) (*chart.Chart, error) {
	resolved, err := s.charts.Resolve(ctx, source)
	if err != nil {
		return nil, fmt.Errorf("the chart could not be loaded: %w", err)
	}
	return resolved, nil
}

// spec is the release as it should be.
func (c *change) spec() (release.Spec, error) {
	spec := c.want.spec(c.diags)
	spec.Memory, spec.WithManifest, spec.Chart = c.private.Memory, c.manifest, c.chart
	if c.private.Imported {
		spec.Memory.Marks = nil // The import hid everything, and the configuration knows better.
	}
	merged, err := c.want.merged()
	if err != nil {
		return spec, err
	}
	spec.Values, spec.Marks = merged.Tree, merged.Marks
	if c.have != nil {
		spec.DroppedLabels = slices.Collect(maps.Keys(c.have.Labels))
	}
	return spec, nil
}
