package manifest

import (
	"encoding/json"
	"reflect"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// Change is a move from what earlier revisions asked for to what this one does.
type Change struct {
	// Earlier is the object as each revision that may have been applied wrote
	// it, oldest first. A field that one of them has and Desired lacks is removed.
	Earlier       []*Object
	Desired, Live *Object
	// Repair also resets fields of a custom resource that the chart did not
	// change. Helm does that for built-in kinds only.
	Repair bool
	// Leave lists JSON pointers that keep their live value unless the chart changed them.
	Leave []string
}

// Repairs reports whether the patch brings every field that Desired sets to its value.
func (c Change) Repairs() bool {
	return c.Repair || len(c.Earlier) != 1 || builtIn.Recognizes(c.Desired.GroupVersionKind())
}

// Patch returns the patch that makes the change, or nil if there is nothing to do.
func (c Change) Patch() (types.PatchType, []byte, error) {
	desired := foldStringData(c.Desired)
	_, shape, typed := typedForm(desired)
	earlier := c.earlierFields(shape)
	if len(c.Leave) > 0 {
		desired, earlier = desired.DeepCopy(), earlier.DeepCopy()
		for _, pointer := range c.Leave {
			leaveAlone(pointer, earlier, desired, c.Live)
		}
	}
	var documents [3][]byte
	for i, object := range []*Object{earlier, desired, c.Live} {
		var err error
		if documents[i], err = json.Marshal(object.Object); err != nil {
			return "", nil, err
		}
	}

	patchType := types.MergePatchType
	var patch []byte
	var err error
	switch {
	case typed:
		patchType = types.StrategicMergePatchType
		patch, err = strategicpatch.CreateThreeWayMergePatch(documents[0], documents[1], documents[2], shape, true)
	case c.Repairs():
		patch, err = jsonmergepatch.CreateThreeWayJSONMergePatch(documents[0], documents[1], documents[2])
	default:
		patch, err = jsonpatch.CreateMergePatch(documents[0], documents[1])
	}
	if err != nil || string(patch) == "{}" {
		return "", nil, err
	}
	return patchType, patch, nil
}

// earlierFields is the union of Earlier.
func (c Change) earlierFields(shape strategicpatch.LookupPatchMeta) *Object {
	if len(c.Earlier) == 0 {
		return foldStringData(c.Desired)
	}
	union := foldStringData(c.Earlier[0])
	for _, next := range c.Earlier[1:] {
		next = foldStringData(next)
		if shape != nil {
			merged, err := strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(union.DeepCopy().Object, next.DeepCopy().Object, shape)
			if err == nil {
				union = &Object{Object: merged}
				continue
			}
		}
		// A revision may have failed by being malformed, which must not block the next.
		union = &Object{Object: unionOfMaps(union.Object, next.Object)}
	}
	return union
}

func unionOfMaps(a, b map[string]any) map[string]any {
	union := runtime.DeepCopyJSON(a)
	for key, value := range b {
		earlier, wasMap := union[key].(map[string]any)
		if later, isMap := value.(map[string]any); wasMap && isMap {
			union[key] = unionOfMaps(earlier, later)
		} else if _, known := union[key]; !known {
			union[key] = value
		}
	}
	return union
}

func leaveAlone(pointer string, earlier, desired, live *Object) {
	before, setBefore := locate(earlier, pointer)
	after, setAfter := locate(desired, pointer)
	if after == nil || !reflect.DeepEqual(before, after) {
		return
	}
	current, _ := locate(live, pointer)
	setBefore(current)
	setAfter(current)
}
