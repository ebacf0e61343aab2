package provider_test

import (
	"fmt"
	"strings"
)

// object is YAML for a chart or for fixture.create. Each annotation is "key: value".
func object(apiVersion, kind, name, body string, annotations ...string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  annotations: { %s }\n%s", apiVersion, kind, name, strings.Join(annotations, ", "), body)
}

const keep = "helm.sh/resource-policy: keep"

func hook(events string) string { return fmt.Sprintf("helm.sh/hook: %q", events) }

func weight(n int) string { return fmt.Sprintf(`helm.sh/hook-weight: "%d"`, n) }

func configMap(name, value string, annotations ...string) string {
	return object("v1", "ConfigMap", name, fmt.Sprintf("data:\n  key: '%s'", value), annotations...)
}

// settings shows the value "key".
var settings = configMap("settings", "{{ .Values.key }}")

// echo shows all the values, as JSON.
var echo = object("v1", "ConfigMap", "echo", "data:\n  key: {{ toJson .Values | quote }}")

// rejected is refused by the API server. Helm orders its kind after ConfigMaps and Secrets.
var rejected = object("v1", "Service", "rejected", "spec: {ports: [{port: 99999}]}")

// when renders an object only if a value is set.
func when(value, object string) string {
	return "{{ if .Values." + value + " }}\n" + object + "\n{{ end }}"
}

// podsDo are annotations for the simulated node, such as "state: fail".
func podTemplate(name, restart string, podsDo []string) string {
	var annotations []string
	for _, entry := range podsDo {
		annotations = append(annotations, "simulate/"+entry)
	}
	return fmt.Sprintf(`
  template:
    metadata:
      labels: {app: %s}
      annotations: { %s }
    spec:
      restartPolicy: %s
      containers: [{name: main, image: app}]`, name, strings.Join(annotations, ", "), restart)
}

// workload has one replica unless spec, which is one line, says otherwise.
func workload(kind, name, spec string, podsDo ...string) string {
	return object("apps/v1", kind, name, fmt.Sprintf("spec:\n  %s\n  selector: {matchLabels: {app: %s}}", spec, name)+podTemplate(name, "Always", podsDo))
}

func deployment(name string, podsDo ...string) string {
	return workload("Deployment", name, "replicas: 1", podsDo...)
}

func job(name, spec string, podsDo ...string) string {
	return object("batch/v1", "Job", name, "spec:\n  backoffLimit: 0\n  "+spec+podTemplate(name, "Never", podsDo))
}

// annotated adds annotations to an object.
func annotated(object string, annotations ...string) string {
	return strings.Replace(object, "annotations: { ", "annotations: { "+strings.Join(annotations, ", ")+", ", 1)
}

func hookJob(name, events string, podsDo ...string) string {
	return annotated(job(name, "", podsDo...), hook(events))
}

// The pods' state comes from the value "state".
const stateFromValues = `state: '{{ .Values.state | default "run" }}'`

const crashing, starting = "state: CrashLoopBackOff", "state: ContainerCreating"

var database = workload("StatefulSet", "db",
	"volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} } } }]")

func claim(name, class string) string {
	return object("v1", "PersistentVolumeClaim", name,
		fmt.Sprintf("spec: {storageClassName: %q, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} } }", class))
}

// crdWith defines Widgets in the fixture's group, with one version.
func crdWith(version string, annotations ...string) string {
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.$GROUP",
		"spec:\n  group: $GROUP\n  scope: Namespaced\n  names: {kind: Widget, plural: widgets}\n  versions:\n  - {served: true, storage: true, "+version+" }", annotations...)
}

const anyFields = "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true} }"

// crd's Widgets have no status, and so are ready at once.
func crd(annotations ...string) string { return crdWith("name: v1, "+anyFields, annotations...) }

var crdWithStatus = crdWith("name: v1, subresources: {status: {} }, " + anyFields)

// strictCRD's Widgets have only these fields in their spec.
func strictCRD(fields []string, annotations ...string) string {
	return crdWith("name: v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {"+
		strings.Join(fields, ": {type: string}, ")+": {type: string} } } } } }", annotations...)
}

func widget(name, spec string, annotations ...string) string {
	return object("$GROUP/v1", "Widget", name, "spec: { "+spec+" }", annotations...)
}

const readyFalse = `{conditions: [{type: Ready, status: "False", reason: Issuing}]}`

func inNamespace(namespace, object string) string {
	return strings.Replace(object, "metadata:", "metadata:\n  namespace: "+namespace, 1)
}
