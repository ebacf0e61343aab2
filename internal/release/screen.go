package release

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/manifest"
)

// screening is the context of a decision about which objects may be deleted.
type screening struct {
	// adopted existed before the revision that wrote them.
	adopted map[string]bool
	// known, if not nil, has the UIDs that an earlier attempt set out to delete.
	known []string
	// staying and leaving are other objects of the release that are to stay, or to go too.
	staying, leaving []*cluster.Subject
	// automatic means that no plan has told the user what else would go.
	automatic        bool
	keepOwnNamespace bool
}

type verdict struct {
	// doomed includes objects that are already gone, whose pods may not be.
	doomed []*cluster.Subject
	spared []string
	// collateral is what others would lose with a doomed CRD or namespace.
	collateral []string
}

// screen is the one gate that an object of a manifest passes before it is deleted.
func (op *operation) screen(ctx context.Context, subjects []*cluster.Subject, s screening) (verdict, error) {
	if err := op.Read(ctx, subjects...); err != nil {
		return verdict{}, err
	}
	var v verdict
	staying := slices.Clone(s.staying)
	for _, subject := range subjects {
		if why := op.reasonToSpare(subject, s); why == "" {
			v.doomed = append(v.doomed, subject)
		} else if subject.Live != nil {
			v.spared, staying = append(v.spared, subject.Ref.String()+": "+why), append(staying, subject)
		}
	}
	going := map[types.UID]bool{}
	for _, subject := range slices.Concat(v.doomed, s.leaving) {
		if subject.Live != nil {
			going[subject.Live.GetUID()] = true
		}
	}
	v.doomed = slices.DeleteFunc(v.doomed, func(holder *cluster.Subject) bool {
		why, collateral := op.reasonToSpareHolder(ctx, holder, staying, going, s.automatic)
		if why != "" {
			v.spared = append(v.spared, holder.Ref.String()+": "+why)
		} else if collateral != "" {
			v.collateral = append(v.collateral, holder.Ref.String()+" takes with it "+collateral)
		}
		return why != ""
	})
	return v, context.Cause(ctx)
}

func (op *operation) reasonToSpare(subject *cluster.Subject, s screening) string {
	if subject.Live == nil {
		if manifest.MarkedKeep(subject.Desired) || s.adopted[objectID(subject.Ref)] {
			return "it was never ours to delete"
		}
		return ""
	}
	switch owner := manifest.OwnerOf(subject.Live); {
	case manifest.MarkedKeep(subject.Desired) || manifest.MarkedKeep(subject.Live):
		return "it is marked keep"
	case owner == manifest.Owner{}:
		return "it is not marked as this release's, so it may be a new object of the same name"
	case owner != op.spec.Owner:
		return "it now belongs to the release " + owner.String()
	case s.known != nil && !slices.Contains(s.known, string(subject.Live.GetUID())):
		return "it was created after the uninstall began"
	case s.adopted[objectID(subject.Ref)]:
		return "it existed before the failed revision that adopted it"
	case s.keepOwnNamespace && op.isOwnNamespace(subject):
		return "it is the release's namespace"
	}
	return ""
}

func (op *operation) isOwnNamespace(subject *cluster.Subject) bool {
	return subject.Key() == manifest.Key{GroupKind: manifest.Namespace, Name: op.Namespace}
}

// reasonToSpareHolder looks inside a CRD or a namespace.
func (op *operation) reasonToSpareHolder(ctx context.Context, holder *cluster.Subject, staying []*cluster.Subject, going map[types.UID]bool, automatic bool) (why, collateral string) {
	kind := holder.Key().GroupKind
	if holder.Live == nil || holder.Terminating() || (kind != manifest.CRD && kind != manifest.Namespace) {
		return "", ""
	}
	for _, subject := range staying {
		if kind == manifest.Namespace && subject.Namespace == holder.Name || kind == manifest.CRD && subject.Key().GroupKind == manifest.DefinedKind(holder.Live) {
			return "it holds " + subject.Ref.String() + ", which stays", ""
		}
	}
	occupants, err := op.Occupants(ctx, holder)
	inside := map[types.UID]bool{}
	for _, occupant := range occupants {
		inside[occupant.Meta.UID] = true
	}
	var others []string
	for _, occupant := range occupants {
		object := occupant.Object()
		dependent := slices.ContainsFunc(occupant.Meta.OwnerReferences, func(owner metav1.OwnerReference) bool {
			return inside[owner.UID] || going[owner.UID]
		})
		isRecord := occupant.Meta.Labels["owner"] == "helm" && occupant.Meta.Labels["name"] == op.spec.Name && occupant.Namespace == op.Namespace
		switch {
		case going[occupant.Meta.UID] || dependent || isRecord || occupant.Meta.DeletionTimestamp != nil:
		case manifest.MarkedKeep(object) && (manifest.OwnerOf(object) == op.spec.Owner || op.isOurHook(object)):
			return "it holds " + occupant.Ref.String() + ", which is marked keep", ""
		case manifest.Annotation(object, hookOfAnnotation) != op.spec.Owner.String():
			others = append(others, occupant.Ref.String())
		}
	}
	if err != nil {
		others = append(others, fmt.Sprintf("whatever could not be listed (%s)", op.Clip(err.Error())))
	}
	if collateral = cluster.JoinLines(others, 10, ", "); automatic && collateral != "" {
		return "it holds " + collateral, ""
	}
	return "", collateral
}
