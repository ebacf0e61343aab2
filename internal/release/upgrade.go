package release

import (
	"context"
	"errors"
	"fmt"

	helmrelease "helm.sh/helm/v3/pkg/release"

	"terraform.local/terraform-provider-helm/internal/cluster"
)

// Upgrade makes a new revision of a release that exists.
func (e *Engine) Upgrade(ctx context.Context, spec Spec, report *cluster.Report) (state *State, err error) {
	err = e.run(ctx, spec, report, func(ctx context.Context, op *operation) error {
		h, err := op.awaitTurn(ctx)
		if err == nil {
			err = h.stillThere()
		}
		if err == nil {
			state, err = op.upgrade(ctx, h)
		}
		return err
	})
	return state, err
}

func (h *history) stillThere() error {
	if situation := h.situation(); situation == absent || situation == uninstalling {
		return fmt.Errorf("%w any more, or is being uninstalled. The next apply installs it again", ErrNotFound)
	}
	return nil
}

func (op *operation) upgrade(ctx context.Context, h *history) (*State, error) {
	r := &revision{operation: op, verb: upgrading, history: h}
	cause := r.run(ctx)
	if cause == nil {
		return r.result(ctx), nil
	}
	failure := &Failure{Cause: cause, Outcome: Untouched}
	if r.lease == nil {
		return nil, failure
	}
	defer r.lease.stop()
	failure.Outcome = LeftFailed
	if errors.Is(cause, errChanged) {
		return nil, failure
	}
	overtime, cancel := op.overtime()
	defer cancel()
	// A rollback deletes what the upgrade created anyway.
	rollBack := op.spec.Atomic && h.deployed() != nil
	if op.spec.CleanupOnFail && !rollBack {
		failure.Stays, failure.Remediation = r.removeCreated(overtime)
	}
	if err := r.fail(cause); err != nil {
		failure.Remediation = errors.Join(failure.Remediation, err)
		return nil, failure
	}
	if rollBack {
		r = r.rollBack(overtime, failure)
	}
	failure.State = r.result(ctx)
	return nil, failure
}

// rollBack returns to the revision that was deployed when the upgrade began, and returns the latest revision.
func (r *revision) rollBack(ctx context.Context, failure *Failure) *revision {
	entries, err := r.store.index(ctx)
	if err != nil {
		failure.Remediation = fmt.Errorf("rolling back: %w", err)
		return r
	}
	h := &history{entries: entries, latest: r.lease.record, applied: append(r.history.applied, r.lease.record)}
	back := &revision{operation: r.operation, verb: rollingBack, history: h}
	if err = back.run(ctx); err == nil {
		failure.Outcome = RolledBack
		return back
	}
	failure.Remediation = fmt.Errorf("rolling back: %w", err)
	if back.lease == nil {
		return r
	}
	failure.Remediation = errors.Join(failure.Remediation, back.fail(err))
	return back
}

// Adjustment is the work of an update that makes no revision.
type Adjustment struct {
	// ApplyCRDs needs Spec.Chart.
	ApplyCRDs, Wait bool
}

// Adjust acts on changed settings without running Helm.
func (e *Engine) Adjust(ctx context.Context, spec Spec, adjustment Adjustment, report *cluster.Report) (state *State, err error) {
	err = e.run(ctx, spec, report, func(ctx context.Context, op *operation) error {
		h, err := op.loadHistory(ctx)
		if err == nil {
			err = h.stillThere()
		}
		if err == nil && adjustment.ApplyCRDs {
			err = op.applyCRDs(ctx, h)
		}
		if err == nil {
			state, err = op.inspect(ctx, h, adjustment.Wait)
		}
		return err
	})
	return state, err
}

func (op *operation) applyCRDs(ctx context.Context, h *history) error {
	crds, err := op.chartCRDs(ctx, h, true)
	if err != nil {
		return err
	}
	return op.ensureCRDs(ctx, crds, true)
}

// result describes the revision from what the operation has already seen. It
// cannot fail, since a release that was made must reach state.
func (r *revision) result(ctx context.Context) *State {
	r.Refresh(ctx, cluster.Filter(r.subjects, func(s *cluster.Subject) bool {
		return !r.placed || r.lease.Info.Status != helmrelease.StatusDeployed || !r.spec.Rules.Static(s.Desired) || len(r.lease.Hooks) > 0
	}))
	r.spec.Memory.Revision, r.spec.Memory.DeployedAt = r.lease.Version, r.lease.Info.LastDeployed.Unix()
	r.spec.Memory.Marks = nil
	if r.placed {
		r.spec.Memory.Accepted, r.spec.Memory.Compared = r.lease.Ours.Accepted, r.lease.Version
	}
	state, _ := r.describe(ctx, r.lease.record, r.subjects)
	return state
}
