package cluster

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"terraform.local/terraform-provider-helm/internal/manifest"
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

// Warning is something that a user should know although nothing failed.
type Warning struct {
	// Topic completes a sentence that begins with the release's name.
	Topic string
	Lines []string
}

// Report collects what one operation has to say besides its result.
type Report struct {
	manifest.Redactor
	// Progress receives lines that are already redacted.
	Progress func(string)

	mu       sync.Mutex
	warnings []Warning
}

// Warn adds a line to the warning on a topic.
func (r *Report) Warn(topic, line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.warnings, func(w Warning) bool { return w.Topic == topic })
	if i < 0 {
		r.warnings = append(r.warnings, Warning{Topic: topic, Lines: []string{line}})
	} else if !slices.Contains(r.warnings[i].Lines, line) {
		r.warnings[i].Lines = append(r.warnings[i].Lines, line)
	}
}

// Warnings returns the warnings so far. They are not redacted.
func (r *Report) Warnings() []Warning {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.warnings)
}

// Log reports progress.
func (r *Report) Log(line string) { r.Progress(r.Text(line)) }

// Session is one operation's use of a Client.
type Session struct {
	*Client
	*Report
	// Namespace is where a namespaced object goes if it names none.
	Namespace string

	started time.Time
}

// NewSession starts an operation.
func (c *Client) NewSession(namespace string, report *Report) *Session {
	return &Session{Client: c, Report: report, Namespace: namespace, started: time.Now()}
}

// parallelism bounds the requests that one operation has in flight.
const parallelism = 16

// Each runs do on every item, several at a time, and returns the first error once all have ended.
func Each[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(parallelism)
	for _, item := range items {
		group.Go(func() (err error) {
			defer Recover(&err)
			return do(item)
		})
	}
	return group.Wait()
}
