package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform.local/terraform-provider-helm/internal/health"
	"terraform.local/terraform-provider-helm/internal/manifest"
	"terraform.local/terraform-provider-helm/internal/retry"
)

// Gate returns once each CRD among the subjects is established and discovery shows all its served versions.
func (s *Session) Gate(ctx context.Context, subjects []*Subject, timeout time.Duration) error {
	crds, started := Filter(subjects, isCRD), time.Now()
	ctx, cancel := WithTimeout(ctx, timeout)
	defer cancel()
	waiting := progress{report: s.Report}
	var lines []string
	err := s.await(ctx, eagerPoll, func(ctx context.Context, _ bool) ([]*Subject, error) {
		var open []*Subject
		var final error
		now := time.Now()
		lines = nil
		for _, crd := range crds {
			verdict := s.judge(ctx, crd, health.Rules{}.Judge)
			if verdict.Status == health.Ready {
				// Discovery is asked again, once a pass, only if what is known does not show the CRD.
				catalog, err := s.FreshCatalog(ctx)
				if err == nil && !catalog.Shows(crd.Live) {
					catalog, err = s.Catalog(ctx, now)
				}
				if err != nil {
					return nil, err
				}
				if catalog.Shows(crd.Live) {
					continue
				}
				verdict.Reason = "is established, but not in discovery yet"
			}
			open, lines = append(open, crd), append(lines, s.Describe(verdict))
			// A CRD that was just mended still shows its old conflict for a moment.
			if verdict.Final && (crd.before == nil || time.Since(started) > schemaLag) {
				final = errNeverServed
			}
		}
		waiting.update("CRDs", lines)
		return open, final
	})
	if err != nil && len(lines) > 0 {
		return fmt.Errorf("%w:\n\n%s", err, Bullets(lines))
	}
	return err
}

// LocateLatecomers is Locate for objects whose CRD an operator or a Job may have made a moment ago.
func (s *Session) LocateLatecomers(ctx context.Context, objects []*manifest.Object) ([]*Subject, error) {
	for deadline := time.Now().Add(schemaLag); ; {
		subjects, err := s.Locate(ctx, objects, nil)
		if err != nil || time.Now().After(deadline) || !slices.ContainsFunc(subjects, func(s *Subject) bool { return !s.Served }) {
			return subjects, err
		}
		if err := retry.Sleep(ctx, 5*eagerPoll); err != nil {
			return nil, err
		}
		if _, err := s.Catalog(ctx, time.Now()); err != nil {
			return nil, err
		}
	}
}

var errNeverServed = errors.New("a CRD can never be established")

// Shows reports whether every version that a CRD serves is in the catalog.
func (c *Catalog) Shows(crd *manifest.Object) bool {
	for _, version := range manifest.ServedVersions(crd) {
		if resource, exact := c.find(manifest.DefinedKind(crd).WithVersion(version)); !exact || resource.Resource != manifest.Text(crd, "spec", "names", "plural") {
			return false
		}
	}
	return true
}
