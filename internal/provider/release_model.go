package provider

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/terraform-provider-helm/internal/chart"
	"terraform.local/terraform-provider-helm/internal/health"
	"terraform.local/terraform-provider-helm/internal/manifest"
	"terraform.local/terraform-provider-helm/internal/release"
	"terraform.local/terraform-provider-helm/internal/values"
)

// Defaults, in seconds.
const (
	defaultTimeout        = 300
	defaultFailureGrace   = 120
	defaultPendingTimeout = 3600
)

const (
	driftCorrect = "correct"
	driftIgnore  = "ignore"
	crdUpgrade   = "upgrade"
)

type releaseModel struct {
	chartModel
	observedModel

	RepositoryPasswordWO types.String            `tfsdk:"repository_password_wo"`
	ValuesWO             []types.String          `tfsdk:"values_wo"`
	ValuesWORevision     types.Int64             `tfsdk:"values_wo_revision"`
	SetWORevision        types.Int64             `tfsdk:"set_wo_revision"`
	Labels               map[string]types.String `tfsdk:"labels"`

	CleanupOnFail   types.Bool     `tfsdk:"cleanup_on_fail"`
	CRDPolicy       types.String   `tfsdk:"crd_policy"`
	DisableCRDHooks types.Bool     `tfsdk:"disable_crd_hooks"`
	ForceUpdate     types.Bool     `tfsdk:"force_update"`
	Lint            types.Bool     `tfsdk:"lint"`
	MaxHistory      types.Int64    `tfsdk:"max_history"`
	PendingTimeout  types.Int64    `tfsdk:"pending_timeout"`
	RecreatePods    types.Bool     `tfsdk:"recreate_pods"`
	RunTests        types.Bool     `tfsdk:"run_tests"`
	TakeOwnership   types.Bool     `tfsdk:"take_ownership"`
	Timeouts        timeouts.Value `tfsdk:"timeouts"`
	UpgradeInstall  types.Bool     `tfsdk:"upgrade_install"`
	WaitForDeletion types.Bool     `tfsdk:"wait_for_deletion"`
	WaitForJobs     types.Bool     `tfsdk:"wait_for_jobs"`
	Deletion        *deletionModel `tfsdk:"deletion"`
	Drift           *driftModel    `tfsdk:"drift"`

	ChartDigest types.String   `tfsdk:"chart_digest"`
	Drifted     []driftedModel `tfsdk:"drifted"`
	Resources   types.Map      `tfsdk:"resources"`
}

// observedModel is what the resource and the data source share: what to wait for, and what was seen.
type observedModel struct {
	WaitReady types.Bool      `tfsdk:"wait_ready"`
	Readiness *readinessModel `tfsdk:"readiness"`

	Status   types.String   `tfsdk:"status"`
	Metadata *metadataModel `tfsdk:"metadata"`
	Ready    types.Bool     `tfsdk:"ready"`
	Health   types.Object   `tfsdk:"health"`
}

type selectorModel struct {
	Kind      types.String `tfsdk:"kind"`
	Group     types.String `tfsdk:"group"`
	Namespace types.String `tfsdk:"namespace"`
	Name      types.String `tfsdk:"name"`
}

func (m selectorModel) selector() manifest.Selector {
	return manifest.Selector{Kind: m.Kind.ValueString(), Group: m.Group.ValueStringPointer(), Namespace: m.Namespace.ValueString(), Name: m.Name.ValueString()}
}

type readinessModel struct {
	Checks []*struct {
		selectorModel
		Ready  types.String `tfsdk:"ready"`
		Failed types.String `tfsdk:"failed"`
	} `tfsdk:"checks"`
	Ignore       []*selectorModel `tfsdk:"ignore"`
	FailureGrace types.Int64      `tfsdk:"failure_grace"`
}

type deletionModel struct {
	Ordered types.Bool `tfsdk:"ordered"`
	PVCs    types.Bool `tfsdk:"pvcs"`
	Hooks   types.Bool `tfsdk:"hooks"`
}

type driftModel struct {
	Policy types.String `tfsdk:"policy"`
	Ignore []*struct {
		selectorModel
		Paths []types.String `tfsdk:"paths"`
	} `tfsdk:"ignore"`
}

