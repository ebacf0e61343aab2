package provider_test

import (
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
)

const correcting = `drift = { policy = "correct" }`

func TestDriftPolicies(t *testing.T) {
	f := newFixture(t)
	f.chart(crd(), settings, configMap("other", "x"), deployment("web"), widget("first", "size: big"))
	viewer := f.token("viewer", readOnly)
	f.run(step{config: release(noDeletionWait, set("key=one"))}, step{
		before: func() {
			f.patch("ConfigMap/settings", "data: {key: edited, added: fine}")
			f.patch("Deployment/web", "spec: {replicas: 2}")
			f.patch("Widget/first", "spec: {size: small}")
			f.delete("ConfigMap/other")
			f.connect(kube.URL, viewer)
		},
		do: refresh, warns: parts{"has drifted", "ConfigMap $NS/settings was edited: /data/key", "ConfigMap $NS/other was deleted"},
		state: attrs{
			"drifted.#": "4", "drifted.0.name": "other", "drifted.0.change": "deleted", "drifted.1.change": "edited", "drifted.1.paths.#": "1",
			"drifted.2.api_version": "apps/v1", "drifted.2.paths.0": "/spec/replicas", "drifted.3.kind": "Widget", "drifted.3.paths.0": "/spec/size",
		},
		then: func() { f.connect(kube.URL, kube.Token) },
	}, step{
		config: release(noDeletionWait, set("key=one"), `drift = { policy = "ignore" }`), state: attrs{"drifted.#": "0", "metadata.revision": "1"},
	}, step{config: release(noDeletionWait, set("key=one"), correcting), state: attrs{"drifted.#": "0"}, then: func() {
		f.has("ConfigMap/settings", "data.key", "one")
		f.has("ConfigMap/settings", "data.added", "fine")
		f.has("Deployment/web", "spec.replicas", "1")
		f.has("Widget/first", "spec.size", "big")
		f.exists("ConfigMap/other")
	}}, step{
		before: func() { f.patch("Widget/first", "spec: {size: null}") }, plans: update, warns: parts{"repair: Widget $NS/first was edited"},
		then: func() { f.has("Widget/first", "spec.size", "big") },
	})
}

func TestRevisionsByOthersAreDrift(t *testing.T) {
	f := newFixture(t)
	f.chart(settings)
	restored := func() { f.has("ConfigMap/settings", "data.key", "ours") }
	f.run(step{config: release(set("key=ours"))}, step{
		before: func() { f.helmInstall("--set=key=theirs") }, do: refresh, warns: parts{"someone else upgraded"},
		state: attrs{"drifted.#": "1", "drifted.0.kind": "Release", "drifted.0.change": "revision", "metadata.revision": "2"},
	}, step{config: release(set("key=ours"), correcting), then: restored},
		step{before: func() { f.helm("rollback", "app", "2") }, plans: update, then: restored})
}

func TestIgnoredDriftIsLeftAlone(t *testing.T) {
	f := newFixture(t)
	f.chart(settings, configMap("free", "x"), deployment("web"))
	ignoring := `drift = { policy = "correct", ignore = [{ kind = "Deployment", paths = ["/spec/replicas"] }, { kind = "ConfigMap", name = "free" }] }`
	f.run(step{config: release(ignoring)}, step{before: func() {
		f.patch("Deployment/web", "spec: {replicas: 2}")
		f.patch("ConfigMap/free", "data: {key: edited}")
	}, do: plan, plans: noop}, step{before: func() { f.patch("ConfigMap/settings", "data: {key: edited}") }, plans: update, then: func() {
		f.has("Deployment/web", "spec.replicas", "2")
		f.has("ConfigMap/free", "data.key", "edited")
	}})
}

func TestNoFalseDrift(t *testing.T) {
	f := newFixture(t)
	injector := f.webhook("Mutating", "deployments", func(request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
		if request.Operation != admissionv1.Create {
			return &admissionv1.AdmissionResponse{Allowed: true}
		}
		return &admissionv1.AdmissionResponse{Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(`[
			{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "mirror/app"},
			{"op": "add", "path": "/spec/template/spec/containers/0", "value": {"name": "sidecar", "image": "mesh"}}]`)}
	})
	spelled := strings.Replace(deployment("web"), "image: app", `image: app, args: [], env: [{name: EMPTY, value: ""}], tty: false,
        resources: {limits: {cpu: 0.5, memory: 1024Mi} }, ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]`, 1)
	f.chart(
		annotated(injector, hook("pre-install"), weight(-1)), hookJob("pause", "pre-install", "start: 2s"), spelled, deployment("scaled"), database,
		job("expiring", "ttlSecondsAfterFinished: 0"), object("v1", "Secret", "login", "stringData: {password: x}"),
		object("v1", "Service", "web", `spec: {clusterIP: "", ports: [{port: 80, nodePort: null}]}`),
		strictCRD([]string{"size"}), widget("first", "size: big, pruned: x"),
		object("rbac.authorization.k8s.io/v1", "ClusterRole", "$NS", "rules: []\naggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'} }]}"),
		object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "$NS",
			"webhooks: [{name: $GROUP, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {caBundle: Cg==, url: 'https://127.0.0.1/'} }]"),
	)
	f.run(step{config: release(noWait, correcting), then: func() {
		f.has("Deployment/web", "spec.template.spec.containers.1.image", "mirror/app")
		f.awaitGone("Job/expiring")
		f.create(object("autoscaling/v2", "HorizontalPodAutoscaler", "scaler",
			"spec: {minReplicas: 2, maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: scaled} }"))
		f.awaitField("Deployment/scaled", "spec.replicas", "2")
		f.patch("ValidatingWebhookConfiguration/$NS",
			"webhooks: [{name: $GROUP, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {caBundle: aW5qZWN0ZWQ=, url: 'https://127.0.0.1/'} }]")
		f.patch("Deployment/web", "spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}")
	}}, step{do: refresh, state: attrs{"drifted.#": "0"}})
}

func TestWhatTheServerDropsIsNotDriftWithoutOurAnnex(t *testing.T) {
	f := newFixture(t)
	f.chart(settings, object("v1", "Service", "web",
		"spec: {ports: [{port: 80}], selector: {a: b, c: d}, sessionAffinity: None, sessionAffinityConfig: {clientIP: {timeoutSeconds: 5} } }"))
	f.helmInstall()
	importing := "import {\nto = helm_release.test\nid = \"$NS/app\"\n}"
	f.run(
		step{config: release(correcting) + importing, quiet: true, state: attrs{"metadata.revision": "1"}},
		step{before: func() { f.patch("Service/web", "spec: {selector: {c: null}}") }, plans: update, then: func() { f.has("Service/web", "spec.selector.c", "d") }},
		// This rewrites the record.
		step{before: func() { f.helm("test", "app") }, do: plan, plans: noop},
	)
}
