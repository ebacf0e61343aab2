package cluster

import (
	"context"
	"fmt"
	"time"
)

const (
	// pollInterval is how often a wait reads its objects, whatever the watches say.
	pollInterval = 2 * time.Second
	// eagerPoll starts the polls of a wait that usually ends at once. They double up to pollInterval.
	eagerPoll = 50 * time.Millisecond
)

// WithTimeout bounds one wait. As in Helm, zero means no bound.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
}

// Outlive returns a context that lasts for limit, but no longer than grace once parent has ended.
func Outlive(parent context.Context, limit, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(parent), limit)
	stop := context.AfterFunc(parent, func() { time.AfterFunc(grace, cancel) })
	return ctx, func() {
		stop()
		cancel()
	}
}

// A condition looks at its subjects and returns those to keep observing, or
// none once it is met. polled means that they have all just been read.
type condition func(ctx context.Context, polled bool) (open []*Subject, err error)

// await is the one wait loop. Watches wake it early; polls alone are enough.
func (s *Session) await(ctx context.Context, firstPoll time.Duration, evaluate condition) error {
	ctx, stopWatches := context.WithCancel(ctx)
	defer stopWatches()
	open, err := evaluate(ctx, false)
	if err != nil || len(open) == 0 {
		return err
	}
	changes := s.watch(ctx, open)
	interval := firstPoll
	poll := time.NewTimer(interval)
	defer poll.Stop()
	for err == nil && len(open) > 0 {
		polled := false
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case first := <-changes:
			first.apply()
		case <-poll.C:
			s.Refresh(ctx, open)
			polled, interval = true, min(2*interval, pollInterval)
			poll.Reset(interval)
		}
		for range len(changes) {
			(<-changes).apply()
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		open, err = evaluate(ctx, polled)
	}
	return err
}

// progress logs what a wait is waiting for, whenever that changes.
type progress struct {
	report *Report
	last   string
}

func (p *progress) update(goal string, lines []string) {
	if text := JoinLines(lines, 20, "; "); len(lines) > 0 && text != p.last {
		p.last = text
		p.report.Log("waiting for " + goal + ": " + text)
	}
}
