package provider_test

import (
	"fmt"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"terraform.local/terraform-provider-helm/internal/testenv"
)

func TestEditedChartUpgrades(t *testing.T) {
	f := newFixture(t)
	f.chartFiles(files{"templates/all.yaml": configMap("settings", "one"), ".helmignore": "*.swp"})
	edit := func(name, content string) func() { return func() { f.write("chart/"+name, content) } }
	f.run(
		step{config: release()},
		step{before: edit("notes.swp", "ignored"), do: plan, plans: noop},
		step{before: edit("templates/all.yaml", configMap("settings", "two")), plans: update, then: func() { f.has("ConfigMap/settings", "data.key", "two") }},
		step{before: edit("charts/sub/Chart.yaml", "apiVersion: v2\nname: sub\nversion: 1.0.0"), state: attrs{"metadata.revision": "3"}},
	)
}

func TestRemovedValueIsRemoved(t *testing.T) {
	f := newFixture(t)
	f.chart(echo)
	f.run(step{config: release(set("key=x"))}, step{config: release(), then: func() { f.has("ConfigMap/echo", "data.key", "{}") }})
}

func TestSettingsAndRespellingsMakeNoRevision(t *testing.T) {
	f := newFixture(t)
	f.chart(echo, deployment("web", starting))
	first := attrs{"metadata.revision": "1"}
	f.run(step{config: release(noWait, set("a.b=1", "c=x"))}, step{
		config: release(noWait, `values = ["c: x # same", "{a: {b: 1}}"]`, "timeout = 77", "atomic = true", "max_history = 5", "pending_timeout = 5", thorough,
			`repository_username = "u"`, `repository_password = "p"`, `drift = { policy = "correct" }`, `crd_policy = "upgrade"`, "run_tests = true"),
		plans: update, state: first, then: func() { f.hasHistory("deployed") },
	}, step{
		config: release(noWait, set("a.b=1", "c=x"), waitReady, "timeout = 1"), fails: parts{"Deployment $NS/web"}, state: attrs{"wait_ready": ""},
	}, step{
		config: release(noWait, set("a.b=1", "c=x"), waitReady), during: func() { f.simulate("web", "state", "run") },
		state: attrs{"ready": "true", "metadata.revision": "1"},
	})
}

func TestPlanIsQuiet(t *testing.T) {
	f := newFixture(t)
	f.chart(settings)
	dependent := `resource "terraform_data" "dependent" {
		input = [for name in ["name", "namespace", "chart", "version", "app_version", "first_deployed"] : helm_release.test.metadata[name]]
		triggers_replace = [helm_release.test.id, helm_release.test.version, helm_release.test.status]
	}`
	f.run(step{config: release(set("key=1")) + dependent}, step{config: release(set("key=2")) + dependent, plans: update, planChecks: []plancheck.PlanCheck{
		plancheck.ExpectResourceAction("terraform_data.dependent", noop),
		plancheck.ExpectKnownValue("helm_release.test", tfjsonpath.New("metadata").AtMapKey("values"), knownvalue.StringExact(`{"key":2}`)),
		plancheck.ExpectUnknownValue("helm_release.test", tfjsonpath.New("metadata").AtMapKey("revision")),
	}})
}

func TestInputsThatAreUnknownUntilApply(t *testing.T) {
	f := newFixture(t)
	f.chart(settings)
	config := func(generation int, value string) string {
		return fmt.Sprintf("resource \"terraform_data\" \"late\" {\ninput = { key = %q, chart = \"$DIR/chart\" }\ntriggers_replace = %d\n}\n", value, generation) +
			`resource "helm_release" "test" {
				name = "app"
				namespace = "$NS"
				chart = terraform_data.late.output.chart
				set = [{ name = "key", value = terraform_data.late.output.key }]
			}`
	}
	f.run(
		step{config: config(1, "one")},
		step{config: config(2, "one"), plans: update, then: func() { f.hasHistory("deployed") }},
		step{config: config(3, "two"), then: func() { f.has("ConfigMap/settings", "data.key", "two") }},
	)
}

