package provider_test

import (
	"net"
	"net/http"
	"strings"
	"testing"
)

var failingCheck = when("fail", hookJob("check", "post-install,post-upgrade", "state: fail"))

func TestCreateThatCannotPlaceItsObjectsCleansUp(t *testing.T) {
	type failure struct {
		object string
		says   parts
	}
	each(t, map[string]failure{
		"render error":     {`{{ fail "no such luck" }}`, parts{"no such luck", "widgets.$GROUP: from crds/"}},
		"rejected object":  {rejected, parts{"Service $NS/rejected", "has been removed", "widgets.$GROUP: from crds/"}},
		"pre-install hook": {hookJob("setup", "pre-install", "state: fail"), parts{"has been removed", "Job $NS/setup: a hook"}},
		"taken object":     {configMap("theirs", "ours"), parts{"ConfigMap $NS/theirs: it exists and belongs to no release"}},
	}, func(f *fixture, c failure) {
		f.create(configMap("theirs", "theirs"))
		f.chartFiles(files{"crds/widget.yaml": crd(), "templates/all.yaml": documents(settings, when("fail", c.object))})
		f.run(step{config: release(set("fail=true")), fails: c.says, then: func() {
			f.notInState()
			f.gone("ConfigMap/settings")
			f.has("ConfigMap/theirs", "data.key", "theirs")
			f.hasHistory("")
		}}, step{config: release(), plans: create, then: func() { f.hasHistory("deployed") }})
	})
}

func TestCreateThatFailsLaterIsTracked(t *testing.T) {
	each(t, map[string]string{
		"wait": when("fail", job("check", "", "state: fail")), "post-install hook": failingCheck, "test": when("fail", hookJob("check", "test", "state: fail")),
	}, func(f *fixture, failing string) {
		f.chart(settings, failing)
		var uid string
		f.run(step{
			config: release("run_tests = true", set("fail=true")), fails: parts{"Job $NS/check", "tainted", "terraform untaint"},
			state: attrs{"tainted": "true", "status": "failed"}, then: func() { uid = f.uid("ConfigMap/settings") },
		}, step{config: release("run_tests = true"), plans: replace, then: func() {
			if f.hasHistory("deployed"); f.uid("ConfigMap/settings") == uid {
				f.Fatal("the release was not installed again")
			}
		}})
	})
}

func TestAtomicCreateRemovesOnlyWhatItMade(t *testing.T) {
	f := newFixture(t)
	f.create(configMap("adopted", ""))
	f.chart(settings, configMap("adopted", "ours"), deployment("web", "stop: 1s"), failingCheck)
	f.run(step{config: release("atomic = true", "take_ownership = true", set("fail=true")), fails: parts{"has been removed"}, then: func() {
		f.notInState()
		f.gone("ConfigMap/settings", "Deployment/web")
		f.exists("ConfigMap/adopted")
		f.hasHistory("")
	}}, step{config: release(), then: func() { f.has("ConfigMap/adopted", "data.key", "ours") }})
}

func TestFailedCreateThatAdoptedIsResumed(t *testing.T) {
	f := newFixture(t)
	f.create(configMap("adopted", ""))
	uid := f.uid("ConfigMap/adopted")
	f.chart(configMap("adopted", "ours"), failingCheck)
	f.run(
		step{config: release("take_ownership = true", set("fail=true")), fails: parts{"The next apply resumes"}, then: f.notInState},
		step{config: release("take_ownership = true"), plans: create, then: func() {
			f.has("ConfigMap/adopted", "metadata.uid", uid)
			f.hasHistory("failed deployed")
		}},
	)
}

func TestCleanUpSparesACRDAndANamespaceThatOthersUse(t *testing.T) {
	f := newFixture(t)
	f.chart(crd(), object("v1", "Namespace", "$NS-extra", ""), hookJob("check", "post-install", starting))
	f.run(step{config: release("atomic = true"), during: func() {
		f.awaitObject("Job/check")
		f.create(widget("theirs", ""), inNamespace("$NS-extra", configMap("theirs", "")))
		f.simulate("check", "state", "fail")
	}, fails: parts{"it holds Widget $NS/theirs", "it holds ConfigMap $NS-extra/theirs"}, then: func() { f.exists(widgetCRD, "Namespace/$NS-extra") }})
}

