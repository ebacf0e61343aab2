package chart

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"

	"helm.sh/helm/v3/pkg/registry"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"terraform.local/terraform-provider-helm/internal/retry"
)

const ociScheme = "oci://"

// Registry is a login for every chart on one host.
type Registry struct{ URL, Username, Password string }

type reference struct{ tag, digest string }

func splitReference(address string) reference {
	address, digest, _ := strings.Cut(address, "@")
	_, tag, _ := strings.Cut(path.Base(address), ":")
	return reference{tag: tag, digest: digest}
}

// registryHost returns the host that a registry's URL, with or without a scheme, is reached at.
func registryHost(address string) string {
	if _, rest, found := strings.Cut(address, "://"); found {
		address = rest
	}
	host, _, _ := strings.Cut(address, "/")
	if host == "docker.io" || host == "index.docker.io" {
		return "registry-1.docker.io"
	}
	return host
}

func (r *Resolver) pull(ctx context.Context, address, origin string, given Credentials, s Source) (archive, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return archive{}, errors.New("the chart's address is not a valid URL")
	}
	if !given.ToAnyHost && registryHost(origin) != registryHost(address) {
		given.Username, given.Password = "", ""
	}
	got, err := r.pullOver(ctx, *parsed, given, s, false)
	if host := parsed.Hostname(); errors.Is(err, http.ErrSchemeMismatch) && (host == "localhost" || net.ParseIP(host).IsLoopback()) {
		got, err = r.pullOver(ctx, *parsed, given, s, true)
	}
	if err != nil {
		return archive{}, fmt.Errorf("pulling %s: %w", printable(address), err)
	}
	return got, nil
}

func (r *Resolver) pullOver(ctx context.Context, address url.URL, given Credentials, s Source, plainHTTP bool) (archive, error) {
	client, err := r.registryClient(ctx, registryHost(address.Host), given, plainHTTP)
	if err != nil {
		return archive{}, err
	}
	// A tag or digest in the address picks the chart. Resolve then checks the version against it.
	version := s.constraint()
	if splitReference(address.Path) != (reference{}) {
		version = ""
	}
	resolved, err := client.ValidateReference(address.String(), version, &address)
	if err != nil {
		return archive{}, err
	}
	result, err := client.Pull(resolved.Host+"/"+strings.TrimPrefix(resolved.Path, "/"), registry.PullOptWithProv(s.Verify))
	if err != nil {
		return archive{}, err
	}
	name := fmt.Sprintf("%s-%s.tgz", result.Chart.Meta.Name, result.Chart.Meta.Version)
	return archive{name: name, content: result.Chart.Data, provenance: result.Prov.Data}, nil
}

// registryClient never logs in, which would write the password to disk. The given credentials are for host.
func (r *Resolver) registryClient(ctx context.Context, host string, given Credentials, plainHTTP bool) (*registry.Client, error) {
	client, err := httpClient(given)
	if err != nil {
		return nil, err
	}
	client.Transport = retry.Bound{Context: ctx, Next: client.Transport}
	authorizer := auth.Client{Client: client, Cache: auth.NewCache(), Credential: func(ctx context.Context, asking string) (auth.Credential, error) {
		if asking == host && given.Password != "" {
			return auth.Credential{Username: given.Username, Password: given.Password}, nil
		}
		return r.registryLogin(ctx, asking)
	}}
	authorizer.SetUserAgent(r.userAgent)
	options := []registry.ClientOption{
		registry.ClientOptHTTPClient(client), registry.ClientOptAuthorizer(authorizer), registry.ClientOptCredentialsFile(r.helm.RegistryConfig),
	}
	if plainHTTP {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	return registry.NewClient(options...)
}

// registryLogin looks in the provider's registries, then in Helm's logins, then in Docker's.
func (r *Resolver) registryLogin(ctx context.Context, host string) (auth.Credential, error) {
	for _, login := range r.registries {
		if registryHost(login.URL) == host {
			return auth.Credential{Username: login.Username, Password: login.Password}, nil
		}
	}
	options := credentials.StoreOptions{DetectDefaultNativeStore: true}
	var stores []credentials.Store
	if store, err := credentials.NewStore(r.helm.RegistryConfig, options); err == nil {
		stores = append(stores, store)
	}
	if store, err := credentials.NewStoreFromDocker(options); err == nil {
		stores = append(stores, store)
	}
	if len(stores) == 0 {
		return auth.EmptyCredential, nil
	}
	return credentials.Credential(credentials.NewStoreWithFallbacks(stores[0], stores[1:]...))(ctx, host)
}
