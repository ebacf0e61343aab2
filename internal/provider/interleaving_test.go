package provider_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

// These tests force the order of events that a real run meets only rarely.

func TestJobThatExpiresUnseen(t *testing.T) {
	type expiry struct {
		state string
		// getOnly is a user who may not watch.
		getOnly      bool
		fails, warns parts
	}
	each(t, map[string]expiry{
		"failed":            {state: "fail", fails: parts{"Job $NS/migrate: failed"}},
		"complete":          {state: "run", warns: parts{"!removed by its TTL"}},
		"cannot be watched": {state: "run", getOnly: true, warns: parts{"Job $NS/migrate was removed by its TTL"}},
	}, func(f *fixture, c expiry) {
		f.chart(job("migrate", "ttlSecondsAfterFinished: 0", starting))
		var created atomic.Bool
		awaitOne, letThrough := f.holdRequests(func(r *http.Request) bool {
			if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/jobs") {
				created.Store(true)
			}
			return created.Load() && r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/jobs")
		})
		if c.getOnly {
			token := f.token("getter", `[`+recordsOnly+`, {apiGroups: ["*"], resources: ["*"], verbs: [get, list, create, delete]}]`)
			f.write("kubeconfig", strings.ReplaceAll(f.read("$DIR/kubeconfig"), kube.Token, token))
		}
		f.run(step{config: release(waitReady), fails: c.fails, warns: c.warns, during: func() {
			awaitOne()
			f.simulate("migrate", "state", c.state)
			f.awaitGone("Job/migrate")
			letThrough()
		}})
	})
}

func TestWatchThatLagsBehindOurWrite(t *testing.T) {
	f := newFixture(t)
	f.chart(deployment("web", stateFromValues))
	var cached atomic.Pointer[manifest.Object]
	f.intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !isWatch(r) || cached.Load() == nil {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(metav1.WatchEvent{Type: "ADDED", Object: runtime.RawExtension{Object: cached.Load()}})
	})
	f.run(
		step{config: release(waitReady), then: func() { cached.Store(f.get("Deployment/web")) }},
		step{config: release(waitReady, set("state=InvalidImageName")), fails: parts{"InvalidImageName"}, then: func() {
			cached.Store(nil)
			f.hasHistory("deployed failed")
		}},
	)
}

func TestRevisionMadeDuringADestroyIsNotForgotten(t *testing.T) {
	f := newFixture(t)
	f.chart(settings)
	f.useBinary(cliName, release())
	f.cli(applyNow...)
	f.hold("ConfigMap/settings")
	run := f.start(destroyNow...)
	f.await("the deletion to begin", func() bool { return f.field("ConfigMap/settings", "metadata.deletionTimestamp") != "" })
	// Unlike an upgrade that began now, a rollback does not mind the status.
	f.helm("rollback", "app", "1")
	f.letGo("ConfigMap/settings")
	if run.Wait() == nil {
		f.Fatalf("the destroy succeeded, and left the history %q", f.history())
	}
	f.contains(run.Output(), "made revision 2")
	f.cli(destroyNow...)
	f.hasHistory("")
}

func TestTimeoutInMidRequestKeepsItsReason(t *testing.T) {
	type stall struct {
		config string
		// answered is how many lists of the records get an answer.
		answered int64
		says     string
	}
	each(t, map[string]stall{
		"resource":    {release(`timeouts = { create = "2s" }`), 0, "timeouts ran out"},
		"data source": {theirRelease(waitReady + "\ntimeout = 2"), 1, "Timed out after 2s: the release does not exist"},
	}, func(f *fixture, c stall) {
		f.chart(settings)
		var lists atomic.Int64
		f.holdRequests(func(r *http.Request) bool {
			return strings.HasSuffix(r.URL.Path, "/secrets") && lists.Add(1) > c.answered
		})
		f.run(step{config: c.config, fails: parts{c.says}})
	})
}
