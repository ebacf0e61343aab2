package release

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	helmrelease "helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/manifest"
)

// The phases of an uninstall. They are kept in the record's description, which every storage driver has.
const (
	phaseHooks   = "running pre-delete hooks"
	phaseObjects = "deleting objects"
	phaseLast    = "deleting namespaces and history"

	phasePrefix, phaseInfix = "Uninstalling a ", " revision: "
)

// uninstallPhase returns nothing if another tool began the uninstall.
func uninstallPhase(r *record) (before helmrelease.Status, phase string) {
	if rest, ok := strings.CutPrefix(r.Info.Description, phasePrefix); ok && r.Info.Status == helmrelease.StatusUninstalling {
		status, phase, _ := strings.Cut(rest, phaseInfix)
		return helmrelease.Status(status), phase
	}
	return "", ""
}

// Delete uninstalls a release, or carries on where an earlier attempt stopped.
func (e *Engine) Delete(ctx context.Context, spec Spec, report *cluster.Report) error {
	return e.run(ctx, spec, report, func(ctx context.Context, op *operation) error {
		h, err := op.awaitTurn(ctx)
		switch {
		case err != nil:
			return err
		case h.latest == nil:
			return op.awaitOwnNamespace(ctx)
		case h.situation() == absent:
			return op.purge(ctx, h.entries)
		case op.takenOver(h):
			op.Warn("was not uninstalled", "Another helm_release resource has taken it over, as happens under create_before_destroy. It is only removed from this one's state.")
			return nil
		}
		return op.uninstall(ctx, h, spec.Deletion, false)
	})
}

func (op *operation) takenOver(h *history) bool {
	return h.instance() != "" && op.spec.Memory.Instance != "" && h.instance() != op.spec.Memory.Instance
}

// terminatingNamespace returns the release's namespace if it is one of the release's
// objects and is on its way out. The records went with it, so it is all that is left.
func (op *operation) terminatingNamespace(ctx context.Context) *cluster.Subject {
	live, _ := op.Get(ctx, cluster.Namespaces, "", op.Namespace)
	if live == nil || live.GetDeletionTimestamp() == nil || manifest.OwnerOf(live) != op.spec.Owner || !op.spec.Deletion.Wait {
		return nil
	}
	return cluster.Existing(cluster.Namespaces, live)
}

func (op *operation) awaitOwnNamespace(ctx context.Context) error {
	namespace := op.terminatingNamespace(ctx)
	if namespace == nil {
		return nil
	}
	ctx, cancel := cluster.WithTimeout(ctx, op.spec.Timeout)
	defer cancel()
	if err := op.AwaitGone(ctx, []*cluster.Subject{namespace}); err != nil {
		return &Failure{Cause: err, Outcome: Uninstalling}
	}
	return nil
}

// teardown is one attempt at an uninstall. Helm's own cannot be resumed: it
// purges the history after a timeout, and starts over with the pre-delete hooks.
type teardown struct {
	*operation
	history  *history
	deletion Deletion
	// before is the latest revision's status before the uninstall.
	before helmrelease.Status
	phase  string
	// proven means that the release was deployed at some time.
	proven, automatic bool
	// remaining is what is left of the one timeout that all the stages share.
	remaining time.Duration
}

func (op *operation) newTeardown(h *history, deletion Deletion, automatic bool) *teardown {
	t := &teardown{operation: op, history: h, deletion: deletion, remaining: op.spec.Timeout}
	t.before, t.phase = uninstallPhase(h.latest)
	if h.situation() != uninstalling {
		t.before = h.latest.Info.Status
	}
	t.proven = h.everDeployed() || t.before == helmrelease.StatusDeployed || (t.before == "" && op.spec.Memory.Deployed)
	if t.before == "" {
		t.before = helmrelease.StatusFailed
		if t.proven && h.deployed() == nil {
			t.before = helmrelease.StatusDeployed
		}
	}
	// Terraform does not plan the destruction of a tainted resource with its provider, so nobody was warned.
	t.automatic = automatic || !t.proven
	return t
}

func (op *operation) uninstall(ctx context.Context, h *history, deletion Deletion, automatic bool) error {
	t := op.newTeardown(h, deletion, automatic)
	description, resumed := h.latest.Info.Description, h.situation() == uninstalling
	plan, err := t.prepare(ctx)
	if err == nil {
		err = t.carryOut(ctx, plan)
	} else if t.phase == phaseHooks || !resumed {
		if resumed {
			description = "An uninstall stopped before it deleted anything"
		}
		return t.restore(err, description)
	}
	if err != nil {
		return &Failure{Cause: err, Outcome: Uninstalling}
	}
	return nil
}

// restore undoes the status, or the next plain apply would replace an intact release.
func (t *teardown) restore(cause error, description string) error {
	r := t.history.latest
	if r.Info.Status == helmrelease.StatusUninstalling {
		ctx, cancel := t.lastWrite()
		defer cancel()
		r.SetStatus(t.before, description)
		r.Info.Deleted, r.Ours.Doomed = helmtime.Time{}, nil
		if err := t.store.update(ctx, r); err != nil {
			return &Failure{Cause: cause, Outcome: Uninstalling, Remediation: err}
		}
	}
	return &Failure{Cause: cause, Outcome: Intact}
}

