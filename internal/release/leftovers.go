package release

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	helmrelease "helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/manifest"
)

// teardownPlan is what an uninstall deletes and what it leaves.
type teardownPlan struct {
	verdict
	claims []*cluster.Subject
}

// Collateral lists what an uninstall would delete besides the release's own objects.
func (e *Engine) Collateral(ctx context.Context, spec Spec, report *cluster.Report) (lines []string, err error) {
	err = e.run(ctx, spec, report, func(ctx context.Context, op *operation) error {
		h, err := op.loadHistory(ctx)
		if err != nil || h.situation() == absent || op.takenOver(h) {
			return err
		}
		if err := op.loadApplied(ctx, h); err != nil {
			return err
		}
		subjects, err := op.appliedObjects(ctx, h)
		if err != nil || !slices.ContainsFunc(subjects, func(s *cluster.Subject) bool {
			kind := s.Key().GroupKind
			return kind == manifest.CRD || kind == manifest.Namespace || kind == manifest.StatefulSet && spec.Deletion.Claims
		}) {
			return err
		}
		plan, err := op.newTeardown(h, spec.Deletion, false).plan(ctx)
		if err != nil {
			return err
		}
		for _, claim := range plan.claims {
			lines = append(lines, claim.Ref.String()+" and its data, because deletion.pvcs is set")
		}
		lines = append(lines, plan.collateral...)
		return nil
	})
	return lines, err
}

func (t *teardown) plan(ctx context.Context) (*teardownPlan, error) {
	subjects, err := t.appliedObjects(ctx, t.history)
	if err != nil {
		return nil, err
	}
	s := screening{adopted: t.history.adopted(), known: t.history.latest.Ours.Doomed, automatic: t.automatic}
	var spared []string
	for _, set := range cluster.Filter(subjects, func(s *cluster.Subject) bool { return s.Key().GroupKind == manifest.StatefulSet }) {
		if err := t.Read(ctx, set); err != nil {
			return nil, err
		}
		claims, err := t.claimsOf(ctx, set.Desired)
		if err != nil && t.deletion.Claims {
			return nil, fmt.Errorf("listing the claims of %s: %w", set.Ref, err)
		}
		for _, claim := range claims {
			if slices.ContainsFunc(subjects, func(s *cluster.Subject) bool { return s.Key() == claim.Key() }) {
				continue
			}
			if why := t.reasonToSpareClaim(claim, t.reasonToSpare(set, s) != ""); why == "" {
				s.leaving = append(s.leaving, claim)
			} else if len(claim.Live.GetOwnerReferences()) == 0 {
				// One with an owner follows the StatefulSet's own retention policy.
				s.staying, spared = append(s.staying, claim), append(spared, claim.Ref.String()+": "+why)
			}
		}
	}
	plan := &teardownPlan{claims: s.leaving}
	plan.verdict, err = t.screen(ctx, subjects, s)
	plan.spared = append(plan.spared, spared...)
	return plan, err
}

func (t *teardown) reasonToSpareClaim(claim *cluster.Subject, setStays bool) string {
	switch owner := manifest.OwnerOf(claim.Live); {
	case !t.deletion.Claims:
		return "a StatefulSet's claim, which deletion.pvcs would delete"
	case !t.proven:
		return "the release was never deployed, so the claim may be from an earlier life"
	case setStays:
		return "its StatefulSet stays"
	case manifest.MarkedKeep(claim.Live):
		return "it is marked keep"
	case owner != manifest.Owner{} && owner != t.spec.Owner:
		return "it belongs to the release " + owner.String()
	}
	return ""
}

// claimsOf goes by name and by label, since either alone also fits other StatefulSets' claims.
func (op *operation) claimsOf(ctx context.Context, set *manifest.Object) ([]*cluster.Subject, error) {
	templates := manifest.Items(set, "spec", "volumeClaimTemplates")
	if len(templates) == 0 {
		return nil, nil
	}
	// The controller copies the selector's matchLabels to each claim.
	selector := labels.Set{}
	matchLabels, _ := manifest.Field(set, "spec", "selector", "matchLabels").(map[string]any)
	for key, value := range matchLabels {
		selector[key] = fmt.Sprint(value)
	}
	candidates, err := op.List(ctx, cluster.Claims, set.GetNamespace(), metav1.ListOptions{LabelSelector: selector.String()})
	var claims []*cluster.Subject
	for _, template := range templates {
		name := regexp.MustCompile("^" + regexp.QuoteMeta(template.GetName()+"-"+set.GetName()) + `-\d+$`)
		for _, candidate := range candidates {
			if name.MatchString(candidate.GetName()) {
				claims = append(claims, cluster.Existing(cluster.Claims, candidate))
			}
		}
	}
	return claims, err
}

// leftoverHooks returns the hook objects of the records that still exist and are this release's.
func (op *operation) leftoverHooks(ctx context.Context, records []*record) ([]*cluster.Subject, error) {
	var hooks []*helmrelease.Hook
	for _, r := range records {
		hooks = append(hooks, r.Hooks...)
	}
	subjects, err := op.hookObjects(ctx, hooks...)
	return cluster.Filter(subjects, func(s *cluster.Subject) bool { return s.Live != nil && op.isOurHook(s.Live) }), err
}

func (t *teardown) removeHookObjects(ctx context.Context) error {
	subjects, err := t.leftoverHooks(ctx, t.history.applied)
	if err != nil {
		return err
	}
	return t.remove(ctx, cluster.Filter(subjects, func(s *cluster.Subject) bool {
		// These hold other things, which nothing has screened.
		kind := s.Key().GroupKind
		// We mark the hooks that we make, so on a release of ours only `helm test` leaves one of its hooks unmarked.
		certain := manifest.Annotation(s.Live, hookOfAnnotation) != "" || !t.history.latest.ours() ||
			strings.Contains(manifest.Annotation(s.Live, manifest.HookAnnotation), string(helmrelease.HookTest))
		return kind != manifest.CRD && kind != manifest.Namespace && !manifest.MarkedKeep(s.Live) && certain
	}))
}

// bystanders lists the CRDs and hook objects that came with the records but are in no manifest.
func (op *operation) bystanders(ctx context.Context, records ...*record) []string {
	var lines []string
	// This is only for a message, so what cannot be read is left out.
	hooks, _ := op.leftoverHooks(ctx, records)
	for _, hook := range hooks {
		if !hook.Terminating() {
			lines = append(lines, hook.Ref.String()+": a hook")
		}
	}
	for _, r := range records {
		names := r.Ours.CRDs
		if !r.ours() {
			for _, file := range r.Chart.CRDObjects() {
				objects, _ := manifest.Parse(string(file.File.Data))
				names = append(names, crdNames(objects)...)
			}
		}
		lines = append(lines, op.folderCRDs(names)...)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func (op *operation) folderCRDs(names []string) (lines []string) {
	for _, name := range names {
		if !op.spec.SkipCRDs {
			lines = append(lines, manifest.CRD.Kind+" "+name+": from crds/")
		}
	}
	return lines
}