func TestNameHeldBySomeoneElse(t *testing.T) {
	f := newFixture(t)
	f.chart(settings, failingCheck)
	f.helmInstall("--set=key=theirs")
	uid := f.uid("ConfigMap/settings")
	f.run(step{
		config: release(), fails: parts{"already exists", `import { to = helm_release.NAME id = "$NS/app" }`}, then: f.notInState,
	}, step{
		config: release("upgrade_install = true", "atomic = true", set("key=ours", "fail=true")), fails: parts{"rolled back"},
		then: func() {
			f.notInState()
			f.has("ConfigMap/settings", "data.key", "theirs")
		},
	}, step{config: release("upgrade_install = true", set("key=ours")), then: func() {
		f.has("ConfigMap/settings", "metadata.uid", uid)
		f.hasHistory("superseded failed superseded deployed")
	}})
}

func TestSomeoneElsesFailedRelease(t *testing.T) {
	each(t, map[string]string{"replace": "replace = true", "upgrade_install": "upgrade_install = true"}, func(f *fixture, argument string) {
		f.chart(settings, failingCheck)
		if f.helmCommand("helm", "install", "app", "$DIR/chart", "--set=fail=true").Run() == nil {
			f.Fatal("the install succeeded")
		}
		f.run(
			step{config: release(), fails: parts{"already exists", "import {"}},
			step{config: release(argument, "atomic = true", set("fail=true")), fails: parts{"hook check"}, then: func() { f.exists("ConfigMap/settings") }},
			step{config: release(argument), then: func() { f.hasHistory("failed failed deployed") }},
		)
	})
}

func TestCreateFinishesAnUninstall(t *testing.T) {
	f := newFixture(t)
	f.chart(settings, deployment("web"))
	f.helmInstall()
	f.abandonUninstall()
	f.run(step{config: release(), then: func() { f.hasHistory("deployed") }})
}

func TestFailedUpgrade(t *testing.T) {
	type remedy struct {
		argument, history, value string
		extraStays               bool
	}
	each(t, map[string]remedy{
		"left":            {"", "deployed failed", "two", true},
		"cleanup_on_fail": {"cleanup_on_fail = true", "deployed failed", "two", false},
		"atomic":          {"atomic = true", "superseded failed deployed", "one", false},
	}, func(f *fixture, c remedy) {
		f.create(configMap("adopted", ""))
		f.chart(settings, when("fail", documents(configMap("extra", ""), configMap("adopted", ""))), failingCheck)
		arguments := c.argument + "\ntake_ownership = true"
		f.run(step{config: release(arguments, set("key=one"))}, step{
			config: release(arguments, set("key=two", "fail=true")), fails: parts{"hook check"}, state: attrs{"tainted": "false", "set.0.value": "one"},
			then: func() {
				f.hasHistory(c.history)
				f.has("ConfigMap/settings", "data.key", c.value)
				if f.exists("ConfigMap/adopted"); (f.get("ConfigMap/extra") != nil) != c.extraStays {
					f.Fatalf("ConfigMap extra should stay: %t", c.extraStays)
				}
			},
		}, step{do: plan, plans: update}, step{config: release(arguments, set("key=one")), state: attrs{"status": "deployed", "drifted.#": "0"}, then: func() {
			f.has("ConfigMap/settings", "data.key", "one")
			f.gone("ConfigMap/extra")
			f.exists("ConfigMap/adopted")
		}})
	})
}

func TestAtomicRollsBackToTheDeployedRevision(t *testing.T) {
	f := newFixture(t)
	f.chart(settings, failingCheck)
	f.run(
		step{config: release(set("key=good"))},
		step{config: release(set("key=bad", "fail=true")), fails: parts{"not rolled back"}},
		step{config: release("atomic = true", set("key=worse", "fail=true")), fails: parts{"was rolled back"}, then: func() { f.has("ConfigMap/settings", "data.key", "good") }},
	)
}

