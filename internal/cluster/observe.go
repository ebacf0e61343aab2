package cluster

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"terraform.local/terraform-provider-helm/internal/health"
	"terraform.local/terraform-provider-helm/internal/manifest"
)

// Finding is the verdict on one object.
type Finding struct {
	*Subject
	health.Verdict
	Causes []health.Cause
}

// Health judges the subjects as they were last read, and returns the unready ones, sorted.
func (s *Session) Health(ctx context.Context, subjects []*Subject, rules health.Rules) []Finding {
	findings := make([]*Finding, 0, len(subjects))
	for _, subject := range subjects {
		if !rules.Ignores(subject.Desired) {
			findings = append(findings, &Finding{Subject: subject})
		}
	}
	_ = Each(findings, func(f *Finding) error {
		*f = s.judge(ctx, f.Subject, rules.Judge)
		s.explain(ctx, f)
		return nil
	})
	return unready(findings)
}

func unready(findings []*Finding) []Finding {
	var found []Finding
	for _, finding := range findings {
		if finding.Status != health.Ready {
			found = append(found, *finding)
		}
	}
	slices.SortFunc(found, func(a, b Finding) int { return a.Compare(b.Ref) })
	return found
}

func (s *Subject) observation() health.Observation {
	o := health.Observation{Desired: s.Desired, Live: s.Live, Before: s.before, HasStatus: s.Resource.hasStatus, Settled: s.settled}
	if s.Live != nil && !s.touched && time.Since(s.Live.GetCreationTimestamp().Time) >= health.SettleTime {
		o.Settled = true
	}
	return o
}

func (s *Session) judge(ctx context.Context, subject *Subject, rule func(health.Observation) health.Verdict) Finding {
	if subject.Err != nil {
		return Finding{Subject: subject, Verdict: health.Unreadable(subject.Err)}
	}
	o := subject.observation()
	// A Job that its TTL removed at once has still failed, or succeeded.
	if o.Live == nil && subject.final != nil && manifest.KindOf(o.Desired) == manifest.Job {
		return Finding{Subject: subject, Verdict: health.Departed(subject.final)}
	}
	if o.Live != nil && manifest.KindOf(o.Live) == manifest.Claim {
		var err error
		if o.AwaitsConsumer, err = s.awaitsConsumer(ctx, o.Live); err != nil {
			return Finding{Subject: subject, Verdict: health.Unreadable(err)}
		}
	}
	return Finding{Subject: subject, Verdict: rule(o)}
}

// explain looks at the pods of an unready workload. Without the right to, the verdict stands as it is.
func (s *Session) explain(ctx context.Context, f *Finding) {
	if f.Status == health.Ready || f.Status == health.Unknown || f.Live == nil {
		return
	}
	o := f.observation()
	var pods []*manifest.Object
	switch {
	case manifest.KindOf(f.Live) == manifest.Pod:
		pods = append(pods, f.Live)
	case manifest.RunsPods(f.Live):
		pods, _ = s.podsOf(ctx, f.Live)
		o.NewReplicaSet = s.newReplicaSet(ctx, f.Live)
	}
	f.Causes = health.Causes(o, pods)
	f.Verdict = health.Explain(f.Verdict, f.Causes)
}

func (s *Session) selected(ctx context.Context, resource Resource, workload *manifest.Object) ([]*manifest.Object, error) {
	selector, err := manifest.PodSelector(workload)
	if err != nil {
		return nil, err
	}
	return s.List(ctx, resource, workload.GetNamespace(), metav1.ListOptions{LabelSelector: selector.String()})
}

func (s *Session) podsOf(ctx context.Context, workload *manifest.Object) ([]*manifest.Object, error) {
	candidates, err := s.selected(ctx, pods, workload)
	return slices.DeleteFunc(candidates, func(pod *manifest.Object) bool { return !health.Owns(workload, pod) }), err
}

// newReplicaSet returns nil unless a Deployment is between revisions and its ReplicaSets can be listed.
func (s *Session) newReplicaSet(ctx context.Context, deployment *manifest.Object) *manifest.Object {
	if deployment == nil || !health.MixesRevisions(deployment) {
		return nil
	}
	candidates, _ := s.selected(ctx, replicaSets, deployment)
	return health.NewReplicaSet(deployment, candidates)
}

func (s *Session) awaitsConsumer(ctx context.Context, claim *manifest.Object) (bool, error) {
	class := manifest.Text(claim, "spec", "storageClassName")
	if manifest.Text(claim, "status", "phase") != "Pending" || class == "" || manifest.Text(claim, "spec", "volumeName") != "" ||
		manifest.Annotation(claim, "volume.kubernetes.io/selected-node") != "" {
		return false, nil
	}
	storageClass, err := s.Get(ctx, storageClasses, "", class)
	if err == nil {
		return storageClass != nil && manifest.Text(storageClass, "volumeBindingMode") == "WaitForFirstConsumer", nil
	}
	// A user confined to a namespace cannot read the class, but can see what the volume controller says.
	if said, _ := s.eventsOf(ctx, claim, fields.Set{"reason": "WaitForFirstConsumer"}); len(said) > 0 {
		return true, nil
	}
	return false, err
}

func (s *Session) eventsOf(ctx context.Context, o *manifest.Object, filter fields.Set) ([]*manifest.Object, error) {
	filter["involvedObject.uid"] = string(o.GetUID())
	namespace := o.GetNamespace()
	if namespace == "" {
		namespace = metav1.NamespaceDefault
	}
	return s.List(ctx, events, namespace, metav1.ListOptions{FieldSelector: filter.String()})
}
