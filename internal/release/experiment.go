package release

import (
	"encoding/json"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/manifest"
)

// The keys in this file are those of hashicorp/helm's manifest experiment.

func (op *operation) manifestAsJSON(r *record) *string {
	// Parsed afresh, because the operation's own copies have been given namespaces and Helm's marks.
	objects, _ := manifest.Parse(r.Manifest)
	byKey := map[string]map[string]any{}
	for _, o := range objects {
		key := path.Join(o.GetNamespace(), strings.ToLower(manifest.KindOf(o).String()), o.GetAPIVersion(), op.Text(o.GetName()))
		byKey[key] = op.Object(o).Object
	}
	return new(asJSON(byKey))
}

func (op *operation) resourcesAsJSON(subjects []*cluster.Subject) map[string]string {
	byKey := map[string]string{}
	for _, subject := range subjects {
		if subject.Live == nil {
			continue
		}
		o := op.Object(subject.Live)
		delete(o.Object, "status")
		for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "managedFields"} {
			unstructured.RemoveNestedField(o.Object, "metadata", field)
		}
		annotations := o.GetAnnotations()
		for key := range annotations {
			// kubectl's last applied configuration would repeat a Secret's data.
			if domain, _, _ := strings.Cut(key, "/"); domain == "meta.helm.sh" || strings.HasSuffix(domain, ".kubernetes.io") {
				delete(annotations, key)
			}
		}
		if len(annotations) == 0 {
			annotations = nil
		}
		o.SetAnnotations(annotations)
		key := []string{strings.ToLower(subject.Key().GroupKind.String()), subject.Resource.Version, subject.Namespace, op.Text(subject.Name)}
		byKey[strings.Join(key, "/")] = asJSON(o.Object)
	}
	return byKey
}

// asJSON is for values that came from JSON, and so always encode.
func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
