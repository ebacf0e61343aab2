package chart

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/cli"
	"helm.sh/helm/v3/pkg/repo"
)

// Settings are the provider's. An empty path means Helm's default.
type Settings struct {
	PluginsPath, RegistryConfig, RepositoryConfig, RepositoryCache string

	Registries []Registry
	UserAgent  string
}

// Resolver fetches each index and each remote chart once.
type Resolver struct {
	helm       *cli.EnvSettings
	registries []Registry
	userAgent  string

	indexes memo[*repo.IndexFile]
	charts  memo[*Chart]
	// updating keeps two releases from rewriting a charts/ folder at once.
	updating sync.Mutex
}

// NewResolver reads nothing yet.
func NewResolver(settings Settings) *Resolver {
	helm := cli.New()
	helm.PluginsDirectory = cmp.Or(settings.PluginsPath, helm.PluginsDirectory)
	helm.RegistryConfig = cmp.Or(settings.RegistryConfig, helm.RegistryConfig)
	helm.RepositoryConfig = cmp.Or(settings.RepositoryConfig, helm.RepositoryConfig)
	helm.RepositoryCache = cmp.Or(settings.RepositoryCache, helm.RepositoryCache)
	return &Resolver{helm: helm, registries: settings.Registries, userAgent: settings.UserAgent}
}

// location is where a Source points. Exactly one of path, address and repository is set.
type location struct {
	path    string
	address string

	repository, name string
	// alias is the repository's name in repositories.yaml, if it was found there.
	alias       string
	credentials Credentials
}

func isURL(text string) bool { return strings.Contains(text, "://") }

func isExplicitPath(text string) bool { return filepath.IsAbs(text) || strings.HasPrefix(text, ".") }

// locate differs from Helm in one way: once a repository is given, a folder
// that happens to have the chart's name does not take its place.
func (r *Resolver) locate(s Source) (location, error) {
	name, repository := strings.TrimSpace(s.Chart), strings.TrimSpace(s.Repository)
	switch {
	case isURL(name):
		return location{address: name, credentials: s.Credentials}, nil
	case strings.HasPrefix(repository, ociScheme):
		return location{address: strings.TrimSuffix(repository, "/") + "/" + name, credentials: s.Credentials}, nil
	case isExplicitPath(name) && (repository == "" || isURL(repository)):
		return location{path: name}, nil
	case isURL(repository):
		return location{repository: repository, name: name, credentials: s.Credentials}, nil
	}
	path := filepath.Join(repository, name)
	_, statErr := os.Stat(path)
	if isExplicitPath(repository) || (repository == "" && statErr == nil) {
		return location{path: path}, nil
	}
	if repository == "" {
		repository, name, _ = strings.Cut(name, "/")
	}
	named, err := r.named(repository, name, s.Credentials)
	switch {
	case err != nil || named.repository != "":
		return named, err
	case statErr == nil:
		return location{path: path}, nil
	}
	return location{}, fmt.Errorf("%q is not a file or folder, and %s has no repository named %q", path, r.helm.RepositoryConfig, repository)
}

func (r *Resolver) named(alias, name string, given Credentials) (location, error) {
	file, err := repo.LoadFile(r.helm.RepositoryConfig)
	if errors.Is(err, fs.ErrNotExist) {
		return location{}, nil
	}
	if err != nil {
		return location{}, err
	}
	entry := file.Get(alias)
	if entry == nil {
		return location{}, nil
	}
	return location{repository: entry.URL, name: name, alias: alias, credentials: Credentials{
		Username: cmp.Or(given.Username, entry.Username), Password: cmp.Or(given.Password, entry.Password),
		CAFile: cmp.Or(given.CAFile, entry.CAFile), CertFile: cmp.Or(given.CertFile, entry.CertFile), KeyFile: cmp.Or(given.KeyFile, entry.KeyFile),
		ToAnyHost: given.ToAnyHost || entry.PassCredentialsAll, insecure: entry.InsecureSkipTLSverify,
	}}, nil
}

// Versioned reports whether the source is a repository or a registry, where
// the version picks the chart, rather than one file or folder.
func (r *Resolver) Versioned(s Source) bool {
	where, err := r.locate(s)
	reference := splitReference(where.address)
	return err == nil && (where.repository != "" || strings.HasPrefix(where.address, ociScheme) && reference.tag == "" && reference.digest == "")
}

// Local reports whether the source is on this machine, where it can be edited.
func (r *Resolver) Local(s Source) bool {
	where, err := r.locate(s)
	return err != nil || where.path != ""
}

// LocalDigest returns the Digest of a chart on this machine, as it is, or "".
func (r *Resolver) LocalDigest(ctx context.Context, s Source) string {
	if where, err := r.locate(s); err == nil && where.path != "" {
		if chart, err := r.local(ctx, where.path, Source{}); err == nil {
			return chart.Digest
		}
	}
	return ""
}

// Resolve returns the chart that the source means now.
func (r *Resolver) Resolve(ctx context.Context, s Source) (*Chart, error) {
	where, err := r.locate(s)
	if err != nil {
		return nil, err
	}
	var chart *Chart
	if where.path != "" {
		chart, err = r.local(ctx, where.path, s)
	} else {
		chart, err = r.charts.get(ctx, fmt.Sprintf("%#v", s), func(ctx context.Context) (*Chart, error) { return r.remote(ctx, where, s) })
	}
	if err == nil && where.repository == "" {
		err = s.Admits(chart)
	}
	return chart, err
}

func (r *Resolver) remote(ctx context.Context, where location, s Source) (*Chart, error) {
	address, origin := where.address, where.address
	if where.repository != "" {
		var err error
		if address, err = r.findInIndex(ctx, where, s.constraint()); err != nil {
			return nil, err
		}
		origin = where.repository
	}
	var got archive
	var err error
	if strings.HasPrefix(address, ociScheme) {
		got, err = r.pull(ctx, address, origin, where.credentials, s)
	} else {
		got, err = r.download(ctx, address, origin, where.credentials, s.Verify)
	}
	if err != nil {
		return nil, err
	}
	if s.Verify {
		if err := got.verify(s.Keyring); err != nil {
			return nil, err
		}
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(got.content))
	if err != nil {
		return nil, fmt.Errorf("%s is not a chart archive: %w", printable(address), err)
	}
	return newChart(loaded)
}

// printable drops the parts of a URL that may be credentials.
func printable(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "(a malformed URL)"
	}
	parsed.User, parsed.RawQuery = nil, ""
	return parsed.String()
}
