package provider_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

// Tests name an object as "Kind/name", in the fixture's namespace. A kind that is not here is in the fixture's group.
var groupsOfKinds = map[string]struct {
	groupVersion string
	clusterWide  bool
}{
	"ConfigMap": {"v1", false}, "Secret": {"v1", false}, "Service": {"v1", false}, "ServiceAccount": {"v1", false}, "Pod": {"v1", false},
	"PersistentVolumeClaim": {"v1", false}, "ReplicationController": {"v1", false}, "Event": {"v1", false}, "Namespace": {"v1", true},
	"Node": {"v1", true}, "APIService": {"apiregistration.k8s.io/v1", true},
	"Deployment": {"apps/v1", false}, "StatefulSet": {"apps/v1", false}, "DaemonSet": {"apps/v1", false}, "ReplicaSet": {"apps/v1", false},
	"Job": {"batch/v1", false}, "HorizontalPodAutoscaler": {"autoscaling/v2", false},
	"Role": {"rbac.authorization.k8s.io/v1", false}, "RoleBinding": {"rbac.authorization.k8s.io/v1", false},
	"CustomResourceDefinition": {"apiextensions.k8s.io/v1", true}, "StorageClass": {"storage.k8s.io/v1", true},
	"ValidatingWebhookConfiguration": {"admissionregistration.k8s.io/v1", true}, "MutatingWebhookConfiguration": {"admissionregistration.k8s.io/v1", true},
}

const widgetCRD = "CustomResourceDefinition/widgets.$GROUP"

func (f *fixture) client(ref string) (client dynamic.ResourceInterface, name string) {
	kind, name, _ := strings.Cut(f.expand(ref), "/")
	group, builtIn := groupsOfKinds[kind]
	if !builtIn {
		group.groupVersion = f.expand("$GROUP/v1")
	}
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(group.groupVersion, kind))
	namespace := f.ns
	if other, rest, ok := strings.Cut(name, "/"); ok {
		namespace, name = other, rest
	}
	if group.clusterWide {
		namespace = ""
	}
	return kube.Dynamic.Resource(resource).Namespace(namespace), name
}

// get returns nil if the object does not exist.
func (f *fixture) get(ref string) *manifest.Object {
	client, name := f.client(ref)
	object, err := client.Get(f.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	f.must(err)
	return object
}

func (f *fixture) list(kind, selector string) []manifest.Object {
	client, _ := f.client(kind)
	list, err := client.List(f.Context(), metav1.ListOptions{LabelSelector: selector})
	f.must(err)
	return list.Items
}

// field returns the value at a dotted path as text, or "".
func (f *fixture) field(ref, path string) string {
	object := f.get(ref)
	if object == nil {
		return ""
	}
	content, err := json.Marshal(object.Object)
	f.must(err)
	flat := attrs{}
	flatten("", content, flat)
	return flat[path]
}

func (f *fixture) has(ref, path, want string) {
	f.Helper()
	f.equal(ref+" "+path, f.field(ref, path), want)
}

func (f *fixture) awaitField(ref, path, want string) {
	f.Helper()
	f.await(ref+" "+path+" = "+want, func() bool { return f.field(ref, path) == want })
}

func (f *fixture) uid(ref string) string {
	f.Helper()
	f.exists(ref)
	return f.field(ref, "metadata.uid")
}

// exists also means not terminating.
func (f *fixture) exists(refs ...string) {
	f.Helper()
	for _, ref := range refs {
		if object := f.get(ref); object == nil || object.GetDeletionTimestamp() != nil {
			f.Fatalf("%s does not exist, or is terminating", ref)
		}
	}
}

func (f *fixture) gone(refs ...string) {
	f.Helper()
	for _, ref := range refs {
		if f.get(ref) != nil {
			f.Fatalf("%s exists", ref)
		}
	}
}

func (f *fixture) awaitObject(ref string) {
	f.Helper()
	f.await(ref, func() bool { return f.get(ref) != nil })
}

func (f *fixture) awaitGone(ref string) {
	f.Helper()
	f.await(ref+" to go", func() bool { return f.get(ref) == nil })
}

// create makes objects as someone else would. It retries until their kinds are served.
func (f *fixture) create(objects ...string) {
	f.Helper()
	parsed, err := manifest.Parse(f.expand(documents(objects...)))
	f.must(err)
	for _, object := range parsed {
		client, _ := f.client(object.GetKind() + "/" + cmp.Or(object.GetNamespace(), f.ns) + "/")
		f.await(object.GetKind()+" to be served", func() bool {
			_, err = client.Create(f.Context(), object, metav1.CreateOptions{FieldManager: "someone"})
			return !apierrors.IsNotFound(err)
		})
		f.must(err)
		if manifest.KindOf(object) == manifest.CRD {
			f.awaitDiscovery(object)
		}
	}
}

func (f *fixture) awaitDiscovery(crd *manifest.Object) {
	f.await(crd.GetName()+" to be discoverable", func() bool {
		_, served, _, err := discovery.NewDiscoveryClient(kube.Typed.Discovery().RESTClient()).GroupsAndMaybeResources()
		f.must(err)
		list := served[schema.GroupVersion{Group: manifest.DefinedKind(crd).Group, Version: "v1"}]
		return list != nil && slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Kind == manifest.DefinedKind(crd).Kind })
	})
}

