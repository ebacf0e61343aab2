package provider_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terraform.local/terraform-provider-helm/internal/testenv"
)

// migrationChart would restart its pod on any upgrade.
var migrationChart = files{"templates/all.yaml": documents(echo, deployment("web", "log: '{{ randAlphaNum 8 }}'")), "templates/NOTES.txt": "hello"}

var migrationConfig = release(`values = ["a: 1"]`, set("z=last", "b=2"), `set_sensitive = [{ name = "c", value = "hidden-pw" }]`)

func (f *fixture) usePeer(cli, version, config string) {
	f.useWorkspace(cli, "workspace")
	f.configureFor(testenv.PeerSource, version, config)
	f.cli("init")
}

// switchProvider follows the migration guide.
func (f *fixture) switchProvider(from, to, version, config string) {
	f.configureFor(to, version, config)
	f.cli("state", "replace-provider", "-auto-approve", from, to)
	f.cli("init")
}

func TestMigrationThereAndBack(t *testing.T) {
	each(t, map[string]string{"terraform": "terraform", "tofu": "tofu"}, func(f *fixture, cli string) {
		f.chartFiles(migrationChart)
		f.usePeer(cli, testenv.PeerVersion, migrationConfig)
		f.cli(applyNow...)
		f.switchProvider(testenv.PeerSource, testenv.Source, "", migrationConfig)
		f.contains(f.planIsEmpty(), "!Warning")
		f.cli(applyNow...)
		f.hasState("helm_release.test", attrs{"ready": "true", "chart_digest": ""})
		f.hasHistory("deployed")

		f.write("chart/values.yaml", "edited: true")
		f.cli(applyNow...)
		f.contains(f.field("ConfigMap/echo", "data.key"), "edited")
		f.switchProvider(testenv.Source, testenv.PeerSource, testenv.PeerVersion, migrationConfig)
		// All that changes is that metadata is no longer marked sensitive.
		f.cli(applyNow...)
		f.planIsEmpty()
		f.hasHistory("superseded deployed")
		f.cli(destroyNow...)
		f.hasHistory("")
	})
}

// installWithOldPeer writes schema version 1, or else takes that state back to version 0.
func (f *fixture) installWithOldPeer(schemaVersion int) {
	provider := f.provider
	f.provider = `kubernetes { config_path = "$DIR/kubeconfig" }`
	block := func(kind, name, value string) string {
		return fmt.Sprintf("%s {\nname = %q\nvalue = %q\n}", kind, name, value)
	}
	f.usePeer(cliName, testenv.OldPeerVersion, release(`values = ["a: 1"]`, block("set", "z", "last"), block("set", "b", "2"), block("set_sensitive", "c", "hidden-pw")))
	f.cli(applyNow...)
	compact := func() string {
		var state bytes.Buffer
		f.must(json.Compact(&state, []byte(f.stateFile())))
		return state.String()
	}
	if f.provider = provider; schemaVersion == 0 {
		newer := regexp.MustCompile(`"(upgrade_install|set_list|first_deployed|last_deployed|notes|pass_credentials)":[^,]*,`)
		f.must(f.workspace.Write("terraform.tfstate", strings.Replace(newer.ReplaceAllString(compact(), ""), `"schema_version":1`, `"schema_version":0`, 1)))
	}
	f.contains(compact(), fmt.Sprintf(`"schema_version":%d`, schemaVersion))
}

func TestOlderStateOpens(t *testing.T) {
	type route struct {
		schemaVersion int
		moved         bool
	}
	each(t, map[string]route{
		"version 0": {0, false}, "version 0, moved": {0, true}, "2.17.0": {1, false}, "2.17.0, moved": {1, true}, "3.1.2, moved": {2, true},
	}, func(f *fixture, c route) {
		f.chartFiles(migrationChart)
		if c.schemaVersion == 2 {
			f.usePeer(cliName, testenv.PeerVersion, migrationConfig)
			f.cli(applyNow...)
		} else {
			f.installWithOldPeer(c.schemaVersion)
		}
		pod, address := "Pod/"+f.list("Pod", "")[0].GetName(), "helm_release.test"
		if c.moved {
			address = "helm_release.moved"
			f.configure(strings.Replace(migrationConfig, `"test"`, `"moved"`, 1) + "moved {\nfrom = helm_release.test\nto = helm_release.moved\n}")
			f.cli("init")
		} else {
			f.switchProvider(testenv.PeerSource, testenv.Source, "", migrationConfig)
		}
		f.contains(f.cli(applyNow...), "0 added", "0 destroyed", "!hidden-pw")
		f.planIsEmpty()
		f.hasState(address, attrs{"ready": "true", "metadata.revision": "1"})
		f.hasHistory("deployed")
		f.exists(pod)
	})
}

