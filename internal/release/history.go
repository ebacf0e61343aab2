package release

import (
	"cmp"
	"context"
	"errors"
	"slices"

	helmrelease "helm.sh/helm/v3/pkg/release"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/manifest"
	"terraform.local/terraform-provider-helm/internal/values"
)

// history is a release's revisions. Only those that matter are ever read.
type history struct {
	entries []entry
	// latest is nil if there are no entries.
	latest *record
	// applied are the revisions whose objects may be in the cluster: the last
	// that was deployed and all since, oldest first. loadApplied fills it in.
	applied []*record
}

// loadHistory reads the index and then the latest record, and starts again if another writer came in between.
func (op *operation) loadHistory(ctx context.Context) (*history, error) {
	var disputed *record
	for {
		entries, err := op.store.index(ctx)
		if err != nil || len(entries) == 0 {
			return &history{}, err
		}
		listed := &entries[len(entries)-1]
		latest, err := op.loadRecord(ctx, listed.version)
		if errors.Is(err, errChanged) {
			continue
		}
		if err != nil {
			return &history{}, err
		}
		// If the record has not changed and still disagrees, someone has edited its status label.
		if disputed != nil && disputed.Version == latest.Version && disputed.stamp == latest.stamp {
			listed.status = latest.Info.Status
		}
		if listed.status == latest.Info.Status {
			return &history{entries: entries, latest: latest}, nil
		}
		disputed = latest
	}
}

func (op *operation) loadRecord(ctx context.Context, version int) (*record, error) {
	r, err := op.store.get(ctx, version)
	if err == nil {
		op.Add(op.marksOf(r).Secrets(r.Config)...)
	}
	return r, err
}

// marksOf adds what the configuration knows to a record's own marks.
func (op *operation) marksOf(r *record) values.Marks {
	marks := r.marks()
	marks.Add(op.spec.Marks)
	marks.Add(op.spec.Memory.Marks)
	if op.spec.Explained != nil && !r.ours() && len(r.marks()) == 0 {
		marks.Add(values.Unexplained(r.Config, op.spec.Explained))
	}
	return marks
}

func (op *operation) loadApplied(ctx context.Context, h *history) error {
	h.applied = nil
	life := h.life()
	from := lastIndex(life, helmrelease.StatusDeployed)
	if from < 0 {
		from = max(0, lastIndex(life, helmrelease.StatusSuperseded))
		// The revision being uninstalled superseded it, unless it says otherwise.
		if h.situation() == uninstalling {
			if before, _ := uninstallPhase(h.latest); before != helmrelease.StatusFailed && h.everDeployed() {
				from = len(life) - 1
			}
		}
	}
	for _, e := range life[from:] {
		r := h.latest
		if e.version != r.Version {
			var err error
			if r, err = op.loadRecord(ctx, e.version); err != nil {
				return err
			}
		}
		h.applied = append(h.applied, r)
	}
	return nil
}

func lastIndex(entries []entry, status helmrelease.Status) int {
	for i, e := range slices.Backward(entries) {
		if e.status == status {
			return i
		}
	}
	return -1
}

// life leaves out the history that `helm uninstall --keep-history` kept.
func (h *history) life() []entry {
	return h.entries[lastIndex(h.entries, helmrelease.StatusUninstalled)+1:]
}

// deployed returns the applied revision that is deployed, or nil.
func (h *history) deployed() *record {
	if len(h.applied) > 0 && h.applied[0].Info.Status == helmrelease.StatusDeployed {
		return h.applied[0]
	}
	return nil
}

func (e entry) succeeded() bool {
	return e.status == helmrelease.StatusDeployed || e.status == helmrelease.StatusSuperseded
}

func (h *history) everDeployed() bool { return slices.ContainsFunc(h.life(), entry.succeeded) }

// instance returns the resource that last deployed the release, or "". A
// take-over that failed does not count, nor do labels that a rollback copied.
func (h *history) instance() string {
	for _, e := range slices.Backward(h.life()) {
		if id := e.labels[instanceLabel]; id != "" && e.succeeded() && writtenByUs(e.labels, e.version) {
			return id
		}
	}
	return ""
}

// adopted returns the objects that a revision took over without then succeeding.
func (h *history) adopted() map[string]bool {
	adopted := map[string]bool{}
	for _, r := range h.applied {
		for _, id := range r.Ours.Adopted {
			adopted[id] = true
		}
	}
	return adopted
}

// objectID names an object in an annex.
func objectID(ref manifest.Ref) string {
	key := ref.Key()
	return key.GroupKind.String() + "/" + key.Namespace + "/" + key.Name
}

// appliedObjects returns one subject for each object of the applied revisions,
// as the newest has it, with every revision's form in Earlier.
func (op *operation) appliedObjects(ctx context.Context, h *history) ([]*cluster.Subject, error) {
	var subjects []*cluster.Subject
	position := map[manifest.Key]int{}
	for _, r := range h.applied {
		located, err := op.locate(ctx, r.Manifest)
		if err != nil {
			return nil, err
		}
		for _, subject := range located {
			i, seen := position[subject.Key()]
			if !seen {
				i, position[subject.Key()] = len(subjects), len(subjects)
				subjects = append(subjects, subject)
			}
			subject.Earlier = append(subjects[i].Earlier, subject.Desired)
			subjects[i] = subject
		}
	}
	return subjects, nil
}

// purge deletes records, the newest last, so that an interrupted purge still shows the release's status.
func (op *operation) purge(ctx context.Context, entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	last := len(entries) - 1
	if err := cluster.Each(entries[:last], func(e entry) error { return op.store.remove(ctx, e) }); err != nil {
		return err
	}
	return op.store.remove(ctx, entries[last])
}

// baseline is the revision that Helm upgrades from.
func (h *history) baseline() *record { return cmp.Or(h.deployed(), h.latest) }
