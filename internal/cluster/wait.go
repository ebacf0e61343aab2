package cluster

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"

	"terraform.local/terraform-provider-helm/internal/manifest"
	"terraform.local/terraform-provider-helm/internal/retry"
)

const (
	// pollInterval is how often a wait reads its objects, whatever the watches say.
	pollInterval = 2 * time.Second
	// eagerPoll starts the polls of a wait that usually ends at once. They double up to pollInterval.
	eagerPoll = 50 * time.Millisecond
	// namedWatches is how many objects of a kind are watched one by one.
	namedWatches = 4
)

// WithTimeout bounds one wait. As in Helm, zero means no bound.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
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
			for range len(changes) {
				(<-changes).apply()
			}
		case <-poll.C:
			s.Refresh(ctx, open)
			polled, interval = true, min(2*interval, pollInterval)
			poll.Reset(interval)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		open, err = evaluate(ctx, polled)
	}
	return err
}

type change struct {
	subject *Subject
	object  *manifest.Object
	deleted bool
}

func (c change) apply() {
	c.subject.Live, c.subject.Err = c.object, nil
	if c.deleted {
		c.subject.Live, c.subject.final = nil, c.object
	}
}

// watch never opens an unfiltered watch, which would download every object of the kind.
func (s *Session) watch(ctx context.Context, subjects []*Subject) <-chan change {
	type scope struct {
		resource  Resource
		namespace string
	}
	scopes := map[scope]map[string]*Subject{}
	for _, subject := range subjects {
		key := scope{subject.Resource, subject.Namespace}
		if subject.Resource.Empty() {
			continue
		}
		if scopes[key] == nil {
			scopes[key] = map[string]*Subject{}
		}
		scopes[key][subject.Name] = subject
	}
	changes := make(chan change, 256)
	for key, byName := range scopes {
		if len(byName) > namedWatches {
			options := metav1.ListOptions{LabelSelector: manifest.ManagedByLabel + "=" + manifest.ManagedByHelm}
			go s.forward(ctx, key.resource, key.namespace, options, byName, changes)
			continue
		}
		for name := range byName {
			options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()}
			go s.forward(ctx, key.resource, key.namespace, options, byName, changes)
		}
	}
	return changes
}

// forward keeps one watch open. A new watch begins with the objects' present state.
func (s *Session) forward(ctx context.Context, resource Resource, namespace string, options metav1.ListOptions, byName map[string]*Subject, changes chan<- change) {
	for delay := 250 * time.Millisecond; ; delay = min(2*delay, 30*time.Second) {
		watcher, err := s.In(resource, namespace).Watch(ctx, options)
		if apierrors.IsForbidden(err) {
			return
		}
		if err == nil {
			for event := range watcher.ResultChan() {
				object, ok := event.Object.(*manifest.Object)
				if !ok || byName[object.GetName()] == nil {
					continue
				}
				// Under a label selector, "deleted" may only mean relabelled.
				if event.Type == watch.Deleted && options.LabelSelector != "" {
					if live, err := s.Get(ctx, resource, namespace, object.GetName()); live != nil || err != nil {
						continue
					}
				}
				select {
				case changes <- change{subject: byName[object.GetName()], object: object, deleted: event.Type == watch.Deleted}:
				case <-ctx.Done():
				}
			}
			watcher.Stop()
		}
		if retry.Sleep(ctx, delay) != nil {
			return
		}
	}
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
