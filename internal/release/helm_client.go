package release

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"helm.sh/helm/v3/pkg/kube"
	helmrelease "helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/rest"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/manifest"
)

// helmClient is the cluster as one Helm action sees it. It is where waiting,
// the CRD gate and cancellation enter: a method that returns an error makes
// Helm unwind in its ordinary way.
type helmClient struct {
	op  *operation
	ctx context.Context
	// revision is nil if the action only runs hooks, or only renders.
	revision *revision
	hooks    hookRunner
	// cause is the first error, which Helm would flatten to text.
	cause error
}

var (
	_ kube.Interface    = (*helmClient)(nil)
	_ kube.InterfaceExt = (*helmClient)(nil)
)

// step runs on Helm's goroutines, where nothing else would catch a panic.
func (c *helmClient) step(do func() error) (err error) {
	defer func() { c.cause = cmp.Or(c.cause, err) }()
	defer cluster.Recover(&err)
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	return do()
}

// explain prefers our own account of why an action failed.
func (c *helmClient) explain(err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(c.cause, context.Cause(c.ctx), err)
}

// Build only parses. Kinds are looked up when their objects are about to be
// written, so a chart can hold a CRD and its instances together.
func (c *helmClient) Build(reader io.Reader, _ bool) (list kube.ResourceList, err error) {
	err = c.step(func() error {
		content, err := io.ReadAll(reader)
		if err != nil {
			return err
		}
		text := string(content)
		objects, err := c.op.parse(text)
		if err != nil {
			return err
		}
		client, err := emptyCluster()
		for _, object := range objects {
			list = append(list, &resource.Info{
				Client: client, Object: object, Source: text,
				Name: object.GetName(), Namespace: cmp.Or(object.GetNamespace(), c.op.Namespace),
				Mapping: &meta.RESTMapping{GroupVersionKind: object.GroupVersionKind(), Scope: meta.RESTScopeNamespace},
			})
		}
		return err
	})
	return list, err
}

// emptyCluster answers Helm's search for existing objects with "none", and
// without a request. revision.claim makes that search, since Helm's cannot wait
// for an object that is terminating or a kind that is not served yet.
var emptyCluster = sync.OnceValues(func() (*rest.RESTClient, error) {
	config := &rest.Config{Host: "http://cluster.invalid", ContentConfig: resource.UnstructuredPlusDefaultContentConfig(), QPS: -1}
	return rest.UnversionedRESTClientForConfigAndClient(config, &http.Client{Transport: notFound{}})
})

type notFound struct{}

func (notFound) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
}

// hookOf returns the hook that a list was built from, or nil.
func (c *helmClient) hookOf(list kube.ResourceList) *helmrelease.Hook {
	i := slices.IndexFunc(c.hooks.all, func(h *helmrelease.Hook) bool { return len(list) > 0 && h.Manifest == list[0].Source })
	if i < 0 {
		return nil
	}
	return c.hooks.all[i]
}

func (c *helmClient) Create(list kube.ResourceList) (*kube.Result, error) {
	return &kube.Result{Created: list}, c.step(func() error {
		if hook := c.hookOf(list); hook != nil {
			return c.hooks.create(c.ctx, hook)
		}
		if len(list) == 0 {
			return nil
		}
		return c.revision.place(c.ctx)
	})
}

// Update ignores Helm's idea of the earlier objects, which leaves out those of failed revisions.
func (c *helmClient) Update(_, target kube.ResourceList, _ bool) (*kube.Result, error) {
	err := c.step(func() error { return c.revision.place(c.ctx) })
	created := map[*manifest.Object]bool{}
	for _, subject := range c.revision.subjects {
		created[subject.Desired] = subject.Absent
	}
	return &kube.Result{Updated: target.Filter(func(info *resource.Info) bool { return !created[info.Object.(*manifest.Object)] })}, err
}

func (c *helmClient) Wait(kube.ResourceList, time.Duration) error {
	return c.step(func() error { return c.revision.wait(c.ctx) })
}

func (c *helmClient) WaitWithJobs(list kube.ResourceList, timeout time.Duration) error {
	return c.Wait(list, timeout)
}

// The rest are called for hooks only.

func (c *helmClient) WatchUntilReady(list kube.ResourceList, _ time.Duration) error {
	return c.step(func() error { return c.hooks.await(c.ctx, c.hookOf(list)) })
}

func (c *helmClient) Delete(list kube.ResourceList) (*kube.Result, []error) {
	if err := c.step(func() error { return c.hooks.delete(c.ctx, c.hookOf(list)) }); err != nil {
		return nil, []error{err}
	}
	return &kube.Result{Deleted: list}, nil
}

// WaitForDelete has nothing to wait for, because Delete waits.
func (c *helmClient) WaitForDelete(kube.ResourceList, time.Duration) error { return nil }

// IsReachable needs no request: the operation has already read the release's records.
func (c *helmClient) IsReachable() error { return nil }

// WaitAndGetCompletedPodPhase is in the interface, but no Helm action calls it.
func (c *helmClient) WaitAndGetCompletedPodPhase(string, time.Duration) (corev1.PodPhase, error) {
	return corev1.PodUnknown, errors.ErrUnsupported
}
