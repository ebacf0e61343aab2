package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

// Deletion says how objects are deleted.
type Deletion struct {
	// Wait returns only once the objects and their dependents are gone.
	Wait bool
	// Ordered, with Wait, finishes each stage before it starts the next.
	Ordered bool
}

// BlockedError is a deletion that did not finish.
type BlockedError struct {
	Cause error
	// Remaining names each object that is left and what holds it.
	Remaining string
}

func (e *BlockedError) Error() string {
	return fmt.Sprintf("%s. Still there:\n\n%s", e.Cause, e.Remaining)
}
func (e *BlockedError) Unwrap() error { return e.Cause }

// stage puts custom resources first, while their operator and its permissions
// still exist to finalize them, and templated CRDs next, for the sake of other
// people's instances. Webhooks go before the pods that answer for them.
func stage(s *Subject) int {
	switch kind := s.Key().GroupKind; {
	case manifest.IsCustom(s.Desired):
		return 0
	case kind == manifest.CRD:
		return 1
	case kind == manifest.MutatingWebhooks || kind == manifest.ValidatingWebhooks || kind == manifest.APIService:
		return 2
	case kind == manifest.Namespace:
		return 4
	}
	return 3
}

// Remove deletes the subjects as they were last read: a new object of the same name is left alone.
func (s *Session) Remove(ctx context.Context, subjects []*Subject, deletion Deletion) error {
	var stages [5][]*departure
	for _, subject := range subjects {
		stages[stage(subject)] = append(stages[stage(subject)], newDeparture(subject, deletion.Wait))
	}
	for i, departures := range stages {
		s.deleteSurvivors(ctx, departures)
		if deletion.Wait && deletion.Ordered {
			if err := s.awaitDepartures(ctx, departures, slices.Concat(stages[i+1:]...)); err != nil {
				return err
			}
		}
	}
	all := slices.Concat(stages[:]...)
	if deletion.Wait {
		return s.awaitDepartures(ctx, all, nil)
	}
	for _, d := range all {
		if d.refusal != nil {
			return fmt.Errorf("deleting %s: %w", d.Ref, d.refusal)
		}
	}
	return nil
}

// AwaitGone waits for subjects that someone has already deleted.
func (s *Session) AwaitGone(ctx context.Context, subjects []*Subject) error {
	departures := make([]*departure, len(subjects))
	for i, subject := range subjects {
		departures[i] = newDeparture(subject, false)
	}
	return s.awaitDepartures(ctx, departures, nil)
}

// departure is one object on its way out.
type departure struct {
	*Subject
	uid         types.UID
	propagation metav1.DeletionPropagation
	// strayPods means that the workload does not, or may not, outlast its pods.
	strayPods bool
	refusal   error
	gone      bool
}

func newDeparture(subject *Subject, dependents bool) *departure {
	d := &departure{Subject: subject, propagation: metav1.DeletePropagationBackground}
	if subject.Live != nil {
		d.uid = subject.Live.GetUID()
	}
	// In the foreground an owner lasts until its dependents are gone, so a later
	// run can still see what is unfinished. It costs the garbage collector
	// several requests, so kinds that own nothing are spared it.
	if dependents && (manifest.RunsPods(subject.Desired) || manifest.IsCustom(subject.Desired) || subject.Key().GroupKind == manifest.CronJob) {
		d.propagation = metav1.DeletePropagationForeground
		d.strayPods = manifest.RunsPods(subject.Desired) && (subject.Live == nil || subject.Terminating())
	}
	return d
}

func (d *departure) present() bool { return d.Live != nil && d.Live.GetUID() == d.uid }

func (s *Session) deleteSurvivors(ctx context.Context, departures []*departure) {
	_ = Each(departures, func(d *departure) error {
		if d.present() && !d.Terminating() {
			if err := s.Delete(ctx, d.Resource, d.Namespace, d.Name, d.uid, d.propagation); ctx.Err() == nil || d.refusal == nil {
				d.refusal = err
			}
		}
		return nil
	})
}

