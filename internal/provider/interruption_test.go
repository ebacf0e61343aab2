package provider_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"terraform.local/terraform-provider-helm/internal/testenv"
)

// gate is a Job that runs until the test opens it, and exists only while the value "gate" is set.
var gate = when("gate", hookJob("gate", "post-install,post-upgrade", starting))

func (f *fixture) startUntilGate(args ...string) *testenv.Run {
	run := f.start(args...)
	f.awaitObject("Job/gate")
	return run
}

func TestKilledRunIsRecovered(t *testing.T) {
	type killed struct {
		upgrade bool
		then    []string
		history string
	}
	each(t, map[string]killed{
		"install":               {false, applyNow, "failed deployed"},
		"upgrade":               {true, applyNow, "superseded failed deployed"},
		"upgrade, then destroy": {true, destroyNow, ""},
	}, func(f *fixture, c killed) {
		f.chart(settings, gate, when("gate", configMap("stray", "")))
		f.useBinary(cliName, release())
		if c.upgrade {
			f.cli(applyNow...)
		}
		f.configure(release(set("gate=true")))
		f.startUntilGate(applyNow...).Kill()
		f.contains(f.history(), "pending")
		// The timeout is shorter than the lease, which is waited out all the same.
		f.configure(release("timeout = 10"))
		f.cli(c.then...)
		f.hasHistory(c.history)
		f.gone("ConfigMap/stray")
	})
}

func TestLiveRunIsNeverTakenOver(t *testing.T) {
	f := newFixture(t)
	f.chart(settings, gate)
	f.useBinary(cliName, release(set("gate=true")))
	first := f.startUntilGate(applyNow...)
	f.useWorkspace(cliName, "second")
	f.configure(release("timeout = 1", "upgrade_install = true", "pending_timeout = 1"))
	f.cli("init")
	f.contains(f.cliFails(applyNow...), "Another run of this provider is working on it")
	f.hasHistory("pending-install")

	f.configure(release("upgrade_install = true"))
	f.setenv("TF_LOG_PROVIDER=info")
	second := f.start(applyNow...)
	f.await("the second run to wait", func() bool { return strings.Contains(second.Output(), "waiting for revision 1") })
	f.simulate("gate", "state", "run")
	f.must(first.Wait())
	f.must(second.Wait())
	f.hasHistory("superseded deployed")
}

// helmAtGate leaves the helm CLI waiting in an install or an upgrade.
func (f *fixture) helmAtGate() *exec.Cmd {
	helm := f.helmCommand("helm", "upgrade", "--install", "app", "$DIR/chart", "--set=gate=true")
	process, err := testenv.Spawn(helm)
	f.must(err)
	f.Cleanup(process.Kill)
	f.awaitObject("Job/gate")
	return helm
}

func TestAnotherToolsPendingRevision(t *testing.T) {
	f := newFixture(t)
	f.chart(settings, gate)
	f.run(
		step{config: release()},
		step{before: func() { f.must(f.helmAtGate().Process.Kill()) }, do: refresh, unsettled: true, state: attrs{"status": "pending-upgrade"}},
		step{config: release("timeout = 1"), plans: update, fails: parts{"revision 2 is pending-upgrade", "From 20", "pending_timeout"}},
		step{config: release("timeout = 1", "pending_timeout = 0"), fails: parts{"never taken over"}, then: func() { f.hasHistory("deployed pending-upgrade") }},
		step{config: release("pending_timeout = 1"), then: func() { f.hasHistory("superseded failed deployed") }},
	)
}

func TestAnotherToolsLiveRevisionIsWaitedFor(t *testing.T) {
	each(t, map[string]command{"upgrade": apply, "destroy": destroy}, func(f *fixture, do command) {
		f.chart(settings, gate)
		f.useBinary(cliName, release())
		f.cli(applyNow...)
		f.helmAtGate()

		// The worst moment for helm to finish: its record was listed as pending, and is about to be read.
		var waiting atomic.Bool
		awaitRead, letThrough := f.holdRequests(func(r *http.Request) bool {
			return waiting.Load() && strings.HasSuffix(r.URL.Path, "/sh.helm.release.v1.app.v2")
		})
		f.setenv("TF_LOG_PROVIDER=info")
		run := f.start(map[command][]string{apply: applyNow, destroy: destroyNow}[do]...)
		f.await("the run to wait", func() bool { return strings.Contains(run.Output(), "waiting for revision 2") })
		waiting.Store(true)
		awaitRead()
		f.simulate("gate", "state", "run")
		f.await("helm to finish", func() bool { return f.history() == "superseded deployed" })
		letThrough()
		f.must(run.Wait())
		f.hasHistory(map[command]string{apply: "superseded superseded deployed"}[do])
	})
}

