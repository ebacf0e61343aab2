package provider_test

import "testing"

func TestLifecycle(t *testing.T) {
	f := newFixture(t)
	f.chartFiles(files{
		"templates/all.yaml":  documents(settings, deployment("web", "start: 1s", "stop: 1s")),
		"templates/NOTES.txt": "key is {{ .Values.key }}",
	})
	f.run(step{
		config: release(waitReady, set("key=one")), quiet: true,
		state: attrs{
			"id": "app", "status": "deployed", "version": "1.0.0", "ready": "true", "health.status": "Ready", "health.unready.#": "0", "drifted.#": "0",
			"metadata.name": "app", "metadata.namespace": "$NS", "metadata.chart": "app", "metadata.version": "1.0.0", "metadata.app_version": "v7",
			"metadata.revision": "1", "metadata.values": `{"key":"one"}`, "metadata.notes": "key is one",
		},
		then: func() {
			f.has("Deployment/web", "status.availableReplicas", "1")
			f.contains(f.helm("status", "app"), "STATUS: deployed", "key is one")
		},
	}, step{
		config: release(waitReady, set("key=two")), plans: update, state: attrs{"metadata.revision": "2"},
		then: func() {
			f.has("ConfigMap/settings", "data.key", "two")
			f.hasHistory("superseded deployed")
		},
	}, step{
		before: func() {
			f.simulate("web", "state", "CrashLoopBackOff")
			f.awaitField("Deployment/web", "status.unavailableReplicas", "1")
		},
		do: refresh, warns: parts{"Release $NS/app is not ready", "Deployment $NS/web: CrashLoopBackOff"},
		state: attrs{
			"ready": "false", "health.status": "Failed", "health.unready.#": "1", "health.unready.0.api_version": "apps/v1",
			"health.unready.0.kind": "Deployment", "health.unready.0.namespace": "$NS", "health.unready.0.name": "web",
			"health.unready.0.status": "Failed", "health.unready.0.reason": "CrashLoopBackOff",
		},
	}, step{
		before: func() {
			f.simulate("web", "state", "run")
			f.awaitField("Deployment/web", "status.availableReplicas", "1")
		},
		do: refresh, quiet: true, state: attrs{"ready": "true"},
	}, step{
		do: destroy, quiet: true,
		then: func() {
			f.gone("Deployment/web", "ConfigMap/settings")
			f.noPods()
			f.hasHistory("")
		},
	})
}

func (f *fixture) noPods() {
	f.Helper()
	if pods := f.list("Pod", ""); len(pods) > 0 {
		f.Fatalf("pod %s exists", pods[0].GetName())
	}
}

func TestCreateNamespace(t *testing.T) {
	f := newFixture(t)
	f.chart(settings)
	f.ns += "-new"
	f.run(
		step{config: release(), fails: parts{`namespaces "$NS" not found`}, then: f.notInState},
		step{config: release("create_namespace = true"), then: func() { f.exists("ConfigMap/settings") }},
		step{do: destroy, then: func() { f.exists("Namespace/$NS") }},
	)
}

func TestReleaseUninstalledBySomeoneElseLeavesState(t *testing.T) {
	each(t, map[string][]string{"purged": nil, "with its history kept": {"--keep-history"}}, func(f *fixture, flags []string) {
		f.chart(settings)
		uninstall := func() { f.helm(append([]string{"uninstall", "app"}, flags...)...) }
		f.run(
			step{config: release()},
			step{before: uninstall, plans: create, then: func() { f.exists("ConfigMap/settings") }},
		)
	})
}

func TestRenamingReplaces(t *testing.T) {
	f := newFixture(t)
	f.chart(configMap("{{ .Release.Name }}", "x"))
	f.run(step{config: release()}, step{config: named("test", "other", "$DIR/chart"), plans: replace, state: attrs{"id": "other"}, then: func() {
		f.gone("ConfigMap/app")
		f.exists("ConfigMap/other")
	}})
}

func TestChartWithNoObjects(t *testing.T) {
	f := newFixture(t)
	f.chart(when("key", settings))
	f.run(
		step{config: release(waitReady), state: attrs{"ready": "true"}},
		step{config: release(waitReady, set("key=x")), then: func() { f.exists("ConfigMap/settings") }},
		step{config: release(waitReady), then: func() { f.gone("ConfigMap/settings") }},
	)
}

func TestProviderConnectsLazily(t *testing.T) {
	f := newFixture(t)
	f.chart(settings)
	f.provider = ""
	f.run(step{config: release(), do: plan, plans: create}, step{fails: parts{"No cluster is configured"}})
}