func TestPeersWriteOnlyValuesStayOutOfState(t *testing.T) {
	f := newFixture(t)
	f.chart(echo)
	config := release(set("a=1"), `set_wo = [{ name = "b", value = "write-only-pw" }]`, "set_wo_revision = 1")
	f.usePeer(cliName, testenv.PeerVersion, config)
	f.cli(applyNow...)
	f.switchProvider(testenv.PeerSource, testenv.Source, "", config)
	f.contains(f.cli(applyNow...), "No changes")
	f.lacks("the state", f.stateFile(), "write-only-pw")
}

func TestImport(t *testing.T) {
	ways := map[string]string{"by id": `id = "$NS/app"`}
	// OpenTofu has no resource identities yet.
	if cliName == "terraform" {
		ways["by identity"] = `identity = { namespace = "$NS", release_name = "app" }`
	}
	each(t, ways, func(f *fixture, way string) {
		f.chartFiles(migrationChart)
		f.helmInstall("--set=a=1,b=2,z=last,c=hidden-pw")
		f.useBinary(cliName, migrationConfig+"import {\nto = helm_release.test\n"+way+"\n}")
		f.contains(f.cli(applyNow...), "1 imported", "!hidden-pw")
		f.planIsEmpty()
		f.hasState("helm_release.test", attrs{"metadata.revision": "1", "metadata.notes": "hello", "metadata.values": `{"a":1,"b":2,"c":"(sensitive value)","z":"last"}`})
	})
}

func TestImportOfAReleaseThatDiffers(t *testing.T) {
	f := newFixture(t)
	f.chart(settings)
	importing := func(id string) string {
		return release(set("key=ours")) + "import {\nto = helm_release.test\nid = \"" + id + "\"\n}"
	}
	f.run(
		step{config: importing("app"), fails: parts{"Invalid import id"}},
		step{config: importing("$NS/app"), fails: parts{"non-existent"}},
		step{before: func() { f.helmInstall("--set=key=theirs") }, then: func() { f.has("ConfigMap/settings", "data.key", "ours") }},
	)
}

// The differences that the migration guide lists, and what differs between any two runs.
var incomparable = regexp.MustCompile(`^(metadata\.(first|last)_deployed|ready|health\..*|drifted\.#|chart_digest)$`)

func TestSameResultsAsThePeer(t *testing.T) {
	f := newFixture(t)
	_, _, from := f.repository(testenv.Chart{Files: files{
		"values.yaml": "kept: default\ndropped: default", "templates/NOTES.txt": "for {{ .Release.Name }}", "templates/hook.yaml": configMap("{{ .Release.Name }}-hook", "", hook("post-install")),
		"templates/all.yaml": strings.Replace(echo, "name: echo", "name: {{ .Release.Name }}", 1),
	}})
	cases := map[string]string{
		"plain":  "",
		"values": `values = ["a: {b: 1, c: [x]}\nbig: 1000000\ndropped: null", "", "a: {c: [y]}\nwhen: 2024-01-01\nflag: yes"]`,
		"set": `set = [{ name = "n", value = "1000000" }, { name = "f", value = "1.5" }, { name = "s", value = "1", type = "string" }, { name = "dropped", value = "null" },
			{ name = "l[1].k", value = "true", type = "auto" }, { name = "c", value = "x,d=y" }, { name = "e\\.f", value = "a\\,b" }, { name = "lit", value = "a,b", type = "literal" }]`,
		"lists":    "values = [\"l: old\"]\n" + `set_list = [{ name = "l", value = ["1", "b"] }, { name = "none", value = [] }]`,
		"secret":   set("a=public") + "\n" + `set_sensitive = [{ name = "db.password", value = "hidden-pw" }]`,
		"settings": "description = \"mine\"\nversion = \"1.0.0\"\ntimeout = 60\natomic = true\nmax_history = 3\ndisable_webhooks = true",
		"rendered": `postrender = { binary_path = "sed", args = ["s/default/changed/"] }`,
	}
	var config string
	for name, arguments := range cases {
		resource := named(name, name, "app", from, arguments)
		// The peer's helm_template ignores postrender.
		if config += resource; name != "settings" && name != "rendered" {
			config += strings.Replace(resource, `resource "helm_release"`, `data "helm_template"`, 1)
		}
	}
	observe := func(source, version string) attrs {
		f.useWorkspace(cliName, "workspace"+version)
		f.configureFor(source, version, config)
		f.cli("init")
		f.cli(applyNow...)
		seen := attrs{}
		for name := range cases {
			var record struct{ Config, Manifest, Hooks json.RawMessage }
			f.must(json.Unmarshal([]byte(f.helm("status", name, "--output=json")), &record))
			seen[name+" values"], seen[name+" manifest"] = string(record.Config), string(record.Manifest)
			for path, value := range f.stateOf("helm_release." + name) {
				if !incomparable.MatchString(path) {
					seen[name+" "+path] = value
				}
			}
			for path, value := range f.stateOf("data.helm_template." + name) {
				if strings.HasPrefix(path, "manifest") || slices.Contains([]string{"notes", "id", "namespace"}, path) {
					seen[name+" template "+path] = value
				}
			}
		}
		f.cli(destroyNow...)
		return seen
	}
	theirs := observe(testenv.PeerSource, testenv.PeerVersion)
	if diff := cmp.Diff(theirs, observe(testenv.Source, "")); diff != "" || len(theirs) < 100 {
		f.Fatalf("of %d observations (-theirs +ours):\n%s", len(theirs), diff)
	}
}

