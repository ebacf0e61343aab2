package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

// Locate finds out where each object is served. The CRDs in coming, which
// are about to be created, count as served. A kind that is not served is no
// error here: see Subject.Served.
func (s *Session) Locate(ctx context.Context, objects, coming []*manifest.Object) ([]*Subject, error) {
	catalog, err := s.Catalog(ctx, time.Time{})
	if err == nil && slices.ContainsFunc(objects, func(o *manifest.Object) bool { return !catalog.Serves(o) }) {
		catalog, err = s.FreshCatalog(ctx)
	}
	if err != nil {
		return nil, err
	}
	subjects := make([]*Subject, len(objects))
	for i, object := range objects {
		kind := object.GroupVersionKind()
		subject := &Subject{Desired: object}
		subject.Resource, subject.Served = catalog.find(kind)
		if resource, ok := definedBy(coming, kind); ok {
			subject.Resource, subject.Served = resource, true
		}
		if cause := catalog.failed[kind.Group]; cause != nil && subject.Resource.Empty() {
			subject.Err = fmt.Errorf("the API group %s does not answer: %w", kind.Group, cause)
		}
		if !subject.Resource.Empty() && !subject.Resource.Namespaced {
			object.SetNamespace("")
		} else if object.GetNamespace() == "" {
			object.SetNamespace(s.Namespace)
		}
		subject.Ref = manifest.RefOf(object)
		subjects[i] = subject
	}
	return subjects, nil
}

func definedBy(crds []*manifest.Object, kind schema.GroupVersionKind) (Resource, bool) {
	for _, crd := range crds {
		if manifest.DefinedKind(crd) != kind.GroupKind() {
			continue
		}
		for _, version := range manifest.Items(crd, "spec", "versions") {
			if manifest.Text(version, "name") == kind.Version && manifest.Field(version, "served") == true {
				return Resource{
					GroupVersionResource: kind.GroupVersion().WithResource(manifest.Text(crd, "spec", "names", "plural")),
					Kind:                 kind.Kind,
					Namespaced:           manifest.Text(crd, "spec", "scope") == "Namespaced",
					hasStatus:            manifest.Field(version, "subresources", "status") != nil,
				}, true
			}
		}
	}
	return Resource{}, false
}

func builtIn(kind schema.GroupKind, plural string) Resource {
	return Resource{
		GroupVersionResource: schema.GroupVersionResource{Group: kind.Group, Version: "v1", Resource: plural},
		Kind:                 kind.Kind,
	}
}

// The resources that every cluster serves and that the provider reads for itself.
var (
	Autoscalers    = builtIn(manifest.Autoscaler, "horizontalpodautoscalers")
	Claims         = builtIn(manifest.Claim, "persistentvolumeclaims")
	ConfigMaps     = builtIn(schema.GroupKind{Kind: "ConfigMap"}, "configmaps")
	Namespaces     = builtIn(manifest.Namespace, "namespaces")
	Secrets        = builtIn(manifest.Secret, "secrets")
	events         = builtIn(schema.GroupKind{Kind: "Event"}, "events")
	pods           = builtIn(manifest.Pod, "pods")
	replicaSets    = builtIn(manifest.ReplicaSet, "replicasets")
	storageClasses = builtIn(schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}, "storageclasses")
)
