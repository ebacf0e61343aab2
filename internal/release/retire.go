package release

import (
	"context"
	"slices"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/health"
	"terraform.local/terraform-provider-helm/internal/manifest"
)

// retire deletes what a failed revision left and no patch can mend, so that it
// is made again. Otherwise a Job that failed, or whose immutable template was
// corrected, would fail every later apply.
func (r *revision) retire(ctx context.Context) error {
	if r.verb == rollingBack || r.history.situation() != failed {
		return nil
	}
	resuming := r.verb == installing && r.history.latest.ours() && !r.history.everDeployed()
	candidates := cluster.Filter(r.subjects, func(s *cluster.Subject) bool {
		return len(s.Earlier) > 0 && (manifest.RunsOnce(s.Desired) || resuming && manifest.RunsPods(s.Desired))
	})
	adopted := r.history.adopted()
	for _, id := range r.lease.Ours.Adopted {
		adopted[id] = true
	}
	verdict, err := r.screen(ctx, candidates, screening{adopted: adopted})
	if err != nil {
		return err
	}
	readiness := r.readiness()
	retired := cluster.Filter(verdict.doomed, func(s *cluster.Subject) bool {
		if s.Live == nil || resuming && specChanged(s) {
			return s.Live != nil
		}
		outcome := health.Hook(health.Observation{Desired: s.Desired, Live: s.Live})
		awaited := (readiness.Strict || health.Helm3Waits(s.Desired, readiness.Jobs)) && !r.spec.Rules.Ignores(s.Desired)
		stuckJob := manifest.KindOf(s.Desired) == manifest.Job && outcome.Status != health.Ready && specChanged(s)
		return stuckJob || manifest.RunsOnce(s.Desired) && outcome.Final && awaited
	})
	ctx, cancel := cluster.WithTimeout(ctx, r.spec.Timeout)
	defer cancel()
	return r.Remove(ctx, retired, cluster.Deletion{Wait: true})
}

func specChanged(s *cluster.Subject) bool {
	return slices.ContainsFunc(s.Earlier, func(earlier *manifest.Object) bool {
		return slices.ContainsFunc(manifest.Diff(earlier, s.Desired), func(d manifest.Difference) bool { return manifest.Under(d.Path, "/spec") })
	})
}
