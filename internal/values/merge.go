// Package values merges a release's value inputs, within limits, and keeps
// track of which values are secret. It does no I/O.
package values

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Tree is a set of chart values.
type Tree = map[string]any

// Entry is one element of values, set or one of their relatives.
type Entry struct {
	// Argument and Index say where the user wrote it.
	Argument string
	Index    int
	Secrecy  Secrecy

	// An entry is either a YAML Document, or a Set.
	Document string
	Set      *Set
}

// Problem is an error or a warning about one entry. It never quotes the entry, which may be secret.
type Problem struct {
	Argument string
	Index    int
	Message  string
}

func (p *Problem) Error() string { return fmt.Sprintf("%s[%d] %s", p.Argument, p.Index, p.Message) }

func (e Entry) problem(message string) *Problem {
	return &Problem{Argument: e.Argument, Index: e.Index, Message: message}
}

// Merged is the result of Merge.
type Merged struct {
	Tree     Tree
	Marks    Marks
	Warnings []*Problem
}

// Merge applies the entries in order. An error is a *Problem.
func Merge(entries []Entry) (*Merged, error) {
	merged := &Merged{Tree: Tree{}, Marks: Marks{}}
	remaining := budget(MaxSize)
	for _, entry := range entries {
		var alone Tree
		var warning string
		var err error
		if entry.Set != nil {
			alone, warning, err = entry.Set.applyTo(merged.Tree, &remaining)
		} else if alone, warning, err = parseDocument(entry.Document, &remaining); err == nil {
			mergeInto(merged.Tree, alone)
		}
		if err != nil {
			return nil, entry.problem(err.Error())
		}
		if warning != "" {
			merged.Warnings = append(merged.Warnings, entry.problem(warning))
		}
		merged.Marks.mark(alone, entry.Secrecy)
	}
	return merged, nil
}

func mergeInto(base, over Tree) {
	for key, value := range over {
		below, wasMap := base[key].(Tree)
		if above, isMap := value.(Tree); wasMap && isMap {
			mergeInto(below, above)
		} else {
			base[key] = value
		}
	}
}

// Copy returns a deep copy, since Helm writes into the values that it is given.
func Copy(tree Tree) Tree {
	return transform(tree, func(_ string, leaf any) (any, bool) { return leaf, true })
}

// JSON spells a tree as it reads back from a release record.
func JSON(tree Tree) (string, error) {
	text, err := json.Marshal(transform(tree, func(_ string, leaf any) (any, bool) {
		if number, ok := leaf.(int64); ok {
			return float64(number), true
		}
		return leaf, true
	}))
	return string(text), err
}

// Equal reports whether templates see the same in both trees. A 1000000 from
// YAML is not one from set: the first is a float and prints as 1e+06.
func Equal(a, b Tree) bool { return maps.EqualFunc(a, b, equalValue) }

func equalValue(a, b any) bool {
	switch a := a.(type) {
	case Tree:
		b, ok := b.(Tree)
		return ok && Equal(a, b)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, equalValue)
	case int64, float64:
		switch b.(type) {
		case int64, float64:
			return fmt.Sprint(a) == fmt.Sprint(b)
		}
	}
	return a == b
}

var errNotAMap = errors.New("must be a YAML map of names to values. To read a file, write file(\"values.yaml\") rather than its name")
