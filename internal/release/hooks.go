package release

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/action"
	helmrelease "helm.sh/helm/v3/pkg/release"
	utilrand "k8s.io/apimachinery/pkg/util/rand"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/manifest"
)

// hookOfAnnotation names the release that made a hook object, which Helm leaves unmarked.
const hookOfAnnotation = LabelPrefix + "hook-of"

// hookRunner creates, awaits and deletes hook objects when Helm says so.
type hookRunner struct {
	op  *operation
	all []*helmrelease.Hook
	// templatedCRDs are the manifest's. One is applied early if a hook is its instance.
	templatedCRDs []*cluster.Subject
	// beforeDelete, if set, records progress before the evidence of it is deleted.
	beforeDelete func() error

	created map[*helmrelease.Hook][]*cluster.Subject
}

func hookError(hook *helmrelease.Hook, err error) error {
	if err == nil {
		return nil
	}
	kind := "hook"
	if slices.Contains(hook.Events, helmrelease.HookTest) {
		kind = "test"
	}
	return fmt.Errorf("the %s %s (%s) failed: %w", kind, hook.Name, hook.Path, err)
}

func (h *hookRunner) create(ctx context.Context, hook *helmrelease.Hook) error {
	subjects, err := h.prepare(ctx, hook)
	if err != nil {
		return hookError(hook, err)
	}
	if h.created == nil {
		h.created = map[*helmrelease.Hook][]*cluster.Subject{}
	}
	h.created[hook] = subjects
	return hookError(hook, h.op.applier.Apply(ctx, subjects, cluster.Policy{
		Occupied: func(ctx context.Context, subject *cluster.Subject) (bool, error) {
			return h.occupied(ctx, hook, subject)
		},
	}))
}

func (h *hookRunner) prepare(ctx context.Context, hook *helmrelease.Hook) ([]*cluster.Subject, error) {
	objects, err := manifest.Parse(hook.Manifest)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		// With the name chosen here, a create whose answer was lost is not made twice.
		if prefix := object.GetGenerateName(); object.GetName() == "" && prefix != "" {
			object.SetName(prefix[:min(len(prefix), 58)] + utilrand.String(5))
		}
		if manifest.KindOf(object) != manifest.CRD {
			manifest.Annotate(object, hookOfAnnotation, h.op.spec.Owner.String())
			manifest.Annotate(object, runAnnotation, rand.Text())
		}
		needed := cluster.Filter(h.templatedCRDs, func(crd *cluster.Subject) bool {
			return !crd.Written && manifest.DefinedKind(crd.Desired) == manifest.KindOf(object)
		})
		if err := h.op.applier.Apply(ctx, needed, h.op.applyPolicy(nil)); err != nil {
			return nil, err
		}
	}
	subjects, err := h.op.LocateLatecomers(ctx, objects)
	for _, subject := range subjects {
		subject.Absent = true
	}
	return subjects, err
}

// occupied deals with an object that is in a hook's way. Helm fails on one, and then on every later attempt.
func (h *hookRunner) occupied(ctx context.Context, hook *helmrelease.Hook, subject *cluster.Subject) (update bool, err error) {
	subject.Absent = false
	switch kind := subject.Key().GroupKind; {
	case kind == manifest.CRD:
		return true, prepareCRDUpdate(subject)
	case kind == manifest.Namespace:
		return false, nil
	case !h.op.isOurHook(subject.Live) && h.op.mayAdopt(subject.Live) != nil:
		return false, errors.New("it already exists, and is not a hook of this release. Set take_ownership to let the hook replace it")
	case replaceable(subject) && (manifest.RunsOnce(subject.Live) || slices.Contains(hook.DeletePolicies, helmrelease.HookSucceeded)):
		return false, h.remove(ctx, []*cluster.Subject{subject})
	}
	// It is meant to last, and may hold data. If the chart asks for it afresh, it is updated in place.
	return len(hook.DeletePolicies) == 0 || slices.Contains(hook.DeletePolicies, helmrelease.HookBeforeHookCreation), nil
}

// replaceable reports whether a hook's earlier copy may be deleted. A CRD or a namespace would take its contents with it.
func replaceable(s *cluster.Subject) bool {
	kind := s.Key().GroupKind
	return s.Live != nil && kind != manifest.CRD && kind != manifest.Namespace && (!manifest.MarkedKeep(s.Live) || manifest.RunsOnce(s.Live))
}

