package provider_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

// stateFile returns the raw state, or "".
func (f *fixture) stateFile() string {
	matches, err := filepath.Glob(f.statePattern)
	if f.must(err); len(matches) == 0 {
		return ""
	}
	return f.read(matches[0])
}

// stateOf returns a resource's attributes by dotted path, or nil. A null is left
// out, a list has its length at "#", and "tainted" says whether the instance is.
func (f *fixture) stateOf(address string) attrs {
	var state struct {
		Resources []struct {
			Mode, Type, Name string
			Instances        []struct {
				Status     string
				Attributes json.RawMessage
			}
		}
	}
	if content := f.stateFile(); content != "" {
		f.must(json.Unmarshal([]byte(content), &state))
	}
	for _, r := range state.Resources {
		if strings.TrimPrefix(r.Mode+"."+r.Type+"."+r.Name, "managed.") == address && len(r.Instances) > 0 {
			flat := attrs{"tainted": strconv.FormatBool(r.Instances[0].Status == "tainted")}
			flatten("", r.Instances[0].Attributes, flat)
			return flat
		}
	}
	return nil
}

func flatten(prefix string, value json.RawMessage, flat attrs) {
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	text := string(value)
	switch {
	case value[0] == '{' && json.Unmarshal(value, &fields) == nil:
		for name, field := range fields {
			flatten(prefix+name+".", field, flat)
		}
	case value[0] == '[' && json.Unmarshal(value, &items) == nil:
		flat[prefix+"#"] = strconv.Itoa(len(items))
		for i, item := range items {
			flatten(fmt.Sprintf("%s%d.", prefix, i), item, flat)
		}
	case text != "null":
		_ = json.Unmarshal(value, &text) // Anything but a string stays as it is written.
		flat[strings.TrimSuffix(prefix, ".")] = text
	}
}

func (f *fixture) hasState(address string, want attrs) {
	f.Helper()
	got := f.stateOf(address)
	if got == nil {
		f.Fatalf("%s is not in state", address)
	}
	for path, value := range want {
		f.equal(address+"."+path, got[path], value)
	}
}

func (f *fixture) notInState() {
	f.Helper()
	if f.stateOf("helm_release.test") != nil {
		f.Fatal("helm_release.test is in state")
	}
}
