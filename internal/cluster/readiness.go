package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"terraform.local/terraform-provider-helm/internal/health"
	"terraform.local/terraform-provider-helm/internal/manifest"
)

// Readiness says what a release is waited for.
type Readiness struct {
	Rules health.Rules
	// Strict is wait_ready. Without it the verdicts are Helm 3's, and Jobs says whether Jobs count.
	Strict, Jobs bool
	// Grace is how long, under Strict, something may be failing.
	Grace   time.Duration
	Timeout time.Duration
	// Mending means that the release has just changed, which may cure an object that had already given up.
	Mending bool
}

// NotReadyError is a wait that ended without success.
type NotReadyError struct {
	Cause error
	// Evidence names each unready object and says why.
	Evidence string
}

func (e *NotReadyError) Error() string {
	return fmt.Sprintf("%s. Not ready:\n\n%s", e.Cause, e.Evidence)
}
func (e *NotReadyError) Unwrap() error { return e.Cause }

var errFinal = errors.New("an object failed in a way that waiting cannot mend")

// AwaitReady returns once every subject that counts is ready at the same time.
func (s *Session) AwaitReady(ctx context.Context, subjects []*Subject, readiness Readiness) error {
	subjects = Filter(subjects, func(subject *Subject) bool {
		return !readiness.Rules.Ignores(subject.Desired) && (readiness.Strict || health.Helm3Waits(subject.Desired, readiness.Jobs))
	})
	if readiness.Strict {
		return s.awaitVerdicts(ctx, subjects, readiness, readiness.Rules.Judge)
	}
	return s.awaitVerdicts(ctx, subjects, readiness, func(o health.Observation) health.Verdict {
		o.NewReplicaSet = s.newReplicaSet(ctx, o.Live)
		return health.Helm3(o)
	})
}

// AwaitHooks returns once each Job and Pod among the subjects has run to completion.
func (s *Session) AwaitHooks(ctx context.Context, subjects []*Subject, readiness Readiness) error {
	subjects = Filter(subjects, func(subject *Subject) bool { return manifest.RunsOnce(subject.Desired) })
	return s.awaitVerdicts(ctx, subjects, readiness, health.Hook)
}

func (s *Session) awaitVerdicts(ctx context.Context, subjects []*Subject, readiness Readiness, rule func(health.Observation) health.Verdict) error {
	w := &readyWait{Session: s, Readiness: readiness, rule: rule, progress: progress{report: s.Report}, failingSince: map[types.UID]time.Time{}}
	for _, subject := range subjects {
		inherited := readiness.Mending && !subject.touched && !manifest.RunsOnce(subject.Desired)
		w.open = append(w.open, &judged{Finding: Finding{Subject: subject}, inherited: inherited})
	}
	waitCtx, cancel := WithTimeout(ctx, readiness.Timeout)
	defer cancel()
	err := s.await(waitCtx, pollInterval, w.evaluate)
	if err == nil {
		return nil
	}
	return &NotReadyError{Cause: err, Evidence: s.gatherEvidence(ctx, w.unready())}
}

// judged is a Finding, with the state that it was made from.
type judged struct {
	Finding
	from  *manifest.Object
	valid bool
	// inherited means that it has been failing for good since before the wait.
	inherited bool
}

type readyWait struct {
	*Session
	Readiness
	rule     func(health.Observation) health.Verdict
	progress progress

	open []*judged
	// failingSince is by pod, or by object if no pod is to blame.
	failingSince map[types.UID]time.Time
	// quietSince is when only Settling objects were left.
	quietSince time.Time
}

func (w *readyWait) evaluate(ctx context.Context, polled bool) ([]*Subject, error) {
	w.settle()
	stale := slices.DeleteFunc(slices.Clone(w.open), func(j *judged) bool { return j.valid && j.from == j.Live && !polled })
	err := Each(stale, func(j *judged) error {
		if err := w.traceExpired(ctx, j); err != nil {
			return err
		}
		finding := w.judge(ctx, j.Subject, w.rule)
		if j.inherited = j.inherited && finding.Final; j.inherited {
			finding.Final = false
		}
		// Pods change without their workload doing so, so they are looked at on each poll and no oftener.
		if polled && w.Strict {
			w.explain(ctx, &finding)
		} else if finding.Status == health.Progressing {
			finding.Verdict = health.Explain(finding.Verdict, j.Causes)
			finding.Causes, finding.Final = j.Causes, false
		}
		j.Finding, j.from, j.valid = finding, j.Live, true
		return nil
	})
	if err != nil {
		return nil, err
	}
	w.open = slices.DeleteFunc(w.open, func(j *judged) bool { return j.Status == health.Ready && w.Rules.Static(j.Desired) })

	findings := w.unready()
	if len(findings) == 0 {
		return nil, nil
	}
	lines := make([]string, len(findings))
	for i, finding := range findings {
		lines[i] = finding.Ref.String() + ": " + finding.Reason
	}
	w.progress.update("readiness", lines)
	if err := w.giveUp(findings, polled); err != nil {
		return nil, err
	}
	// An operator that is still starting cannot have written a status, so the time for one runs from here.
	if slices.ContainsFunc(findings, func(f Finding) bool { return !f.Settling }) {
		w.quietSince = time.Time{}
	} else if w.quietSince.IsZero() {
		w.quietSince = time.Now()
	}
	subjects := make([]*Subject, len(w.open))
	for i, j := range w.open {
		subjects[i] = j.Subject
	}
	return subjects, nil
}

// traceExpired finds out how a Job ended whose TTL removed it before any watch told of that.
func (w *readyWait) traceExpired(ctx context.Context, j *judged) error {
	if j.Live != nil || j.final != nil || j.from == nil || j.Status == health.Ready || !manifest.Expires(j.from) {
		return nil
	}
	if j.final = w.finalState(ctx, j.Resource, j.from); j.final == nil && ctx.Err() == nil {
		w.Warn("has Jobs that count as complete, but may have failed", j.Ref.String()+" was removed by its TTL between two reads, and could not be watched.")
	}
	return context.Cause(ctx)
}

func (w *readyWait) settle() {
	if w.quietSince.IsZero() || time.Since(w.quietSince) < health.SettleTime {
		return
	}
	for _, j := range w.open {
		j.settled, j.valid = true, false
	}
}

func (w *readyWait) unready() []Finding {
	findings := make([]*Finding, len(w.open))
	for i, j := range w.open {
		findings[i] = &j.Finding
	}
	return unready(findings)
}

func (w *readyWait) giveUp(findings []Finding, polled bool) error {
	if slices.ContainsFunc(findings, func(f Finding) bool { return f.Final }) {
		return errFinal
	}
	if !w.Strict || !polled {
		return nil
	}
	// Whatever is not carried over has recovered.
	earlier := w.failingSince
	w.failingSince = map[types.UID]time.Time{}
	overdue := func(id types.UID) bool {
		since, ok := earlier[id]
		if !ok {
			since = time.Now()
		}
		w.failingSince[id] = since
		return time.Since(since) >= w.Grace
	}
	for _, finding := range findings {
		expired := len(finding.Causes) == 0 && finding.Status == health.Failed && overdue(types.UID(finding.Ref.String()))
		for _, cause := range finding.Causes {
			if cause.Current && cause.Severity >= health.Restarted && overdue(cause.Pod.GetUID()) && cause.Severity >= health.Failing {
				expired = true
			}
		}
		if expired {
			return fmt.Errorf("%s kept failing for longer than readiness.failure_grace (%s)", finding.Ref, w.Grace)
		}
	}
	return nil
}
