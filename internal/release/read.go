package release

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"terraform.local/terraform-provider-helm/internal/chart"
	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/health"
	"terraform.local/terraform-provider-helm/internal/manifest"
	"terraform.local/terraform-provider-helm/internal/retry"
	"terraform.local/terraform-provider-helm/internal/values"
)

// ErrLingering is a release whose records went with its namespace, which is still terminating.
var ErrLingering = errors.New("the release's namespace is still terminating")

// Read describes a release in one pass, without waiting.
func (e *Engine) Read(ctx context.Context, spec Spec, report *cluster.Report) (state *State, err error) {
	err = e.run(ctx, spec, report, func(ctx context.Context, op *operation) error {
		h, err := op.loadHistory(ctx)
		switch {
		case err != nil:
			return err
		case h.situation() != absent:
			state, err = op.inspect(ctx, h, false)
			return err
		case op.terminatingNamespace(ctx) != nil:
			return ErrLingering
		}
		return ErrNotFound
	})
	return state, err
}

var errSuperseded = errors.New("the release changed")

// Await describes a release once it exists, is not being worked on, and is ready.
func (e *Engine) Await(ctx context.Context, spec Spec, report *cluster.Report) (state *State, err error) {
	err = e.run(ctx, spec, report, func(ctx context.Context, op *operation) error {
		h, err := op.loadHistory(ctx)
		ctx, cancel := cluster.WithTimeout(ctx, spec.Timeout)
		defer cancel()
		for err == nil {
			obstacle := ErrNotFound
			switch h.situation() {
			case deployed:
				if state, obstacle = op.awaitRevision(ctx, h); !errors.Is(obstacle, errSuperseded) {
					return obstacle
				}
			case failed, pending, uninstalling:
				obstacle = fmt.Errorf("the release is %s", h.latest.Info.Status)
			case absent:
			}
			if err = retry.Sleep(ctx, recordPoll); err == nil {
				h, err = op.loadHistory(ctx)
			}
			if err != nil && ctx.Err() != nil {
				return fmt.Errorf("%w: %w", context.Cause(ctx), obstacle)
			}
		}
		return err
	})
	return state, err
}

// awaitRevision gives up on a revision as soon as another takes its place.
func (op *operation) awaitRevision(ctx context.Context, h *history) (*State, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for retry.Sleep(ctx, 2*recordPoll) == nil {
			entries, err := op.store.index(ctx)
			if err == nil && (len(entries) == 0 || entries[len(entries)-1].version != h.latest.Version) {
				cancel(errSuperseded)
			}
		}
	}()
	return op.inspect(ctx, h, true)
}

func (op *operation) inspect(ctx context.Context, h *history, wait bool) (*State, error) {
	r := h.latest
	objects, err := op.parse(r.Manifest)
	if err != nil {
		return nil, err
	}
	subjects, err := op.Locate(ctx, objects, nil)
	if err != nil {
		// The release is known to exist, so this is a matter of health.
		for _, object := range objects {
			subjects = append(subjects, &cluster.Subject{Ref: manifest.RefOf(object), Desired: object, Err: err})
		}
	}
	op.Refresh(ctx, subjects)
	if wait {
		if err := op.AwaitReady(ctx, subjects, op.readiness()); err != nil {
			return nil, err
		}
	}
	// A resource that was imported, or written by another provider, starts from what it finds.
	memory := &op.spec.Memory
	memory.Instance = cmp.Or(memory.Instance, h.instance(), rand.Text())
	memory.Revision = cmp.Or(memory.Revision, r.Version)
	if memory.Revision == r.Version {
		memory.DeployedAt = cmp.Or(memory.DeployedAt, r.Info.LastDeployed.Unix())
	}
	memory.Deployed = memory.Deployed || h.everDeployed()

	state, findings := op.describe(ctx, r, subjects)
	if h.situation() != uninstalling && (state.Health == health.Failed || state.Health == health.Unknown || op.spec.WaitReady) {
		for _, finding := range findings {
			op.Warn("is not ready", op.Describe(finding))
		}
	}
	return state, context.Cause(ctx)
}

