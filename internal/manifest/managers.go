package manifest

import (
	"slices"
	"strconv"
	"strings"
)

// SetByOthers reports whether anyone but Helm may have set the field at a JSON
// pointer. If not, a value that differs was rewritten on admission.
func SetByOthers(live *Object, pointer string) bool {
	managers := Items(live, "metadata", "managedFields")
	return len(managers) == 0 || slices.ContainsFunc(managers, func(entry *Object) bool {
		name := Text(entry, "manager")
		fields, _ := Field(entry, "fieldsV1").(map[string]any)
		return name != FieldManager && !strings.HasPrefix(name, "terraform-provider-helm") && mayCover(fields, pointer)
	})
}

// mayCover stops at the first list, whose items a field set names by key and not by index.
func mayCover(fields map[string]any, pointer string) bool {
	for _, token := range strings.Split(pointer, "/")[1:] {
		if _, err := strconv.Atoi(token); err == nil || len(fields) == 0 {
			return true
		}
		var owned bool
		if fields, owned = fields["f:"+unescapePointer.Replace(token)].(map[string]any); !owned {
			return false
		}
	}
	return true
}
