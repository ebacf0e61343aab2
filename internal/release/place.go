package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	helmrelease "helm.sh/helm/v3/pkg/release"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/manifest"
)

// survey works out the revision's subjects and obsolete objects.
func (r *revision) survey(ctx context.Context, rendered *helmrelease.Release) error {
	objects, err := r.parse(rendered.Manifest)
	if err != nil {
		return err
	}
	coming := slices.Concat(onlyCRDs(objects), onlyCRDs(r.crds))
	if r.spec.SkipCRDs {
		coming = onlyCRDs(objects)
	}
	unowned := crdNames(r.crds)
	for _, hook := range rendered.Hooks {
		hookObjects, err := r.parse(hook.Manifest)
		if err != nil {
			return hookError(hook, err)
		}
		unowned = append(unowned, crdNames(hookObjects)...)
		if !r.spec.DisableHooks && slices.Contains(hook.Events, preHookOf[r.verb]) {
			coming = append(coming, onlyCRDs(hookObjects)...)
		}
	}
	located, err := r.Locate(ctx, objects, coming)
	if err != nil {
		return err
	}
	position := map[manifest.Key]int{}
	for _, subject := range located {
		if i, twice := position[subject.Key()]; twice {
			r.Warn("renders an object twice", subject.Ref.String()+": only the last is used.")
			r.subjects[i] = subject
		} else {
			position[subject.Key()] = len(r.subjects)
			r.subjects = append(r.subjects, subject)
		}
	}
	earlier, err := r.appliedObjects(ctx, r.history)
	for _, old := range earlier {
		if i, stays := position[old.Key()]; stays {
			r.subjects[i].Earlier = old.Earlier
		} else if old.Key().GroupKind != manifest.CRD || !slices.Contains(unowned, old.Name) {
			// A CRD that moved to crds/ or to a hook is not obsolete.
			r.obsolete = append(r.obsolete, old)
		}
	}
	return err
}

// claim checks that the objects that are new to the release can be its own, and returns those that already exist.
func (r *revision) claim(ctx context.Context, subjects []*cluster.Subject) (adopted []string, err error) {
	var problems []string
	for _, subject := range subjects {
		if err := subject.Unserved(); err != nil {
			problems = append(problems, err.Error())
		}
	}
	// A failed revision may have rendered an object without ever making it.
	proven := map[manifest.Key]bool{}
	if r.history.everDeployed() {
		located, err := r.locate(ctx, r.history.applied[0].Manifest)
		if err != nil {
			return nil, err
		}
		for _, subject := range located {
			proven[subject.Key()] = true
		}
	}
	newcomers := cluster.Filter(subjects, func(s *cluster.Subject) bool { return s.Served && !proven[s.Key()] })
	if err := r.Read(ctx, newcomers...); err != nil {
		return nil, err
	}
	for _, subject := range newcomers {
		subject.Absent = subject.Live == nil || subject.Terminating()
		if subject.Absent || len(subject.Earlier) > 0 && manifest.OwnerOf(subject.Live) == r.spec.Owner {
			continue
		}
		adopted = append(adopted, objectID(subject.Ref))
		if err := r.mayAdopt(subject.Live); err != nil {
			problems = append(problems, subject.Ref.String()+": "+err.Error())
		}
	}
	if len(problems) > 0 {
		return nil, fmt.Errorf("some objects cannot be put in place:\n\n%s", cluster.Bullets(problems))
	}
	return adopted, nil
}

func (op *operation) mayAdopt(live *manifest.Object) error {
	switch owner := manifest.OwnerOf(live); {
	case op.spec.TakeOwnership || owner == op.spec.Owner:
		return nil
	case owner != manifest.Owner{}:
		return fmt.Errorf("it exists and belongs to the release %s. Set take_ownership to adopt it", owner)
	}
	return errors.New("it exists and belongs to no release. Set take_ownership to adopt it")
}

func (op *operation) applyPolicy(siblings []*cluster.Subject) cluster.Policy {
	return cluster.Policy{
		Replace: op.spec.Force,
		Repair:  op.spec.Drift.Correct,
		Leave: func(ctx context.Context, subject *cluster.Subject) []string {
			return op.pathsToLeave(ctx, subject, siblings)
		},
		Occupied: func(_ context.Context, subject *cluster.Subject) (bool, error) {
			subject.Absent = manifest.OwnerOf(subject.Live) == op.spec.Owner
			return true, op.mayAdopt(subject.Live)
		},
	}
}

// ensureNamespace uses the chart's own Namespace object, if it has one.
func (r *revision) ensureNamespace(ctx context.Context) error {
	key := manifest.Key{GroupKind: manifest.Namespace, Name: r.Namespace}
	if own := cluster.Filter(r.subjects, func(s *cluster.Subject) bool { return s.Key() == key }); len(own) > 0 {
		return r.applier.Apply(ctx, own, r.applyPolicy(r.subjects))
	}
	live, err := r.Get(ctx, cluster.Namespaces, "", r.Namespace)
	if live != nil && live.GetDeletionTimestamp() == nil {
		return nil
	}
	namespace := &manifest.Object{}
	namespace.SetGroupVersionKind(manifest.Namespace.WithVersion("v1"))
	namespace.SetName(r.Namespace)
	namespace.SetLabels(map[string]string{"name": r.Namespace})
	if apierrors.IsForbidden(err) {
		// If this fails and the namespace is missing, storing the record says so.
		_, _ = r.Create(ctx, cluster.Namespaces, namespace)
		return nil
	}
	subject := cluster.Existing(cluster.Namespaces, namespace)
	subject.Absent = true
	return r.applier.Apply(ctx, []*cluster.Subject{subject}, cluster.Policy{
		Occupied: func(context.Context, *cluster.Subject) (bool, error) { return false, nil },
	})
}

// place writes the revision's objects, and then deletes the obsolete ones without waiting, as Helm does.
func (r *revision) place(ctx context.Context) error {
	if r.placed {
		return nil
	}
	if err := r.retire(ctx); err != nil {
		return err
	}
	if err := r.applier.Apply(ctx, r.subjects, r.applyPolicy(r.subjects)); err != nil {
		return err
	}
	r.placed = true
	r.lease.Ours.Accepted = r.acceptedDifferences()
	verdict, err := r.screen(ctx, r.obsolete, screening{
		adopted: r.history.adopted(), staying: r.subjects, automatic: r.verb == rollingBack, keepOwnNamespace: true,
	})
	if err != nil {
		return err
	}
	for _, line := range verdict.spared {
		r.Warn("left objects that it no longer renders", line)
	}
	return r.Remove(ctx, verdict.doomed, cluster.Deletion{})
}