// repository serves charts, and returns the argument that names it.
func (f *fixture) repository(charts ...testenv.Chart) (*testenv.Repository, *httptest.Server, string) {
	repository := &testenv.Repository{}
	repository.Add(charts...)
	server := httptest.NewServer(repository)
	f.Cleanup(server.Close)
	return repository, server, fmt.Sprintf("repository = %q", server.URL)
}

// versioned shows its version in the ConfigMap "settings".
func versioned(version string) testenv.Chart {
	return testenv.Chart{Version: version, Files: templates(configMap("settings", "{{ .Chart.Version }}"))}
}

func remote(arguments ...string) string { return named("test", "app", "app", arguments...) }

func TestPinnedVersionNeedsNoRepository(t *testing.T) {
	f := newFixture(t)
	_, server, from := f.repository(versioned("1.0.0"))
	f.run(
		step{config: remote(from, `version = "1.0.0"`), then: server.Close},
		step{config: remote(from, `version = "1.0.0"`, "timeout = 99"), state: attrs{"metadata.revision": "1"}},
		step{do: destroy, then: func() { f.hasHistory("") }},
	)
}

func TestChartThatMovesAfterThePlanIsNotInstalled(t *testing.T) {
	f := newFixture(t)
	repository, _, from := f.repository(versioned("1.0.0"))
	f.useBinary(cliName, remote(from, `version = "^1"`))
	f.cli("plan", "-out=plan")
	repository.Add(versioned("1.1.0"))
	f.contains(f.cliFails("apply", "plan"), "chart_digest")
	f.hasHistory("")
}

func TestPreview(t *testing.T) {
	f := newFixture(t)
	secret := object("v1", "Secret", "login", "stringData: {password: 'pw-{{ .Values.key }}'}")
	f.chart(settings, secret, configMap("token", "{{ .Values.token }}"), when("old", documents(configMap("old", ""), claim("data", ""), configMap("kept", "", keep))),
		when("new", configMap("new", "")))
	token := func(value string) string { return `set_sensitive = [{ name = "token", value = "` + value + `" }]` }
	changed := release(noWait, set("key=two", "new=true"), token("second-token"))
	f.useBinary(cliName, release(noWait, set("key=one", "old=true"), token("first-token")))
	f.cli(applyNow...)
	preview := func(mode string) string {
		f.provider = "kubernetes = { config_path = \"$DIR/kubeconfig\" }\n" + mode
		f.configure(changed)
		return f.cli("plan")
	}
	f.contains(preview(""), "will be upgraded, WHICH DELETES DATA", "DELETE PersistentVolumeClaim $NS/data", "- delete ConfigMap $NS/old", "+ create ConfigMap $NS/new",
		"~ change ConfigMap $NS/settings /data/key ~", "= keep ConfigMap $NS/kept", "!pw-", "!-token")
	f.contains(preview(`preview = "diff"`), `/data/key: "one" -> "two"`, "/stringData/password: (sensitive value) -> (sensitive value)", "!pw-", "!-token")
	f.contains(preview(`preview = "off"`), "1 to change", "!will be upgraded")
	f.hasHistory("deployed")
}

func TestPreviewIsBounded(t *testing.T) {
	f := newFixture(t)
	f.chart(`{{ range until (int .Values.count) }}`, configMap("c{{ . }}", ""), `{{ end }}`)
	f.run(step{config: release(set("count=0"))}, step{config: release(set("count=100")), do: plan, plans: update, warns: parts{"and 60 more"}})
}

func TestUnsteadyTemplatesNeverBreakAPlan(t *testing.T) {
	f := newFixture(t)
	f.provider += "\nexperiments = { manifest = true }"
	f.chart(settings, configMap("random", "{{ randAlphaNum 16 }} {{ now | unixEpoch }}"),
		when("lookup", configMap("seen", `{{ (lookup "v1" "ConfigMap" .Release.Namespace "late").data.key | required "not there yet" }}`)))
	f.chartIn("late", templates(configMap("late", "found")))
	f.run(step{config: release(set("key=one")), then: func() {
		state := f.stateOf("helm_release.test")
		f.contains(state["manifest"], `"configmap/v1/settings"`, `"key":"one"`)
		f.contains(state[f.expand("resources.configmap/v1/$NS/settings")], `"key":"one"`)
	}}, step{config: release(set("key=two")), warns: parts{"~ change ConfigMap $NS/random"}}, step{
		config: named("late", "late", "$DIR/late") + release(set("key=two", "lookup=true"), "depends_on = [helm_release.late]"),
		warns:  parts{"there is no preview"}, then: func() { f.has("ConfigMap/seen", "data.key", "found") },
	})
}

