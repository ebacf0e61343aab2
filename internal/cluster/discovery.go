package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

// Resource is how one version of a kind is served.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
	hasStatus  bool
	// stored means that it can be listed and deleted.
	stored bool
}

// Catalog is what the cluster served at one moment.
type Catalog struct {
	// APIVersions has each "group/version" and "group/version/Kind".
	APIVersions []string

	// kinds has the preferred version first.
	kinds map[schema.GroupKind][]Resource
	// failed are the groups that did not answer, which is not the same as absent.
	failed  map[string]error
	fetched time.Time
}

type catalogCache struct {
	latest   atomic.Pointer[Catalog]
	version  atomic.Pointer[version.Info]
	fetching sync.Mutex
}

// Catalog returns one that was fetched no earlier than since. Callers that ask
// while a fetch is under way share the next.
func (c *Client) Catalog(ctx context.Context, since time.Time) (*Catalog, error) {
	if latest := c.catalog.latest.Load(); latest != nil && !latest.fetched.Before(since) {
		return latest, nil
	}
	c.catalog.fetching.Lock()
	defer c.catalog.fetching.Unlock()
	if latest := c.catalog.latest.Load(); latest != nil && !latest.fetched.Before(since) {
		return latest, nil
	}
	catalog := &Catalog{kinds: map[schema.GroupKind][]Resource{}, failed: map[string]error{}, fetched: time.Now()}
	groups, lists, err := c.discovery.ServerGroupsAndResourcesWithContext(ctx)
	if partial, ok := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); ok && ctx.Err() == nil {
		for groupVersion, cause := range partial.Groups {
			catalog.failed[groupVersion.Group] = cause
		}
	} else if err != nil {
		return nil, fmt.Errorf("asking the cluster which kinds it serves: %w", err)
	}
	catalog.fill(groups, lists)
	c.catalog.latest.Store(catalog)
	return catalog, nil
}

func (c *Catalog) fill(groups []*metav1.APIGroup, lists []*metav1.APIResourceList) {
	byVersion := map[string][]metav1.APIResource{}
	for _, list := range lists {
		byVersion[list.GroupVersion] = list.APIResources
	}
	for _, group := range groups {
		for _, served := range group.Versions {
			c.APIVersions = append(c.APIVersions, served.GroupVersion)
			resources := byVersion[served.GroupVersion]
			for _, resource := range resources {
				c.APIVersions = append(c.APIVersions, served.GroupVersion+"/"+resource.Kind)
				if strings.Contains(resource.Name, "/") {
					continue
				}
				kind := schema.GroupKind{Group: group.Name, Kind: resource.Kind}
				c.kinds[kind] = append(c.kinds[kind], Resource{
					GroupVersionResource: schema.GroupVersionResource{Group: group.Name, Version: served.Version, Resource: resource.Name},
					Kind:                 resource.Kind,
					Namespaced:           resource.Namespaced,
					hasStatus:            slices.ContainsFunc(resources, func(r metav1.APIResource) bool { return r.Name == resource.Name+"/status" }),
					stored:               slices.Contains(resource.Verbs, "list") && slices.Contains(resource.Verbs, "delete"),
				})
			}
		}
	}
	slices.Sort(c.APIVersions)
	c.APIVersions = slices.Compact(c.APIVersions)
}

// find returns the given version of a kind, or else the preferred one, or else the zero Resource.
func (c *Catalog) find(kind schema.GroupVersionKind) (resource Resource, exact bool) {
	served := c.kinds[kind.GroupKind()]
	if i := slices.IndexFunc(served, func(r Resource) bool { return r.Version == kind.Version }); i >= 0 {
		return served[i], true
	}
	if len(served) > 0 {
		return served[0], false
	}
	return Resource{}, false
}

// Serves reports whether the cluster serves the object's version of its kind.
func (c *Catalog) Serves(o *manifest.Object) bool {
	_, exact := c.find(o.GroupVersionKind())
	return exact
}

// FreshCatalog returns a Catalog that is no older than the session.
func (s *Session) FreshCatalog(ctx context.Context) (*Catalog, error) {
	return s.Catalog(ctx, s.started)
}

// Version returns the API server's version.
func (c *Client) Version(ctx context.Context) (*version.Info, error) {
	if known := c.catalog.version.Load(); known != nil {
		return known, nil
	}
	body, err := c.discovery.RESTClient().Get().AbsPath("/version").Do(ctx).Raw()
	info := &version.Info{}
	if err == nil {
		err = json.Unmarshal(body, info)
	}
	if err != nil {
		return nil, fmt.Errorf("asking the cluster for its version: %w", err)
	}
	c.catalog.version.Store(info)
	return info, nil
}
