package cluster

import (
	"context"
	"net/http"

	"golang.org/x/time/rate"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"terraform.local/terraform-provider-helm/internal/retry"
)

// Client is the connection that all the releases of a provider share.
type Client struct {
	config    *rest.Config
	dynamic   dynamic.Interface
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient
	catalog   catalogCache
}

// Connect prepares a Client. It makes no request.
func Connect(connection Connection) (*Client, error) {
	config, err := connection.restConfig()
	if err != nil {
		return nil, err
	}
	config.UserAgent = connection.UserAgent
	authenticated, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	host, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	// Retries sit outside authentication, so each attempt has fresh credentials.
	transport := &retry.Transport{
		Next:              &limitedTransport{next: authenticated, limiter: rate.NewLimiter(rate.Limit(connection.QPS), connection.Burst)},
		RenewsCredentials: config.ExecProvider != nil || config.AuthProvider != nil,
	}
	c := &Client{config: &rest.Config{
		Host: host.String(), UserAgent: config.UserAgent, Transport: transport, QPS: -1, WarningHandlerWithContext: serverWarnings{},
	}}
	httpClient := &http.Client{Transport: transport}
	if c.dynamic, err = dynamic.NewForConfigAndClient(c.config, httpClient); err != nil {
		return nil, err
	}
	if c.metadata, err = metadata.NewForConfigAndClient(c.config, httpClient); err != nil {
		return nil, err
	}
	c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(c.config, httpClient)
	return c, err
}

// RESTConfig is for libraries that build clients of their own.
func (c *Client) RESTConfig(ctx context.Context) *rest.Config {
	config := rest.CopyConfig(c.config)
	config.Transport = retry.Bound{Context: ctx, Next: config.Transport}
	return config
}

type limitedTransport struct {
	next    http.RoundTripper
	limiter *rate.Limiter
}

type urgentKey struct{}

// Urgent exempts requests from the rate limit.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

func (t *limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if ctx := request.Context(); ctx.Value(urgentKey{}) == nil {
		if delay := t.limiter.Reserve().Delay(); delay > 0 {
			if err := retry.Sleep(ctx, delay); err != nil {
				return nil, err
			}
		}
	}
	return t.next.RoundTrip(request)
}
