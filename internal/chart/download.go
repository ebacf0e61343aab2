package chart

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"time"

	"helm.sh/helm/v3/pkg/getter"
	clienttransport "k8s.io/client-go/transport"

	"terraform.local/terraform-provider-helm/internal/retry"
)

// MaxDownload bounds an index or an archive.
const MaxDownload = 256 << 20

func (r *Resolver) download(ctx context.Context, address, origin string, credentials Credentials, withProvenance bool) (archive, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return archive{}, errors.New("the chart's address is not a valid URL")
	}
	got := archive{name: path.Base(parsed.Path)}
	if got.content, err = r.fetch(ctx, address, origin, credentials); err != nil || !withProvenance {
		return got, err
	}
	parsed.Path += ".prov"
	got.provenance, err = r.fetch(ctx, parsed.String(), origin, credentials)
	return got, err
}

// sameOrigin includes the port, which net/http's rule for redirects does not.
func sameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		if u.Port() == "" {
			return map[string]string{"http": "80", "https": "443"}[u.Scheme]
		}
		return u.Port()
	}
	return a.Scheme == b.Scheme && a.Hostname() == b.Hostname() && port(a) == port(b)
}

// forAddress drops the password unless address may have it.
func (c Credentials) forAddress(address *url.URL, origin string) Credentials {
	if home, err := url.Parse(origin); !c.ToAnyHost && (err != nil || !sameOrigin(home, address)) {
		c.Username, c.Password = "", ""
	}
	return c
}

// fetch gets one file. The credentials belong to origin.
func (r *Resolver) fetch(ctx context.Context, address, origin string, credentials Credentials) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("the chart's address is not a valid URL")
	}
	credentials = credentials.forAddress(request.URL, origin)
	if request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return r.fetchByPlugin(request.URL, origin, credentials)
	}
	client, err := httpClient(credentials)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", r.userAgent)
	if path.Ext(request.URL.Path) != ".yaml" {
		request.Header.Set("Accept", "application/gzip,application/octet-stream")
		// Some servers label an archive as gzip-encoded, and net/http would then unpack it.
		request.Header.Set("Accept-Encoding", "identity")
	}
	if credentials.Username != "" && credentials.Password != "" {
		request.SetBasicAuth(credentials.Username, credentials.Password)
	}
	response, err := client.Do(request)
	if err != nil {
		// The outer error repeats the URL, query and all.
		return nil, fmt.Errorf("fetching %s: %w", printable(address), errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("fetching %s: %s", printable(address), response.Status)
	}
	return io.ReadAll(response.Body)
}

func (r *Resolver) fetchByPlugin(address *url.URL, origin string, credentials Credentials) ([]byte, error) {
	plugin, err := getter.All(r.helm).ByScheme(address.Scheme)
	if err != nil {
		return nil, fmt.Errorf("no downloader plugin in %s handles %s://", r.helm.PluginsDirectory, address.Scheme)
	}
	content, err := plugin.Get(address.String(), getter.WithURL(origin), getter.WithBasicAuth(credentials.Username, credentials.Password),
		getter.WithPassCredentialsAll(credentials.ToAnyHost), getter.WithTLSClientConfig(credentials.CertFile, credentials.KeyFile, credentials.CAFile))
	if err != nil {
		return nil, fmt.Errorf("fetching %s: %w", printable(address.String()), err)
	}
	return content.Bytes(), nil
}

func httpClient(credentials Credentials) (*http.Client, error) {
	tlsConfig, err := clienttransport.TLSConfigFor(&clienttransport.Config{TLS: clienttransport.TLSConfig{
		CAFile: credentials.CAFile, CertFile: credentials.CertFile, KeyFile: credentials.KeyFile,
		Insecure: credentials.insecure && credentials.CAFile == "",
	}})
	if err != nil {
		return nil, fmt.Errorf("loading the repository's certificates: %w", err)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, transport.ResponseHeaderTimeout = tlsConfig, 2*time.Minute
	return &http.Client{
		Transport: &retry.Transport{Next: transport, MaxBody: MaxDownload},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) >= 10 {
				return errors.New("too many redirects")
			}
			// ToAnyHost only leaves net/http's own rule in force.
			if !credentials.ToAnyHost && !sameOrigin(via[0].URL, next.URL) {
				next.Header.Del("Authorization")
			}
			return nil
		},
	}, nil
}
