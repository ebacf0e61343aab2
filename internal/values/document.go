package values

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// The limits on all the entries of a release together. A release record holds
// 1 MiB, compressed.
const (
	MaxSize  = 8 << 20
	MaxDepth = 100

	// nodeSize is what a value counts for besides its text.
	nodeSize = 16
)

var (
	errTooLarge = fmt.Errorf("takes the values past their limit of %d MiB, counted with YAML aliases and list indexes expanded", MaxSize>>20)
	errTooDeep  = fmt.Errorf("is nested more than %d levels deep", MaxDepth)
)

type budget int

func (b *budget) spend(size int) error {
	if size > int(*b) {
		return errTooLarge
	}
	*b -= budget(size)
	return nil
}

// parseDocument reads a values file as Helm does.
func parseDocument(text string, remaining *budget) (tree Tree, warning string, err error) {
	root, more, err := measure(text, remaining)
	if err != nil {
		return nil, "", err
	}
	if more {
		warning = "holds more than one YAML document, and Helm 3 reads only the first. Give each document an entry of its own"
	}
	if root != nil && root.Kind != yamlnode.MappingNode && root.Tag != "!!null" {
		return nil, "", errNotAMap
	}
	if err := yaml.Unmarshal([]byte(text), &tree); err != nil {
		return nil, "", syntaxError(err)
	}
	return tree, warning, nil
}

// measure charges the first document of text to the budget without expanding
// it, and reports whether a later one has content.
func measure(text string, remaining *budget) (root *yamlnode.Node, more bool, err error) {
	if len(text) > int(*remaining) {
		return nil, false, errTooLarge
	}
	decoder := yamlnode.NewDecoder(strings.NewReader(text))
	var document yamlnode.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, syntaxError(err)
	}
	root = document.Content[0]
	if err := charge(root, 0, remaining); err != nil {
		return nil, false, err
	}
	for {
		var next yamlnode.Node
		if err := decoder.Decode(&next); err != nil {
			return root, !errors.Is(err, io.EOF), nil
		}
		if next.Content[0].Tag != "!!null" {
			return root, true, nil
		}
	}
}

// charge follows aliases. Every step costs budget, so it ends however they multiply.
func charge(node *yamlnode.Node, depth int, remaining *budget) error {
	if depth > MaxDepth {
		return errTooDeep
	}
	if node.Alias != nil {
		node = node.Alias
	}
	if err := remaining.spend(nodeSize + len(node.Value)); err != nil {
		return err
	}
	for _, child := range node.Content {
		if err := charge(child, depth+1, remaining); err != nil {
			return err
		}
	}
	return nil
}

// fixedMessage matches the parser's messages that have a position, all of which are fixed texts.
var fixedMessage = regexp.MustCompile(`yaml: (line \d+: [a-z][^"` + "`" + `\n]*)$`)

func syntaxError(err error) error {
	message := err.Error()
	switch match := fixedMessage.FindStringSubmatch(message); {
	case strings.Contains(message, "exceeded max depth"):
		return errTooDeep
	case match != nil:
		return errors.New("is not valid YAML: " + match[1])
	case strings.Contains(message, "unknown anchor"):
		return errors.New("is not valid YAML: an alias has no anchor. Quote a value that begins with *")
	}
	return errors.New("is not valid YAML: check its first line, its tags, and that every key is a plain string")
}