func TestBadInputIsAPlanError(t *testing.T) {
	f := newFixture(t)
	f.chart(settings)
	bad := func(argument string, says ...string) step {
		return step{config: release(argument), do: plan, fails: append(says, "!hunter2")}
	}
	f.run(
		bad(`values = ["a: 1", "password: hunter2\n  b: [oops"]`, "values[1] is not valid YAML: line 2"),
		bad(`values = ["hunter2.yaml"]`, "values[0] must be a YAML map"),
		bad(`set_sensitive = [{ name = "a", value = "hunter2,x" }]`, "set_sensitive[0] is not valid"),
		bad(`values = ["a: &a ${join("", [for i in range(1000) : format("%0100d", i)])}\nb: [${join(",", [for i in range(1000) : "*a,*a,*a,*a,*a"])}]"]`, "limit of 8 MiB"),
		bad(`values = ["a: ${join("", [for i in range(1000) : "[[[[[[[[["])}${join("", [for i in range(1000) : "]]]]]]]]]"])}"]`, "more than 100 levels"),
		bad(`version = "one"`, "Invalid chart version"),
		bad(`labels = { owner = "me" }`, "reserved"),
		step{config: named("test", "a,status=deployed", "$DIR/chart"), do: plan, fails: parts{"Invalid release name"}},
		step{config: named("test", "app", "$DIR/missing"), do: plan, fails: parts{"could not be loaded", "$DIR/missing"}},
		step{config: release(), do: plan, plans: create},
	)
}

func TestDoubtfulValuesDrawAWarning(t *testing.T) {
	f := newFixture(t)
	f.chart(echo)
	f.run(step{
		config: release(`values = ["a: 1\n---\nlost: 2"]`, set("c=x,b=y")), warns: parts{"values[0] holds more than one YAML document", `set[0] has a comma`, `type = "literal"`},
		then: func() { f.has("ConfigMap/echo", "data.key", `{"a":1,"b":"y","c":"x"}`) },
	})
}

func TestValuesFilesAsPeopleSaveThem(t *testing.T) {
	f := newFixture(t)
	f.chart(echo)
	saved := []string{
		"crlf: |\r\n  one\r\n  two\r\n", "\ufeffbom: 1\n", "", "# only a comment\n", "---\nstarted: yes\n...\n",
		"base: &base {big: 1000000, octal: 010}\nmerged:\n  <<: *base\n  tab: \"a\\tb\"\n", "größe: 日本語 🙂\n", "bom: null\nlast: no newline",
	}
	argument, flags := "values = [", []string{"template", "app", "$DIR/chart"}
	for i, content := range saved {
		path := f.write(fmt.Sprint(i, ".yaml"), content)
		argument, flags = argument+fmt.Sprintf("file(%q), ", path), append(flags, "--values", path)
	}
	body := regexp.MustCompile(`(?m)^  key: .*`)
	f.run(step{config: release(argument + "]"), quiet: true, then: func() {
		f.contains(f.field("ConfigMap/echo", "data.key"), "日本語")
		f.equal("the values", body.FindString(f.helm("get", "manifest", "app")), body.FindString(f.helm(flags...)))
	}})
}

func TestRepublishedVersionWithAnUnknownValue(t *testing.T) {
	f := newFixture(t)
	repository, _, from := f.repository(versioned("1.0.0"))
	config := func(generation string) string {
		return "resource \"terraform_data\" \"late\" {\ninput = 1\ntriggers_replace = " + generation + "\n}\n" +
			remote(from, `version = "1.0.0"`, `set = [{ name = "key", value = terraform_data.late.output }]`)
	}
	f.run(step{config: config("1"), then: func() { repository.Add(testenv.Chart{Files: templates(echo)}) }},
		step{config: config("2"), then: func() { f.hasHistory("deployed") }})
}
