package release

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/health"
	"terraform.local/terraform-provider-helm/internal/manifest"
	"terraform.local/terraform-provider-helm/internal/values"
)

// legacyCRDHook is Helm 2's. Helm 3 drops every document that names it.
const legacyCRDHook = "crd-install"

// chartCRDs returns what is in crds/ and in legacy hooks, in enabled subcharts too.
func (op *operation) chartCRDs(ctx context.Context, h *history, isUpgrade bool) ([]*manifest.Object, error) {
	loaded, err := op.spec.Chart.Load()
	if err != nil {
		return nil, err
	}
	legacy := !op.spec.DisableCRDHooks && !op.spec.DisableHooks && mentionsLegacyHook(loaded)
	if !legacy && len(loaded.CRDObjects()) == 0 {
		return nil, nil
	}
	tree := values.Copy(op.spec.Values)
	if isUpgrade && op.spec.ReuseValues {
		tree = reuse(tree, h.baseline())
	}
	if err := chartutil.ProcessDependenciesWithMerge(loaded, tree); err != nil {
		return nil, err
	}
	var objects []*manifest.Object
	for _, file := range loaded.CRDObjects() {
		parsed, err := manifest.Parse(string(file.File.Data))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Filename, err)
		}
		objects = append(objects, parsed...)
	}
	if legacy {
		hooks, err := op.legacyCRDs(ctx, loaded, tree, isUpgrade)
		if err != nil {
			return nil, err
		}
		objects = append(objects, hooks...)
	}
	seen := map[manifest.Key]bool{}
	return slices.DeleteFunc(objects, func(o *manifest.Object) bool {
		duplicate := seen[manifest.KeyOf(o)]
		seen[manifest.KeyOf(o)] = true
		return duplicate
	}), nil
}

func mentionsLegacyHook(loaded *helmchart.Chart) bool {
	return slices.ContainsFunc(loaded.Templates, func(f *helmchart.File) bool { return bytes.Contains(f.Data, []byte(legacyCRDHook)) }) ||
		slices.ContainsFunc(loaded.Dependencies(), mentionsLegacyHook)
}

func (op *operation) legacyCRDs(ctx context.Context, loaded *helmchart.Chart, tree values.Tree, isUpgrade bool) ([]*manifest.Object, error) {
	capabilities, err := op.capabilities(ctx, true)
	if err != nil {
		return nil, err
	}
	options := chartutil.ReleaseOptions{Name: op.spec.Name, Namespace: op.Namespace, Revision: 1, IsInstall: !isUpgrade, IsUpgrade: isUpgrade}
	scope, err := chartutil.ToRenderValuesWithSchemaValidation(loaded, tree, options, capabilities, op.spec.SkipSchemaValidation)
	if err != nil {
		return nil, err
	}
	files, err := engine.RenderWithClient(loaded, scope, op.RESTConfig(ctx))
	if err != nil {
		return nil, err
	}
	var crds []*manifest.Object
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if path.Base(name) == "NOTES.txt" || !strings.Contains(files[name], legacyCRDHook) {
			continue
		}
		objects, err := manifest.Parse(files[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, o := range objects {
			// Charts that support both Helms often have a retired API version in the hook.
			if manifest.KindOf(o) == manifest.CRD && capabilities.APIVersions.Has(o.GetAPIVersion()) &&
				strings.Contains(manifest.Annotation(o, manifest.HookAnnotation), legacyCRDHook) {
				crds = append(crds, o)
			}
		}
	}
	return crds, nil
}

// ensureCRDs returns once the chart's CRDs are served. They belong to no release, and are never deleted.
func (op *operation) ensureCRDs(ctx context.Context, objects []*manifest.Object, isUpgrade bool) error {
	if op.spec.SkipCRDs || len(objects) == 0 {
		return nil
	}
	subjects, err := op.Locate(ctx, objects, objects)
	if err != nil {
		return err
	}
	catalog, err := op.FreshCatalog(ctx)
	if err != nil {
		return err
	}
	op.Refresh(ctx, subjects)
	var write, present []*cluster.Subject
	for _, subject := range subjects {
		isCRD := subject.Key().GroupKind == manifest.CRD
		switch {
		case apierrors.IsForbidden(subject.Err) && !op.spec.UpgradeCRDs && (isUpgrade || isCRD && catalog.Shows(subject.Desired)):
			// A user confined to a namespace relies on an administrator for these.
		case subject.Err != nil:
			return fmt.Errorf("reading %s: %w", subject.Ref, subject.Err)
		case subject.Live == nil || subject.Terminating():
			subject.Absent = true
			write = append(write, subject)
		case isCRD && (op.spec.UpgradeCRDs || health.Established(subject.Live).Final):
			if err := prepareCRDUpdate(subject); err != nil {
				return fmt.Errorf("%s: %w", subject.Ref, err)
			}
			write = append(write, subject)
		default:
			present = append(present, subject)
		}
	}
	// Another release may be creating the same CRD at this moment.
	err = op.applier.Apply(ctx, write, cluster.Policy{Occupied: func(_ context.Context, subject *cluster.Subject) (bool, error) {
		if op.spec.UpgradeCRDs && subject.Key().GroupKind == manifest.CRD {
			return true, prepareCRDUpdate(subject)
		}
		return false, nil
	}})
	if err != nil {
		return err
	}
	for _, subject := range subjects {
		if subject.Live != nil && !subject.Written && subject.Served && crdDiffers(subject) {
			op.Warn("has CRDs that differ from the cluster's", subject.Ref.String()+
				` was left as it is, and the API server drops any field that it lacks. Set crd_policy = "upgrade" to apply the chart's.`)
		}
	}
	return op.Gate(ctx, present, op.spec.Timeout)
}

func crdDiffers(subject *cluster.Subject) bool {
	under := func(prefix string) func(manifest.Difference) bool {
		return func(d manifest.Difference) bool { return manifest.Under(d.Path, prefix) }
	}
	// The other way round finds what the chart has removed. Only the versions have no defaults.
	return subject.Key().GroupKind == manifest.CRD && (slices.ContainsFunc(manifest.Drift(subject.Desired, subject.Live), under("/spec")) ||
		slices.ContainsFunc(manifest.Drift(subject.Live, subject.Desired), under("/spec/versions")))
}

// prepareCRDUpdate readies a CRD that no revision owns for an update in place.
func prepareCRDUpdate(subject *cluster.Subject) error {
	stored, _ := manifest.Field(subject.Live, "status", "storedVersions").([]any)
	for _, version := range stored {
		if !slices.ContainsFunc(manifest.Items(subject.Desired, "spec", "versions"), func(v *manifest.Object) bool { return manifest.Text(v, "name") == version }) {
			return fmt.Errorf("the chart drops the version %s, in which objects may still be stored. "+
				"Migrate them to a newer version and remove it from the CRD's status.storedVersions first", version)
		}
	}
	// Names that the chart no longer gives are removed. An injected CA bundle is not.
	names := map[string]any{}
	for _, field := range []string{"shortNames", "categories"} {
		if value := manifest.Field(subject.Live, "spec", "names", field); value != nil {
			names[field] = value
		}
	}
	subject.Earlier = []*manifest.Object{{Object: map[string]any{"spec": map[string]any{"names": names}}}}
	return nil
}

func crdNames(objects []*manifest.Object) []string {
	var names []string
	for _, o := range onlyCRDs(objects) {
		names = append(names, o.GetName())
	}
	return names
}

func onlyCRDs(objects []*manifest.Object) []*manifest.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool { return manifest.KindOf(o) != manifest.CRD })
}