// patch merges YAML into an object as someone else would.
func (f *fixture) patch(ref, change string, subresource ...string) {
	f.Helper()
	content, err := yaml.YAMLToJSON([]byte(f.expand(change)))
	f.must(err)
	client, name := f.client(ref)
	_, err = client.Patch(f.Context(), name, types.MergePatchType, content, metav1.PatchOptions{FieldManager: "someone"}, subresource...)
	f.must(err)
}

// setStatus plays an object's controller, once the object exists.
func (f *fixture) setStatus(ref, status string) {
	f.Helper()
	f.awaitObject(ref)
	f.patch(ref, "status: "+status, "status")
}

func (f *fixture) hold(ref string)  { f.patch(ref, "metadata: {finalizers: [example.com/hold]}") }
func (f *fixture) letGo(ref string) { f.patch(ref, "metadata: {finalizers: null}") }

func (f *fixture) delete(ref string) {
	f.Helper()
	client, name := f.client(ref)
	f.must(client.Delete(f.Context(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

// simulate changes how the node treats a workload's pods, once it has some.
func (f *fixture) simulate(workload, annotation, value string) {
	f.Helper()
	f.await("pods of "+workload, func() bool { return kube.Simulate(f.Context(), f.ns, "app="+workload, annotation, value) == nil })
}

// history returns the statuses of the release's revisions, oldest first.
func (f *fixture) history() string {
	records := f.list("Secret", "owner=helm,name=app")
	version := func(record manifest.Object) int {
		number, _ := strconv.Atoi(record.GetLabels()["version"])
		return number
	}
	slices.SortFunc(records, func(a, b manifest.Object) int { return version(a) - version(b) })
	var statuses []string
	for _, record := range records {
		statuses = append(statuses, record.GetLabels()["status"])
	}
	return strings.Join(statuses, " ")
}

func (f *fixture) hasHistory(want string) {
	f.Helper()
	f.equal("the history", f.history(), want)
}

// token returns one of a new ServiceAccount that has these rules, in the fixture's namespace only.
func (f *fixture) token(name, rules string) string {
	f.create(object("v1", "ServiceAccount", name, ""), object("rbac.authorization.k8s.io/v1", "Role", name, "rules: "+rules),
		object("rbac.authorization.k8s.io/v1", "RoleBinding", name, fmt.Sprintf(
			"roleRef: {kind: Role, name: %[1]s}\nsubjects: [{kind: ServiceAccount, name: %[1]s, namespace: $NS}]", name)))
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(time.Hour.Seconds()))}}
	request, err := kube.Typed.CoreV1().ServiceAccounts(f.ns).CreateToken(f.Context(), name, request, metav1.CreateOptions{})
	f.must(err)
	return request.Status.Token
}

const (
	everything = `[{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]`
	readOnly   = `[{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}]`
)
