package provider_test

import (
	"testing"
)

func TestSetFamilyAndItsPrecedence(t *testing.T) {
	f := newFixture(t)
	f.chart(echo)
	f.run(step{config: release(
		`values = ["a: {b: first, c: first}\nd: values\ne: values", "a: {c: second}"]`,
		`set = [{ name = "d", value = "1" }, { name = "text", value = "1", type = "string" }, { name = "whole", value = "x,y=z", type = "literal" },
			{ name = "e", value = "set" }, { name = "dotted\\.name[0]", value = "true" }, { name = "empty" }]`,
		`set_list = [{ name = "e", value = ["1", "two"] }]`, `set_sensitive = [{ name = "hidden", value = "007", type = "string" }]`,
	), quiet: true, then: func() {
		f.has("ConfigMap/echo", "data.key",
			`{"a":{"b":"first","c":"second"},"d":1,"dotted.name":[true],"e":[1,"two"],"empty":"","hidden":"007","text":"1","whole":"x,y=z"}`)
	}})
}

func TestReuseAndResetValues(t *testing.T) {
	f := newFixture(t)
	f.chart(echo)
	echoes := func(want string) func() { return func() { f.has("ConfigMap/echo", "data.key", want) } }
	f.run(
		step{config: release(set("a=1"))},
		step{config: release(set("b=2"), "reuse_values = true"), then: echoes(`{"a":1,"b":2}`)},
		step{config: release(set("b=2"), "reuse_values = true", "reset_values = true"), then: echoes(`{"b":2}`)},
	)
}

func TestWhatGoesOnTheRecord(t *testing.T) {
	f := newFixture(t)
	f.chartFiles(files{"templates/NOTES.txt": "top notes", "charts/sub/Chart.yaml": "apiVersion: v2\nname: sub\nversion: 1.0.0", "charts/sub/templates/NOTES.txt": "sub notes"})
	notes := func() string { return f.stateOf("helm_release.test")["metadata.notes"] }
	f.run(step{config: release(`description = "first go"`, `labels = { team = "a", tier = "b" }`), then: func() {
		f.contains(f.helm("history", "app"), "first go")
		f.contains(f.helm("list", "--selector=team=a"), "app-1.0.0")
		f.contains(notes(), "top notes", "sub notes")
	}}, step{config: release(`labels = { team = "c" }`, "render_subchart_notes = false", "max_history = 2"), then: func() {
		f.has("Secret/sh.helm.release.v1.app.v2", "metadata.labels.team", "c")
		f.has("Secret/sh.helm.release.v1.app.v2", "metadata.labels.tier", "")
		f.equal("the notes", notes(), "top notes")
	}}, step{config: release(`description = "third go"`, "max_history = 2"), state: attrs{"metadata.revision": "3"}, then: func() { f.hasHistory("superseded deployed") }})
}

func TestPostRender(t *testing.T) {
	f := newFixture(t)
	f.chart(configMap("settings", "PLACEHOLDER"))
	script := func(body string) func() { return func() { f.write("script", "#!/bin/sh\n"+body) } }
	sed := func(to string) string {
		return release(`postrender = { binary_path = "sed", args = ["s/PLACEHOLDER/` + to + `/"] }`)
	}
	f.run(
		step{config: sed("one"), then: func() { f.has("ConfigMap/settings", "data.key", "one") }},
		step{config: sed("two; a b"), then: func() { f.has("ConfigMap/settings", "data.key", "two; a b") }},
		step{before: script("cat"), config: release(`postrender = { binary_path = "$DIR/script" }`)},
		step{before: script("cat >/dev/null"), plans: update, fails: parts{"printed nothing"}, then: func() { f.exists("ConfigMap/settings") }},
	)
}

func TestLintAndSchemaValidation(t *testing.T) {
	f := newFixture(t)
	f.chartFiles(files{"values.schema.json": `{"required": ["size"]}`, "values.yaml": "{}", "templates/all.yaml": settings})
	f.run(
		step{config: release("lint = true"), do: plan, fails: parts{"helm lint", "size"}},
		step{config: release(), fails: parts{"schema", "size"}},
		step{config: release("lint = true", "skip_schema_validation = true"), then: func() { f.exists("ConfigMap/settings") }},
	)
}

func TestUnknownFields(t *testing.T) {
	f := newFixture(t)
	f.chart(configMap("{{ .Values.key }}", "") + "\nmisspelt: true")
	f.run(
		step{config: release(set("key=one")), warns: parts{`ConfigMap $NS/one: unknown field "misspelt"`}},
		step{config: release(set("key=two"), "disable_openapi_validation = true"), warns: parts{"!misspelt"}, then: func() { f.exists("ConfigMap/two") }},
	)
}

func TestForceUpdateAndRecreatePods(t *testing.T) {
	f := newFixture(t)
	f.chart(settings, deployment("web"))
	var pod string
	f.run(step{config: release(), then: func() {
		f.patch("ConfigMap/settings", "data: {added: x}")
		pod = "Pod/" + f.list("Pod", "")[0].GetName()
	}}, step{config: release(set("key=one")), then: func() {
		f.has("ConfigMap/settings", "data.added", "x")
		f.exists(pod)
	}}, step{config: release(set("key=two"), "force_update = true", "recreate_pods = true"), then: func() {
		f.has("ConfigMap/settings", "data.added", "")
		f.awaitGone(pod)
	}})
}

func TestTakeOwnershipFromAnotherRelease(t *testing.T) {
	f := newFixture(t)
	f.chart(settings)
	f.helm("install", "other", "$DIR/chart")
	f.run(
		step{config: release(), fails: parts{"belongs to the release $NS/other"}},
		step{config: release("take_ownership = true"), then: func() { f.has("ConfigMap/settings", "metadata.annotations.meta.helm.sh/release-name", "app") }},
	)
}

func TestHelmCLIsShareOurReleases(t *testing.T) {
	each(t, map[string]string{"helm 3": "helm", "helm 4": "helm4"}, func(f *fixture, tool string) {
		helm := func(args ...string) string { return f.output(f.helmCommand(tool, args...)) }
		value := func(want string) { f.has("ConfigMap/settings", "data.key", want) }
		f.chart(settings, deployment("web"), failingCheck)
		f.run(step{config: release(set("key=ours")), then: func() {
			f.contains(helm("get", "values", "app"), "key: ours")
			helm("upgrade", "app", "$DIR/chart", "--set=key=theirs")
			value("theirs")
			helm("rollback", "app", "1")
			value("ours")
			helm("uninstall", "app", "--wait")
			f.gone("ConfigMap/settings")
			helm("install", "app", "$DIR/chart", "--set=key=theirs")
		}}, step{config: release(set("key=bad", "fail=true"), "atomic = true"), fails: parts{"rolled back"}, then: func() { value("theirs") }},
			step{config: release(set("key=again")), then: func() {
				value("again")
				helm("upgrade", "app", "$DIR/chart", "--set=key=last")
			}}, step{do: destroy, then: func() { f.gone("ConfigMap/settings", "Deployment/web") }})
	})
}
