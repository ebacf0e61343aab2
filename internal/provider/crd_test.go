package provider_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
)

func TestCRDAndInstancesInOneChart(t *testing.T) {
	each(t, map[string]files{
		"crds folder": {"crds/widget.yaml": crd()},
		"hook":        {"templates/crd.yaml": crd(hook("pre-install,pre-upgrade,pre-rollback"), weight(-1), "helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded'")},
		"legacy hook": {"templates/crd.yaml": crd(hook("crd-install"))},
		"templates":   {"templates/crd.yaml": crd()},
		"subchart":    {"charts/sub/Chart.yaml": "apiVersion: v2\nname: sub\nversion: 1.0.0", "charts/sub/crds/widget.yaml": crd()},
	}, func(f *fixture, definition files) {
		chart := templates(widget("first", "size: '{{ .Values.key }}'"), widget("early", "", hook("pre-install")))
		maps.Copy(chart, definition)
		f.chartFiles(chart)
		var uid string
		f.run(step{config: release(waitReady, noDeletionWait), then: func() {
			uid = f.uid("Widget/first")
			f.exists("Widget/early")
			f.hasHistory("deployed")
		}}, step{config: release(waitReady, noDeletionWait, set("key=big")), then: func() {
			f.has("Widget/first", "spec.size", "big")
			f.has("Widget/first", "metadata.uid", uid)
			// Helm itself cannot run a CRD hook twice.
			f.helmInstall("--no-hooks", "--set=key=small")
			f.has("Widget/first", "spec.size", "small")
			f.helm("uninstall", "app")
			f.awaitGone("Widget/first")
		}})
	})
}

func TestCRDArrivesInAnUpgradeAndReturnsInARollback(t *testing.T) {
	f := newFixture(t)
	f.chart(when("widgets", documents(crd(), widget("first", ""))), when("fail", hookJob("check", "post-upgrade", "state: fail")))
	f.run(
		step{config: release(noDeletionWait)},
		step{config: release(noDeletionWait, set("widgets=true")), then: func() { f.exists("Widget/first") }},
		step{config: release(noDeletionWait, "atomic = true", set("fail=true")), fails: parts{"rolled back"}, then: func() { f.exists(widgetCRD, "Widget/first") }},
	)
}

func TestCRDHookRunsAgainInPlace(t *testing.T) {
	f := newFixture(t)
	chart := func(fields ...string) func() {
		return func() {
			f.chart(strictCRD(fields, hook("pre-install,pre-upgrade")), widget("first", strings.Join(fields, ": x, ")+": x"))
		}
	}
	var uid string
	f.run(
		step{before: chart("old"), config: release(noDeletionWait), then: func() {
			f.create(widget("theirs", ""))
			uid = f.uid("Widget/theirs")
		}},
		step{before: chart("old", "new"), then: func() { f.has("Widget/first", "spec.new", "x") }},
		step{do: destroy, warns: parts{"stay by design", "CustomResourceDefinition widgets.$GROUP"}},
		step{then: func() { f.has("Widget/theirs", "metadata.uid", uid) }},
	)
}

func TestCRDsThatAreTurnedOff(t *testing.T) {
	type off struct {
		chart    files
		argument string
	}
	each(t, map[string]off{
		"skip_crds":         {files{"crds/widget.yaml": crd()}, "skip_crds = true"},
		"disable_crd_hooks": {templates(crd(hook("crd-install"))), "disable_crd_hooks = true"},
		"disable_webhooks":  {templates(crd(hook("pre-install"))), "disable_webhooks = true"},
		"disabled subchart": {files{
			"Chart.yaml":            "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: sub, version: 1.0.0, condition: sub.enabled}]",
			"charts/sub/Chart.yaml": "apiVersion: v2\nname: sub\nversion: 1.0.0", "charts/sub/crds/widget.yaml": crd(),
		}, set("sub.enabled=false")},
	}, func(f *fixture, c off) {
		f.chartFiles(c.chart)
		f.run(step{config: release(c.argument), then: func() { f.gone(widgetCRD) }})
	})
}

func TestCRDNameConflict(t *testing.T) {
	each(t, map[string]files{
		"crds folder": {"crds/widget.yaml": crd()}, "hook": templates(crd(hook("pre-install"))), "templates": templates(crd()),
	}, func(f *fixture, chart files) {
		f.create(strings.ReplaceAll(crd(), "widgets", "gadgets"))
		f.awaitField("CustomResourceDefinition/gadgets.$GROUP", "status.acceptedNames.kind", "Widget")
		f.chartFiles(chart)
		f.run(step{config: release(), fails: parts{"names conflict", "is already in use", "!Timed out"}, then: f.notInState})
	})
}

func TestUnknownKindFailsBeforeAnythingIsMade(t *testing.T) {
	f := newFixture(t)
	f.chart(settings, widget("first", ""))
	f.run(step{config: release(), fails: parts{"Widget $NS/first: the cluster serves no such kind"}, then: func() {
		f.gone("ConfigMap/settings")
		f.hasHistory("")
	}})
}