func (op *operation) isOurHook(live *manifest.Object) bool {
	maker := manifest.Annotation(live, hookOfAnnotation)
	return manifest.Annotation(live, manifest.HookAnnotation) != "" && (maker == "" || maker == op.spec.Owner.String())
}

func (h *hookRunner) await(ctx context.Context, hook *helmrelease.Hook) error {
	if hook == nil {
		return nil
	}
	return hookError(hook, h.op.AwaitHooks(ctx, h.created[hook], h.op.readiness()))
}

func (h *hookRunner) delete(ctx context.Context, hook *helmrelease.Hook) error {
	if hook == nil {
		return nil
	}
	if h.beforeDelete != nil {
		if err := h.beforeDelete(); err != nil {
			return err
		}
	}
	if subjects, ok := h.created[hook]; ok {
		return hookError(hook, h.remove(ctx, cluster.Filter(subjects, func(s *cluster.Subject) bool { return s.Absent && s.Key().GroupKind != manifest.CRD })))
	}
	// Helm deletes whatever has the name. Releases do share hooks, but nothing else is a hook's to delete.
	subjects, err := h.op.hookObjects(ctx, hook)
	if err == nil {
		err = h.remove(ctx, cluster.Filter(subjects, func(s *cluster.Subject) bool {
			return replaceable(s) && (manifest.Annotation(s.Live, manifest.HookAnnotation) != "" || h.op.mayAdopt(s.Live) == nil)
		}))
	}
	return hookError(hook, err)
}

func (h *hookRunner) remove(ctx context.Context, subjects []*cluster.Subject) error {
	ctx, cancel := cluster.WithTimeout(ctx, h.op.spec.Timeout)
	defer cancel()
	if err := h.op.Remove(ctx, subjects, cluster.Deletion{}); err != nil {
		return err
	}
	return h.op.AwaitGone(ctx, subjects)
}

// hookObjects reads the objects of hooks, apart from those with generated names.
func (op *operation) hookObjects(ctx context.Context, hooks ...*helmrelease.Hook) ([]*cluster.Subject, error) {
	var subjects []*cluster.Subject
	for _, hook := range hooks {
		located, err := op.locate(ctx, hook.Manifest)
		if err != nil {
			return nil, err
		}
		for _, subject := range located {
			if subject.Name != "" && !slices.ContainsFunc(subjects, func(s *cluster.Subject) bool { return s.Key() == subject.Key() }) {
				subjects = append(subjects, subject)
			}
		}
	}
	return subjects, op.Read(ctx, subjects...)
}

func hooksFor(r *helmrelease.Release, events ...helmrelease.HookEvent) []*helmrelease.Hook {
	return slices.DeleteFunc(slices.Clone(r.Hooks), func(hook *helmrelease.Hook) bool {
		return !slices.ContainsFunc(events, func(event helmrelease.HookEvent) bool { return slices.Contains(hook.Events, event) })
	})
}

// runHooks has Helm run some of a record's hooks, calling save as they progress.
// Helm's test action is its only one that runs hooks and does nothing else, so
// it is shown a release whose tests are these hooks.
func (op *operation) runHooks(ctx context.Context, hooks []*helmrelease.Hook, save func(context.Context) error) error {
	if len(hooks) == 0 {
		return nil
	}
	shown := &helmrelease.Release{Name: op.spec.Name, Namespace: op.Namespace, Info: &helmrelease.Info{}}
	for _, hook := range hooks {
		asTest := *hook
		asTest.Events = []helmrelease.HookEvent{helmrelease.HookTest}
		shown.Hooks = append(shown.Hooks, &asTest)
	}
	copies := slices.Clone(shown.Hooks)
	progress := func() error {
		changed := false
		for i, hook := range hooks {
			changed = changed || hook.LastRun != copies[i].LastRun
			hook.LastRun = copies[i].LastRun
		}
		if !changed {
			return nil
		}
		return save(ctx)
	}
	client := &helmClient{op: op, ctx: ctx, hooks: hookRunner{op: op, all: hooks, beforeDelete: progress}}
	records := &helmStorage{visible: []*helmrelease.Release{shown}, onUpdate: func(*helmrelease.Release) error { return client.step(progress) }}
	_, err := action.NewReleaseTesting(op.helmConfig(client, records)).Run(op.spec.Name)
	return client.explain(err)
}
