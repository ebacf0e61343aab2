package provider_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

const shortly = "timeout = 3"

func TestDestroyWaitsForPods(t *testing.T) {
	f := newFixture(t)
	f.chart(deployment("web", "stop: never"), workload("StatefulSet", "db", "", "stop: 2s"), workload("DaemonSet", "agent", "", "stop: 2s"))
	f.run(
		step{config: release(waitReady)},
		step{config: release(waitReady, shortly)},
		step{do: destroy, fails: parts{"Deployment $NS/web: terminating", "held by pod web-"}, state: attrs{"status": "uninstalling"}},
		step{config: release(waitReady), plans: update, unsettled: true},
		step{do: destroy, before: func() { f.simulate("web", "stop", "2s") }, then: f.noPods},
	)
}

func TestDestroyWithoutWaiting(t *testing.T) {
	each(t, map[string]string{"wait": noWait, "wait_for_deletion": noDeletionWait}, func(f *fixture, argument string) {
		f.chart(settings)
		f.run(step{config: release(argument)}, step{before: func() { f.hold("ConfigMap/settings") }, do: destroy, then: func() {
			f.has("ConfigMap/settings", "metadata.finalizers.0", "example.com/hold")
			f.hasHistory("")
		}})
	})
}

// blocked is a release whose destroy has timed out.
func (f *fixture) blocked() []step {
	f.chart(settings, configMap("other", ""))
	return []step{{config: release(shortly)}, {
		before: func() { f.hold("ConfigMap/settings") }, do: destroy,
		fails: parts{"ConfigMap $NS/settings: terminating (finalizers: example.com/hold)", "wait_for_deletion = false", "!$NS/other"},
		state: attrs{"status": "uninstalling"}, then: func() { f.hasHistory("uninstalling") },
	}}
}

func TestBlockedDestroyFailsAgainAndThenCarriesOn(t *testing.T) {
	f := newFixture(t)
	f.run(append(f.blocked(),
		step{do: destroy, fails: parts{"ConfigMap $NS/settings", "example.com/hold"}, state: attrs{"status": "uninstalling"}},
		step{do: destroy, before: func() { f.letGo("ConfigMap/settings") }, then: func() { f.hasHistory("") }},
	)...)
}

func TestBlockedDestroyCanBeGivenUp(t *testing.T) {
	f := newFixture(t)
	f.run(append(f.blocked(),
		step{config: release(shortly, noDeletionWait), plans: update, unsettled: true},
		step{do: destroy, then: func() {
			f.has("ConfigMap/settings", "metadata.finalizers.0", "example.com/hold")
			f.hasHistory("")
		}},
	)...)
}

func TestUninstallingReleaseIsReplaced(t *testing.T) {
	f := newFixture(t)
	f.run(append(f.blocked(), step{before: func() { f.letGo("ConfigMap/settings") }, plans: replace, then: func() {
		f.exists("ConfigMap/settings", "ConfigMap/other")
		f.hasHistory("deployed")
	}})...)
}

func TestNewObjectOfTheSameNameIsSpared(t *testing.T) {
	f := newFixture(t)
	f.run(append(f.blocked(), step{do: destroy, before: func() {
		f.letGo("ConfigMap/settings")
		f.create(configMap("other", "", "meta.helm.sh/release-name: app", "meta.helm.sh/release-namespace: $NS"))
	}, warns: parts{"ConfigMap $NS/other: it was created after the uninstall began"}, then: func() { f.exists("ConfigMap/other") }})...)
}

// abandonUninstall kills the helm CLI in the middle of an uninstall.
func (f *fixture) abandonUninstall() {
	f.hold("ConfigMap/settings")
	helm := f.helmCommand("helm", "uninstall", "app", "--wait")
	f.must(helm.Start())
	f.await("helm to delete", func() bool {
		return f.field("ConfigMap/settings", "metadata.deletionTimestamp") != "" && f.get("Deployment/web") == nil
	})
	f.must(helm.Process.Kill())
	_ = helm.Wait() // It was killed.
	f.letGo("ConfigMap/settings")
	f.hasHistory("uninstalling")
}

func TestDestroyFinishesSomeoneElsesUninstall(t *testing.T) {
	f := newFixture(t)
	f.chart(settings, deployment("web", "stop: 4s"), hookJob("backup", "pre-delete"))
	var backup string
	f.run(step{config: release(waitReady)}, step{do: destroy, before: func() {
		f.abandonUninstall()
		backup = f.uid("Job/backup")
	}, then: func() {
		f.has("Job/backup", "metadata.uid", backup)
		f.awaitPods("web", 0, "run")
		f.hasHistory("")
	}})
}

