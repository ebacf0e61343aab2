package cluster

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform.local/terraform-provider-helm/internal/manifest"
	"terraform.local/terraform-provider-helm/internal/retry"
)

// Applier writes the objects of one operation.
type Applier struct {
	*Session
	Timeout time.Duration
	// Quiet has the API server drop unknown fields without a warning.
	Quiet bool

	// changedKinds are those whose CRD was just written.
	changedKinds sync.Map
}

// Policy says how one set of objects is written.
type Policy struct {
	// Replace writes an existing object whole instead of patching it.
	Replace bool
	// Repair is manifest.Change's.
	Repair bool
	// Leave returns manifest.Change's.
	Leave func(context.Context, *Subject) []string
	// Occupied decides about an object that turns up where none was expected:
	// whether to update it, or else an error. It may also delete it.
	Occupied func(context.Context, *Subject) (update bool, err error)
}

const (
	// webhookDown is the API server's only sign that a webhook did not answer.
	webhookDown = "failed calling webhook"
	// schemaLag is how long API servers may take to start using a changed CRD.
	schemaLag = 5 * time.Second
)

// Apply creates or updates the subjects, kind by kind in the order given. A
// CRD is served before anything uses it. An object that is terminating is
// waited out, and one that a webhook cannot admit yet is retried after the rest.
func (a *Applier) Apply(ctx context.Context, subjects []*Subject, policy Policy) error {
	var refused []*Subject
	for _, batch := range batches(subjects) {
		again, err := a.applyBatch(ctx, batch, policy)
		if err != nil {
			return err
		}
		refused = append(refused, again...)
	}
	ctx, cancel := WithTimeout(ctx, a.Timeout)
	defer cancel()
	waiting := progress{report: a.Report}
	for delay := 4 * eagerPoll; len(refused) > 0; delay = min(2*delay, pollInterval) {
		lines := make([]string, len(refused))
		for i, subject := range refused {
			lines[i] = subject.Ref.String() + ": " + a.Clip(subject.Err.Error())
		}
		waiting.update("a webhook", lines)
		err := retry.Sleep(ctx, delay)
		if err == nil {
			refused, err = a.applyBatch(ctx, refused, policy)
		}
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("%w. A webhook did not answer for:\n\n%s", context.Cause(ctx), Bullets(lines))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// batches groups neighbours of one kind. Instances of the subjects' own CRDs
// go last, in case a post-renderer undid Helm's order.
func batches(subjects []*Subject) [][]*Subject {
	defined := map[schema.GroupKind]bool{}
	for _, crd := range Filter(subjects, isCRD) {
		defined[manifest.DefinedKind(crd.Desired)] = true
	}
	firstInstance := slices.IndexFunc(subjects, func(s *Subject) bool { return defined[s.Key().GroupKind] })
	if firstInstance >= 0 && slices.ContainsFunc(subjects[firstInstance:], isCRD) {
		subjects = slices.Concat(
			Filter(subjects, func(s *Subject) bool { return !defined[s.Key().GroupKind] }),
			Filter(subjects, func(s *Subject) bool { return defined[s.Key().GroupKind] }))
	}
	var result [][]*Subject
	for i, subject := range subjects {
		if i == 0 || subjects[i-1].Kind != subject.Kind {
			result = append(result, nil)
		}
		result[len(result)-1] = append(result[len(result)-1], subject)
	}
	return result
}

func isCRD(s *Subject) bool { return s.Key().GroupKind == manifest.CRD }

func (a *Applier) applyBatch(ctx context.Context, batch []*Subject, policy Policy) (refused []*Subject, err error) {
	err = Each(batch, func(subject *Subject) error {
		subject.Err = a.applyOne(ctx, subject, policy)
		return nil
	})
	if err != nil {
		return nil, err
	}
	var failures []string
	for _, subject := range batch {
		if apierrors.IsInternalError(subject.Err) && strings.Contains(subject.Err.Error(), webhookDown) {
			refused = append(refused, subject)
		} else if subject.Err != nil {
			failures = append(failures, subject.Ref.String()+": "+rejection(subject.Err))
		}
	}
	if len(failures) > 0 {
		return nil, fmt.Errorf("some objects could not be put in place:\n\n  - %s", JoinLines(failures, 10, "\n  - "))
	}
	return refused, a.Gate(ctx, Filter(batch, func(s *Subject) bool { return s.Err == nil }), a.Timeout)
}

var quotedObject = regexp.MustCompile(`(?s)Invalid value: [\w.&]*[{\[].*[}\]]: |\n.*`)

// rejection leaves out the whole objects that the API server quotes, such as a pod template with its secrets.
func rejection(err error) string {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil || len(status.ErrStatus.Details.Causes) == 0 {
		return err.Error()
	}
	var causes []string
	for _, cause := range status.ErrStatus.Details.Causes {
		causes = append(causes, strings.TrimPrefix(cause.Field+": ", ": ")+quotedObject.ReplaceAllString(cause.Message, ""))
	}
	return JoinLines(causes, 10, "; ")
}

func (a *Applier) applyOne(ctx context.Context, subject *Subject, policy Policy) error {
	if err := subject.Unserved(); err != nil {
		return err
	}
	ctx = context.WithValue(ctx, warningSinkKey{}, func(text string) {
		a.Warn("drew warnings from the API server", subject.Ref.String()+": "+text)
	})
	expectNone := subject.Absent
	for tries := 0; ; tries++ {
		subject.Live, subject.Err = nil, nil
		if !expectNone || tries > 0 {
			if err := a.clearWay(ctx, subject); err != nil {
				return err
			}
		}
		subject.Absent = subject.Absent || subject.Live == nil
		if subject.Live != nil && expectNone {
			if update, err := policy.Occupied(ctx, subject); err != nil || (!update && subject.Live != nil) {
				return err
			}
		}
		err := a.writePatiently(ctx, subject, policy)
		raced := apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || (apierrors.IsNotFound(err) && subject.Live != nil)
		if !raced || tries == 5 {
			return err
		}
	}
}

// clearWay reads the subject, and waits it out if it is terminating.
func (a *Applier) clearWay(ctx context.Context, subject *Subject) error {
	if a.Refresh(ctx, []*Subject{subject}); subject.Err != nil || !subject.Terminating() {
		return subject.Err
	}
	ctx, cancel := WithTimeout(ctx, a.Timeout)
	defer cancel()
	if err := a.AwaitGone(ctx, []*Subject{subject}); err != nil {
		return fmt.Errorf("it is still terminating from an earlier life, and cannot be created until it is gone: %w", err)
	}
	return nil
}

// writePatiently writes an instance of a changed CRD strictly at first, since
// under the old schema its new fields would be dropped in silence.
func (a *Applier) writePatiently(ctx context.Context, subject *Subject, policy Policy) error {
	if changed, ok := a.changedKinds.Load(subject.Key().GroupKind); ok {
		for time.Since(changed.(time.Time)) < schemaLag {
			err := a.write(ctx, subject, policy, metav1.FieldValidationStrict)
			if !apierrors.IsBadRequest(err) && !apierrors.IsInvalid(err) && (!apierrors.IsNotFound(err) || subject.Live != nil) {
				return err
			}
			if err := retry.Sleep(ctx, 5*eagerPoll); err != nil {
				return err
			}
		}
	}
	if a.Quiet {
		return a.write(ctx, subject, policy, metav1.FieldValidationIgnore)
	}
	return a.write(ctx, subject, policy, metav1.FieldValidationWarn)
}

func (a *Applier) write(ctx context.Context, subject *Subject, policy Policy, validation string) error {
	attempt := &retry.Attempt{GiveUpOn: webhookDown}
	client := a.In(subject.Resource, subject.Namespace)
	desired, previous := subject.Desired, subject.Live
	var written *manifest.Object
	var err error
	whole := true
	switch {
	case previous == nil:
		written, err = a.create(ctx, subject.Resource, withVersion(desired, ""), attempt, validation)
	case policy.Replace:
		options := metav1.UpdateOptions{FieldManager: manifest.FieldManager, FieldValidation: validation}
		written, err = client.Update(attempt.Context(ctx), withVersion(desired, previous.GetResourceVersion()), options)
	default:
		change := manifest.Change{Earlier: subject.Earlier, Desired: desired, Live: previous, Repair: policy.Repair}
		if policy.Leave != nil {
			change.Leave = policy.Leave(ctx, subject)
		}
		whole = change.Repairs() && len(change.Leave) == 0
		patchType, patch, patchErr := change.Patch()
		if written, err = previous, patchErr; patch != nil {
			options := metav1.PatchOptions{FieldManager: manifest.FieldManager, FieldValidation: validation}
			written, err = client.Patch(attempt.Context(ctx), subject.Name, patchType, patch, options)
		}
	}
	if err != nil {
		return err
	}
	subject.Live, subject.Written, subject.final = written, whole, nil
	subject.Absent = subject.Absent || previous == nil
	if previous != nil && written.GetGeneration() != previous.GetGeneration() {
		subject.before = written
	}
	subject.touched = previous == nil || subject.before != nil
	if isCRD(subject) && subject.touched {
		a.changedKinds.Store(manifest.DefinedKind(written), time.Now())
	}
	return nil
}

func withVersion(o *manifest.Object, resourceVersion string) *manifest.Object {
	if o.GetResourceVersion() != resourceVersion {
		o = o.DeepCopy()
		o.SetResourceVersion(resourceVersion)
	}
	return o
}

type warningSinkKey struct{}

// serverWarnings passes the warnings about a write to whoever made it.
type serverWarnings struct{}

func (serverWarnings) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if sink, ok := ctx.Value(warningSinkKey{}).(func(string)); ok {
		sink(text)
	}
}
