package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/postrender"
	"helm.sh/helm/v3/pkg/storage"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/values"
)

// helmActions are Helm's, with their options set.
type helmActions struct {
	install  *action.Install
	upgrade  *action.Upgrade
	rollback *action.Rollback
}

// newHelmActions is the one place where a Spec becomes Helm's options. What is
// not here is done in this package: CRDs, ownership, history and remediation.
func newHelmActions(ctx context.Context, config *action.Configuration, spec Spec) helmActions {
	var renderer postrender.PostRenderer
	if spec.PostRender != nil {
		renderer = postRenderer{ctx: ctx, PostRender: *spec.PostRender}
	}
	install, upgrade, rollback := action.NewInstall(config), action.NewUpgrade(config), action.NewRollback(config)

	install.ReleaseName = spec.Name
	install.Namespace, upgrade.Namespace = spec.Namespace, spec.Namespace
	install.Description, upgrade.Description = spec.Description, spec.Description
	install.PostRenderer, upgrade.PostRenderer = renderer, renderer
	install.SubNotes, upgrade.SubNotes = spec.SubchartNotes, spec.SubchartNotes
	install.SkipSchemaValidation, upgrade.SkipSchemaValidation = spec.SkipSchemaValidation, spec.SkipSchemaValidation
	install.DisableHooks, upgrade.DisableHooks, rollback.DisableHooks = spec.DisableHooks, spec.DisableHooks, spec.DisableHooks
	upgrade.Recreate, rollback.Recreate = spec.RecreatePods, spec.RecreatePods
	// Left to itself, Helm keeps the old values when it is given none.
	upgrade.ReuseValues, upgrade.ResetValues = spec.ReuseValues, !spec.ReuseValues
	install.SkipCRDs = true
	// Helm calls Wait between the objects and the post hooks. helmClient decides what that means.
	install.Wait, upgrade.Wait, rollback.Wait = true, true, true
	return helmActions{install: install, upgrade: upgrade, rollback: rollback}
}

// reuse returns the values that Helm stores under reuse_values.
func reuse(tree values.Tree, earlier *record) values.Tree {
	return chartutil.CoalesceTables(values.Copy(tree), values.Copy(earlier.Config))
}

func (op *operation) helmConfig(client *helmClient, records *helmStorage) *action.Configuration {
	log := func(format string, args ...any) {
		if op.debug {
			op.Log("helm: " + fmt.Sprintf(format, args...))
		}
	}
	return &action.Configuration{RESTClientGetter: restGetter{op.RESTConfig(client.ctx)}, KubeClient: client, Releases: &storage.Storage{Driver: records, Log: log}, Log: log}
}

// capabilities are as they were no earlier than the start of the operation if fresh is set.
func (op *operation) capabilities(ctx context.Context, fresh bool) (*chartutil.Capabilities, error) {
	version, err := op.Version(ctx)
	if err != nil {
		return nil, err
	}
	var catalog *cluster.Catalog
	if fresh {
		catalog, err = op.FreshCatalog(ctx)
	} else {
		catalog, err = op.Catalog(ctx, time.Time{})
	}
	if err != nil {
		return nil, err
	}
	return &chartutil.Capabilities{
		APIVersions: slices.Clone(catalog.APIVersions),
		KubeVersion: chartutil.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor},
		HelmVersion: chartutil.DefaultCapabilities.HelmVersion,
	}, nil
}

// restGetter serves `lookup` and recreate_pods. Helm asks for discovery only
// to find the capabilities and to install crds/, both of which are done for it.
type restGetter struct{ config *rest.Config }

func (g restGetter) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(g.config), nil }

func (restGetter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return nil, errors.ErrUnsupported
}

func (restGetter) ToRESTMapper() (meta.RESTMapper, error) { return nil, errors.ErrUnsupported }

// ValidateName returns why Helm would refuse a release name, or nil.
func ValidateName(name string) error { return chartutil.ValidateReleaseName(name) }
