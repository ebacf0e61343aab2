package release

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"sort"
	"strings"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chartutil"
	helmrelease "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/values"
)

// TemplateOptions are those of `helm template` that a Spec lacks.
type TemplateOptions struct {
	KubeVersion                       string
	APIVersions                       []string
	IncludeCRDs, IsUpgrade, SkipTests bool
	// Validate renders with the cluster's capabilities, and checks that the objects could be installed.
	Validate bool
	// ShowOnly has patterns of paths in the chart.
	ShowOnly []string
}

// Rendering is a chart's output.
type Rendering struct {
	Manifest, Notes string
	// Manifests is Manifest by path in the chart.
	Manifests map[string]string
	CRDs      []string
}

// Template renders a chart. It needs a cluster only to validate.
func (e *Engine) Template(ctx context.Context, spec Spec, options TemplateOptions, report *cluster.Report) (rendering *Rendering, err error) {
	defer cluster.Recover(&err)
	report.Add(spec.Marks.Secrets(spec.Values)...)
	var rendered *helmrelease.Release
	if options.Validate {
		err = e.run(ctx, spec, report, func(ctx context.Context, op *operation) (err error) {
			rendered, err = op.renderAgainstCluster(ctx, options)
			return err
		})
	} else {
		rendered, err = render(ctx, &action.Configuration{Log: func(string, ...any) {}}, spec, options)
	}
	if err != nil {
		return nil, err
	}
	return arrange(rendered, spec, options)
}

func render(ctx context.Context, config *action.Configuration, spec Spec, options TemplateOptions) (*helmrelease.Release, error) {
	loaded, err := spec.Chart.Load()
	if err != nil {
		return nil, err
	}
	install := newHelmActions(ctx, config, spec).install
	install.DryRun, install.ClientOnly = true, !options.Validate
	install.IncludeCRDs, install.IsUpgrade, install.APIVersions = options.IncludeCRDs, options.IsUpgrade, options.APIVersions
	if options.KubeVersion != "" {
		if install.KubeVersion, err = chartutil.ParseKubeVersion(options.KubeVersion); err != nil {
			return nil, fmt.Errorf("kube_version %q: %w", options.KubeVersion, err)
		}
	}
	return install.Run(loaded, values.Copy(spec.Values))
}

func (op *operation) renderAgainstCluster(ctx context.Context, options TemplateOptions) (rendered *helmrelease.Release, err error) {
	r := &revision{operation: op, verb: installing, history: &history{}}
	config := op.helmConfig(&helmClient{op: op, ctx: ctx}, &helmStorage{})
	if config.Capabilities, err = op.capabilities(ctx, true); err != nil {
		return nil, err
	}
	if r.crds, err = op.chartCRDs(ctx, r.history, false); err != nil {
		return nil, err
	}
	if rendered, err = render(ctx, config, op.spec, options); err != nil {
		return nil, err
	}
	if err := r.survey(ctx, rendered); err != nil {
		return nil, err
	}
	// As in Helm, an upgrade is not checked for ownership. crds/ belong to no release.
	op.spec.TakeOwnership = options.IsUpgrade
	unowned := crdNames(r.crds)
	_, err = r.claim(ctx, cluster.Filter(r.subjects, func(s *cluster.Subject) bool { return !slices.Contains(unowned, s.Name) }))
	return rendered, err
}

var sourceComment = regexp.MustCompile(`(?m)^# Source: [^/\n]+/(.+)$`)

func arrange(rendered *helmrelease.Release, spec Spec, options TemplateOptions) (*Rendering, error) {
	text := strings.TrimSpace(rendered.Manifest) + "\n"
	for _, hook := range rendered.Hooks {
		if !spec.DisableHooks && (!options.SkipTests || !slices.Contains(hook.Events, helmrelease.HookTest)) {
			text += fmt.Sprintf("---\n# Source: %s\n%s\n", hook.Path, hook.Manifest)
		}
	}
	documents := releaseutil.SplitManifests(text)
	order := slices.Collect(maps.Keys(documents))
	sort.Sort(releaseutil.BySplitManifestsOrder(order))

	rendering := &Rendering{Notes: rendered.Info.Notes, Manifests: map[string]string{}}
	for _, crd := range rendered.Chart.CRDObjects() {
		rendering.CRDs = append(rendering.CRDs, string(crd.File.Data))
	}
	matched := map[string]bool{}
	var manifest strings.Builder
	source := ""
	for _, key := range order {
		// A later document of a crds/ file has no comment of its own.
		if match := sourceComment.FindStringSubmatch(documents[key]); match != nil {
			source = match[1]
		}
		shown := len(options.ShowOnly) == 0
		for _, pattern := range options.ShowOnly {
			if ok, _ := path.Match(filepath.ToSlash(pattern), source); ok {
				shown, matched[pattern] = true, true
			}
		}
		if document := "---\n" + documents[key] + "\n"; shown {
			manifest.WriteString(document)
			rendering.Manifests[source] += document
		}
	}
	for _, pattern := range options.ShowOnly {
		if !matched[pattern] {
			return nil, fmt.Errorf("show_only: the chart renders nothing from %q", pattern)
		}
	}
	rendering.Manifest = manifest.String()
	return rendering, nil
}
