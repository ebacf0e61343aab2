package values

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
)

// Secrecy says how far a value may travel.
type Secrecy string

const (
	// Public values may be shown.
	Public Secrecy = ""
	// Sensitive values are in state, and masked everywhere else.
	Sensitive Secrecy = "sensitive"
	// WriteOnly values go to the release and nowhere else.
	WriteOnly Secrecy = "write-only"
)

// Marks gives the secrecy of values by a digest of their path, which is short
// enough to be a label of the release record.
type Marks map[string]Secrecy

func pathDigest(path string) string {
	sum := sha256.Sum256([]byte(path))
	return hex.EncodeToString(sum[:8])
}

func (m Marks) mark(tree Tree, secrecy Secrecy) {
	if secrecy != Public {
		eachLeaf(tree, func(path string, _ any) { m.Add(Marks{pathDigest(path): secrecy}) })
	}
}

// Add takes over other's marks. The stricter of two wins.
func (m Marks) Add(other Marks) {
	for digest, secrecy := range other {
		if m[digest] != WriteOnly {
			m[digest] = secrecy
		}
	}
}

// Secrets returns the text of each marked value in tree.
func (m Marks) Secrets(tree Tree) []string {
	var secrets []string
	eachLeaf(tree, func(path string, leaf any) {
		if _, isSwitch := leaf.(bool); isSwitch || m[pathDigest(path)] == Public {
			return
		}
		secrets = append(secrets, fmt.Sprint(leaf))
		if number, ok := leaf.(float64); ok {
			secrets = append(secrets, strconv.FormatFloat(number, 'f', -1, 64))
		}
	})
	return secrets
}

// HasWriteOnly reports whether tree holds a write-only value.
func (m Marks) HasWriteOnly(tree Tree) bool {
	found := false
	eachLeaf(tree, func(path string, _ any) { found = found || m[pathDigest(path)] == WriteOnly })
	return found
}

// Hide returns tree without its write-only values, and with mask for each sensitive one.
func (m Marks) Hide(tree Tree, mask string) Tree {
	return transform(tree, func(path string, leaf any) (any, bool) {
		switch m[pathDigest(path)] {
		case WriteOnly:
			return nil, false
		case Sensitive:
			return mask, true
		default:
			return leaf, true
		}
	})
}

// Unexplained marks as write-only whatever stored holds that inputs do not
// give. That finds them in a release written by a tool that left no marks.
func Unexplained(stored, inputs Tree) Marks {
	given := map[string]any{}
	eachLeaf(inputs, func(path string, leaf any) { given[path] = leaf })
	marks := Marks{}
	eachLeaf(stored, func(path string, leaf any) {
		if number, ok := given[path].(int64); ok {
			given[path] = float64(number)
		}
		if given[path] != leaf {
			marks[pathDigest(path)] = WriteOnly
		}
	})
	return marks
}
