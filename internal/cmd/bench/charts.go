//go:build linux

package main

import (
	"fmt"
	"strings"

	"terraform.local/terraform-provider-helm/internal/testenv"
)

func chartOf(objects ...string) testenv.Chart {
	return testenv.Chart{Files: map[string]string{"templates/all.yaml": strings.Join(objects, "\n---\n")}}
}

func object(apiVersion, kind, suffix, body string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: {{ $.Release.Name }}-%s\n  labels: {app: {{ $.Release.Name }} }\n%s", apiVersion, kind, suffix, body)
}

func configMap(suffix, value string) string {
	return object("v1", "ConfigMap", suffix, `data: {key: "`+value+`"}`)
}

func deployment(podAnnotation string) string {
	return object("apps/v1", "Deployment", "web", `spec:
  selector: {matchLabels: {app: {{ .Release.Name }} } }
  template:
    metadata:
      labels: {app: {{ .Release.Name }} }
      annotations: { `+podAnnotation+` }
    spec:
      containers: [{name: web, image: web, ports: [{containerPort: 80}], resources: {requests: {cpu: 10m} } }]`)
}

const rbac = "rbac.authorization.k8s.io/v1"

// application has ten objects. A new value changes two of them and rolls its pod.
var application = chartOf(
	deployment(`value: "{{ .Values.value }}"`),
	configMap("settings", "{{ .Values.value }}"), configMap("scripts", "fixed"), configMap("dashboards", "fixed"),
	object("v1", "Secret", "login", "stringData: {password: fixed}"),
	object("v1", "Service", "web", "spec: {selector: {app: {{ .Release.Name }} }, ports: [{port: 80}]}"),
	object("v1", "ServiceAccount", "web", ""),
	object(rbac, "Role", "web", `rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]`),
	object(rbac, "RoleBinding", "web", "roleRef: {kind: Role, name: {{ .Release.Name }}-web}\nsubjects: [{kind: ServiceAccount, name: {{ .Release.Name }}-web}]"),
	object("networking.k8s.io/v1", "NetworkPolicy", "web", "spec: {podSelector: {matchLabels: {app: {{ .Release.Name }} } } }"),
)

// configMaps has as many as its value says.
var configMaps = chartOf("{{ range until (int .Values.value) }}", configMap("{{ . }}", "fixed"), "{{ end }}")

// indexEntry has the fields that public repositories list.
const indexEntry = `    appVersion: 1.0.0
    created: "2025-01-01T00:00:00Z"
    description: A chart that stands in for one of the thousands that a large public repository lists, with a description of the usual length.
    digest: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
    home: https://example.com/charts/home
    icon: https://example.com/charts/icons/icon-220x234.png
    annotations:
      category: Infrastructure
      licenses: Apache-2.0
    dependencies:
    - name: common
      repository: https://example.com/charts
      version: 2.x.x
    keywords:
    - database
    - cluster
    maintainers:
    - name: Example
      url: https://example.com/charts
    sources:
    - https://example.com/charts/source
`
