package release

import (
	"time"

	"terraform.local/terraform-provider-helm/internal/chart"
	"terraform.local/terraform-provider-helm/internal/health"
	"terraform.local/terraform-provider-helm/internal/manifest"
	"terraform.local/terraform-provider-helm/internal/values"
)

// Spec is a release as it should be, and how to get it there.
type Spec struct {
	manifest.Owner
	Memory Memory

	// Chart and Values are needed only where Helm renders.
	Chart  *chart.Chart
	Values values.Tree
	Marks  values.Marks
	// Explained, if set, is every value that is not write-only. It finds the
	// write-only ones in a revision that another provider wrote.
	Explained values.Tree

	PostRender  *PostRender
	Description string
	Labels      map[string]string
	// DroppedLabels were once in Labels. Others that the release has are left.
	DroppedLabels []string

	CreateNamespace, UpgradeInstall, Replace, TakeOwnership bool
	ReuseValues, SubchartNotes, SkipSchemaValidation        bool
	SkipCRDs, UpgradeCRDs, DisableCRDHooks, DisableHooks    bool
	Force, RecreatePods, QuietValidation                    bool
	Atomic, CleanupOnFail, RunTests                         bool
	MaxHistory                                              int

	Wait, WaitForJobs, WaitReady bool
	Rules                        health.Rules
	FailureGrace                 time.Duration
	// Timeout bounds each wait, and Deadline, if set, the whole operation.
	Timeout  time.Duration
	Deadline time.Time
	// PendingTimeout is the age at which another tool's pending revision is abandoned. Zero means never.
	PendingTimeout time.Duration

	Deletion Deletion
	Drift    DriftPolicy
	// WithManifest fills in State.Manifest and State.Resources.
	WithManifest bool
}

// Memory is what one Terraform resource remembers of its release between runs.
type Memory struct {
	// Instance tells this resource from another that takes the release over.
	Instance string `json:"instance,omitempty"`
	// Revision and DeployedAt identify the revision that the resource's inputs describe.
	Revision   int   `json:"revision,omitempty"`
	DeployedAt int64 `json:"deployed_at,omitempty"`
	// Deployed means that the release has been seen deployed.
	Deployed bool `json:"deployed,omitempty"`
	// Marks are those of a revision that another tool made, whose record has none.
	Marks values.Marks `json:"marks,omitempty"`
	// Accepted is the annex's, which Helm may drop, as of the revision Compared.
	Accepted []string `json:"accepted,omitempty"`
	Compared int      `json:"compared,omitempty"`
}

// Deletion says how a release is uninstalled.
type Deletion struct {
	Wait, Ordered, Claims, Hooks bool
}

// DriftPolicy says what is done about drift. The zero value does not look.
type DriftPolicy struct {
	Detect, Correct bool
	Ignore          []DriftIgnore
}

// DriftIgnore excuses some paths of some objects, or all of them if there are no Paths.
type DriftIgnore struct {
	manifest.Selector
	Paths []string
}

// State is a release as it is. It holds no write-only value, and only Notes may hold a sensitive one.
type State struct {
	manifest.Owner
	Status                      string
	Revision                    int
	Chart, Version, AppVersion  string
	FirstDeployed, LastDeployed int64
	// Values is JSON.
	Values string
	// Notes, Manifest and Resources are nil if there are write-only values.
	Notes     *string
	Manifest  *string
	Resources map[string]string

	Health  health.Status
	Unready []Unready
	Drifted []Drift

	// Memory is the Spec's, brought up to date.
	Memory Memory
	// Unrecorded means that a run of this resource made the latest revision but died before saving state.
	Unrecorded bool
	// TemplatesDigest is chart.Chart's.
	TemplatesDigest string
	HasWriteOnly    bool
}

// The values of State.Status that plans depend on.
const (
	StatusDeployed     = "deployed"
	StatusUninstalling = "uninstalling"
)

// Unready is one object that is not ready.
type Unready struct {
	manifest.Ref
	Status health.Status
	Reason string
}

// Drift is one object that differs from the release.
type Drift struct {
	manifest.Ref
	Change string
	Paths  []string
}

// The values of Drift.Change.
const (
	DriftEdited   = "edited"
	DriftDeleted  = "deleted"
	DriftRevision = "revision"
)