func TestTerminatingObjectIsWaitedOut(t *testing.T) {
	type earlier struct {
		ref, object string
		chart       files
	}
	each(t, map[string]earlier{
		"object":      {"ConfigMap/old", configMap("old", ""), templates(configMap("old", ""))},
		"hook":        {"ConfigMap/old", configMap("old", ""), templates(configMap("old", "", hook("pre-install")))},
		"crds folder": {widgetCRD, crd(), files{"crds/widget.yaml": crd()}},
		"CRD hook":    {widgetCRD, crd(), templates(crd(hook("pre-install")))},
	}, func(f *fixture, c earlier) {
		f.create(c.object)
		uid := f.uid(c.ref)
		f.hold(c.ref)
		f.delete(c.ref)
		f.chartFiles(c.chart)
		watching := f.noticeRequest(isWatch)
		f.run(step{config: release(), during: func() {
			watching()
			f.letGo(c.ref)
		}, then: func() {
			if f.uid(c.ref) == uid {
				f.Fatal("the terminating object was adopted")
			}
		}})
	})
}

func TestParallelReleasesShareCRDs(t *testing.T) {
	f := newFixture(t)
	f.chartFiles(files{"crds/widget.yaml": crd(), "templates/all.yaml": widget("{{ .Release.Name }}", "")})
	f.chartIn("later", templates(configMap("sees", `{{ .Capabilities.APIVersions.Has "$GROUP/v1/Widget" }}`)))
	f.chartIn("earlier", templates(settings))
	config := named("earlier", "earlier", "$DIR/earlier") + named("later", "later", "$DIR/later", "depends_on = [helm_release.r0]")
	for i := range 4 {
		config += named(fmt.Sprint("r", i), fmt.Sprint("r", i), "$DIR/chart", noDeletionWait, "depends_on = [helm_release.earlier]")
	}
	f.run(step{config: config, quiet: true, then: func() {
		f.exists("Widget/r0", "Widget/r3")
		f.has("ConfigMap/sees", "data.key", "true")
	}})
}

func TestCRDPolicy(t *testing.T) {
	f := newFixture(t)
	chart := func(definition, spec string) func() {
		return func() {
			f.chartFiles(files{"crds/widget.yaml": definition, "templates/all.yaml": widget("first", spec)})
		}
	}
	upgrading := release(noDeletionWait, `crd_policy = "upgrade"`)
	f.run(step{
		before: chart(strictCRD([]string{"a"}), "a: x"), config: release(noDeletionWait), quiet: true,
	}, step{
		before: chart(strictCRD([]string{"a", "b"}), "a: x, b: x"), warns: parts{"CRDs that differ", "crd_policy", `unknown field "spec.b"`},
		then: func() { f.has("Widget/first", "spec.b", "") },
	}, step{
		config: upgrading, state: attrs{"metadata.revision": "2"},
		then: func() {
			f.has(widgetCRD, "spec.versions.0.schema.openAPIV3Schema.properties.spec.properties.b.type", "string")
		},
	}, step{
		before: chart(strictCRD([]string{"a", "b", "c"}), "a: x, b: x, c: x"), then: func() { f.has("Widget/first", "spec.c", "x") },
	}, step{
		before: chart(crdWith("name: v2, "+anyFields), ""), fails: parts{"drops the version v1"},
		then: func() { f.has(widgetCRD, "spec.versions.0.name", "v1") },
	})
}

func TestCRDThatMovesToTheCRDsFolderSurvives(t *testing.T) {
	f := newFixture(t)
	f.chart(crd())
	f.run(step{config: release()}, step{
		before: func() { f.chartFiles(files{"crds/widget.yaml": crd()}) }, then: func() { f.exists(widgetCRD) },
	})
}

// webhook returns a configuration that sends the creation and update of a resource in the fixture's namespace to a loopback server.
func (f *fixture) webhook(kind, resource string, admit func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse) string {
	server := kube.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			return
		}
		if review.Response = admit(review.Request); review.Response == nil {
			panic(http.ErrAbortHandler)
		}
		review.Response.UID = review.Request.UID
		_ = json.NewEncoder(w).Encode(review)
	}))
	f.Cleanup(server.Close)
	return object("admissionregistration.k8s.io/v1", kind+"WebhookConfiguration", "$NS", fmt.Sprintf(`webhooks:
- name: $GROUP
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: %q, caBundle: %s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS} }
  rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [%s]}]`,
		server.URL, base64.StdEncoding.EncodeToString(kube.CAPEM), resource))
}

func TestObjectIsRetriedUntilItsWebhookAnswers(t *testing.T) {
	f := newFixture(t)
	var calls atomic.Int64
	webhook := f.webhook("Validating", "widgets", func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
		if calls.Add(1) < 4 || f.field("Deployment/operator", "status.availableReplicas") != "1" {
			return nil
		}
		return &admissionv1.AdmissionResponse{Allowed: true}
	})
	// The API server takes a moment to heed a new webhook, which the hook gives it.
	f.chart(crd(), annotated(webhook, hook("pre-install"), weight(-1)), hookJob("pause", "pre-install", "start: 2s"), deployment("operator", "start: 2s"), widget("first", ""))
	f.run(step{config: release(waitReady, noDeletionWait), then: func() {
		if f.exists("Widget/first"); calls.Load() < 4 {
			f.Fatalf("the webhook was called %d times", calls.Load())
		}
	}})
}

func TestHookUsesACRDThatTheOperatorMade(t *testing.T) {
	f := newFixture(t)
	f.chart(deployment("operator", starting), widget("first", "", hook("post-install")))
	f.run(step{config: release(), during: func() {
		f.awaitObject("Deployment/operator")
		f.create(crd())
		f.simulate("operator", "state", "run")
	}, then: func() { f.exists("Widget/first") }})
}
