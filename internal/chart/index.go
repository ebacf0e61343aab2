package chart

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	yamlnode "go.yaml.in/yaml/v3"
	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/helmpath"
	"helm.sh/helm/v3/pkg/repo"
)

// findInIndex returns the address of the newest chart that meets the constraint.
func (r *Resolver) findInIndex(ctx context.Context, where location, constraint string) (string, error) {
	found := r.findInCache(ctx, where, constraint)
	if found == nil {
		index, err := r.indexes.get(ctx, fmt.Sprintf("%q %#v", where.repository, where.credentials), func(ctx context.Context) (*repo.IndexFile, error) {
			return r.fetchIndex(ctx, where)
		})
		if err != nil {
			return "", err
		}
		found, err = index.Get(where.name, constraint)
		if errors.Is(err, repo.ErrNoChartName) {
			return "", fmt.Errorf("the repository %s has no chart named %q", printable(where.repository), where.name)
		}
		if err != nil {
			return "", fmt.Errorf("the repository %s has no version of %s that matches %q", printable(where.repository), where.name, constraint)
		}
	}
	return repo.ResolveReferenceURL(where.repository, found.URLs[0])
}

// findInCache uses the index that `helm repo update` saved, for an exact
// version only: for anything else it may be out of date.
func (r *Resolver) findInCache(ctx context.Context, where location, constraint string) *repo.ChartVersion {
	if _, exact := exactVersion(constraint); !exact || where.alias == "" {
		return nil
	}
	path := filepath.Join(r.helm.RepositoryCache, helmpath.CacheIndexFile(where.alias))
	index, err := r.indexes.get(ctx, path, func(context.Context) (*repo.IndexFile, error) {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		return parseIndex(content)
	})
	if err != nil {
		return nil
	}
	found, _ := index.Get(where.name, constraint)
	return found
}

func (r *Resolver) fetchIndex(ctx context.Context, where location) (*repo.IndexFile, error) {
	address, err := repo.ResolveReferenceURL(where.repository, "index.yaml")
	if err != nil {
		return nil, errors.New("repository is not a valid URL")
	}
	content, err := r.fetch(ctx, address, where.repository, where.credentials)
	if err != nil {
		return nil, err
	}
	index, err := parseIndex(content)
	if err != nil {
		return nil, fmt.Errorf("%s is not a chart repository's index: %w", printable(address), err)
	}
	return index, nil
}

// parseIndex keeps versions and addresses only. Helm's loader converts the
// whole index to JSON and validates every entry, which takes several times as long.
func parseIndex(content []byte) (*repo.IndexFile, error) {
	var parsed struct {
		APIVersion string `yaml:"apiVersion"`
		Entries    map[string][]struct {
			Version string
			URLs    []string
		}
	}
	unmarshal := yamlnode.Unmarshal
	if json.Valid(content) {
		unmarshal = json.Unmarshal // `helm repo index --json` writes this.
	}
	if err := unmarshal(content, &parsed); err != nil {
		return nil, errors.New("it does not have an index's structure")
	}
	if parsed.APIVersion == "" {
		return nil, repo.ErrNoAPIVersion
	}
	index := repo.NewIndexFile()
	for name, versions := range parsed.Entries {
		for _, entry := range versions {
			if len(entry.URLs) > 0 {
				index.Entries[name] = append(index.Entries[name], &repo.ChartVersion{Metadata: &helmchart.Metadata{Version: entry.Version}, URLs: entry.URLs})
			}
		}
	}
	index.SortEntries()
	return index, nil
}
