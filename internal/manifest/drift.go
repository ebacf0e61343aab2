package manifest

import (
	"encoding/base64"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// Difference is one field that two objects disagree on. A side that lacks the field is nil.
type Difference struct {
	// Path is a JSON pointer.
	Path     string
	From, To any
}

// Drift returns the fields that desired sets and that have another value in live.
func Drift(desired, live *Object) []Difference {
	desired = foldStringData(desired)
	want := maps.Clone(desired.Object)
	for _, field := range []string{"apiVersion", "kind", "status"} {
		delete(want, field)
	}
	want["metadata"] = map[string]any{"labels": Field(desired, "metadata", "labels"), "annotations": Field(desired, "metadata", "annotations")}

	c := comparison{custom: true, secret: KindOf(desired) == Secret}
	var shape strategicpatch.LookupPatchMeta
	if canonical, patchMeta, ok := canonicalForm(desired); ok {
		c.custom, shape = false, patchMeta
		want, _ = restrict(canonical, want).(map[string]any)
	}
	c.compare("", want, live.Object, shape)
	return c.found
}

// canonicalForm respells a built-in object as the API server does: quantities
// are normalised, and unknown fields and omitted zero values are dropped.
func canonicalForm(o *Object) (map[string]any, strategicpatch.LookupPatchMeta, bool) {
	typed, shape, ok := typedForm(o)
	if !ok {
		return nil, nil, false
	}
	canonical, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return canonical, shape, err == nil
}

func typedForm(o *Object) (runtime.Object, strategicpatch.LookupPatchMeta, bool) {
	typed, err := builtIn.New(o.GroupVersionKind())
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, typed) != nil {
		return nil, nil, false
	}
	shape, err := strategicpatch.NewPatchMetaFromStruct(typed)
	return typed, shape, err == nil
}

// restrict keeps the parts of canonical that written has.
func restrict(canonical, written any) any {
	switch written := written.(type) {
	case nil:
		return nil
	case map[string]any:
		if fields, ok := canonical.(map[string]any); ok {
			kept := map[string]any{}
			for key, value := range written {
				if kept[key] = restrict(fields[key], value); kept[key] == nil && tellingZero(key, value) {
					kept[key] = value
				}
			}
			return kept
		}
	case []any:
		if items, ok := canonical.([]any); ok && len(items) == len(written) {
			kept := make([]any, len(items))
			for i := range items {
				kept[i] = restrict(items[i], written[i])
			}
			return kept
		}
	}
	return canonical
}

// tellingZero reports whether a zero value says something. Most ask the API server for its default.
func tellingZero(key string, value any) bool {
	_, isList := value.([]any)
	return value == false || key == "value" && value == "" || isList && (key == "ingress" || key == "egress")
}

// foldStringData moves a Secret's stringData into data, as the API server does.
func foldStringData(o *Object) *Object {
	plain, ok := o.Object["stringData"].(map[string]any)
	if !ok || KindOf(o) != Secret {
		return o
	}
	folded := o.DeepCopy()
	data, _ := folded.Object["data"].(map[string]any)
	if data == nil {
		data = map[string]any{}
	}
	for key, value := range plain {
		text, ok := value.(string)
		if !ok && value != nil {
			return o // The API server has the better message for this.
		}
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	folded.Object["data"] = data
	delete(folded.Object, "stringData")
	return folded
}

type comparison struct {
	// custom means that no Go type describes the object.
	custom, secret bool
	found          []Difference
}

func (c *comparison) compare(path string, want, got any, shape strategicpatch.LookupPatchMeta) {
	switch want := want.(type) {
	case nil:
	case map[string]any:
		fields, _ := got.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(want)) {
			// Charts ship a placeholder for a controller to replace.
			if key == "caBundle" || (c.secret && want[key] == "") {
				continue
			}
			if items, ok := want[key].([]any); ok {
				c.compareList(childPath(path, key), items, fields[key], listShape(shape, key))
			} else {
				c.compare(childPath(path, key), want[key], fields[key], fieldShape(shape, key))
			}
		}
	case []any:
		c.compareList(path, want, got, listInfo{})
	default:
		if !c.sameScalar(want, got) {
			c.found = append(c.found, Difference{Path: path, From: want, To: got})
		}
	}
}