func (s *Session) awaitDepartures(ctx context.Context, departures, later []*departure) error {
	open := slices.DeleteFunc(slices.Clone(departures), func(d *departure) bool { return d.gone })
	s.Refresh(ctx, subjectsOf(open))
	waiting := progress{report: s.Report}
	first := true
	err := s.await(ctx, eagerPoll, func(ctx context.Context, polled bool) ([]*Subject, error) {
		if polled {
			s.deleteSurvivors(ctx, open)
		}
		_ = Each(open, func(d *departure) error {
			if d.Err == nil && !d.present() && (!d.strayPods || polled || first) {
				d.gone = !d.strayPods || !s.hasStrayPods(ctx, d)
			}
			return nil
		})
		first = false
		open = slices.DeleteFunc(open, func(d *departure) bool { return d.gone })
		lines := make([]string, len(open))
		for i, d := range open {
			lines[i] = d.Ref.String()
		}
		waiting.update("deletion", lines)
		return subjectsOf(open), nil
	})
	if err != nil {
		return &BlockedError{Cause: err, Remaining: s.describeRemaining(ctx, open, later)}
	}
	return nil
}

func subjectsOf(departures []*departure) []*Subject {
	subjects := make([]*Subject, len(departures))
	for i, d := range departures {
		subjects[i] = d.Subject
	}
	return subjects
}

// hasStrayPods looks for the pods of a workload that someone else deleted in the background.
func (s *Session) hasStrayPods(ctx context.Context, d *departure) bool {
	if d.Live != nil {
		return false // They are the new object's.
	}
	pods, err := s.podsOf(ctx, d.Desired)
	if apierrors.IsForbidden(err) {
		s.Warn("may have left pods that are still stopping", d.Ref.String()+" was already gone, and its pods cannot be listed.")
		return false
	}
	return err != nil || len(pods) > 0
}

func (s *Session) describeRemaining(ctx context.Context, open, later []*departure) string {
	ctx, cancel := Outlive(ctx, evidenceTime, lastEvidenceTime)
	defer cancel()
	var lines []string
	for i, d := range open {
		line := d.Ref.String()
		if i < maxListed {
			line += ": " + strings.Join(s.holders(ctx, d), "\n      ")
		}
		lines = append(lines, line)
	}
	for _, d := range later {
		if d.present() {
			lines = append(lines, d.Ref.String()+": not deleted until the above are gone")
		}
	}
	return Bullets(lines)
}

func (s *Session) holders(ctx context.Context, d *departure) []string {
	var holders []string
	switch {
	case d.Err != nil:
		holders = append(holders, "could not be read: "+s.Clip(d.Err.Error()))
	case !d.present():
		holders = append(holders, "is gone, but its pods are not")
	case !d.Terminating() && d.refusal != nil:
		holders = append(holders, "could not be deleted: "+s.Clip(d.refusal.Error()))
	case !d.Terminating():
		holders = append(holders, "survived being deleted")
	default:
		holders = append(holders, "terminating"+finalizerNote(d.Live.GetFinalizers()))
	}
	var inside []string
	if manifest.RunsPods(d.Desired) {
		pods, _ := s.podsOf(ctx, d.Desired)
		for _, pod := range pods {
			inside = append(inside, "pod "+pod.GetName()+finalizerNote(pod.GetFinalizers()))
		}
	}
	occupants, _ := s.Occupants(ctx, d.Subject)
	for _, occupant := range occupants {
		inside = append(inside, occupant.Ref.String()+finalizerNote(occupant.Meta.Finalizers))
	}
	if len(inside) > 0 {
		holders = append(holders, "held by "+JoinLines(inside, 5, "; "))
	}
	return holders
}

func finalizerNote(finalizers []string) string {
	if len(finalizers) == 0 {
		return ""
	}
	return " (finalizers: " + strings.Join(finalizers, ", ") + ")"
}
