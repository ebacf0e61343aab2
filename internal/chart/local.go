package chart

import (
	"context"
	"fmt"
	"io"
	"os"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/downloader"
	"helm.sh/helm/v3/pkg/getter"
)

// local reads the files every time, since another resource may have just written them.
func (r *Resolver) local(ctx context.Context, path string, s Source) (*Chart, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if s.Verify {
		if err := verifyFile(path, s.Keyring); err != nil {
			return nil, err
		}
	}
	updatable := s.DependencyUpdate && info.IsDir()
	if updatable {
		r.updating.Lock()
		defer r.updating.Unlock()
	}
	loaded, err := loader.Load(path)
	if err == nil && updatable && action.CheckDependencies(loaded, loaded.Metadata.Dependencies) != nil {
		if err := r.updateDependencies(ctx, path, s); err != nil {
			return nil, fmt.Errorf("updating the dependencies of %s: %w", path, err)
		}
		loaded, err = loader.Load(path)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return newChart(loaded)
}

func (r *Resolver) updateDependencies(ctx context.Context, path string, s Source) error {
	registry, err := r.registryClient(ctx, "", Credentials{CAFile: s.CAFile}, false)
	if err != nil {
		return err
	}
	manager := downloader.Manager{
		Out: io.Discard, ChartPath: path, Getters: getter.All(r.helm), RegistryClient: registry,
		RepositoryConfig: r.helm.RepositoryConfig, RepositoryCache: r.helm.RepositoryCache,
	}
	return manager.Update()
}
