package release

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"

	helmrelease "helm.sh/helm/v3/pkg/release"

	"terraform.local/terraform-provider-helm/internal/cluster"
)

// Create brings a release under a new resource.
func (e *Engine) Create(ctx context.Context, spec Spec, report *cluster.Report) (state *State, err error) {
	spec.Memory = Memory{Instance: rand.Text()}
	err = e.run(ctx, spec, report, func(ctx context.Context, op *operation) (err error) {
		state, err = op.create(ctx)
		return err
	})
	return state, err
}

func (op *operation) create(ctx context.Context) (*State, error) {
	h, err := op.awaitTurn(ctx)
	if err != nil {
		return nil, err
	}
	switch situation := h.situation(); {
	case situation == absent:
		return op.install(ctx, h)
	case situation == uninstalling:
		// The claims are an earlier life's, and no plan has said that they would go.
		if err := op.uninstall(ctx, h, Deletion{Wait: true, Ordered: op.spec.Deletion.Ordered}, true); err != nil {
			return nil, err
		}
		return op.install(ctx, &history{})
	case situation == failed && h.latest.ours() && !h.everDeployed():
		return op.install(ctx, h)
	case op.spec.UpgradeInstall:
		return op.upgrade(ctx, h)
	case situation == failed && op.spec.Replace:
		return op.install(ctx, h)
	}
	metadata := h.latest.Chart.Metadata
	return nil, &NameTakenError{Owner: op.spec.Owner, Chart: metadata.Name + " " + metadata.Version, Status: h.latest.Info.Status.String()}
}

// install gives each failure one owner: either it cleans up, or it returns
// Tracked and leaves that to Delete, or it leaves something for the next create to resume.
func (op *operation) install(ctx context.Context, h *history) (*State, error) {
	r := &revision{operation: op, verb: installing, history: h}
	cause := r.run(ctx)
	if cause == nil {
		return r.result(ctx), nil
	}
	failure := &Failure{Cause: cause, Outcome: Untouched}
	if r.lease == nil {
		failure.Stays = op.folderCRDs(r.servedCRDs)
		return nil, failure
	}
	defer r.lease.stop()
	failure.Outcome = Resumable
	switch {
	case errors.Is(cause, errChanged):
	case !r.placed || op.spec.Atomic:
		r.undoInstall(failure)
	default:
		failure.Remediation = r.fail(cause)
		if h.situation() == absent && len(r.lease.Ours.Adopted) == 0 && !errors.Is(failure.Remediation, errChanged) {
			failure.Outcome, failure.State = Tracked, r.result(ctx)
		}
	}
	return nil, failure
}

// undoInstall keeps the record pending until the end. Were it uninstalling,
// the next run would finish the job on objects that were only adopted.
func (r *revision) undoInstall(failure *Failure) {
	ctx, cancel := r.overtime()
	defer cancel()
	first := r.history.situation() == absent
	// Delete hooks expect a whole release, and may act on anything that it has.
	hooks := r.placed && first && len(r.lease.Ours.Adopted) == 0 && !r.spec.DisableHooks
	runHooks := func(event helmrelease.HookEvent) {
		if hooks {
			r.tolerate(r.runHooks(ctx, hooksFor(r.lease.Release, event), r.lease.save))
		}
	}
	runHooks(helmrelease.HookPreDelete)
	spared, err := r.removeCreated(ctx)
	if err == nil {
		runHooks(helmrelease.HookPostDelete)
	}
	failure.Stays = slices.Concat(spared, r.bystanders(ctx, r.lease.record))
	if r.spec.CreateNamespace {
		failure.Stays = append(failure.Stays, "Namespace "+r.Namespace)
	}
	if err == nil && first {
		r.lease.stop()
		last, cancel := r.lastWrite()
		defer cancel()
		if err = r.store.remove(last, entry{version: r.lease.Version}); err == nil {
			failure.Outcome = Removed
			return
		}
	}
	failure.Remediation = errors.Join(err, r.fail(failure.Cause))
}

// removeCreated deletes the objects that did not exist before this revision.
func (r *revision) removeCreated(ctx context.Context) (spared []string, err error) {
	verdict, err := r.screen(ctx, cluster.Filter(r.subjects, func(s *cluster.Subject) bool { return s.Absent }), screening{
		staying:   cluster.Filter(r.subjects, func(s *cluster.Subject) bool { return !s.Absent }),
		automatic: true, keepOwnNamespace: true,
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := cluster.WithTimeout(ctx, r.spec.Timeout)
	defer cancel()
	return verdict.spared, r.Remove(ctx, verdict.doomed, cluster.Deletion{Wait: true, Ordered: r.spec.Deletion.Ordered})
}

// tolerate lets the removal of a release that never worked go on past a delete hook that does not work either.
func (op *operation) tolerate(hookFailure error) {
	if hookFailure != nil {
		op.Warn("was removed although a delete hook failed, since it had never been deployed", hookFailure.Error())
	}
}
