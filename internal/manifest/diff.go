package manifest

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
)

// Diff returns every field in which two renderings of an object differ.
func Diff(before, after *Object) []Difference {
	return diff("", before.Object, after.Object)
}

func diff(path string, before, after any) []Difference {
	var found []Difference
	beforeFields, wasMap := before.(map[string]any)
	afterFields, isMap := after.(map[string]any)
	beforeItems, wasList := before.([]any)
	afterItems, isList := after.([]any)
	switch {
	case wasMap && isMap:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(beforeFields)), maps.Keys(afterFields))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			found = append(found, diff(childPath(path, key), beforeFields[key], afterFields[key])...)
		}
	case wasList && isList && len(beforeItems) == len(afterItems):
		for i := range afterItems {
			found = append(found, diff(childPath(path, strconv.Itoa(i)), beforeItems[i], afterItems[i])...)
		}
	case !reflect.DeepEqual(before, after):
		found = append(found, Difference{Path: path, From: before, To: after})
	}
	return found
}
