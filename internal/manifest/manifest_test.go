package manifest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"pgregory.net/rapid"
)

const (
	pod    = "apiVersion: v1\nkind: Pod\n"
	policy = "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\n"
	secret = "apiVersion: v1\nkind: Secret\n"
	widget = "apiVersion: example.com/v1\nkind: Widget\n"
)

func parse(t rapid.TB, text string) *Object {
	t.Helper()
	objects, err := Parse(text)
	if err != nil || len(objects) != 1 {
		t.Fatalf("%d objects, %v", len(objects), err)
	}
	return objects[0]
}

func paths(differences []Difference) string {
	var found []string
	for _, d := range differences {
		found = append(found, d.Path)
	}
	return strings.Join(found, " ")
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "[]",
		"---\n# comment\n---\n":            "[]",
		"\ufeff" + pod:                     "[Pod ]",
		"kind: Pod":                        "no apiVersion",
		"- a list":                         "not a Kubernetes object",
		pod + "---\r\n" + secret:           "[Pod  Secret ]",
		pod + "metadata: {labels: {a: 1}}": "cannot unmarshal number",
		"{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Pod}]}":               "[Pod ]",
		"{apiVersion: example.com/v1, kind: AllowList, metadata: {name: a, namespace: b}}": "[AllowList b/a]",
	} {
		objects, err := Parse(text)
		refs := []Ref{}
		for _, o := range objects {
			refs = append(refs, RefOf(o))
		}
		if got := fmt.Sprint(refs, err); !strings.Contains(got, want) || (err == nil) != strings.HasPrefix(want, "[") {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestDrift(t *testing.T) {
	container := func(fields string) string { return pod + "spec: {containers: [" + fields + "]}" }
	for name, c := range map[string]struct{ desired, live, want string }{
		"defaults":        {container("{name: a}"), container("{name: a, imagePullPolicy: Always}"), ""},
		"edited":          {container("{name: a, image: x}"), container("{name: a, image: z}"), "/spec/containers/0/image"},
		"sidecar":         {container("{name: a, image: x}"), container("{name: mesh}, {name: a, image: x}"), ""},
		"removed item":    {container("{name: a}, {name: b}"), container("{name: a}"), "/spec/containers/1"},
		"longer args":     {container("{name: a, args: [x]}"), container("{name: a, args: [x, z]}"), "/spec/containers/0/args"},
		"quantities":      {container("{name: a, resources: {limits: {cpu: 0.5}}}"), container("{name: a, resources: {limits: {cpu: 500m}}}"), ""},
		"zero values":     {container(`{name: a, tty: false, args: [], workingDir: ""}`), container("{name: a}"), ""},
		"false, edited":   {pod + "spec: {hostNetwork: false}", pod + "spec: {hostNetwork: true}", "/spec/hostNetwork"},
		"empty variable":  {container(`{name: a, env: [{name: b, value: ""}]}`), container("{name: a, env: [{name: b, value: x}]}"), "/spec/containers/0/env/0/value"},
		"deny all":        {policy + "spec: {ingress: [], egress: []}", policy + "spec: {ingress: [{}]}", "/spec/ingress"},
		"unknown field":   {container("{name: a, typo: 1}"), container("{name: a}"), ""},
		"label":           {pod + "metadata: {labels: {a/b: x}}", pod, "/metadata/labels/a~1b"},
		"status":          {widget + "status: {a: 1}", widget, ""},
		"stringData":      {secret + "stringData: {a: x}", secret + "data: {a: eA==}", ""},
		"edited Secret":   {secret + "stringData: {a: x}", secret + "data: {a: eg==}", "/data/a"},
		"filled-in key":   {secret + `data: {a: ""}`, secret + "data: {a: eg==}", ""},
		"CA bundle":       {widget + "spec: {caBundle: Cg==}", widget + "spec: {caBundle: eg==}", ""},
		"operator's form": {widget + "spec: {every: 60m, memory: 1024Mi, paused: false, ratio: 1.0}", widget + "spec: {every: 1h0m0s, memory: 1Gi, ratio: 1}", ""},
		"version":         {widget + `spec: {version: "1.10"}`, widget + `spec: {version: "1.1"}`, "/spec/version"},
		"removed field":   {widget + "spec: {size: 1}", widget, "/spec/size"},
	} {
		if got := paths(Drift(parse(t, c.desired), parse(t, c.live))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestPatch(t *testing.T) {
	for name, c := range map[string]struct {
		earlier       []string
		desired, live string
		repair        bool
		leave         []string
		want          string
	}{
		"nothing to do":     {[]string{"a: 1"}, "a: 1", "a: 1, other: 1", true, nil, ""},
		"removed field":     {[]string{"a: 1, b: 1"}, "a: 1", "a: 1, b: 1", false, nil, `{"spec":{"b":null}}`},
		"an edit stays":     {[]string{"a: 1"}, "a: 1", "a: 2", false, nil, ""},
		"an edit is mended": {[]string{"a: 1"}, "a: 1", "a: 2", true, nil, `{"spec":{"a":1}}`},
		"left alone":        {[]string{"a: 1"}, "a: 1", "a: 2", true, []string{"/spec/a"}, ""},
		"left, but changed": {[]string{"a: 1"}, "a: 3", "a: 2", true, []string{"/spec/a"}, `{"spec":{"a":3}}`},
		"a failed revision": {[]string{"a: 1", "a: 2, b: 1"}, "a: 1", "a: 2, b: 1", false, nil, `{"spec":{"a":1,"b":null}}`},
		"an adopted object": {nil, "a: 1", "a: 2, other: 1", false, nil, `{"spec":{"a":1}}`},
	} {
		with := func(spec string) *Object { return parse(t, widget+"spec: {"+spec+"}") }
		change := Change{Desired: with(c.desired), Live: with(c.live), Repair: c.repair, Leave: c.leave}
		for _, spec := range c.earlier {
			change.Earlier = append(change.Earlier, with(spec))
		}
		if _, patch, err := change.Patch(); err != nil || string(patch) != c.want {
			t.Errorf("%s: got %s, %v, want %s", name, patch, err, c.want)
		}
	}
}

func fields(depth int) *rapid.Generator[map[string]any] {
	choices := []*rapid.Generator[any]{rapid.StringMatching(`[a-c]{0,2}`).AsAny(), rapid.Int64Range(0, 2).AsAny(), rapid.SliceOfN(rapid.Bool().AsAny(), 0, 2).AsAny()}
	if depth > 0 {
		choices = append(choices, fields(depth-1).AsAny())
	}
	return rapid.MapOfN(rapid.StringMatching(`[a-b/~]`), rapid.OneOf(choices...), 0, 3)
}

func TestRepairLeavesNoDrift(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(label string) *Object {
			o := parse(t, widget)
			o.Object["spec"] = fields(2).Draw(t, label)
			return o
		}
		change := Change{Earlier: []*Object{draw("earlier")}, Desired: draw("desired"), Live: draw("live"), Repair: true}
		if found := paths(Diff(change.Desired, change.Desired.DeepCopy())); found != "" {
			t.Fatalf("an object differs from its copy at %s", found)
		}
		_, patch, err := change.Patch()
		if err != nil {
			t.Fatal(err)
		}
		repaired, err := json.Marshal(change.Live.Object)
		if err == nil && patch != nil {
			repaired, err = jsonpatch.MergePatch(repaired, patch)
		}
		if err != nil {
			t.Fatal(err)
		}
		if found := paths(Drift(change.Desired, parse(t, string(repaired)))); found != "" {
			t.Fatalf("after the patch %s there is drift at %s", patch, found)
		}
	})
}

func TestRedactor(t *testing.T) {
	var r Redactor
	r.Add("", "p@ss \"word\"", "1", "first line\nsecond line", "abcdef", "defghi")
	for text, want := range map[string]string{
		`p@ss "word"`: "*", `"p@ss \"word\""`: `"*"`, "x?p%40ss+%22word%22": "x?*", "only the second line": "only the *",
		"1 of 10": "* of 10", "abcdefghi": "*", "nothing here": "nothing here",
	} {
		if got := r.Text(text); got != strings.ReplaceAll(want, "*", Mask) {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
	if got := Text(r.Object(parse(t, secret+"data: {a: eA==}")), "data", "a"); got != Mask {
		t.Errorf("a Secret's data is %q", got)
	}
}

func TestRedactorFindsASecretAnywhere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret, around := rapid.StringMatching(`[A-Z0-9]{9,20}`).Draw(t, "secret"), rapid.StringMatching(`[ -~]{0,9}`)
		text := around.Draw(t, "before") + secret + around.Draw(t, "after")
		var r Redactor
		r.Add(secret)
		if masked := r.Text(text); strings.Contains(masked, secret) || r.Text(masked) != masked {
			t.Fatalf("got %q, and then %q", masked, r.Text(masked))
		}
		if encoded := base64.StdEncoding.EncodeToString([]byte(text)); r.Text(encoded) == encoded {
			t.Fatalf("%s is not masked", encoded)
		}
	})
}
