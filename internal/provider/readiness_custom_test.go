package provider_test

import (
	"testing"
)

const noDeletionWait = "wait_for_deletion = false"

func TestCustomResourceIsWaitedFor(t *testing.T) {
	f := newFixture(t)
	f.chart(crdWithStatus, widget("first", "size: '{{ .Values.key }}'"))
	observed := func(generation string) string {
		return `{conditions: [{type: Ready, status: "True", observedGeneration: ` + generation + `}]}`
	}
	f.run(step{
		config: release(waitReady, noDeletionWait), state: attrs{"ready": "true"},
		during: func() { f.setStatus("Widget/first", observed("1")) },
	}, step{
		before: func() { f.setStatus("Widget/first", readyFalse) }, do: refresh,
		state: attrs{"ready": "false", "health.unready.0.reason": "Ready=False (Issuing)"},
	}, step{
		config: release(waitReady, noDeletionWait, "timeout = 3", set("key=1")), fails: parts{"Widget $NS/first"},
	}, step{
		before: func() { f.setStatus("Widget/first", observed("2")) },
		config: release(waitReady, noDeletionWait, "timeout = 3", set("key=2")), fails: parts{"Widget $NS/first: its controller has not seen the latest change"},
	}, step{
		before: func() {
			f.setStatus("Widget/first", `{observedGeneration: "a hash", conditions: [{type: Ready, status: "True"}]}`)
		},
		config: release(waitReady, noDeletionWait, set("key=2")), state: attrs{"ready": "true"},
	})
}

func TestCustomResourceGetsTimeForAStatus(t *testing.T) {
	f := newFixture(t)
	f.create(crdWithStatus)
	f.chart(widget("silent", ""))
	f.run(
		step{config: release(waitReady, "timeout = 2", noDeletionWait), fails: parts{"Widget $NS/silent: has no status yet"}},
		step{config: release(waitReady, noDeletionWait), state: attrs{"ready": "true"}},
	)
}

func TestStalledFailsAtOnce(t *testing.T) {
	f := newFixture(t)
	f.chart(crdWithStatus, widget("first", ""))
	f.run(step{
		config: release(waitReady, noDeletionWait), fails: parts{"Widget $NS/first: Stalled=True (BadSpec) (size is missing)", "!Timed out"},
		during: func() {
			f.setStatus("Widget/first", `{conditions: [{type: Stalled, status: "True", reason: BadSpec, message: size is missing}]}`)
		},
	})
}

func TestReadinessChecksAndIgnores(t *testing.T) {
	f := newFixture(t)
	f.chart(crd(), widget("first", "size: '{{ .Values.key }}'"), deployment("optional", starting))
	readiness := `readiness = {
		checks = [{ kind = "Widget", ready = "status.mood == 'happy'", failed = "status.mood == 'broken'" }]
		ignore = [{ kind = "Deployment", name = "optional" }, { kind = "Deployment", group = "" }]
	}`
	f.run(step{
		config: release(waitReady, noDeletionWait, readiness), state: attrs{"ready": "true"},
		warns: parts{"selectors that match none", `readiness.ignore[1] { kind = "Deployment", group = "" }`, "!ignore[0]"},
		during: func() {
			f.awaitObject("Widget/first")
			f.patch("Widget/first", "status: {mood: happy}")
		},
	}, step{
		before: func() { f.patch("Widget/first", "status: {mood: broken}") },
		config: release(waitReady, noDeletionWait, readiness, set("key=1")), fails: parts{"Widget $NS/first: its failed check is true", "!Timed out"},
	})
}

func TestMalformedCheckIsAPlanError(t *testing.T) {
	f := newFixture(t)
	f.chart(settings)
	f.run(step{
		config: release(`readiness = { checks = [{ kind = "Widget", ready = "true", failed = "status.phase ==" }] }`), do: plan,
		fails: parts{"Invalid CEL expression", "readiness.checks[0].failed"},
	})
}

func TestUserConfinedToANamespace(t *testing.T) {
	f := newFixture(t)
	f.create(object("storage.k8s.io/v1", "StorageClass", "$NS", "provisioner: example.com/none\nvolumeBindingMode: WaitForFirstConsumer"), crd())
	f.connect(kube.URL, f.token("confined", everything))
	f.chartFiles(files{"crds/widget.yaml": crd(), "templates/all.yaml": documents(settings, deployment("web", "stop: 1s"), claim("unused", "$NS"), widget("first", ""))})
	f.run(
		step{config: release(waitReady, "create_namespace = true"), quiet: true, state: attrs{"ready": "true"}},
		step{config: release(waitReady, set("key=x")), state: attrs{"ready": "true"}},
		step{do: destroy, then: f.noPods},
	)
}

