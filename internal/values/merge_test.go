package values

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func document(text string) Entry { return Entry{Argument: "values", Document: text} }

func set(name, value, kind string) Entry {
	return Entry{Argument: "set", Set: &Set{Name: name, Value: value, Type: kind}}
}

func merge(t rapid.TB, entries ...Entry) *Merged {
	t.Helper()
	merged, err := Merge(entries)
	if err != nil {
		t.Fatal(err)
	}
	return merged
}

func asJSON(t rapid.TB, tree Tree) string {
	text, err := JSON(tree)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestMerge(t *testing.T) {
	for name, c := range map[string]struct {
		entries       []Entry
		want, warning string
	}{
		"nothing":            {[]Entry{document(""), document("# comment\n"), document("---\n"), document("\ufeff")}, `{}`, ""},
		"maps merge":         {[]Entry{document("a: {b: 1, c: [x]}"), document("a: {c: [z]}")}, `{"a":{"b":1,"c":["z"]}}`, ""},
		"null stays":         {[]Entry{document("a: 1"), document("a: null")}, `{"a":null}`, ""},
		"CRLF and a BOM":     {[]Entry{document("\ufeffa: |\r\n  x\r\n")}, `{"a":"x\n"}`, ""},
		"anchors":            {[]Entry{document("a: &a {b: 1}\nc: *a"), set("c.b", "2", "")}, `{"a":{"b":1},"c":{"b":2}}`, ""},
		"trailing separator": {[]Entry{document("a: 1\n---\n")}, `{"a":1}`, ""},
		"second document":    {[]Entry{document("a: 1\n---\nb: 2")}, `{"a":1}`, "more than one YAML document"},
		"auto":               {[]Entry{set("a", "1", ""), set("b", "true", TypeAuto), set("c[1]", "x", "")}, `{"a":1,"b":true,"c":[null,"x"]}`, ""},
		"string":             {[]Entry{set("a", "1", TypeString)}, `{"a":"1"}`, ""},
		"literal":            {[]Entry{set("a.b", "x,c=y", TypeLiteral), set("l", "[1]", TypeLiteral)}, `{"a":{"b":"x,c=y"},"l":[1]}`, ""},
		"literal, not YAML":  {[]Entry{set("a", "[x: y: z", TypeLiteral)}, `{"a":"[x: y: z"}`, ""},
		"literal, cut short": {[]Entry{set("a", "x # y", TypeLiteral)}, `{"a":"x"}`, "jsonencode"},
		"comma":              {[]Entry{set("a", "x,b=y", "")}, `{"a":"x","b":"y"}`, "literal"},
		"escaped comma":      {[]Entry{set("a", `x\,b=y`, "")}, `{"a":"x,b=y"}`, ""},
		"empty name":         {[]Entry{set("", "", "")}, `{}`, "skipped"},
		"list":               {[]Entry{{Set: ListSet("a", []string{"x", "2"})}}, `{"a":["x",2]}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			merged := merge(t, c.entries...)
			if got := asJSON(t, merged.Tree); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			if warnings := fmt.Sprint(merged.Warnings); (c.warning == "") != (warnings == "[]") || !strings.Contains(warnings, c.warning) {
				t.Errorf("got the warnings %s, want %q", warnings, c.warning)
			}
		})
	}
}

func TestMergeRefusesWithoutQuoting(t *testing.T) {
	laughs := "l0: &l0 [hunter2, hunter2]\n"
	for i := 1; i < 40; i++ {
		laughs += fmt.Sprintf("l%d: &l%[1]d [*l%d, *l%[2]d]\n", i, i-1)
	}
	for want, entries := range map[string][]Entry{
		"line 2":            {document("a: hunter2\n b: c")},
		"has no anchor":     {document("a: *hunter2")},
		"plain string":      {document("a: !!int hunter2")},
		"must be a YAML":    {document("hunter2")},
		"8 MiB":             {document(laughs)},
		"limit of":          {document("a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 5000) + "]")},
		"past their limit":  slices.Repeat([]Entry{set("a[65535][65535]", "hunter2", "")}, 5),
		"100 levels":        {document("a: " + strings.Repeat("[", 9000) + strings.Repeat("]", 9000))},
		"levels deep":       {document("a: &a [*a]")},
		"--set syntax":      {set("a", "hunter2,b", "")},
		"an earlier entry ": {document("a: hunter2"), set("a.b", "hunter2", "")},
	} {
		if _, err := Merge(entries); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMarks(t *testing.T) {
	sensitive, writeOnly := set("db.password", "hunter2", ""), document("keys: [1234567]\nflag: true")
	sensitive.Secrecy, writeOnly.Secrecy = Sensitive, WriteOnly
	merged := merge(t, document("db: {user: me}"), sensitive, writeOnly)
	if got := asJSON(t, merged.Marks.Hide(merged.Tree, "*")); got != `{"db":{"password":"*","user":"me"}}` || !merged.Marks.HasWriteOnly(merged.Tree) {
		t.Errorf("hidden, the values are %s", got)
	}
	if diff := cmp.Diff([]string{"1.234567e+06", "1234567", "hunter2"}, slices.Sorted(slices.Values(merged.Marks.Secrets(merged.Tree)))); diff != "" {
		t.Error(diff)
	}
	unexplained := Unexplained(Tree{"n": 1.0, "once": "x"}, Tree{"n": int64(1)})
	if got := asJSON(t, unexplained.Hide(Tree{"n": 1.0, "once": "x"}, "*")); got != `{"n":1}` {
		t.Errorf("without what the inputs do not explain, the values are %s", got)
	}
}

func TestEqualIsWhatTemplatesSee(t *testing.T) {
	for text, want := range map[string]bool{"1": true, "true": true, "x": true, "1000000": false, "1.5": false} {
		if Equal(merge(t, document("a: "+text)).Tree, merge(t, set("a", text, "")).Tree) != want {
			t.Errorf("%s from YAML and from set", text)
		}
	}
}

func tree(depth int) *rapid.Generator[Tree] {
	choices := []*rapid.Generator[any]{rapid.StringMatching(`[a-zé0-9 ,=#:]{0,6}`).AsAny(), rapid.Bool().AsAny(), rapid.Float64Range(-9, 9).Filter(func(f float64) bool { return f != 0 }).AsAny()}
	if depth > 0 {
		choices = append(choices, tree(depth-1).AsAny())
	}
	return rapid.MapOfN(rapid.StringMatching(`[a-c.]`), rapid.OneOf(choices...), 0, 4)
}

func TestMergeProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		entry := func(label string) Entry {
			text, err := json.MarshalIndent(tree(3).Draw(t, label), "", " ")
			if err != nil {
				t.Fatal(err)
			}
			return document(string(text))
		}
		a, b := entry("a"), entry("b")
		want := merge(t, a, b).Tree
		if !Equal(want, merge(t, a, b, b).Tree) {
			t.Error("repeating the last entry changes the result")
		}
		if !Equal(want, merge(t, a, document("\ufeff"+strings.ReplaceAll(b.Document, "\n", "\r\n"))).Tree) {
			t.Error("a BOM and CRLF change the result")
		}
		b.Secrecy = WriteOnly
		if merged := merge(t, a, b); merged.Marks.HasWriteOnly(merged.Marks.Hide(merged.Tree, "*")) {
			t.Error("a write-only value is not hidden")
		}
	})
}
