package release

import (
	"context"
	"errors"
	"slices"

	helmrelease "helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

func (t *teardown) hooks(event helmrelease.HookEvent) []*helmrelease.Hook {
	if t.spec.DisableHooks {
		return nil
	}
	return hooksFor(t.history.latest.Release, event)
}

func (t *teardown) runDeleteHooks(ctx context.Context, hooks []*helmrelease.Hook) error {
	err := t.resumeHooks(ctx, hooks)
	if !t.proven && ctx.Err() == nil && !errors.Is(err, errChanged) {
		t.tolerate(err)
		return nil
	}
	return err
}

// resumeHooks runs no Job or Pod that has already succeeded in this uninstall.
// Other hooks are made again, since Helm may have deleted them in between.
func (t *teardown) resumeHooks(ctx context.Context, hooks []*helmrelease.Hook) error {
	r := t.history.latest
	runs := func(hook *helmrelease.Hook) bool {
		return hook.Kind == manifest.Job.Kind || hook.Kind == manifest.Pod.Kind
	}
	var finished, open []*helmrelease.Hook
	for _, hook := range hooks {
		// A hook of both events has one LastRun, which in the later phase may be the earlier run's.
		ambiguous := t.phase != phaseHooks && slices.Contains(hook.Events, helmrelease.HookPreDelete)
		if runs(hook) && !ambiguous && !hook.LastRun.StartedAt.Before(r.Info.Deleted) && t.succeeded(ctx, hook) {
			finished = append(finished, hook)
		} else {
			open = append(open, hook)
		}
	}
	save := func(ctx context.Context) error { return t.store.update(ctx, r) }
	if len(finished) > 0 {
		if err := save(ctx); err != nil {
			return err
		}
		if !slices.ContainsFunc(open, runs) {
			finished, open = hooks, nil
		}
	}
	if err := t.runHooks(ctx, open, save); err != nil {
		return err
	}
	runner := hookRunner{op: t.operation}
	for _, hook := range finished {
		if slices.Contains(hook.DeletePolicies, helmrelease.HookSucceeded) {
			if err := runner.delete(ctx, hook); err != nil {
				return err
			}
		}
	}
	return nil
}

// succeeded waits for a hook that an earlier attempt left running.
func (t *teardown) succeeded(ctx context.Context, hook *helmrelease.Hook) bool {
	if hook.LastRun.Phase == helmrelease.HookPhaseRunning {
		subjects, err := t.hookObjects(ctx, hook)
		if err == nil && len(subjects) > 0 && subjects[0].Live != nil && t.AwaitHooks(ctx, subjects, t.readiness()) == nil {
			hook.LastRun.Phase, hook.LastRun.CompletedAt = helmrelease.HookPhaseSucceeded, helmtime.Now()
		}
	}
	return hook.LastRun.Phase == helmrelease.HookPhaseSucceeded
}
