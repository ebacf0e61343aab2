package values

import "strconv"

// rewrite returns what takes a leaf's place, or false to drop it.
type rewrite func(path string, leaf any) (any, bool)

// transform copies a tree with each string, number and boolean rewritten. A
// map or list that loses everything is dropped too.
func transform(tree Tree, leaf rewrite) Tree {
	result, _ := transformValue("", tree, leaf)
	return result.(Tree)
}

func transformValue(path string, value any, leaf rewrite) (any, bool) {
	switch value := value.(type) {
	case nil:
		return nil, true
	case Tree:
		result := make(Tree, len(value))
		for key, field := range value {
			if field, keep := transformValue(path+strconv.Quote(key), field, leaf); keep {
				result[key] = field
			}
		}
		return result, len(result) > 0 || len(value) == 0
	case []any:
		result := make([]any, len(value))
		kept := len(value) == 0
		for i, item := range value {
			if item, keep := transformValue(path+"["+strconv.Itoa(i)+"]", item, leaf); keep {
				result[i], kept = item, true
			}
		}
		return result, kept
	}
	return leaf(path, value)
}

func eachLeaf(tree Tree, visit func(path string, leaf any)) {
	transform(tree, func(path string, leaf any) (any, bool) {
		visit(path, leaf)
		return nil, false
	})
}
