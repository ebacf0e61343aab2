package release

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/manifest"
)

const (
	// releaseKind stands for the release itself in a Drift.
	releaseKind  = "Release"
	replicasPath = "/spec/replicas"
	// Helm overwrites whatever a chart puts here.
	managedByPath = "/metadata/labels/app.kubernetes.io~1managed-by"
)

func (op *operation) drift(ctx context.Context, subjects []*cluster.Subject, accepted []string, foreignRevision bool) []Drift {
	var found []Drift
	self := &manifest.Object{}
	self.SetKind(releaseKind)
	self.SetNamespace(op.Namespace)
	self.SetName(op.spec.Name)
	if _, ignored := op.ignoredPaths(self); foreignRevision && !ignored {
		found = append(found, Drift{Ref: manifest.RefOf(self), Change: DriftRevision})
	}
	// Of an object that is rendered twice, only the last was written.
	last := map[manifest.Key]*cluster.Subject{}
	for _, subject := range subjects {
		last[subject.Key()] = subject
	}
	for _, subject := range last {
		_, ignored := op.ignoredPaths(subject.Desired)
		switch gone := subject.Live == nil || subject.Terminating(); {
		case ignored || subject.Err != nil || gone && manifest.Expires(subject.Desired):
		case gone:
			found = append(found, Drift{Ref: op.masked(subject.Ref), Change: DriftDeleted})
		case subject.Served:
			if paths := op.editedPaths(ctx, subject, subjects, accepted); len(paths) > 0 {
				found = append(found, Drift{Ref: op.masked(subject.Ref), Change: DriftEdited, Paths: paths})
			}
		}
	}
	slices.SortFunc(found, func(a, b Drift) int { return a.Compare(b.Ref) })
	return found
}

// ignoredPaths returns what drift.ignore says of an object.
func (op *operation) ignoredPaths(o *manifest.Object) (paths []string, whole bool) {
	for _, rule := range op.spec.Drift.Ignore {
		if rule.Matches(o) {
			paths, whole = append(paths, rule.Paths...), whole || len(rule.Paths) == 0
		}
	}
	return paths, whole
}

func (op *operation) editedPaths(ctx context.Context, subject *cluster.Subject, siblings []*cluster.Subject, accepted []string) []string {
	ignored, _ := op.ignoredPaths(subject.Desired)
	var paths []string
	for _, d := range manifest.Drift(subject.Desired, subject.Live) {
		switch {
		case d.Path == managedByPath && d.To == manifest.ManagedByHelm:
		case slices.ContainsFunc(ignored, func(prefix string) bool { return manifest.Under(d.Path, prefix) }):
		case slices.Contains(accepted, differenceDigest(subject, d)):
		case d.Path == replicasPath && op.autoscaled(ctx, subject, siblings):
		default:
			paths = append(paths, op.Text(d.Path))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (op *operation) autoscaled(ctx context.Context, subject *cluster.Subject, siblings []*cluster.Subject) bool {
	// This fits KEDA's ScaledObject too, where the kind is optional. A vertical autoscaler has targetRef.
	targets := func(autoscaler *manifest.Object) bool {
		kind := manifest.Text(autoscaler, "spec", "scaleTargetRef", "kind")
		return autoscaler.GetNamespace() == subject.Namespace && manifest.Text(autoscaler, "spec", "scaleTargetRef", "name") == subject.Name &&
			(kind == subject.Kind || kind == "" && subject.Kind == manifest.Deployment.Kind)
	}
	if slices.ContainsFunc(siblings, func(s *cluster.Subject) bool { return targets(s.Desired) }) {
		return true
	}
	autoscalers, _ := op.List(ctx, cluster.Autoscalers, subject.Namespace, metav1.ListOptions{})
	return slices.ContainsFunc(autoscalers, targets)
}

// pathsToLeave keeps a correction from resetting what does not count as drift.
func (op *operation) pathsToLeave(ctx context.Context, subject *cluster.Subject, siblings []*cluster.Subject) []string {
	if !op.spec.Drift.Correct {
		return nil
	}
	ignored, whole := op.ignoredPaths(subject.Desired)
	var leave []string
	for _, d := range manifest.Drift(subject.Desired, subject.Live) {
		if whole || slices.ContainsFunc(ignored, func(prefix string) bool { return manifest.Under(d.Path, prefix) }) ||
			d.Path == replicasPath && op.autoscaled(ctx, subject, siblings) {
			leave = append(leave, d.Path)
		}
	}
	return leave
}

// acceptedDifferences are those in the API server's very answer to a write:
// an admission webhook's changes, or a field that a CRD's schema drops. No
// upgrade can remove them, so they are not drift for as long as they keep their value.
func (r *revision) acceptedDifferences() []string {
	earlier, accepted := slices.Clone(r.spec.Memory.Accepted), []string{}
	for _, applied := range r.history.applied {
		earlier = append(earlier, applied.Ours.Accepted...)
	}
	for _, subject := range r.subjects {
		for _, d := range manifest.Drift(subject.Desired, subject.Live) {
			if digest := differenceDigest(subject, d); subject.Written || slices.Contains(earlier, digest) {
				accepted = append(accepted, digest)
			}
		}
	}
	return accepted
}

// accepted returns a revision's accepted differences. Those of another tool's
// are judged when it is first seen, by who the API server says set each field.
func (op *operation) accepted(r *record, subjects []*cluster.Subject) (accepted []string) {
	if r.Ours.Accepted != nil {
		return r.Ours.Accepted
	}
	if op.spec.Memory.Compared == r.Version {
		return op.spec.Memory.Accepted
	}
	for _, subject := range subjects {
		if subject.Live == nil || manifest.OwnerOf(subject.Live) != op.spec.Owner {
			continue
		}
		for _, d := range manifest.Drift(subject.Desired, subject.Live) {
			// Nobody owns a field that is not there, and only in a spec does the API server drop any.
			if !manifest.SetByOthers(subject.Live, d.Path) && (d.To != nil || manifest.Under(d.Path, "/spec")) {
				accepted = append(accepted, differenceDigest(subject, d))
			}
		}
	}
	return accepted
}

func differenceDigest(subject *cluster.Subject, d manifest.Difference) string {
	sum := sha256.Sum256([]byte(objectID(subject.Ref) + "\x00" + d.Path + "\x00" + asJSON(d.To)))
	return hex.EncodeToString(sum[:8])
}
