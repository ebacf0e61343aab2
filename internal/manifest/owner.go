package manifest

import "strings"

// Helm's marks on the objects of a release.
const (
	ManagedByLabel = "app.kubernetes.io/managed-by"
	ManagedByHelm  = "Helm"
	HookAnnotation = "helm.sh/hook"
	// FieldManager is the helm CLI's, so that Helm 4 can take our fields over.
	FieldManager = "helm"

	nameAnnotation      = "meta.helm.sh/release-name"
	namespaceAnnotation = "meta.helm.sh/release-namespace"
	policyAnnotation    = "helm.sh/resource-policy"
)

// Owner names a release.
type Owner struct{ Namespace, Name string }

func (o Owner) String() string { return o.Namespace + "/" + o.Name }

// OwnerOf returns the release that a live object is marked with, or the zero Owner.
func OwnerOf(o *Object) Owner {
	return Owner{Namespace: Annotation(o, namespaceAnnotation), Name: Annotation(o, nameAnnotation)}
}

// Annotation returns one annotation, or "".
func Annotation(o *Object, key string) string { return Text(o, "metadata", "annotations", key) }

// Annotate sets one annotation.
func Annotate(o *Object, key, value string) {
	annotations := o.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[key] = value
	o.SetAnnotations(annotations)
}

// MarkedKeep reports whether the object has a resource policy. Helm's
// uninstall spares an object whatever the policy's value, so we do too.
func MarkedKeep(o *Object) bool { return strings.TrimSpace(Annotation(o, policyAnnotation)) != "" }

// Mark gives an object the label and annotations that Helm gives it.
func Mark(o *Object, owner Owner) {
	labels := o.GetLabels()
	if labels == nil {
		labels = map[string]string{}
	}
	labels[ManagedByLabel] = ManagedByHelm
	o.SetLabels(labels)
	Annotate(o, nameAnnotation, owner.Name)
	Annotate(o, namespaceAnnotation, owner.Namespace)
}