func TestSurvivorIsDeletedAgain(t *testing.T) {
	f := newFixture(t)
	var swallowed atomic.Bool
	f.intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/settings") && !swallowed.Swap(true) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write([]byte(`{"kind":"Status","apiVersion":"v1","status":"Success"}`))
			return
		}
		next.ServeHTTP(w, r)
	})
	f.chart(settings)
	f.run(step{config: release()}, step{do: destroy, then: func() { f.gone("ConfigMap/settings") }})
}

var operatorChart = []string{
	crd(), deployment("operator"), object("rbac.authorization.k8s.io/v1", "Role", "operator", "rules: []"),
	strings.Replace(widget("first", ""), "metadata:", "metadata:\n  finalizers: [example.com/hold]", 1),
}

// operate finalizes Widgets, but only while the chart's operator and its Role exist.
func (f *fixture) operate(widgets ...string) {
	for _, name := range widgets {
		f.await(name+" to be deleted", func() bool { return f.field("Widget/"+name, "metadata.deletionTimestamp") != "" })
		f.exists("Deployment/operator", "Role/operator")
		f.patch("Widget/"+name, "metadata: {finalizers: null}")
	}
}

func TestCustomResourcesGoBeforeTheirOperator(t *testing.T) {
	f := newFixture(t)
	f.chart(append(operatorChart, configMap("afterwards", "", hook("post-delete")))...)
	f.run(step{config: release(waitReady), then: func() {
		f.create(widget("theirs", ""))
		f.hold("Widget/theirs")
	}}, step{
		do: destroy, warns: parts{"takes more with it", "CustomResourceDefinition widgets.$GROUP takes with it Widget $NS/theirs"},
		during: func() {
			f.operate("first")
			f.gone("ConfigMap/afterwards")
			f.operate("theirs")
		},
		then: func() {
			f.gone(widgetCRD, "Deployment/operator", "Role/operator")
			f.exists("ConfigMap/afterwards")
		},
	})
}

func TestUnorderedDeletion(t *testing.T) {
	f := newFixture(t)
	f.chart(operatorChart...)
	f.run(step{config: release("deletion = { ordered = false }")}, step{do: destroy, during: func() {
		f.awaitGone("Deployment/operator")
		f.letGo("Widget/first")
	}, then: func() { f.gone(widgetCRD) }})
}

func TestDestroyResumesFromEveryStage(t *testing.T) {
	f := newFixture(t)
	webhook := "ValidatingWebhookConfiguration/$NS"
	f.chart(crd(), widget("first", ""), settings, object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "$NS", ""),
		object("v1", "Namespace", "$NS-extra", ""), hookJob("backup", "pre-delete"), configMap("afterwards", "", hook("post-delete")))
	var backup string
	blockedBy := func(released, goes string, says ...string) step {
		return step{do: destroy, before: func() { f.letGo(released); f.awaitGone(goes) }, fails: says, then: func() { f.has("Job/backup", "metadata.uid", backup) }}
	}
	f.run(
		step{config: release()},
		step{config: release("timeout = 12"), then: func() {
			f.create(widget("theirs", ""))
			for _, ref := range []string{"Widget/first", "Widget/theirs", webhook, "ConfigMap/settings", "Namespace/$NS-extra"} {
				f.hold(ref)
			}
		}},
		step{do: destroy, fails: parts{"Widget $NS/first: terminating", "ConfigMap $NS/settings: not deleted until"}, then: func() {
			backup = f.uid("Job/backup")
			f.exists(widgetCRD)
		}},
		blockedBy("Widget/first", "Widget/first", "CustomResourceDefinition widgets.$GROUP: terminating", "held by Widget $NS/theirs (finalizers: example.com/hold)"),
		blockedBy("Widget/theirs", widgetCRD, "ValidatingWebhookConfiguration $NS: terminating"),
		blockedBy(webhook, webhook, "ConfigMap $NS/settings: terminating"),
		step{do: destroy, before: func() {
			f.gone("ConfigMap/afterwards")
			f.letGo("ConfigMap/settings")
		}, fails: parts{"Namespace $NS-extra: terminating"}, then: func() { f.exists("ConfigMap/afterwards") }},
		step{do: destroy, before: func() {
			f.letGo("Namespace/$NS-extra")
			f.awaitGone("Namespace/$NS-extra")
		}, then: func() { f.hasHistory("") }},
	)
}

func TestReleaseThatOwnsItsNamespace(t *testing.T) {
	f := newFixture(t)
	f.ns += "-own"
	f.chart(object("v1", "Namespace", "$NS", ""), settings)
	f.run(
		step{config: release("create_namespace = true"), then: func() { f.create(configMap("theirs", "")) }},
		step{do: destroy, warns: parts{"Namespace $NS takes with it ConfigMap $NS/theirs"}, then: func() { f.gone("Namespace/$NS") }},
	)
}

