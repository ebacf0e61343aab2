package manifest

import (
	"strconv"
	"strings"
)

var (
	escapePointer   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")
)

func childPath(path, key string) string { return path + "/" + escapePointer.Replace(key) }

// Under reports whether the JSON pointer path is prefix or lies below it.
func Under(path, prefix string) bool {
	return path == prefix || strings.HasPrefix(path, prefix+"/")
}

// locate returns the value at a JSON pointer, and a function that replaces it.
// Both are nil if the value's parent does not exist.
func locate(o *Object, pointer string) (any, func(any)) {
	var value any = o.Object
	var set func(any)
	for _, token := range strings.Split(pointer, "/")[1:] {
		switch parent := value.(type) {
		case map[string]any:
			key := unescapePointer.Replace(token)
			value, set = parent[key], func(v any) { parent[key] = v }
		case []any:
			i, err := strconv.Atoi(token)
			if err != nil || i < 0 || i >= len(parent) {
				return nil, nil
			}
			value, set = parent[i], func(v any) { parent[i] = v }
		default:
			return nil, nil
		}
	}
	return value, set
}
