package cluster

import (
	"cmp"
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"

	"terraform.local/terraform-provider-helm/internal/manifest"
	"terraform.local/terraform-provider-helm/internal/retry"
)

const (
	// namedWatches is how many objects of a kind are watched one by one.
	namedWatches = 4
	// replayTime bounds the search for a deletion that has already happened.
	replayTime = 15 * time.Second
)

type change struct {
	subject *Subject
	object  *manifest.Object
	deleted bool
}

func (c change) apply() {
	// A watch is served from a cache, which may be behind our own write.
	if known := cmp.Or(c.subject.Live, c.subject.final); known != nil {
		if order, err := resourceversion.CompareResourceVersion(c.object.GetResourceVersion(), known.GetResourceVersion()); err == nil && order < 0 {
			return
		}
	}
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
			go s.forward(ctx, key.resource, key.namespace, onlyNamed(name), byName, changes)
		}
	}
	return changes
}

// forward keeps one watch open. A new watch begins with the objects as the API server has cached them.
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

func onlyNamed(name string) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()}
}

// finalState replays what followed seen, to return the object as it was when it was deleted. It returns nil if it cannot.
func (s *Session) finalState(ctx context.Context, resource Resource, seen *manifest.Object) *manifest.Object {
	ctx, cancel := context.WithTimeout(ctx, replayTime)
	defer cancel()
	options := onlyNamed(seen.GetName())
	options.ResourceVersion = seen.GetResourceVersion()
	watcher, err := s.In(resource, seen.GetNamespace()).Watch(ctx, options)
	if err != nil {
		return nil
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if object, ok := event.Object.(*manifest.Object); ok && event.Type == watch.Deleted {
			return object
		}
	}
	return nil
}