type schemaAttribute struct {
	Type               json.RawMessage
	Required, Optional bool
	WriteOnly          bool `json:"write_only"`
	Description        string
	Nested             struct {
		Mode       string `json:"nesting_mode"`
		Attributes map[string]schemaAttribute
	} `json:"nested_type"`
}

// schemaOf returns every attribute of a provider, by path.
func (f *fixture) schemaOf(source, version string) map[string]schemaAttribute {
	type schema struct {
		Block struct{ Attributes map[string]schemaAttribute }
	}
	var dump struct {
		Providers map[string]struct {
			Provider    schema
			Resources   map[string]schema `json:"resource_schemas"`
			DataSources map[string]schema `json:"data_source_schemas"`
		} `json:"provider_schemas"`
	}
	f.useWorkspace("terraform", "workspace"+version)
	f.configureFor(source, version, "")
	f.cli("init")
	f.setenv("TF_CLI_ARGS=")
	f.must(json.Unmarshal([]byte(f.cli("providers", "schema", "-json")), &dump))
	all := map[string]schemaAttribute{}
	var walk func(string, map[string]schemaAttribute)
	walk = func(prefix string, attributes map[string]schemaAttribute) {
		for name, attribute := range attributes {
			all[prefix+"."+name] = attribute
			walk(prefix+"."+name, attribute.Nested.Attributes)
		}
	}
	provider := slices.Collect(maps.Values(dump.Providers))[0]
	walk("provider", provider.Provider.Block.Attributes)
	walk("helm_release", provider.Resources["helm_release"].Block.Attributes)
	for name, source := range provider.DataSources {
		walk("data."+name, source.Block.Attributes)
	}
	return all
}

func TestSchemaAcceptsThePeersAndDescribesItself(t *testing.T) {
	f := newFixture(t)
	shape := func(a schemaAttribute) string {
		return fmt.Sprint(string(a.Type), a.Nested.Mode, a.Required, a.Optional, a.WriteOnly)
	}
	ours, theirs := f.schemaOf(testenv.Source, ""), f.schemaOf(testenv.PeerSource, testenv.PeerVersion)
	for _, path := range slices.Sorted(maps.Keys(theirs)) {
		f.equal(path, shape(ours[path]), shape(theirs[path]))
	}
	for path, attribute := range ours {
		if attribute.Description == "" || attribute.Optional && !regexp.MustCompile("Defaults to|A result").MatchString(attribute.Description) {
			f.Errorf("%s lacks a meaning or a default: %q", path, attribute.Description)
		}
	}
}

func TestImportKeepsWriteOnlyValuesOutOfState(t *testing.T) {
	f := newFixture(t)
	f.provider += "\nexperiments = { manifest = true }"
	f.chart(echo)
	f.helmInstall("--set=a=public,b=write-only-pw")
	f.useBinary(cliName, release(set("a=public"), `values_wo = ["b: write-only-pw"]`))
	for _, args := range [][]string{{"import", "helm_release.test", f.ns + "/app"}, applyNow, applyNow} {
		f.lacks("the output or the state", f.cli(args...)+f.stateFile(), "write-only-pw")
	}
	f.hasState("helm_release.test", attrs{"metadata.values": `{"a":"public"}`, "metadata.revision": "1"})
	f.planIsEmpty()
}