// addReadiness fills in what a Spec is waited for and judged by.
func (m *observedModel) addReadiness(spec *release.Spec, diags *diag.Diagnostics) {
	readiness := cmp.Or(m.Readiness, &readinessModel{})
	spec.WaitReady, spec.FailureGrace = m.WaitReady.ValueBool(), secondsOr(readiness.FailureGrace, defaultFailureGrace)
	for _, selector := range present(readiness.Ignore) {
		spec.Rules.Ignore = append(spec.Rules.Ignore, selector.selector())
	}
	compile := func(source types.String) *health.Expression {
		if source.IsNull() {
			return nil
		}
		expression, err := health.Compile(source.ValueString())
		if err != nil {
			diags.AddError(invalidExpression, err.Error())
		}
		return expression
	}
	for _, check := range present(readiness.Checks) {
		// Ready is null only while it is unknown.
		if ready := compile(check.Ready); ready != nil {
			spec.Rules.Checks = append(spec.Rules.Checks, health.Check{Selector: check.selector(), Ready: ready, Failed: compile(check.Failed)})
		}
	}
}

func (m *releaseModel) reusesValues() bool {
	return m.ReuseValues.ValueBool() && !m.ResetValues.ValueBool()
}

func (m *releaseModel) driftPolicy() release.DriftPolicy {
	drift := cmp.Or(m.Drift, &driftModel{})
	policy := release.DriftPolicy{Detect: drift.Policy.ValueString() != driftIgnore, Correct: drift.Policy.ValueString() == driftCorrect}
	for _, rule := range present(drift.Ignore) {
		policy.Ignore = append(policy.Ignore, release.DriftIgnore{Selector: rule.selector(), Paths: texts(rule.Paths)})
	}
	return policy
}

// spec is the one place where arguments become a Spec. The chart and the values are added by those who need them.
func (m *releaseModel) spec(diags *diag.Diagnostics) release.Spec {
	spec := m.renderSpec()
	m.addReadiness(&spec, diags)
	deletion := cmp.Or(m.Deletion, &deletionModel{})
	spec.Deletion = release.Deletion{
		Wait: boolOr(m.WaitForDeletion, boolOr(m.Wait, true)), Ordered: boolOr(deletion.Ordered, true),
		Claims: deletion.PVCs.ValueBool(), Hooks: deletion.Hooks.ValueBool(),
	}
	spec.Drift = m.driftPolicy()
	spec.Description, spec.Labels = m.Description.ValueString(), textMap(m.Labels)
	spec.CreateNamespace, spec.UpgradeInstall = m.CreateNamespace.ValueBool(), m.UpgradeInstall.ValueBool()
	spec.Replace, spec.TakeOwnership, spec.ReuseValues = m.Replace.ValueBool(), m.TakeOwnership.ValueBool(), m.reusesValues()
	spec.SkipCRDs, spec.DisableCRDHooks = m.SkipCRDs.ValueBool(), m.DisableCRDHooks.ValueBool()
	spec.UpgradeCRDs = m.CRDPolicy.ValueString() == crdUpgrade
	spec.Force, spec.RecreatePods, spec.QuietValidation = m.ForceUpdate.ValueBool(), m.RecreatePods.ValueBool(), m.DisableOpenAPIValidation.ValueBool()
	spec.Atomic, spec.CleanupOnFail, spec.RunTests = m.Atomic.ValueBool(), m.CleanupOnFail.ValueBool(), m.RunTests.ValueBool()
	spec.Wait, spec.WaitForJobs = m.Wait.ValueBool(), m.WaitForJobs.ValueBool()
	spec.MaxHistory, spec.PendingTimeout = int(m.MaxHistory.ValueInt64()), secondsOr(m.PendingTimeout, defaultPendingTimeout)
	return spec
}

func (m *releaseModel) source() chart.Source {
	source := m.chartModel.source()
	source.Password = cmp.Or(m.RepositoryPasswordWO.ValueString(), source.Password)
	return source
}

func (m *releaseModel) secrets() []string {
	return append(m.chartModel.secrets(), m.RepositoryPasswordWO.ValueString())
}

func (m *releaseModel) merged() (*values.Merged, error) { return values.Merge(m.entries(m.ValuesWO)) }

// visibleValues leaves out the write-only entries, which state does not have.
func (m *releaseModel) visibleValues() (*values.Merged, error) {
	return values.Merge(slices.DeleteFunc(m.entries(nil), func(e values.Entry) bool { return e.Secrecy == values.WriteOnly }))
}

// deadline turns one of the methods of timeouts.Value into a Spec's deadline.
func deadline(ctx context.Context, limit func(context.Context, time.Duration) (time.Duration, diag.Diagnostics), diags *diag.Diagnostics) time.Time {
	duration, problems := limit(ctx, 0)
	if diags.Append(problems...); duration <= 0 {
		return time.Time{}
	}
	return time.Now().Add(duration)
}