func (t *teardown) enter(ctx context.Context, phase string) error {
	r := t.history.latest
	if r.Info.Status != helmrelease.StatusUninstalling {
		r.Info.Deleted = helmtime.Now()
	}
	r.SetStatus(helmrelease.StatusUninstalling, phasePrefix+t.before.String()+phaseInfix+phase)
	if err := t.store.update(ctx, r); err != nil {
		return err
	}
	t.phase = phase
	return nil
}

// prepare does everything that comes before the first deletion.
func (t *teardown) prepare(ctx context.Context) (*teardownPlan, error) {
	r := t.history.latest
	// The kinds that an earlier attempt deleted must not be taken for served.
	if _, err := t.FreshCatalog(ctx); err != nil {
		return nil, err
	}
	if hooks := t.hooks(helmrelease.HookPreDelete); len(hooks) > 0 && (t.phase == "" || t.phase == phaseHooks) {
		begun, err := t.deletionHasBegun(ctx)
		if err == nil && !begun {
			if err = t.enter(ctx, phaseHooks); err == nil {
				err = t.runDeleteHooks(ctx, hooks)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	plan, err := t.plan(ctx)
	if err != nil || t.phase == phaseObjects || t.phase == phaseLast {
		return plan, err
	}
	r.Ours.Doomed = []string{}
	for _, subject := range plan.doomed {
		if subject.Live != nil {
			r.Ours.Doomed = append(r.Ours.Doomed, string(subject.Live.GetUID()))
		}
	}
	return plan, t.enter(ctx, phaseObjects)
}

// deletionHasBegun reports whether another tool's uninstall is past its
// pre-delete hooks, which may since have lost their ServiceAccount.
func (t *teardown) deletionHasBegun(ctx context.Context) (bool, error) {
	if t.phase != "" || t.history.situation() != uninstalling {
		return false, nil
	}
	subjects, err := t.locate(ctx, t.history.latest.Manifest)
	if err != nil {
		return false, err
	}
	err = t.Read(ctx, subjects...)
	return slices.ContainsFunc(subjects, func(s *cluster.Subject) bool {
		return s.Terminating() || s.Live == nil && !manifest.Expires(s.Desired)
	}), err
}

func (t *teardown) carryOut(ctx context.Context, plan *teardownPlan) error {
	isNamespace := func(s *cluster.Subject) bool { return s.Key().GroupKind == manifest.Namespace }
	namespaces := cluster.Filter(plan.doomed, isNamespace)
	if err := t.remove(ctx, slices.DeleteFunc(slices.Clone(plan.doomed), isNamespace)); err != nil {
		return err
	}
	if err := t.remove(ctx, plan.claims); err != nil {
		return err
	}
	// The record that this run resumes from may be in one of the namespaces, so they go after the hooks.
	if hooks := t.hooks(helmrelease.HookPostDelete); len(hooks) > 0 && t.phase != phaseLast {
		if err := t.runDeleteHooks(ctx, hooks); err != nil {
			return err
		}
		if err := t.enter(ctx, phaseLast); err != nil {
			return err
		}
	}
	if t.deletion.Hooks {
		if err := t.removeHookObjects(ctx); err != nil {
			return err
		}
	}
	stays := slices.Concat(plan.spared, t.bystanders(ctx, t.history.applied...))
	if err := t.stillLatest(ctx); err != nil {
		return err
	}
	if err := t.remove(ctx, slices.DeleteFunc(slices.Clone(namespaces), t.isOwnNamespace)); err != nil {
		return err
	}
	if err := t.remove(ctx, cluster.Filter(namespaces, t.isOwnNamespace)); err != nil {
		return err
	}
	for _, line := range stays {
		t.Warn("was uninstalled, and these stay by design", line)
	}
	return t.purge(ctx, t.history.entries)
}

// stillLatest keeps a revision that was made meanwhile from outliving the resource. Making one writes no older record, so nothing conflicts.
func (t *teardown) stillLatest(ctx context.Context) error {
	entries, err := t.store.index(ctx)
	if last := len(entries) - 1; last >= 0 && entries[last].version > t.history.latest.Version {
		return fmt.Errorf("another writer made revision %d during the uninstall", entries[last].version)
	}
	return err
}

func (t *teardown) remove(ctx context.Context, subjects []*cluster.Subject) error {
	if t.spec.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, t.remaining, fmt.Errorf("timed out after %s", t.spec.Timeout))
		defer cancel()
		defer func(started time.Time) { t.remaining -= time.Since(started) }(time.Now())
	}
	return t.Remove(ctx, subjects, cluster.Deletion{Wait: t.deletion.Wait, Ordered: t.deletion.Ordered})
}