const recordsOnly = `{apiGroups: [""], resources: [secrets], verbs: ["*"]}`

func TestUserWhoMayNotListOrWatch(t *testing.T) {
	f := newFixture(t)
	f.connect(kube.URL, f.token("getter", `[`+recordsOnly+`, {apiGroups: ["*"], resources: ["*"], verbs: [get, create, patch, delete]}]`))
	f.chart(deployment("web", "start: 1s", "stop: 1s", `log: "{{ .Values.key }}"`))
	f.run(
		step{config: release(waitReady), state: attrs{"ready": "true"}},
		step{config: release(set("key=x")), state: attrs{"metadata.revision": "2"}},
		step{do: destroy, then: f.noPods},
	)
}

func TestUnreadableIsNeverReadyAndNeverGone(t *testing.T) {
	f := newFixture(t)
	blind := f.token("blind", "["+recordsOnly+"]")
	f.chart(settings)
	f.run(step{config: release()}, step{
		before: func() { f.connect(kube.URL, blind) }, do: refresh, warns: parts{"ConfigMap $NS/settings: could not be read", "forbidden"},
		state: attrs{"ready": "false", "health.status": "Unknown", "drifted.#": "0"},
	}, step{
		do: destroy, fails: parts{"ConfigMap $NS/settings", "forbidden"}, state: attrs{"status": "deployed"},
		then: func() { f.connect(kube.URL, kube.Token) },
	})
}

func theirRelease(arguments string) string {
	return "data \"helm_release\" \"theirs\" {\n name = \"app\"\n namespace = \"$NS\"\n" + arguments + "\n}"
}

func TestReleaseDataSource(t *testing.T) {
	f := newFixture(t)
	f.chart(deployment("web", "start: 2s"))
	hasState := func(want attrs) func() { return func() { f.hasState("data.helm_release.theirs", want) } }
	f.run(
		step{config: theirRelease(""), fails: parts{"The release does not exist"}},
		step{config: theirRelease(waitReady + "\ntimeout = 1"), fails: parts{"Timed out after 1s: the release does not exist"}},
		step{
			config: theirRelease(waitReady), during: func() { f.helmInstall() },
			then: hasState(attrs{"ready": "true", "status": "deployed", "metadata.chart": "app", "metadata.revision": "1"}),
		},
		step{before: func() {
			f.simulate("web", "state", "CrashLoopBackOff")
			f.awaitField("Deployment/web", "status.unavailableReplicas", "1")
		}, config: theirRelease(""), then: hasState(attrs{"ready": "false", "health.unready.0.reason": "CrashLoopBackOff"})},
		step{config: theirRelease(`readiness = { ignore = [{ kind = "Deployment" }] }`), then: hasState(attrs{"ready": "true"})},
	)
}

func TestChartTests(t *testing.T) {
	f := newFixture(t)
	test := barePod("smoke", "Never", stateFromValues, "log: expected 200")
	f.chart(settings, deployment("web", "start: 1s"), annotated(test, hook("test")))
	f.run(step{
		config: release("run_tests = true", "atomic = true", set("state=fail")), fails: parts{"The test smoke", "| expected 200", "has been removed"},
		then: func() {
			f.notInState()
			f.gone("ConfigMap/settings", "Deployment/web")
			f.delete("Pod/smoke")
		},
	}, step{
		config: release(), then: func() { f.gone("Pod/smoke") },
	}, step{
		config: release("run_tests = true", noWait, set("key=one")), state: attrs{"ready": "true"},
		then: func() {
			f.has("Pod/smoke", "status.phase", "Succeeded")
			f.contains(f.helm("status", "app"), "TEST SUITE: smoke", "Phase: Succeeded")
		},
	}, step{
		config: release("run_tests = true", "atomic = true", set("key=two", "state=fail")), fails: parts{"The test smoke", "| expected 200", "rolled back"},
		then: func() { f.has("ConfigMap/settings", "data.key", "one") },
	})
}

func TestDataSourceDoesNotTakeAFailedReleaseForReady(t *testing.T) {
	f := newFixture(t)
	f.chart(settings, failingCheck)
	if f.helmCommand("helm", "install", "app", "$DIR/chart", "--set=fail=true").Run() == nil {
		f.Fatal("the install succeeded")
	}
	f.run(step{config: theirRelease(waitReady + "\ntimeout = 2"), fails: parts{"the release is failed"}})
}
