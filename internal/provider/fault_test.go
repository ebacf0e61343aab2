package provider_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"terraform.local/terraform-provider-helm/internal/testenv"
)

// flaky fails a tenth of the requests, before or after they take effect.
func flaky(seed uint64, faults *atomic.Int64) testenv.Interceptor {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 0))
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		mu.Lock()
		fail, late, how := random.IntN(10) == 0, random.IntN(2) == 0, random.IntN(4)
		mu.Unlock()
		if !fail {
			next.ServeHTTP(w, r)
			return
		}
		faults.Add(1)
		if late && !isWatch(r) {
			next.ServeHTTP(httptest.NewRecorder(), r)
		}
		if how == 3 {
			panic(http.ErrAbortHandler)
		}
		http.Error(w, "injected", []int{http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable}[how])
	}
}

func everyFault() bool { return os.Getenv("TEST_EVERY_FAULT") != "" }

func TestParallelReleasesOutlastFlakyRequests(t *testing.T) {
	seeds := map[string]uint64{"seed 1": 1}
	for seed := uint64(2); everyFault() && seed <= 5; seed++ {
		seeds[fmt.Sprint("seed ", seed)] = seed
	}
	each(t, seeds, func(f *fixture, seed uint64) {
		var faults atomic.Int64
		intercept := flaky(seed, &faults)
		f.intercept(intercept)
		const name = "{{ .Release.Name }}"
		repository := &testenv.Repository{}
		repository.Add(testenv.Chart{Files: files{"crds/widget.yaml": f.expand(crd()), "templates/all.yaml": f.expand(documents(
			configMap(name+"-{{ .Values.key }}", ""), deployment(name, `log: "{{ .Values.key }}"`), widget(name, ""),
			object("v1", "Service", name, "spec: {type: NodePort, ports: [{port: 80}]}"),
			annotated(hookJob(name, "pre-install,pre-upgrade,pre-delete"), "helm.sh/hook-delete-policy: hook-succeeded"),
			strings.Replace(configMap(name+"-once-", "", hook("post-install")), "  name:", "  labels: {made: once}\n  generateName:", 1),
		))}})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(w, r, repository) }))
		f.Cleanup(server.Close)
		config := func(value string) (config string) {
			for i := range 10 {
				config += named(fmt.Sprint("r", i), fmt.Sprint("r", i), "app", fmt.Sprintf("repository = %q", server.URL), waitReady, set("key="+value))
			}
			return config
		}
		count := func(kind, selector string, want int) {
			f.equal("the number of "+kind+" with "+selector, fmt.Sprint(len(f.list(kind, selector))), fmt.Sprint(want))
		}
		const ours = "app.kubernetes.io/managed-by=Helm"
		f.run(step{config: config("one"), then: func() { count("ConfigMap", "made=once", 10) }}, step{config: config("two"), then: func() {
			count("Secret", "status=deployed,version=2", 10)
			count("Secret", "", 20)
			count("ConfigMap", ours, 10)
		}}, step{do: destroy, then: func() {
			for _, kind := range []string{"ConfigMap", "Deployment", "Service", "Widget"} {
				count(kind, ours, 0)
			}
			if count("Secret", "", 0); faults.Load() < 50 {
				f.Fatalf("only %d requests failed", faults.Load())
			}
		}})
	})
}

// cutter kills a run once one of its writes has taken effect, before it hears the answer.
type cutter struct {
	mu sync.Mutex
	// run is nil while requests just pass.
	run           *testenv.Run
	after, writes int
}

func (c *cutter) intercept(w http.ResponseWriter, r *http.Request, next http.Handler) {
	// A heartbeat depends on the time, and changes nothing that a later run acts on.
	if r.Method == http.MethodGet || r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "sh.helm.release") {
		next.ServeHTTP(w, r)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.run == nil {
		next.ServeHTTP(w, r)
		return
	}
	switch c.writes++; {
	case c.writes < c.after:
		next.ServeHTTP(w, r)
	case c.writes == c.after:
		next.ServeHTTP(httptest.NewRecorder(), r)
		c.run.Kill()
	}
}

// cut returns how many writes the run got to make.
func (c *cutter) cut(f *fixture, after int, args []string) int {
	c.mu.Lock()
	run := f.start(args...)
	c.run, c.after, c.writes = run, after, 0
	c.mu.Unlock()
	err := run.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.run = nil; err != nil && c.writes < after {
		f.Fatal(run.Output())
	}
	return min(c.writes, after)
}

// cutAndRerun returns how many writes came before the cut.
func (f *fixture) cutAndRerun(operation string, after int) int {
	var c cutter
	f.intercept(c.intercept)
	passing := "helm.sh/hook-delete-policy: hook-succeeded"
	f.chartFiles(files{"crds/widget.yaml": crd(), "templates/all.yaml": documents(
		settings, configMap("only-{{ .Values.key }}", ""), deployment("web", `log: "{{ .Values.key }}"`), widget("first", "size: {{ .Values.key }}"),
		annotated(hookJob("before", "pre-install,pre-upgrade,pre-delete"), passing), configMap("after", "", hook("post-install,post-upgrade,post-delete"), passing),
	)})
	f.useBinary(cliName, release(waitReady, set("key=one")))
	args, value := applyNow, "one"
	if operation != "install" {
		f.cli(applyNow...)
	}
	switch operation {
	case "upgrade":
		value = "two"
		f.configure(release(waitReady, set("key=two")))
	case "destroy":
		args = destroyNow
	}
	writes := c.cut(f, after, args)
	if operation == "install" && writes == after && f.history() == "deployed" {
		// The one window that needs a person.
		f.contains(f.cliFails(args...), "import {")
		f.cli("import", "helm_release.test", f.ns+"/app")
	}
	f.cli(args...)

	var objects []string
	for _, kind := range []string{"ConfigMap", "Deployment", "Job", "Widget"} {
		for _, object := range f.list(kind, "") {
			objects = append(objects, object.GetName())
		}
	}
	objects = slices.DeleteFunc(objects, func(name string) bool { return name == "kube-root-ca.crt" })
	if operation == "destroy" {
		f.equal("what is left", strings.Join(objects, " "), "")
		f.hasHistory("")
		f.notInState()
		return writes
	}
	f.equal("what exists", strings.Join(objects, " "), "only-"+value+" settings web first")
	f.has("Widget/first", "spec.size", value)
	f.equal("the deployed revisions", fmt.Sprint(len(f.list("Secret", "status=deployed"))), "1")
	f.contains(f.history(), "!pending")
	f.hasState("helm_release.test", attrs{"ready": "true", "status": "deployed"})
	f.contains(f.planIsEmpty(), "!Warning")
	return writes
}

func TestFaultAfterEachWrite(t *testing.T) {
	t.Parallel()
	for _, operation := range []string{"install", "upgrade", "destroy"} {
		t.Run(operation, func(t *testing.T) {
			total := newFixture(t).cutAndRerun(operation, 1000)
			t.Logf("%d writes", total)
			for after := total; after > 0; after-- {
				if everyFault() || (total-after)%5 == 0 {
					t.Run(fmt.Sprint(after), func(t *testing.T) { newFixture(t).cutAndRerun(operation, after) })
				}
			}
		})
	}
}