func (c *comparison) compareList(path string, want []any, got any, list listInfo) {
	items, _ := got.([]any)
	if c.custom && allNamed(want) {
		list = listInfo{merged: true, key: "name"}
	}
	// Controllers fill empty lists in, but a NetworkPolicy's mean that nothing is allowed.
	if len(want) == 0 && (c.custom || path != "/spec/ingress" && path != "/spec/egress") {
		return
	}
	if !list.merged {
		if len(want) != len(items) {
			c.found = append(c.found, Difference{Path: path, From: want, To: got})
			return
		}
		for i := range want {
			c.compare(childPath(path, strconv.Itoa(i)), want[i], items[i], list.item)
		}
		return
	}
	// Others may add items to a merged list, as a sidecar injector does.
	for i, item := range want {
		c.found = append(c.found, c.compareItem(path, i, item, items, list)...)
	}
}

// compareItem tries every live item with the same key, since keys do repeat:
// one port number serves both TCP and UDP.
func (c *comparison) compareItem(path string, index int, want any, items []any, list listInfo) []Difference {
	var closest []Difference
	for i, item := range items {
		if !reflect.DeepEqual(itemKey(want, list.key), itemKey(item, list.key)) {
			continue
		}
		attempt := comparison{custom: c.custom}
		attempt.compare(childPath(path, strconv.Itoa(i)), want, item, list.item)
		if len(attempt.found) == 0 {
			return nil
		}
		if closest == nil || len(attempt.found) < len(closest) {
			closest = attempt.found
		}
	}
	if closest == nil {
		return []Difference{{Path: childPath(path, strconv.Itoa(index)), From: want}}
	}
	return closest
}

func (c *comparison) sameScalar(want, got any) bool {
	if reflect.DeepEqual(want, got) {
		return true
	}
	if number, ok := got.(int64); ok && want == float64(number) {
		return true
	}
	if !c.custom {
		return (want == "" || want == false) && got == nil
	}
	// An operator that writes the object back drops zero values and respells quantities and durations.
	if got == nil {
		return reflect.ValueOf(want).IsZero()
	}
	wantText, gotText := scalarText(want), scalarText(got)
	if a, err := time.ParseDuration(wantText); err == nil {
		if b, err := time.ParseDuration(gotText); err == nil && a == b {
			return true
		}
	}
	return sameQuantity(wantText, gotText)
}

// sameQuantity accepts only the canonical respelling, so that version "1.10" is not "1.1".
func sameQuantity(want, got string) bool {
	quantity, err := resource.ParseQuantity(want)
	return err == nil && quantity.String() == got
}

func scalarText(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case int64:
		return strconv.FormatInt(value, 10)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return ""
}

type listInfo struct {
	merged bool
	key    string
	item   strategicpatch.LookupPatchMeta
}

func listShape(shape strategicpatch.LookupPatchMeta, key string) listInfo {
	if shape == nil {
		return listInfo{}
	}
	item, meta, err := shape.LookupPatchMetadataForSlice(key)
	if err != nil {
		return listInfo{}
	}
	return listInfo{merged: slices.Contains(meta.GetPatchStrategies(), "merge"), key: meta.GetPatchMergeKey(), item: item}
}

func fieldShape(shape strategicpatch.LookupPatchMeta, key string) strategicpatch.LookupPatchMeta {
	if shape == nil {
		return nil
	}
	field, _, err := shape.LookupPatchMetadataForStruct(key)
	if err != nil {
		return nil
	}
	return field
}

func itemKey(item any, key string) any {
	if fields, ok := item.(map[string]any); ok {
		return fields[key]
	}
	return item
}

func allNamed(items []any) bool {
	return !slices.ContainsFunc(items, func(item any) bool {
		fields, _ := item.(map[string]any)
		_, named := fields["name"].(string)
		return !named
	})
}
