package release

import (
	"context"
	"slices"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/manifest"
	"terraform.local/terraform-provider-helm/internal/values"
)

// Action is what an upgrade would do to one object.
type Action int

// The actions, in the order in which a preview lists them.
const (
	// Destroy is deleting something that holds data: a claim, a CRD or a namespace.
	Destroy Action = iota
	Remove
	Add
	Change
	// Abandon is leaving in the cluster an object that is no longer rendered.
	Abandon
)

// Effect is one line of a preview.
type Effect struct {
	manifest.Ref
	Action Action
	Fields []FieldChange
}

// FieldChange has its values as JSON, with secrets masked.
type FieldChange struct{ Path, From, To string }

// Preview renders an upgrade, writing nothing, and compares it with the revision that it would replace.
func (e *Engine) Preview(ctx context.Context, spec Spec, report *cluster.Report) (effects []Effect, err error) {
	err = e.run(ctx, spec, report, func(ctx context.Context, op *operation) error {
		h, err := op.loadHistory(ctx)
		if err == nil {
			err = h.stillThere()
		}
		if err == nil {
			err = op.loadApplied(ctx, h)
		}
		if err != nil {
			return err
		}
		r := &revision{operation: op, verb: upgrading, history: h}
		if err := r.rehearse(ctx); err != nil {
			return err
		}
		effects = r.effects()
		return nil
	})
	return effects, err
}

func (r *revision) rehearse(ctx context.Context) (err error) {
	client := &helmClient{op: r.operation, ctx: ctx}
	config := r.helmConfig(client, &helmStorage{visible: show(r.history.applied)})
	if config.Capabilities, err = r.capabilities(ctx, false); err != nil {
		return err
	}
	if r.crds, err = r.chartCRDs(ctx, r.history, true); err != nil {
		return err
	}
	loaded, err := r.spec.Chart.Load()
	if err != nil {
		return err
	}
	upgrade := newHelmActions(ctx, config, r.spec).upgrade
	upgrade.DryRunOption = "server"
	rendered, err := upgrade.Run(r.spec.Name, loaded, values.Copy(r.spec.Values))
	if err != nil {
		return client.explain(err)
	}
	return r.survey(ctx, rendered)
}

func (r *revision) effects() []Effect {
	var effects []Effect
	for _, subject := range r.subjects {
		if len(subject.Earlier) == 0 {
			effects = append(effects, Effect{Ref: subject.Ref, Action: Add})
		} else if fields := r.fieldChanges(subject.Earlier[0], subject.Desired); len(fields) > 0 {
			effects = append(effects, Effect{Ref: subject.Ref, Action: Change, Fields: fields})
		}
	}
	adopted := r.history.adopted()
	for _, subject := range r.obsolete {
		action := Remove
		switch kind := subject.Key().GroupKind; {
		case manifest.MarkedKeep(subject.Desired) || adopted[objectID(subject.Ref)] || r.isOwnNamespace(subject):
			action = Abandon
		case kind == manifest.Claim || kind == manifest.CRD || kind == manifest.Namespace:
			action = Destroy
		}
		effects = append(effects, Effect{Ref: subject.Ref, Action: action})
	}
	slices.SortFunc(effects, func(a, b Effect) int {
		if a.Action != b.Action {
			return int(a.Action - b.Action)
		}
		return a.Compare(b.Ref)
	})
	return effects
}

func (r *revision) fieldChanges(before, after *manifest.Object) []FieldChange {
	// Helm has marked the new rendering as it would for an upgrade.
	manifest.Mark(before, r.spec.Owner)
	var changes []FieldChange
	for _, d := range manifest.Diff(before, after) {
		show := func(value any) string {
			if value != nil && manifest.KindOf(after) == manifest.Secret && !manifest.Under(d.Path, "/metadata") {
				return manifest.Mask
			}
			return r.Clip(asJSON(r.Value(value)))
		}
		changes = append(changes, FieldChange{Path: d.Path, From: show(d.From), To: show(d.To)})
	}
	return changes
}
