package cluster

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"terraform.local/terraform-provider-helm/internal/manifest"
	"terraform.local/terraform-provider-helm/internal/retry"
)

// Subject is an object that an operation is about, with what is known of it.
type Subject struct {
	manifest.Ref
	// Resource is empty if the cluster serves no version of the kind.
	Resource Resource
	// Served means that Resource is the very version that Desired names.
	Served bool

	Desired *manifest.Object
	// Earlier is the object as earlier revisions wrote it.
	Earlier []*manifest.Object
	// Live is nil if the object does not exist, or has not been read. If Err is set, it may be out of date.
	Live *manifest.Object
	Err  error
	// Absent means that the object is known not to have existed before this operation.
	Absent bool
	// Written means that Live is the answer to a write that set every field of Desired.
	Written bool

	// final is Live as it was when it was deleted.
	final *manifest.Object
	// before is Live as this operation left it when it changed the spec.
	before *manifest.Object
	// touched means that this operation created the object or changed its spec.
	touched bool
	settled bool
}

// Existing makes a Subject of a live object.
func Existing(resource Resource, live *manifest.Object) *Subject {
	return &Subject{Ref: manifest.RefOf(live), Resource: resource, Served: true, Desired: live, Live: live}
}

// Terminating reports whether the object exists and is being deleted.
func (s *Subject) Terminating() bool { return s.Live != nil && s.Live.GetDeletionTimestamp() != nil }

// Unserved returns why the object cannot be written as it is, or nil.
func (s *Subject) Unserved() error {
	switch {
	case s.Served:
		return nil
	case s.Err != nil:
		return fmt.Errorf("%s: %w", s.Ref, s.Err)
	case !s.Resource.Empty():
		return fmt.Errorf("%s: the cluster does not serve this kind as %s, but as %s", s.Ref, s.APIVersion, s.Resource.GroupVersion())
	}
	return fmt.Errorf("%s: the cluster serves no such kind in %s, and the chart has no CRD for it", s.Ref, s.APIVersion)
}

// In returns the client for a resource in a namespace, which is empty for cluster scope.
func (c *Client) In(resource Resource, namespace string) dynamic.ResourceInterface {
	return c.dynamic.Resource(resource.GroupVersionResource).Namespace(namespace)
}

// Get returns nil, and no error, if the object does not exist.
func (c *Client) Get(ctx context.Context, resource Resource, namespace, name string) (*manifest.Object, error) {
	live, err := c.In(resource, namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}

// List returns the objects that match the options.
func (c *Client) List(ctx context.Context, resource Resource, namespace string, options metav1.ListOptions) ([]*manifest.Object, error) {
	list, err := c.In(resource, namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	objects := make([]*manifest.Object, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	return objects, nil
}

// ListMetadata is List without the objects' contents.
func (c *Client) ListMetadata(ctx context.Context, resource Resource, namespace string, options metav1.ListOptions) ([]metav1.PartialObjectMetadata, error) {
	list, err := c.metadata.Resource(resource.GroupVersionResource).Namespace(namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// PatchMetadata sends a merge patch and returns the new resource version.
func (c *Client) PatchMetadata(ctx context.Context, resource Resource, namespace, name string, patch []byte) (string, error) {
	options := metav1.PatchOptions{FieldManager: manifest.FieldManager}
	patched, err := c.metadata.Resource(resource.GroupVersionResource).Namespace(namespace).Patch(ctx, name, types.MergePatchType, patch, options)
	if err != nil {
		return "", err
	}
	return patched.ResourceVersion, nil
}

// Create makes an object once, even if an answer is lost: after a retry, an
// object that has all of its annotations counts as the one asked for.
func (c *Client) Create(ctx context.Context, resource Resource, o *manifest.Object) (*manifest.Object, error) {
	return c.create(ctx, resource, o, &retry.Attempt{}, "")
}

func (c *Client) create(ctx context.Context, resource Resource, o *manifest.Object, attempt *retry.Attempt, validation string) (*manifest.Object, error) {
	options := metav1.CreateOptions{FieldManager: manifest.FieldManager, FieldValidation: validation}
	created, err := c.In(resource, o.GetNamespace()).Create(attempt.Context(ctx), o, options)
	if err == nil || !attempt.Repeated() {
		return created, err
	}
	// Not only after AlreadyExists: a Service's second try collides on its node port first.
	live, _ := c.Get(ctx, resource, o.GetNamespace(), o.GetName())
	if live == nil || live.GetDeletionTimestamp() != nil {
		return nil, err
	}
	for key, value := range o.GetAnnotations() {
		if manifest.Annotation(live, key) != value {
			return nil, err
		}
	}
	return live, nil
}

// Delete deletes the object with that UID, or any if it is empty. One that is already gone is no error.
func (c *Client) Delete(ctx context.Context, resource Resource, namespace, name string, uid types.UID, propagation metav1.DeletionPropagation) error {
	options := metav1.DeleteOptions{PropagationPolicy: &propagation}
	if uid != "" {
		options.Preconditions = &metav1.Preconditions{UID: &uid}
	}
	// The metadata client, because a Secret's whole content would come back otherwise.
	err := c.metadata.Resource(resource.GroupVersionResource).Namespace(namespace).Delete(ctx, name, options)
	if apierrors.IsNotFound(err) {
		return nil
	}
	if apierrors.IsConflict(err) {
		if live, getErr := c.Get(ctx, resource, namespace, name); getErr == nil && (live == nil || live.GetUID() != uid || live.GetDeletionTimestamp() != nil) {
			return nil
		}
	}
	return err
}

// Refresh reads each subject again. A failure is left in its Err.
func (c *Client) Refresh(ctx context.Context, subjects []*Subject) {
	_ = Each(subjects, func(s *Subject) error {
		if s.Resource.Empty() {
			return nil
		}
		live, err := c.Get(ctx, s.Resource, s.Namespace, s.Name)
		switch {
		case err == nil:
			s.Live, s.Err = live, nil
		// The end of a wait says nothing new about the object.
		case ctx.Err() == nil || s.Live == nil:
			s.Err = err
		}
		return nil
	})
}

// Read is Refresh for callers that cannot go on without every answer.
func (c *Client) Read(ctx context.Context, subjects ...*Subject) error {
	c.Refresh(ctx, subjects)
	for _, subject := range subjects {
		if subject.Err != nil {
			return fmt.Errorf("reading %s: %w", subject.Ref, subject.Err)
		}
	}
	return context.Cause(ctx)
}

// Filter returns the subjects for which keep is true.
func Filter(subjects []*Subject, keep func(*Subject) bool) []*Subject {
	var kept []*Subject
	for _, subject := range subjects {
		if keep(subject) {
			kept = append(kept, subject)
		}
	}
	return kept
}