func (op *operation) describe(ctx context.Context, r *record, subjects []*cluster.Subject) (*State, []cluster.Finding) {
	marks := op.marksOf(r)
	state := &State{
		Owner: op.spec.Owner, Status: r.Info.Status.String(), Revision: r.Version,
		Chart: r.Chart.Name(), Version: r.Chart.Metadata.Version, AppVersion: r.Chart.AppVersion(),
		FirstDeployed: r.Info.FirstDeployed.Unix(), LastDeployed: r.Info.LastDeployed.Unix(),
		Values: ShownValues(r.Config, marks), HasWriteOnly: marks.HasWriteOnly(r.Config),
		Memory: op.spec.Memory, TemplatesDigest: chart.TemplatesDigest(r.Chart),
	}
	state.Memory.Deployed = state.Memory.Deployed || state.Status == StatusDeployed
	if !r.ours() {
		state.Memory.Marks = marks
	}
	if !state.HasWriteOnly {
		state.Notes = &r.Info.Notes
		if op.spec.WithManifest {
			state.Manifest, state.Resources = op.manifestAsJSON(r), op.resourcesAsJSON(subjects)
		}
	}
	findings := op.Health(ctx, subjects, op.spec.Rules)
	for _, finding := range findings {
		state.Health = max(state.Health, finding.Status)
		state.Unready = append(state.Unready, Unready{Ref: op.masked(finding.Ref), Status: finding.Status, Reason: op.Text(finding.Reason)})
	}
	moved := r.Version != state.Memory.Revision || r.Info.LastDeployed.Unix() != state.Memory.DeployedAt
	state.Unrecorded = moved && r.ours() && r.Labels[instanceLabel] == state.Memory.Instance
	if op.spec.Drift.Detect && state.Status == StatusDeployed {
		state.Memory.Accepted, state.Memory.Compared = op.accepted(r, subjects), r.Version
		state.Drifted = op.drift(ctx, subjects, state.Memory.Accepted, moved && !state.Unrecorded)
	}
	op.warnOfIdleSelectors(subjects)
	return state, findings
}

// masked is for the rare chart that builds a name from a secret.
func (op *operation) masked(ref manifest.Ref) manifest.Ref {
	ref.Name = op.Text(ref.Name)
	return ref
}

// ShownValues is State.Values for a tree.
func ShownValues(tree values.Tree, marks values.Marks) string {
	// Both YAML and set entries give only what JSON can hold.
	text, _ := values.JSON(marks.Hide(tree, manifest.Mask))
	return text
}

func (op *operation) warnOfIdleSelectors(subjects []*cluster.Subject) {
	check := func(argument string, i int, selector manifest.Selector) {
		if !slices.ContainsFunc(subjects, func(s *cluster.Subject) bool { return selector.Matches(s.Desired) }) {
			op.Warn("has selectors that match none of its objects", fmt.Sprintf("%s[%d] %s", argument, i, selector))
		}
	}
	for i, rule := range op.spec.Rules.Checks {
		check("readiness.checks", i, rule.Selector)
	}
	for i, selector := range op.spec.Rules.Ignore {
		check("readiness.ignore", i, selector)
	}
	for i, rule := range op.spec.Drift.Ignore {
		if rule.Kind != releaseKind {
			check("drift.ignore", i, rule.Selector)
		}
	}
}

// Matches reports whether the latest revision already has the Spec's values, labels and description.
func (e *Engine) Matches(ctx context.Context, spec Spec, report *cluster.Report) (matches bool, err error) {
	err = e.run(ctx, spec, report, func(ctx context.Context, op *operation) error {
		h, err := op.loadHistory(ctx)
		if err != nil || h.latest == nil {
			return err
		}
		wanted := spec.Values
		if spec.ReuseValues {
			wanted = reuse(spec.Values, h.latest)
		}
		// A record's numbers have been through JSON.
		matches = ShownValues(wanted, nil) == ShownValues(h.latest.Config, nil) &&
			(spec.Description == "" || spec.Description == h.latest.Info.Description)
		for key, value := range spec.Labels {
			matches = matches && h.latest.Labels[key] == value
		}
		return nil
	})
	return matches, err
}
