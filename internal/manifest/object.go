// Package manifest parses, identifies, compares and redacts Kubernetes
// objects. It does no I/O.
package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Object is a Kubernetes object of any kind.
type Object = unstructured.Unstructured

// Parse returns the objects in a stream of YAML documents, with lists flattened.
func Parse(text string) ([]*Object, error) {
	var objects []*Object
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text))
	for {
		var document json.RawMessage
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		parsed, err := parseDocument(document)
		if err != nil {
			return nil, err
		}
		objects = append(objects, parsed...)
	}
}

func parseDocument(document json.RawMessage) ([]*Object, error) {
	object := &Object{}
	if len(document) > 0 {
		if err := utiljson.Unmarshal(document, &object.Object); err != nil {
			return nil, fmt.Errorf("a document is not a Kubernetes object: %w", err)
		}
	}
	if object.Object == nil {
		return nil, nil
	}
	if object.GetKind() == "" || object.GetAPIVersion() == "" {
		return nil, fmt.Errorf("the object named %q has no apiVersion or no kind", object.GetName())
	}
	// Without this, one label that is not a string would silently drop them all.
	var typed struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Items    json.RawMessage   `json:"items"`
	}
	if err := utiljson.Unmarshal(document, &typed); err != nil {
		return nil, fmt.Errorf("%s: %w", RefOf(object), err)
	}
	if !strings.HasSuffix(object.GetKind(), "List") || (typed.Items == nil && object.GetKind() != "List") {
		return []*Object{object}, nil
	}
	return parseItems(typed.Items)
}

func parseItems(list json.RawMessage) ([]*Object, error) {
	if list == nil {
		return nil, nil
	}
	var items []json.RawMessage
	if err := json.Unmarshal(list, &items); err != nil {
		return nil, fmt.Errorf("the items of a list: %w", err)
	}
	var objects []*Object
	for _, item := range items {
		parsed, err := parseDocument(item)
		if err != nil {
			return nil, err
		}
		objects = append(objects, parsed...)
	}
	return objects, nil
}

// Ref names an object as its manifest does.
type Ref struct {
	APIVersion, Kind, Namespace, Name string
}

// RefOf names an object.
func RefOf(o *Object) Ref {
	return Ref{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}
}

func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Compare orders by kind, namespace and name.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Kind, other.Kind), cmp.Compare(r.Namespace, other.Namespace),
		cmp.Compare(r.Name, other.Name), cmp.Compare(r.APIVersion, other.APIVersion))
}

// Key identifies an object across API versions.
type Key struct {
	schema.GroupKind
	Namespace, Name string
}

// Key drops the version.
func (r Ref) Key() Key {
	return Key{GroupKind: schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupKind(), Namespace: r.Namespace, Name: r.Name}
}

// KeyOf identifies an object.
func KeyOf(o *Object) Key { return RefOf(o).Key() }

// Selector picks objects. An empty field matches anything; Group is a pointer
// because the empty group is the core one.
type Selector struct {
	Kind, Namespace, Name string
	Group                 *string
}

// Matches reports whether the selector picks the object.
func (s Selector) Matches(o *Object) bool {
	return s.Kind == o.GetKind() &&
		(s.Group == nil || *s.Group == KindOf(o).Group) &&
		(s.Namespace == "" || s.Namespace == o.GetNamespace()) &&
		(s.Name == "" || s.Name == o.GetName())
}

func (s Selector) String() string {
	text := fmt.Sprintf("kind = %q", s.Kind)
	if s.Group != nil {
		text += fmt.Sprintf(", group = %q", *s.Group)
	}
	if s.Namespace != "" {
		text += fmt.Sprintf(", namespace = %q", s.Namespace)
	}
	if s.Name != "" {
		text += fmt.Sprintf(", name = %q", s.Name)
	}
	return "{ " + text + " }"
}

// Text returns the string at a path, or "".
func Text(o *Object, path ...string) string {
	text, _, _ := unstructured.NestedString(o.Object, path...)
	return text
}

// Number returns the integer at a path, or 0.
func Number(o *Object, path ...string) int64 {
	number, _, _ := unstructured.NestedInt64(o.Object, path...)
	return number
}

// Field returns the value at a path, not copied, or nil.
func Field(o *Object, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	return value
}

// Items returns the maps in the list at a path, not copied.
func Items(o *Object, path ...string) []*Object {
	list, _ := Field(o, path...).([]any)
	var items []*Object
	for _, item := range list {
		if fields, ok := item.(map[string]any); ok {
			items = append(items, &Object{Object: fields})
		}
	}
	return items
}
