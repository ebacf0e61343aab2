package chart

import (
	"bytes"
	"context"
	"io"
	"regexp"
	"strconv"

	"helm.sh/helm/v3/pkg/downloader"
	"helm.sh/helm/v3/pkg/getter"

	"terraform.local/terraform-provider-helm/internal/retry"
)

func (r *Resolver) updateDependencies(ctx context.Context, path string, s Source) error {
	registry, err := r.registryClient(ctx, "", Credentials{CAFile: s.CAFile}, false)
	if err != nil {
		return err
	}
	// The first getter of a scheme wins.
	retrying := getter.Provider{Schemes: []string{"http", "https"}, New: func(options ...getter.Option) (getter.Getter, error) {
		helms, err := getter.Getters(options...).ByScheme("https")
		return retryingGetter{ctx: ctx, next: helms}, err
	}}
	manager := downloader.Manager{
		Out: io.Discard, ChartPath: path, Getters: append(getter.Providers{retrying}, getter.All(r.helm)...), RegistryClient: registry,
		RepositoryConfig: r.helm.RepositoryConfig, RepositoryCache: r.helm.RepositoryCache,
	}
	return manager.Update()
}

type retryingGetter struct {
	ctx  context.Context
	next getter.Getter
}

// failedStatus finds the status in an error of Helm's getter, which has it only as text.
var failedStatus = regexp.MustCompile(`^failed to fetch \S+ : (\d{3})`)

func (g retryingGetter) Get(address string, options ...getter.Option) (content *bytes.Buffer, err error) {
	err = retry.Call(g.ctx, func() (status int, err error) {
		if content, err = g.next.Get(address, options...); err != nil {
			if match := failedStatus.FindStringSubmatch(err.Error()); match != nil {
				status, _ = strconv.Atoi(match[1]) // It is three digits.
			}
		}
		return status, err
	})
	return content, err
}