func TestCreateBeforeDestroyKeepsTheReleaseItTookOver(t *testing.T) {
	f := newFixture(t)
	f.chart(settings)
	config := func(generation string) string {
		return `resource "terraform_data" "trigger" { input = ` + generation + " }\n" +
			release("upgrade_install = true", "lifecycle {\ncreate_before_destroy = true\nreplace_triggered_by = [terraform_data.trigger]\n}")
	}
	f.run(
		step{config: config("1")},
		step{config: config("2"), warns: parts{"was not uninstalled"}, then: func() { f.hasHistory("superseded deployed") }},
		step{do: destroy, then: func() { f.gone("ConfigMap/settings") }},
	)
}

func TestOnlyADefiniteNotFoundRemovesARelease(t *testing.T) {
	each(t, map[string]func(*fixture){
		"401": func(f *fixture) { f.connect(kube.URL, "wrong") },
		"403": func(f *fixture) { f.connect(kube.URL, f.token("nobody", "[]")) },
		"404 from a gateway": func(f *fixture) {
			f.intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) })
		},
		"closed port": func(f *fixture) {
			// Nothing listens on a connection's own port, and no other test can take it.
			conn, err := net.Dial("tcp", strings.TrimPrefix(kube.URL, "https://"))
			f.must(err)
			f.Cleanup(func() { _ = conn.Close() })
			f.connect("https://"+conn.LocalAddr().String(), kube.Token)
		},
	}, func(f *fixture, cutOff func(*fixture)) {
		f.chart(settings)
		f.useBinary(cliName, release())
		f.cli(applyNow...)
		cutOff(f)
		f.contains(f.cliFails("apply", "-refresh-only", "-auto-approve"), "Could not read release")
		f.contains(f.cliFails("destroy", "-refresh=false", "-auto-approve"), "Could not uninstall release")
		f.hasState("helm_release.test", attrs{"status": "deployed"})
	})
}

func TestCorruptRecordFailsOnlyItsRelease(t *testing.T) {
	f := newFixture(t)
	f.chart(configMap("{{ .Release.Name }}", "{{ .Values.key }}"))
	const record = "Secret/sh.helm.release.v1.app.v1"
	config := func(value string) string {
		return release(set("key="+value)) + named("other", "other", "$DIR/chart", set("key="+value))
	}
	f.useBinary(cliName, config("one"))
	f.cli(applyNow...)
	f.configure(config("two"))
	f.cli("plan", "-out=plan")
	f.patch(record, "data: {release: bm9uc2Vuc2U=}")
	f.contains(f.cliFails("apply", "plan"), "Could not upgrade release $NS/app", "is corrupt")
	f.has("ConfigMap/other", "data.key", "two")
	f.hasState("helm_release.test", attrs{"status": "deployed"})
}

func TestUnknownProviderConfiguration(t *testing.T) {
	f := newFixture(t)
	f.chart(settings)
	f.provider = `kubernetes = { config_path = terraform_data.cluster.output }`
	config := func(generation string) string {
		return "resource \"terraform_data\" \"cluster\" {\ninput = \"$DIR/kubeconfig\"\ntriggers_replace = " + generation + "\n}\n" + release(set("key="+generation))
	}
	f.run(
		step{config: config("1")},
		step{config: strings.Replace(config("2"), `value = "2"`, `value = "1"`, 1), plans: noop},
		step{config: config("3"), plans: update, then: func() { f.hasHistory("superseded deployed") }},
	)
}

