package release

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/action"
	helmrelease "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/manifest"
	"terraform.local/terraform-provider-helm/internal/values"
)

type verb int

const (
	installing verb = iota
	upgrading
	rollingBack
)

var preHookOf = map[verb]helmrelease.HookEvent{
	installing: helmrelease.HookPreInstall, upgrading: helmrelease.HookPreUpgrade, rollingBack: helmrelease.HookPreRollback,
}

// revision is one Helm action that makes a revision.
type revision struct {
	*operation
	verb    verb
	history *history
	crds    []*manifest.Object
	// servedCRDs names them once they are in the cluster.
	servedCRDs []string

	// lease is nil until the record is stored. Before that, only CRDs and the namespace are written.
	lease *lease
	// subjects are the manifest's objects, and obsolete those that only earlier revisions have.
	subjects, obsolete []*cluster.Subject
	// placed means that every subject is in the cluster.
	placed bool
}

// run leaves the record deployed, or else pending with its heartbeat going: the caller then calls fail or purges it.
func (r *revision) run(ctx context.Context) (err error) {
	defer cluster.Recover(&err)
	ctx, lost := context.WithCancelCause(ctx)
	defer lost(nil)
	client := &helmClient{op: r.operation, ctx: ctx, revision: r, hooks: hookRunner{op: r.operation}}
	var pendingStatus helmrelease.Status
	records := &helmStorage{
		onCreate: func(rendered *helmrelease.Release) error {
			pendingStatus = rendered.Info.Status
			return client.step(func() error { return r.begin(ctx, rendered, &client.hooks, lost) })
		},
		onUpdate: func(changed *helmrelease.Release) error {
			if changed != r.lease.Release || !changed.Info.Status.IsPending() {
				return nil
			}
			err := r.lease.save(ctx)
			if errors.Is(err, errChanged) {
				lost(err)
			}
			return err
		},
	}
	if r.verb != installing {
		records.visible = show(r.history.applied)
	}
	err = client.explain(r.callHelm(ctx, r.helmConfig(client, records)))
	if r.lease == nil {
		return err
	}
	description := r.lease.Info.Description
	r.lease.Info.Status, r.lease.Info.Description = pendingStatus, "Finishing"
	if err == nil && r.spec.RunTests && r.verb != rollingBack {
		err = r.runHooks(ctx, hooksFor(r.lease.Release, helmrelease.HookTest), r.lease.save)
	}
	if err != nil {
		return err
	}
	return r.succeed(description)
}

func (r *revision) callHelm(ctx context.Context, config *action.Configuration) error {
	actions := newHelmActions(ctx, config, r.spec)
	if r.verb == rollingBack {
		actions.rollback.Version = r.history.deployed().Version
		return actions.rollback.Run(r.spec.Name)
	}
	var err error
	if r.crds, err = r.chartCRDs(ctx, r.history, r.verb == upgrading); err != nil {
		return err
	}
	if err := r.ensureCRDs(ctx, r.crds, r.verb == upgrading); err != nil {
		return err
	}
	r.servedCRDs = crdNames(r.crds)
	if config.Capabilities, err = r.capabilities(ctx, true); err != nil {
		return err
	}
	loaded, err := r.spec.Chart.Load()
	if err != nil {
		return err
	}
	// Not RunWithContext, which returns on cancellation while its worker goes on writing.
	if r.verb == installing {
		_, err = actions.install.Run(loaded, values.Copy(r.spec.Values))
	} else {
		_, err = actions.upgrade.Run(r.spec.Name, loaded, values.Copy(r.spec.Values))
	}
	return err
}

// begin is called with the rendered release, to store it. Whatever can be found wrong beforehand is found here.
func (r *revision) begin(ctx context.Context, rendered *helmrelease.Release, hooks *hookRunner, lost context.CancelCauseFunc) error {
	if err := r.survey(ctx, rendered); err != nil {
		return err
	}
	next := &record{Release: rendered, Ours: annex{CRDs: r.servedCRDs}}
	var err error
	if next.Ours.Adopted, err = r.claim(ctx, r.subjects); err != nil {
		return err
	}
	if r.verb == installing && r.spec.CreateNamespace {
		if err := r.ensureNamespace(ctx); err != nil {
			return err
		}
	}
	if r.history.latest != nil {
		next.Version = r.history.latest.Version + 1
	}
	if r.verb == rollingBack {
		next.Ours.CRDs = r.history.deployed().Ours.CRDs
	}
	next.Labels = r.labels(next.Version)
	hooks.all = rendered.Hooks
	hooks.templatedCRDs = cluster.Filter(r.subjects, func(s *cluster.Subject) bool { return s.Key().GroupKind == manifest.CRD })
	r.lease, err = r.takeLease(next, lost)
	return err
}

