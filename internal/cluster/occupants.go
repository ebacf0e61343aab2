package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

// Occupant is an object that would be deleted along with a CRD or a namespace.
type Occupant struct {
	manifest.Ref
	Meta metav1.ObjectMeta
}

// Object returns the occupant as an object that has only metadata.
func (o Occupant) Object() *manifest.Object {
	object := &manifest.Object{}
	object.SetAnnotations(o.Meta.Annotations)
	object.SetLabels(o.Meta.Labels)
	return object
}

// Occupants lists the instances of a CRD or the contents of a namespace,
// leaving out what Kubernetes puts in every namespace. After an error the list is incomplete.
func (s *Session) Occupants(ctx context.Context, holder *Subject) ([]Occupant, error) {
	isNamespace := holder.Key().GroupKind == manifest.Namespace
	if holder.Live == nil || (!isNamespace && !isCRD(holder)) {
		return nil, nil
	}
	catalog, err := s.FreshCatalog(ctx)
	if err != nil {
		return nil, err
	}
	var resources []Resource
	var namespace string
	if isNamespace {
		namespace = holder.Name
		for _, versions := range catalog.kinds {
			if r := versions[0]; r.Namespaced && r.stored && r.Resource != "events" && r.Resource != "endpoints" {
				resources = append(resources, r)
			}
		}
	} else if versions := catalog.kinds[manifest.DefinedKind(holder.Live)]; len(versions) > 0 &&
		versions[0].Resource == manifest.Text(holder.Live, "spec", "names", "plural") {
		resources = versions[:1]
	}

	var mu sync.Mutex
	var occupants []Occupant
	err = Each(resources, func(resource Resource) error {
		items, err := s.ListMetadata(ctx, resource, namespace, metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			return nil // The kind has just gone.
		}
		mu.Lock()
		defer mu.Unlock()
		for _, item := range items {
			ref := manifest.Ref{APIVersion: resource.GroupVersion().String(), Kind: resource.Kind, Namespace: item.Namespace, Name: item.Name}
			if !inEveryNamespace(ref) {
				occupants = append(occupants, Occupant{Ref: ref, Meta: item.ObjectMeta})
			}
		}
		return err
	})
	if isNamespace && err == nil && len(catalog.failed) > 0 {
		err = fmt.Errorf("these API groups do not answer: %s", strings.Join(slices.Sorted(maps.Keys(catalog.failed)), ", "))
	}
	slices.SortFunc(occupants, func(a, b Occupant) int { return a.Compare(b.Ref) })
	return occupants, err
}

func inEveryNamespace(ref manifest.Ref) bool {
	return ref.Kind == "ServiceAccount" && ref.Name == "default" || ref.Kind == "ConfigMap" && ref.Name == "kube-root-ca.crt"
}