func TestTimeoutsBoundTheWholeOperation(t *testing.T) {
	f := newFixture(t)
	f.chart(settings, when("slow", hookJob("setup", "pre-install,pre-upgrade", starting)))
	ranOut := parts{"time given in timeouts ran out"}
	f.run(
		step{config: release(set("slow=true"), `timeouts = { create = "3s" }`), fails: ranOut, then: func() { f.hasHistory("") }},
		step{config: release(`timeouts = { delete = "15s" }`)},
		step{config: release(set("slow=true"), `timeouts = { update = "15s", delete = "15s" }`), fails: ranOut, then: func() { f.hasHistory("deployed failed") }},
		step{before: func() { f.hold("ConfigMap/settings") }, do: destroy, fails: ranOut, then: func() { f.letGo("ConfigMap/settings") }},
	)
}

func TestFailedJobIsMadeAgain(t *testing.T) {
	f := newFixture(t)
	f.create(configMap("adopted", ""))
	f.chart(configMap("adopted", ""), job("migrate-{{ .Values.key }}", "", stateFromValues))
	config := func(pairs ...string) string { return release(waitReady, "take_ownership = true", set(pairs...)) }
	f.run(
		step{config: config("key=a", "state=fail"), fails: parts{"The next apply resumes"}},
		step{config: config("key=a"), state: attrs{"ready": "true"}},
		step{config: config("key=b", "state=ContainerCreating"), during: func() { f.simulate("migrate-b", "state", "fail") }, fails: parts{"Job $NS/migrate-b: failed"}},
		step{during: func() {
			f.awaitPods("migrate-b", 1, "ContainerCreating")
			f.simulate("migrate-b", "state", "run")
		}, state: attrs{"ready": "true"}},
	)
}

func TestRejectionQuotesNoWholeObject(t *testing.T) {
	f := newFixture(t)
	f.chart(job("migrate", "", "log: '{{ .Values.key }}'"))
	f.run(step{config: release(waitReady)}, step{config: release(set("key=hunter2")), fails: parts{"Job $NS/migrate: spec.template: field is immutable", "!hunter2"}})
}

func TestObjectThatAFailedRevisionNeverMadeIsNotOurs(t *testing.T) {
	f := newFixture(t)
	f.chart(when("key", configMap("late", "ours")), when("fail", hookJob("setup", "pre-upgrade", "state: fail")))
	f.run(
		step{config: release()},
		step{config: release(set("key=x", "fail=true")), fails: parts{"hook setup"}, then: func() { f.create(configMap("late", "theirs")) }},
		step{config: release(set("key=x")), fails: parts{"ConfigMap $NS/late: it exists and belongs to no release"}},
		step{do: destroy, then: func() { f.has("ConfigMap/late", "data.key", "theirs") }},
	)
}

func TestHookReplacesOnlyHooks(t *testing.T) {
	f := newFixture(t)
	f.create(configMap("theirs", "theirs"), object("v1", "Namespace", "$NS-extra", ""))
	always := hook("pre-install,pre-upgrade")
	f.chart(object("v1", "Namespace", "$NS-extra", "", always, "helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded'"),
		configMap("kept", "{{ .Values.key }}", always, keep), when("clash", configMap("theirs", "ours", always)))
	namespace, kept := f.uid("Namespace/$NS-extra"), ""
	f.run(step{config: release(), then: func() { kept = f.uid("ConfigMap/kept") }}, step{
		config: release(set("key=new", "clash=true")), fails: parts{"ConfigMap $NS/theirs: it already exists"}, then: func() {
			f.has("ConfigMap/theirs", "data.key", "theirs")
			f.has("ConfigMap/kept", "data.key", "new")
			f.equal("the UIDs", f.uid("Namespace/$NS-extra")+f.uid("ConfigMap/kept"), namespace+kept)
		},
	})
}

func TestHookThatIsDeletedHasNotSucceeded(t *testing.T) {
	f := newFixture(t)
	f.chart(annotated(job("setup", "ttlSecondsAfterFinished: 600", starting), hook("pre-install")))
	polled := f.noticeRequest(func(r *http.Request) bool {
		return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/pods")
	})
	f.run(step{config: release(waitReady), fails: parts{"was deleted before it finished"}, during: func() {
		polled()
		f.delete("Job/setup")
	}})
}
