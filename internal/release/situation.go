package release

import (
	"context"
	"errors"
	"fmt"
	"time"

	helmrelease "helm.sh/helm/v3/pkg/release"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/retry"
)

// situation is what an operation finds. Each has one action per operation.
type situation int

const (
	absent situation = iota
	deployed
	failed
	// pending is alive or abandoned, which only awaitTurn can tell.
	pending
	uninstalling
)

func (h *history) situation() situation {
	if h.latest == nil {
		return absent
	}
	switch status := h.latest.Info.Status; {
	case status == helmrelease.StatusUninstalled:
		return absent
	case status == helmrelease.StatusDeployed:
		return deployed
	case status == helmrelease.StatusUninstalling:
		return uninstalling
	case status.IsPending():
		return pending
	}
	return failed
}

// recordPoll is how often a wait reads the release's records, which may not be in the cluster.
const recordPoll = time.Second

// awaitTurn returns a history that is not pending. It waits for a revision
// that is alive, and marks one that is abandoned as failed.
func (op *operation) awaitTurn(ctx context.Context) (*history, error) {
	timeout := op.spec.Timeout
	if timeout > 0 {
		timeout = max(timeout, leaseTime+2*heartbeatInterval)
	}
	waitCtx, cancel := cluster.WithTimeout(ctx, timeout)
	defer cancel()
	started := time.Now()
	var stamp string
	var lastBeat time.Time
	for {
		h, err := op.loadHistory(ctx)
		if err != nil {
			return nil, err
		}
		if h.situation() != pending {
			return h, op.loadApplied(ctx, h)
		}
		r := h.latest
		blocked := &PendingError{Revision: r.Version, Status: r.Info.Status.String(), Ours: r.ours()}
		if stamp == "" {
			op.Log(fmt.Sprintf("waiting for revision %d, which is %s", r.Version, r.Info.Status))
		}
		if r.stamp != stamp {
			stamp, lastBeat = r.stamp, time.Now()
		}
		switch {
		case r.ours():
			// Timed by our own clock, so that no difference between two machines' clocks can end a live run.
			blocked.Abandoned = lastBeat.Add(leaseTime)
		case op.spec.PendingTimeout > 0:
			blocked.Abandoned = lastActivity(r).Add(op.spec.PendingTimeout)
		}
		if !blocked.Abandoned.IsZero() && time.Now().After(blocked.Abandoned) {
			r.SetStatus(helmrelease.StatusFailed, "Abandoned while "+blocked.Status)
			if err := op.store.update(ctx, r); err == nil {
				continue
			} else if !errors.Is(err, errChanged) {
				return nil, err
			}
		}
		// Only a revision of ours is worth outwaiting a short timeout for.
		if !r.ours() && op.spec.Timeout > 0 && time.Since(started) >= op.spec.Timeout {
			blocked.Cause = fmt.Errorf("timed out after %s", op.spec.Timeout)
			return nil, blocked
		}
		if blocked.Cause = retry.Sleep(waitCtx, recordPoll); blocked.Cause != nil {
			return nil, blocked
		}
	}
}

// lastActivity does not use the record's time labels, which Helm copies from earlier revisions.
func lastActivity(r *record) time.Time {
	last := r.Info.LastDeployed.Time
	for _, hook := range r.Hooks {
		for _, moment := range []time.Time{hook.LastRun.StartedAt.Time, hook.LastRun.CompletedAt.Time} {
			if moment.After(last) {
				last = moment
			}
		}
	}
	return last
}