func TestRecordWithAnEditedStatusLabel(t *testing.T) {
	f := newFixture(t)
	f.chart(settings)
	f.run(
		step{config: release()},
		step{before: func() { f.patch("Secret/sh.helm.release.v1.app.v1", "metadata: {labels: {status: failed}}") }, plans: noop},
		step{config: release(set("key=two")), then: func() { f.hasHistory("superseded deployed") }},
	)
}

func TestInterruptStopsEveryWait(t *testing.T) {
	f := newFixture(t)
	f.chart(settings, deployment("web", stateFromValues), gate)
	f.useBinary(cliName, release(waitReady, set("state=ContainerCreating")))
	f.setenv("TF_LOG_PROVIDER=info")
	interrupt := func(progress string, args ...string) {
		run := f.start(args...)
		f.await(progress, func() bool { return strings.Contains(run.Output(), f.expand(progress)) })
		f.must(run.Interrupt())
		if run.Wait() == nil {
			f.Fatal("the interrupted run succeeded")
		}
		f.contains(run.Output(), "Interrupted", "!imed out")
	}
	interrupt("waiting for readiness: Deployment $NS/web", applyNow...)
	f.hasHistory("failed")

	// Unlike a replacement, this keeps the objects.
	uid := f.uid("Deployment/web")
	f.cli("untaint", "helm_release.test")
	f.configure(release(waitReady))
	f.cli(applyNow...)
	f.has("Deployment/web", "metadata.uid", uid)

	f.configure(release(waitReady, set("gate=true")))
	interrupt("waiting for readiness: Job $NS/gate", applyNow...)
	f.hasHistory("failed deployed failed")

	f.hold("ConfigMap/settings")
	interrupt("waiting for deletion: ConfigMap $NS/settings", destroyNow...)
	f.letGo("ConfigMap/settings")
	f.cli(destroyNow...)
	f.hasHistory("")
}

func TestExecCredentialsAreRenewedDuringAWait(t *testing.T) {
	f := newFixture(t)
	var current atomic.Value
	rotate := func(token string) {
		f.write("token", fmt.Sprintf(`{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":%q}}`, token))
		current.Store("Bearer " + token)
	}
	rotate("first")
	proxy := kube.Proxy(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("Authorization") != current.Load() {
			http.Error(w, "expired", http.StatusUnauthorized)
			return
		}
		r.Header.Set("Authorization", "Bearer "+kube.Token)
		next.ServeHTTP(w, r)
	})
	f.Cleanup(proxy.Close)
	f.provider = fmt.Sprintf(`kubernetes = {
		host = %q
		cluster_ca_certificate = %q
		exec = { api_version = "client.authentication.k8s.io/v1", command = "/bin/sh", args = ["-c", "cat $FILE"], env = { FILE = "$DIR/token" } }
	}`, proxy.URL, kube.CAPEM)
	f.chart(gate)
	f.run(step{config: release(set("gate=true")), during: func() {
		f.awaitObject("Job/gate")
		rotate("second")
		proxy.CloseClientConnections()
		f.simulate("gate", "state", "run")
	}, then: func() { f.hasHistory("deployed") }})
}

func TestInputsSavedWhileUninstallingAreStillApplied(t *testing.T) {
	f := newFixture(t)
	f.chart(settings, hookJob("gate", "pre-delete", starting))
	f.useBinary(cliName, release(set("key=one")))
	f.cli(applyNow...)
	f.startUntilGate(destroyNow...).Kill()
	f.configure(release(set("key=two"), "timeout = 1"))
	f.cli(applyNow...)
	f.contains(f.cliFails(applyNow...), "Nothing was deleted")
	f.configure(release(set("key=two")))
	f.cli(applyNow...)
	f.has("ConfigMap/settings", "data.key", "two")
}

func TestLookupCanBeStopped(t *testing.T) {
	f := newFixture(t)
	f.chart(configMap("seen", `{{ lookup "v1" "ConfigMap" .Release.Namespace "stalls" }}`))
	f.holdRequests(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/stalls") })
	f.run(step{config: release(`timeouts = { create = "3s" }`), fails: parts{"timeouts ran out"}})
}
