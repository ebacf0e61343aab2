package manifest

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// The kinds that have rules of their own somewhere in the provider.
var (
	APIService            = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	Autoscaler            = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	Claim                 = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	CRD                   = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	CronJob               = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	DaemonSet             = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	Deployment            = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	DisruptionBudget      = schema.GroupKind{Group: "policy", Kind: "PodDisruptionBudget"}
	Job                   = schema.GroupKind{Group: "batch", Kind: "Job"}
	MutatingWebhooks      = schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration"}
	Namespace             = schema.GroupKind{Kind: "Namespace"}
	Pod                   = schema.GroupKind{Kind: "Pod"}
	ReplicaSet            = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	ReplicationController = schema.GroupKind{Kind: "ReplicationController"}
	Secret                = schema.GroupKind{Kind: "Secret"}
	Service               = schema.GroupKind{Kind: "Service"}
	StatefulSet           = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	ValidatingWebhooks    = schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"}
)

// builtIn is a scheme of our own, because libraries add to client-go's.
var builtIn = func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(scheme.AddToScheme(s))
	utilruntime.Must(apiextensionsv1.AddToScheme(s))
	return s
}()

// KindOf returns an object's group and kind.
func KindOf(o *Object) schema.GroupKind { return o.GroupVersionKind().GroupKind() }

// IsCustom reports whether Kubernetes itself does not define the object's kind.
func IsCustom(o *Object) bool {
	kind := KindOf(o)
	return kind != APIService && !builtIn.IsGroupRegistered(kind.Group)
}

// DefinedKind returns the kind that a CRD defines.
func DefinedKind(crd *Object) schema.GroupKind {
	return schema.GroupKind{Group: Text(crd, "spec", "group"), Kind: Text(crd, "spec", "names", "kind")}
}

// ServedVersions returns the versions that a CRD serves.
func ServedVersions(crd *Object) []string {
	var served []string
	for _, version := range Items(crd, "spec", "versions") {
		if Field(version, "served") == true {
			served = append(served, Text(version, "name"))
		}
	}
	return served
}

// RunsPods reports whether the object is a controller that owns pods.
func RunsPods(o *Object) bool {
	switch KindOf(o) {
	case Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job:
		return true
	}
	return false
}

// RunsOnce reports whether the object is a Job or a Pod, which can finish.
func RunsOnce(o *Object) bool { return KindOf(o) == Job || KindOf(o) == Pod }

// PodSelector selects the pods of an object that RunsPods. It may select others too.
func PodSelector(o *Object) (labels.Selector, error) {
	fields, _ := Field(o, "spec", "selector").(map[string]any)
	if fields == nil {
		// The server has not filled it in, and the template's labels are on every pod.
		fields = map[string]any{"matchLabels": Field(o, "spec", "template", "metadata", "labels")}
	} else if KindOf(o) == ReplicationController {
		fields = map[string]any{"matchLabels": fields}
	}
	var selector metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &selector); err != nil {
		return nil, err
	}
	return metav1.LabelSelectorAsSelector(&selector)
}

// Expires reports whether the object is a Job that Kubernetes deletes once it has finished.
func Expires(o *Object) bool {
	return KindOf(o) == Job && Field(o, "spec", "ttlSecondsAfterFinished") != nil
}
