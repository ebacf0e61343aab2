package chart

import (
	"context"
	"fmt"
	"os"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart/loader"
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
