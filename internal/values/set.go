package values

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"
	"sigs.k8s.io/yaml"
)

// The types of a Set. The empty type is TypeAuto.
const (
	TypeAuto    = "auto"
	TypeString  = "string"
	TypeLiteral = "literal"
)

// Set is one value at a path, in the syntax of helm's --set.
type Set struct {
	Name, Value, Type string
}

// ListSet returns the Set that gives name a list.
func ListSet(name string, items []string) *Set {
	return &Set{Name: name, Value: "{" + strings.Join(items, ",") + "}"}
}

var (
	errSetSyntax = errors.New(`is not valid in Helm's --set syntax. The name is a path such as a.b[0].c; ` +
		`a comma in the value needs a backslash before it, or type = "literal"`)
	errSetConflict = errors.New("treats as a map or a list something that an earlier entry made a plain value")

	listIndex = regexp.MustCompile(`\[\+?(\d+)]`)
)

// applyTo writes the value into tree, and also returns it in a tree of its own.
func (s *Set) applyTo(tree Tree, remaining *budget) (alone Tree, warning string, err error) {
	if strings.TrimSpace(s.Name) == "" {
		return nil, "has an empty name, and is skipped", nil
	}
	parse, warning, err := s.parser(remaining)
	if err != nil {
		return nil, "", err
	}
	alone = Tree{}
	if err := parse(alone); err != nil {
		return nil, "", errSetSyntax
	}
	if err := parse(tree); err != nil {
		return nil, "", errSetConflict
	}
	if s.Type != TypeLiteral && s.setsOtherKeys(alone) {
		warning = `has a comma in its value, and Helm reads what follows as more names to set. ` +
			`If that is not meant, use type = "literal" or put a backslash before the comma`
	}
	return alone, warning, nil
}

func (s *Set) parser(remaining *budget) (parse func(Tree) error, warning string, err error) {
	line := s.Name + "=" + s.Value
	if s.Type == TypeLiteral {
		line = s.Name + "=_"
	}
	if err := chargeLine(line, remaining); err != nil {
		return nil, "", err
	}
	switch s.Type {
	case TypeString:
		return func(tree Tree) error { return strvals.ParseIntoString(line, tree) }, "", nil
	case TypeLiteral:
		value, warning, err := parseLiteral(s.Value, remaining)
		read := func([]rune) (any, error) { return Copy(value)["value"], nil }
		return func(tree Tree) error { return strvals.ParseIntoFile(line, tree, read) }, warning, err
	}
	return func(tree Tree) error { return strvals.ParseInto(line, tree) }, "", nil
}

// chargeLine counts the list padding that each index makes strvals allocate.
func chargeLine(line string, remaining *budget) error {
	if err := remaining.spend(len(line) + nodeSize*strings.Count(line, ",")); err != nil {
		return err
	}
	chained, end := 0, 0
	for _, match := range listIndex.FindAllStringSubmatchIndex(line, -1) {
		if chained++; match[0] != end {
			chained = 1
		}
		if end = match[1]; chained > MaxDepth {
			return errTooDeep
		}
		// strvals refuses a larger index before it allocates, and in a value it is only text.
		if index, err := strconv.Atoi(line[match[2]:match[3]]); err == nil && index <= strvals.MaxIndex {
			if err := remaining.spend((index + 1) * nodeSize); err != nil {
				return err
			}
		}
	}
	return nil
}

// parseLiteral reads a value as one YAML value, as hashicorp/helm does. Text
// that is not one is taken as it is.
func parseLiteral(text string, remaining *budget) (tree Tree, warning string, err error) {
	document := "value: " + text
	_, _, err = measure(document, remaining)
	if errors.Is(err, errTooLarge) || errors.Is(err, errTooDeep) {
		return nil, "", err
	}
	if err != nil || yaml.Unmarshal([]byte(document), &tree) != nil || len(tree) != 1 {
		return Tree{"value": text}, "", remaining.spend(len(text))
	}
	if parsed, ok := tree["value"].(string); ok && parsed != text && !strings.ContainsAny(text[:1], `"'|>`) {
		warning = "is read as YAML, which dropped a comment, spaces or line breaks from it. Use jsonencode() to keep the text as it is"
	}
	return tree, warning, nil
}

// setsOtherKeys reports whether the parsed entry holds anything outside its own name.
func (s *Set) setsOtherKeys(alone Tree) bool {
	if !strings.Contains(s.Value, ",") {
		return false
	}
	named, err := strvals.Parse(s.Name + "=_")
	if err != nil {
		return false
	}
	var own string
	eachLeaf(named, func(path string, _ any) { own = path })
	other := false
	eachLeaf(alone, func(path string, _ any) { other = other || !strings.HasPrefix(path, own) })
	return other
}
