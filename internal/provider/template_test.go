package provider_test

import (
	"strings"
	"testing"
)

func template(name string, arguments ...string) string {
	return "data \"helm_template\" \"" + name + "\" {\nname = \"app\"\nnamespace = \"$NS\"\nchart = \"$DIR/chart\"\n" + strings.Join(arguments, "\n") + "\n}\n"
}

var templateChart = files{
	"crds/widget.yaml": crd(), "templates/NOTES.txt": "hello", "templates/echo.yaml": echo,
	"templates/facts.yaml": configMap("facts", `{{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "extra/v1" }} {{ .Release.IsUpgrade }}`),
	"templates/hooks.yaml": documents(configMap("setup", "", hook("pre-install")), configMap("smoke", "", hook("test"))),
}

func TestTemplateNeedsNoCluster(t *testing.T) {
	f := newFixture(t)
	f.provider = ""
	f.chartFiles(templateChart)
	output := func(name, attribute string) string { return f.stateOf("data.helm_template." + name)[attribute] }
	f.run(step{config: template("plain", set("a=1"), `values = ["b: 2"]`, `set_list = [{ name = "c", value = ["3"] }]`,
		`set_sensitive = [{ name = "d", value = "4" }]`, `set_wo = [{ name = "e", value = "5" }]`) +
		template("tuned", `kube_version = "1.29.0"`, `api_versions = ["extra/v1"]`, "is_upgrade = true", "include_crds = true", "skip_tests = true") +
		template("narrow", `show_only = ["templates/f*.yaml"]`, `postrender = { binary_path = "sed", args = ["s/false/no/g"] }`) +
		template("hookless", "disable_webhooks = true", `version = "2.0.0"`, `show_only = [""]`, "wait = true"),
		warns: parts{"rendered from another version"},
		then: func() {
			f.hasState("data.helm_template.plain", attrs{"notes": "hello", "crds.#": "1", "version": "1.0.0", "id": "app"})
			f.contains(output("plain", "manifests.templates/echo.yaml"), `{\"a\":1,\"b\":2,\"c\":[3],\"d\":4,\"e\":5}`)
			f.contains(output("plain", "manifest"), "name: setup", "name: smoke", "false false", "!CustomResourceDefinition")
			f.contains(output("tuned", "manifest"), "29 true true", "CustomResourceDefinition", "name: setup", "!name: smoke")
			f.contains(output("narrow", "manifest"), "no no", "!name: echo")
			f.contains(output("hookless", "manifest"), "name: echo", "!name: setup")
		},
	}, step{config: template("plain", `show_only = ["templates/none.yaml"]`), fails: parts{"renders nothing"}},
		step{config: template("plain", "validate = true"), fails: parts{"No cluster is configured"}}, step{config: "# nothing"})
}

func TestTemplateValidates(t *testing.T) {
	f := newFixture(t)
	f.chartFiles(templateChart)
	f.run(step{config: template("checked", "validate = true"), then: func() {
		f.contains(f.stateOf("data.helm_template.checked")["manifest"], "34 false false")
		f.gone(widgetCRD, "ConfigMap/echo")
	}}, step{before: func() { f.chart(widget("first", "")) }, fails: parts{"serves no such kind"}}, step{config: "# nothing"})
}
