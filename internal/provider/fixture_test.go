package provider_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"terraform.local/terraform-provider-helm/internal/testenv"
)

// fixture is one test's own part of the world. In the configurations, charts
// and expectations that it is given, $NS is its namespace, $GROUP its API
// group and $DIR its folder.
type fixture struct {
	*testing.T
	ns, dir string
	// provider is the body of the provider block.
	provider string
	// statePattern finds the state file.
	statePattern string
	// workspace is nil unless the test runs the provider's binary.
	workspace *testenv.Workspace
}

var fixtures atomic.Int64

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return serialFixture(t)
}

func serialFixture(t *testing.T) *fixture {
	f := &fixture{T: t, ns: fmt.Sprintf("t%03d", fixtures.Add(1)), dir: t.TempDir()}
	f.must(kube.CreateNamespace(t.Context(), f.ns))
	f.connect(kube.URL, kube.Token)
	f.provider = `kubernetes = { config_path = "$DIR/kubeconfig" }`
	return f
}

// each runs a test once for each case, in parallel.
func each[Case any](t *testing.T, cases map[string]Case, test func(*fixture, Case)) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { test(newFixture(t), c) })
	}
}

func (f *fixture) expand(text string) string {
	return strings.NewReplacer("$NS", f.ns, "$GROUP", f.ns+".example.com", "$DIR", f.dir).Replace(text)
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// write saves a file, which may be a script, and returns its path.
func (f *fixture) write(name, content string) string {
	return f.writeRaw(name, []byte(f.expand(content)))
}

func (f *fixture) writeRaw(name string, content []byte) string {
	path := filepath.Join(f.dir, name)
	f.must(os.MkdirAll(filepath.Dir(path), 0o700))
	f.must(os.WriteFile(path, content, 0o700))
	return path
}

func (f *fixture) read(path string) string {
	f.Helper()
	content, err := os.ReadFile(f.expand(path))
	f.must(err)
	return string(content)
}

// connect rewrites the provider's kubeconfig.
func (f *fixture) connect(url, token string) {
	f.write("kubeconfig", string(kube.KubeconfigFor(url, token)))
}

// intercept puts a proxy between the provider and the cluster.
func (f *fixture) intercept(intercept testenv.Interceptor) {
	proxy := kube.Proxy(intercept)
	f.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})
	f.connect(proxy.URL, kube.Token)
}

// holdRequests keeps the provider's matching requests from the cluster until letThrough.
func (f *fixture) holdRequests(matches func(*http.Request) bool) (awaitOne, letThrough func()) {
	var seen atomic.Bool
	held, letThrough := context.WithCancel(f.Context())
	f.intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if matches(r) {
			seen.Store(true)
			<-held.Done()
		}
		next.ServeHTTP(w, r)
	})
	return func() { f.await("a request to hold", seen.Load) }, letThrough
}

func isWatch(r *http.Request) bool { return r.URL.Query().Has("watch") }

// noticeRequest returns a function that waits until the provider has made such a request.
func (f *fixture) noticeRequest(matches func(*http.Request) bool) func() {
	awaitOne, letThrough := f.holdRequests(matches)
	letThrough()
	return awaitOne
}

// files are a chart's, by path.
type files = map[string]string

// chartFiles writes the chart that release installs.
func (f *fixture) chartFiles(content files) { f.chartIn("chart", content) }

func (f *fixture) chartIn(dir string, content files) {
	expanded := files{}
	for name, text := range content {
		expanded[name] = f.expand(text)
	}
	f.must(testenv.Chart{Files: expanded}.Write(filepath.Join(f.dir, dir)))
}

// chart is chartFiles for a chart that has only templates.
func (f *fixture) chart(objects ...string) { f.chartFiles(templates(objects...)) }

func templates(objects ...string) files { return files{"templates/all.yaml": documents(objects...)} }

func documents(objects ...string) string { return strings.Join(objects, "\n---\n") + "\n" }

// release is the resource helm_release.test: the release "app" of the fixture's chart.
func release(arguments ...string) string { return named("test", "app", "$DIR/chart", arguments...) }

func named(resource, name, chart string, arguments ...string) string {
	return fmt.Sprintf("resource \"helm_release\" %q {\n  name = %q\n  namespace = \"$NS\"\n  chart = %q\n  %s\n}\n",
		resource, name, chart, strings.Join(arguments, "\n  "))
}

// set is the set argument, from name=value pairs.
func set(pairs ...string) string {
	var entries []string
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		entries = append(entries, fmt.Sprintf("{ name = %q, value = %q }", name, value))
	}
	return "set = [" + strings.Join(entries, ", ") + "]"
}

const (
	waitReady = "wait_ready = true"
	noWait    = "wait = false"
)

// await polls a condition. The limit is generous because tests share two cores.
func (f *fixture) await(what string, holds func() bool) {
	f.Helper()
	err := wait.PollUntilContextTimeout(f.Context(), 100*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) { return holds(), nil })
	if err != nil {
		f.Fatalf("gave up waiting for %s", what)
	}
}

// squeeze undoes the CLI's line wrapping.
func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

// contains checks that text has each part, or lacks it if it begins with "!".
func (f *fixture) contains(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		wanted, absent := strings.CutPrefix(f.expand(part), "!")
		if strings.Contains(squeeze(text), squeeze(wanted)) == absent {
			f.Fatalf("want %q in:\n%s", f.expand(part), text)
		}
	}
}

func (f *fixture) equal(what, got, want string) {
	f.Helper()
	if got != f.expand(want) {
		f.Fatalf("%s is %q, want %q", what, got, f.expand(want))
	}
}
