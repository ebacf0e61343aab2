// Package release installs, upgrades, reads and uninstalls Helm releases: a
// Spec in, a State out. Helm renders, orders hooks and builds each record;
// every request to the cluster is ours.
package release

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"time"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/manifest"
)

// Settings are the provider's.
type Settings struct {
	Connection cluster.Connection
	// Driver is where records are kept, and SQLConnection the database if that is "sql".
	Driver, SQLConnection string
	// Debug passes Helm's own messages on as progress.
	Debug bool
}

// Engine is shared by all the releases of a provider. It connects on first use.
type Engine struct {
	settings Settings
	connect  func() (*cluster.Client, error)
	drivers  drivers
}

// NewEngine checks the settings that need no cluster.
func NewEngine(settings Settings) (*Engine, error) {
	settings.Driver = strings.TrimSuffix(strings.ToLower(settings.Driver), "s")
	switch settings.Driver {
	case "", "secret", "configmap", "memory", "sql":
	default:
		return nil, fmt.Errorf("the storage driver %q is not one of secret, configmap, memory and sql", settings.Driver)
	}
	return &Engine{settings: settings, connect: sync.OnceValues(func() (*cluster.Client, error) { return cluster.Connect(settings.Connection) })}, nil
}

// operation is one call's work on one release.
type operation struct {
	*cluster.Session
	spec    Spec
	store   store
	applier *cluster.Applier
	debug   bool
	// caller is the context without Spec.Deadline. Only an interrupt ends it.
	caller context.Context
	parsed map[string][]*manifest.Object
}

// run gives do an operation, and a context that ends at the deadline.
func (e *Engine) run(ctx context.Context, spec Spec, report *cluster.Report, do func(context.Context, *operation) error) (err error) {
	defer cluster.Recover(&err)
	report.Add(spec.Marks.Secrets(spec.Values)...)
	client, err := e.connect()
	if err != nil {
		return err
	}
	session := client.NewSession(spec.Namespace, report)
	op := &operation{
		Session: session, spec: spec, debug: e.settings.Debug, caller: ctx, parsed: map[string][]*manifest.Object{},
		applier: &cluster.Applier{Session: session, Timeout: spec.Timeout, Quiet: spec.QuietValidation},
	}
	switch e.settings.Driver {
	case "memory", "sql":
		driver, err := e.drivers.open(e.settings, spec.Namespace)
		if err != nil {
			return err
		}
		op.store = &driverStore{driver: driver, name: spec.Name}
	case "configmap":
		op.store = &objectStore{client: client, resource: cluster.ConfigMaps, release: spec.Owner, run: rand.Text()}
	default:
		op.store = &objectStore{client: client, resource: cluster.Secrets, release: spec.Owner, run: rand.Text()}
	}
	ctx, cancel := spec.Bound(ctx)
	defer cancel()
	return do(ctx, op)
}

// Bound ends a context at the Spec's deadline.
func (s Spec) Bound(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.Deadline.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadlineCause(ctx, s.Deadline, ErrDeadline)
}

// How long an operation may go on once it has been told to stop.
const (
	afterInterrupt = 5 * time.Second
	afterDeadline  = 30 * time.Second
)

// overtime is for the work that must follow a failure, even one caused by an
// interrupt or the deadline.
func (op *operation) overtime() (context.Context, context.CancelFunc) {
	if op.caller.Err() != nil {
		return context.WithTimeoutCause(context.WithoutCancel(op.caller), afterInterrupt, context.Canceled)
	}
	extended := op.spec
	if !extended.Deadline.IsZero() {
		extended.Deadline = extended.Deadline.Add(afterDeadline)
	}
	return extended.Bound(op.caller)
}

// lastWrite is for recording how an operation ended, which nothing may prevent.
func (op *operation) lastWrite() (context.Context, context.CancelFunc) {
	return cluster.Outlive(cluster.Urgent(op.caller), time.Minute, afterInterrupt)
}

// parse reads each manifest once, although Helm asks for it up to three times.
func (op *operation) parse(text string) ([]*manifest.Object, error) {
	if objects, ok := op.parsed[text]; ok {
		return objects, nil
	}
	objects, err := manifest.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("reading the manifest: %w", err)
	}
	op.parsed[text] = objects
	return objects, nil
}

// locate returns a subject for each object of a manifest.
func (op *operation) locate(ctx context.Context, text string) ([]*cluster.Subject, error) {
	objects, err := op.parse(text)
	if err != nil {
		return nil, err
	}
	return op.Locate(ctx, objects, nil)
}

func (op *operation) readiness() cluster.Readiness {
	return cluster.Readiness{
		Rules: op.spec.Rules, Strict: op.spec.WaitReady || op.spec.RunTests, Jobs: op.spec.WaitForJobs,
		Grace: op.spec.FailureGrace, Timeout: op.spec.Timeout,
	}
}