func (r *revision) labels(version int) map[string]string {
	labels, marks, instance := map[string]string{}, values.Marks{}, r.spec.Memory.Instance
	switch r.verb {
	case rollingBack:
		labels, marks, instance = maps.Clone(r.history.deployed().Labels), r.marksOf(r.history.deployed()), r.history.instance()
	case upgrading:
		labels = maps.Clone(r.history.latest.Labels)
		if r.spec.ReuseValues {
			marks = r.marksOf(r.history.baseline())
		}
	case installing:
	}
	own := map[string]string{revisionLabel: strconv.Itoa(version), instanceLabel: instance}
	for key, value := range labels {
		dropped := r.verb == upgrading && slices.Contains(r.spec.DroppedLabels, key)
		if !dropped && !strings.HasPrefix(key, LabelPrefix) && !slices.Contains(driver.GetSystemLabels(), key) {
			own[key] = value
		}
	}
	if r.verb != rollingBack {
		maps.Copy(own, r.spec.Labels)
		marks.Add(r.spec.Marks)
	}
	for digest, secrecy := range marks {
		own[secretLabel+digest] = string(secrecy)
	}
	return own
}

func (r *revision) wait(ctx context.Context) error {
	// Helm's install skips Create when there are no objects.
	if err := r.place(ctx); err != nil {
		return err
	}
	if readiness := r.readiness(); readiness.Strict || r.spec.Wait || r.spec.Atomic {
		readiness.Mending = true
		return r.AwaitReady(ctx, r.subjects, readiness)
	}
	return nil
}

// succeed writes the new status before it touches older records, so that one is always deployed.
func (r *revision) succeed(description string) error {
	ctx, cancel := r.lastWrite()
	defer cancel()
	adopted := r.lease.Ours.Adopted
	r.lease.Ours.Adopted = nil
	if err := r.end(ctx, helmrelease.StatusDeployed, description); err != nil {
		r.lease.Ours.Adopted = adopted
		return err
	}
	var errs []error
	for _, e := range r.history.entries {
		if e.status == helmrelease.StatusDeployed {
			errs = append(errs, r.supersede(ctx, e.version))
		}
	}
	if err := errors.Join(append(errs, r.trimHistory(ctx, r.lease.Version))...); err != nil {
		r.Warn("is deployed, but its history was not tidied", err.Error()+". The next upgrade tries again.")
	}
	return nil
}

func (r *revision) supersede(ctx context.Context, version int) (err error) {
	old := r.history.deployed()
	if old == nil || old.Version != version {
		if old, err = r.store.get(ctx, version); err != nil {
			return err
		}
	}
	old.Info.Status = helmrelease.StatusSuperseded
	return r.store.update(ctx, old)
}

// trimHistory holds the history to MaxHistory, but keeps the revisions from needed on.
func (r *revision) trimHistory(ctx context.Context, needed int) error {
	excess := len(r.history.entries) + 1 - r.spec.MaxHistory
	if r.spec.MaxHistory <= 0 || excess <= 0 {
		return nil
	}
	return r.purge(ctx, slices.DeleteFunc(slices.Clone(r.history.entries[:excess]), func(e entry) bool { return e.version >= needed }))
}

// fail records a failure. If even that fails, the heartbeat has stopped and the next run takes the record over.
func (r *revision) fail(cause error) error {
	ctx, cancel := r.lastWrite()
	defer cancel()
	summary, _, _ := strings.Cut(r.Text(cause.Error()), "\n")
	if err := r.end(ctx, helmrelease.StatusFailed, "Failed: "+r.Clip(summary)); err != nil {
		return fmt.Errorf("recording the failure: %w", err)
	}
	if len(r.history.applied) == 0 {
		return nil
	}
	return r.trimHistory(ctx, r.history.applied[0].Version)
}

func (r *revision) end(ctx context.Context, status helmrelease.Status, description string) error {
	r.lease.stop()
	r.lease.SetStatus(status, description)
	return r.lease.save(ctx)
}