func TestFailedPreDeleteHookLeavesTheReleaseDeployed(t *testing.T) {
	f := newFixture(t)
	f.chart(settings, hookJob("backup", "pre-delete", "state: fail"))
	f.run(
		step{config: release()},
		step{do: destroy, fails: parts{"hook backup", "Nothing was deleted"}, then: func() { f.hasHistory("deployed") }},
		step{do: plan, plans: noop},
		step{config: release("disable_webhooks = true"), state: attrs{"metadata.revision": "1"}},
	)
}

func TestDestroyRemovesAFailedUpgradesObjectsToo(t *testing.T) {
	f := newFixture(t)
	f.chart(configMap("{{ .Values.key }}", ""), when("fail", rejected))
	f.run(
		step{config: release(set("key=old"))},
		step{config: release(set("key=new", "fail=true")), fails: parts{"Service $NS/rejected"}, then: func() { f.exists("ConfigMap/old", "ConfigMap/new") }},
		step{do: destroy, then: func() { f.gone("ConfigMap/old", "ConfigMap/new") }},
	)
}

func TestDestroySparesAndLists(t *testing.T) {
	f := newFixture(t)
	elsewhere := inNamespace("$NS-extra", configMap("inside", "", keep))
	f.chartFiles(files{"crds/gadget.yaml": strings.NewReplacer("widget", "gadget", "Widget", "Gadget").Replace(crd()), "templates/all.yaml": documents(
		configMap("kept", "", keep), configMap("kept-later", ""), configMap("moved", ""), configMap("remade", ""), settings,
		crd(), widget("kept", "", keep), object("v1", "Namespace", "$NS-extra", ""), elsewhere, database, configMap("setup", "", hook("pre-install")),
	)})
	f.run(step{config: release(noWait, "wait_for_deletion = true"), then: func() {
		f.awaitObject("PersistentVolumeClaim/data-db-0")
		f.patch("ConfigMap/kept-later", "metadata: {annotations: {"+keep+"}}")
		f.patch("ConfigMap/moved", "metadata: {annotations: {meta.helm.sh/release-name: other}}")
		f.delete("ConfigMap/remade")
		f.create(configMap("remade", ""))
	}}, step{do: destroy, warns: parts{
		"stay by design", "ConfigMap $NS/kept: it is marked keep", "$NS/moved: it now belongs to the release $NS/other", "$NS/remade",
		"widgets.$GROUP: it holds Widget $NS/kept", "Namespace $NS-extra: it holds", "gadgets.$GROUP: from crds/", "$NS/data-db-0", "ConfigMap $NS/setup: a hook",
	}, then: func() {
		f.exists("ConfigMap/kept", "ConfigMap/kept-later", "ConfigMap/moved", "ConfigMap/remade", "Widget/kept", widgetCRD,
			"ConfigMap/$NS-extra/inside", "Namespace/$NS-extra", "PersistentVolumeClaim/data-db-0", "ConfigMap/setup")
		f.gone("ConfigMap/settings", "StatefulSet/db")
	}})
}

const thorough = "deletion = { pvcs = true, hooks = true }"

func TestDeletionOfClaimsAndHooks(t *testing.T) {
	f := newFixture(t)
	f.chart(database, configMap("setup", "", hook("pre-install")), configMap("shared", "", hook("pre-install")), crd(hook("pre-install")))
	f.run(step{config: release(noWait, "wait_for_deletion = true", thorough), then: func() {
		f.awaitObject("PersistentVolumeClaim/data-db-0")
		f.create(claim("data-db-1", ""), claim("data-db-2-0", ""))
		f.patch("PersistentVolumeClaim/data-db-2-0", "metadata: {labels: {app: db}}")
		f.patch("ConfigMap/shared", "metadata: {annotations: {terraform-provider-helm/hook-of: $NS/other}}")
	}}, step{do: destroy, warns: parts{"takes more with it", "PersistentVolumeClaim $NS/data-db-0 and its data"}, then: func() {
		f.gone("PersistentVolumeClaim/data-db-0", "ConfigMap/setup")
		f.exists("PersistentVolumeClaim/data-db-1", "PersistentVolumeClaim/data-db-2-0", "ConfigMap/shared", widgetCRD)
	}})
}

func TestClaimsOfAReleaseThatNeverDeployedAreSpared(t *testing.T) {
	f := newFixture(t)
	f.chart(database, hookJob("check", "post-install", "state: fail"))
	f.run(
		step{config: release(noWait, thorough), fails: parts{"hook check"}, then: func() { f.awaitObject("PersistentVolumeClaim/data-db-0") }},
		step{do: destroy, warns: parts{"never deployed"}, then: func() { f.exists("PersistentVolumeClaim/data-db-0") }},
	)
}
