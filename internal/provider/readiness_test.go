package provider_test

import (
	"net/http"
	"strings"
	"testing"
)

const impatient = "readiness = { failure_grace = 0 }"

// Each of these would wait out the default timeout under one of kstatus's or Helm's rules.
func TestReadyWithoutRunning(t *testing.T) {
	f := newFixture(t)
	f.create(object("storage.k8s.io/v1", "StorageClass", "$NS", "provisioner: example.com/none\nvolumeBindingMode: WaitForFirstConsumer"))
	f.chart(
		job("suspended", "suspend: true"), job("expiring", "ttlSecondsAfterFinished: 0"), claim("unused", "$NS"),
		workload("Deployment", "paused", "paused: true"), workload("Deployment", "none", "replicas: 0"),
		object("v1", "Service", "external", "spec: {type: LoadBalancer, externalIPs: [192.0.2.1], ports: [{port: 80}]}"),
		object("policy/v1", "PodDisruptionBudget", "budget", "spec: {minAvailable: 1, selector: {matchLabels: {app: none} } }"),
		object("autoscaling/v2", "HorizontalPodAutoscaler", "scaler", "spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none} }"),
		object("networking.k8s.io/v1", "Ingress", "way-in", "spec: {defaultBackend: {service: {name: external, port: {number: 80} } } }"),
	)
	f.run(
		step{config: release(waitReady), state: attrs{"ready": "true"}, then: func() { f.awaitGone("Job/expiring") }},
		step{do: refresh, quiet: true, state: attrs{"ready": "true", "drifted.#": "0"}},
	)
}

var replicationController = object("v1", "ReplicationController", "old", "spec:\n  replicas: 1"+podTemplate("old", "Always", []string{starting}))

func barePod(name, restart string, podsDo ...string) string {
	for i := range podsDo {
		podsDo[i] = "simulate/" + podsDo[i]
	}
	return object("v1", "Pod", name, "  labels: {app: "+name+"}\nspec: {restartPolicy: "+restart+", containers: [{name: main, image: app}]}", podsDo...)
}

func TestTimeoutNamesEachUnreadyObject(t *testing.T) {
	f := newFixture(t)
	f.chart(
		deployment("web", starting), workload("StatefulSet", "db", "", starting), workload("DaemonSet", "agent", "", starting),
		workload("ReplicaSet", "copies", "", starting), replicationController, job("migrate", "", starting), barePod("lone", "Always", starting),
		workload("Deployment", "tolerant", "strategy: {rollingUpdate: {maxUnavailable: 1} }", starting),
		workload("StatefulSet", "manual", "updateStrategy: {type: OnDelete}", starting), claim("unbound", ""),
		object("v1", "Service", "balanced", "spec: {type: LoadBalancer, ports: [{port: 80}]}"), settings,
	)
	config := release(waitReady, "timeout = 3", "wait_for_deletion = false")
	f.run(step{config: config, fails: parts{
		"Timed out after 3s", "Deployment $NS/web:", "StatefulSet $NS/db:", "DaemonSet $NS/agent:", "ReplicaSet $NS/copies:", "ReplicationController $NS/old:",
		"Job $NS/migrate: has not completed", "Pod $NS/lone: is not ready", "Deployment $NS/tolerant:", "StatefulSet $NS/manual:",
		"PersistentVolumeClaim $NS/unbound: is not bound", "Service $NS/balanced: has no load balancer address", "!settings",
	}, state: attrs{"ready": "false", "health.status": "Progressing", "health.unready.#": "11", "health.unready.0.name": "agent"}})
}

func TestWaitEndsWhenEverythingIsReady(t *testing.T) {
	f := newFixture(t)
	f.chart(
		workload("StatefulSet", "db", "replicas: 2", "start: 1s"), workload("DaemonSet", "agent", "", "start: 1s"), job("migrate", "", "start: 1s"),
		replicationController, object("v1", "Service", "balanced", "spec: {type: LoadBalancer, ports: [{port: 80}]}"),
		configMap("afterwards", `{{ now | unixEpoch }}`, hook("post-install")),
	)
	f.run(step{
		config: release(waitReady, noWait),
		during: func() {
			f.simulate("old", "state", "run")
			f.awaitField("StatefulSet/db", "status.readyReplicas", "2")
			f.awaitField("Job/migrate", "status.succeeded", "1")
			f.gone("ConfigMap/afterwards")
			f.hasHistory("pending-install")
			f.setStatus("Service/balanced", "{loadBalancer: {ingress: [{ip: 127.0.0.2}]}}")
		},
		state: attrs{"ready": "true"}, then: func() { f.exists("ConfigMap/afterwards") },
	})
}

// With the default timeout, a test that did not fail fast would say "Timed out".
func TestFailsFastWithEvidence(t *testing.T) {
	const log = `log: "one\nconnection refused"`
	type failure struct {
		object, arguments string
		says              parts
	}
	each(t, map[string]failure{
		"failed Job":            {job("migrate", "", "state: fail", log), waitReady, parts{"Job $NS/migrate: failed (BackoffLimitExceeded)", "exit code 1", "| connection refused"}},
		"failed Job, plain":     {job("migrate", "", "state: fail", log), "wait_for_jobs = true", parts{"Job $NS/migrate: failed", "| connection refused"}},
		"failed Job with a TTL": {job("migrate", "ttlSecondsAfterFinished: 0", "state: fail", "start: 2s"), waitReady, parts{"Job $NS/migrate: failed"}},
		"failed hook":           {hookJob("setup", "pre-install", "state: fail", log), "", parts{"hook setup", "Job $NS/setup: failed", "| connection refused"}},
		"failed Pod":            {barePod("lone", "Never", "state: fail", log), waitReady, parts{"Pod $NS/lone: failed", "| connection refused"}},
		"invalid image name":    {deployment("web", "state: InvalidImageName"), waitReady, parts{"Deployment $NS/web: InvalidImageName"}},
		"progress deadline":     {workload("Deployment", "web", "progressDeadlineSeconds: 1", starting), waitReady, parts{"Deployment $NS/web: ProgressDeadlineExceeded"}},
		"crash loop":            {deployment("web", crashing, log), waitReady + "\n" + impatient + "\natomic = true", parts{"failure_grace", "CrashLoopBackOff", "| connection refused"}},
		"crashing Pod":          {barePod("lone", "Always", crashing), waitReady + "\n" + impatient, parts{"Pod $NS/lone: CrashLoopBackOff"}},
		"bad image, maxUnavailable 1": {
			workload("Deployment", "web", "strategy: {rollingUpdate: {maxUnavailable: 1} }", "state: ErrImagePull"), waitReady + "\n" + impatient, parts{"ImagePullBackOff"},
		},
		"bad image, OnDelete": {workload("StatefulSet", "db", "updateStrategy: {type: OnDelete}", "state: ImagePullBackOff"), waitReady + "\n" + impatient, parts{"StatefulSet $NS/db: ImagePullBackOff"}},
	}, func(f *fixture, c failure) {
		f.chart(c.object)
		f.run(step{config: release(c.arguments), fails: append(c.says, "!Timed out")})
	})
}

func TestEvidenceIsBounded(t *testing.T) {
	f := newFixture(t)
	f.chart(workload("Deployment", "web", "replicas: 12", crashing, `log: "first`+strings.Repeat(`\n`+strings.Repeat("x", 400), 12)+`"`))
	f.run(
		step{config: release(noWait), then: func() { f.awaitPods("web", 12, "CrashLoopBackOff") }},
		step{config: release(noWait, waitReady, impatient), fails: parts{"other unready pods: 11", "xxx...", "!first", "!" + strings.Repeat("x", 301)}},
	)
}

func (f *fixture) awaitPods(workload string, count int, state string) {
	f.await("pods that are "+state, func() bool {
		found := 0
		for _, pod := range f.list("Pod", "app="+workload) {
			if f.field("Pod/"+pod.GetName(), "status.message") == state {
				found++
			}
		}
		return found == count
	})
}

func TestPlainWaitExplainsItself(t *testing.T) {
	f := newFixture(t)
	f.chart(settings, deployment("bad-image", "state: ImagePullBackOff"),
		strings.Replace(deployment("no-account"), "restartPolicy:", "serviceAccountName: missing\n      restartPolicy:", 1),
		strings.Replace(deployment("homeless"), "restartPolicy:", "nodeSelector: {pool: $NS}\n      restartPolicy:", 1))
	f.run(step{config: release(noWait), then: func() {
		f.awaitPods("bad-image", 1, "ImagePullBackOff")
		f.await("the causes to be reported", func() bool {
			events := ""
			for _, event := range f.list("Event", "") {
				events += f.field("Event/"+event.GetName(), "reason")
			}
			return strings.Contains(events, "FailedScheduling") && strings.Contains(events, "FailedCreate")
		})
	}}, step{config: release("timeout = 2", set("key=x")), fails: parts{
		"Deployment $NS/bad-image: ImagePullBackOff", `serviceaccount "missing" not found`, "Deployment $NS/homeless: Unschedulable", "event FailedScheduling",
	}})
}

func TestPlainWaitKeepsHelm3sVerdicts(t *testing.T) {
	f := newFixture(t)
	f.create(crdWithStatus)
	f.chart(workload("Deployment", "web", "strategy: {rollingUpdate: {maxUnavailable: 1} }", starting), job("migrate", "", starting),
		workload("StatefulSet", "db", "updateStrategy: {type: OnDelete}", starting), widget("first", ""))
	f.run(step{config: release("wait_for_deletion = false"), state: attrs{"status": "deployed", "ready": "false", "health.unready.#": "4"}})
}

func TestUnschedulablePodIsWaitedFor(t *testing.T) {
	f := newFixture(t)
	// The scheduler tries again when the quota of this made-up resource appears on the node.
	f.chart(strings.Replace(deployment("web"), "image: app", "image: app, resources: {limits: {$GROUP/seat: 1} }", 1))
	podLists := make(chan struct{}, 100)
	f.intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(w, r)
		if strings.HasSuffix(r.URL.Path, "/pods") && len(podLists) < cap(podLists) {
			podLists <- struct{}{}
		}
	})
	f.run(step{config: release(waitReady, impatient), state: attrs{"ready": "true"}, during: func() {
		f.await("the provider to look at the pod three times", func() bool { return len(podLists) >= 3 })
		f.hasHistory("pending-install")
		f.patch("Node/node", `status: {capacity: {$GROUP/seat: "1"}, allocatable: {$GROUP/seat: "1"}}`, "status")
	}})
}

func TestOldPodsDoNotFailAnUpgrade(t *testing.T) {
	f := newFixture(t)
	slowly := `start: '{{ if .Values.state }}0s{{ else }}3s{{ end }}'`
	f.chart(deployment("web", stateFromValues, slowly), workload("DaemonSet", "agent", "", stateFromValues, "stop: 3s"))
	f.run(
		step{config: release(noWait, set("state=CrashLoopBackOff")), then: func() { f.awaitPods("web", 1, "CrashLoopBackOff") }},
		step{config: release(waitReady, impatient), state: attrs{"ready": "true"}},
	)
}

func TestCrashLoopWithinTheGraceIsWaitedFor(t *testing.T) {
	f := newFixture(t)
	f.chart(deployment("web", crashing))
	f.run(step{config: release(waitReady), state: attrs{"ready": "true"}, during: func() {
		f.awaitPods("web", 1, "CrashLoopBackOff")
		f.simulate("web", "start", "3s")
		f.simulate("web", "state", "run")
	}})
}

func TestUpgradeThatRollsNoPods(t *testing.T) {
	f := newFixture(t)
	version := `log: "{{ .Values.key }}"`
	f.chart(workload("DaemonSet", "agent", "updateStrategy: {type: OnDelete}", version), workload("Deployment", "web", "paused: {{ not (empty .Values.key) }}", version))
	f.run(step{config: release(waitReady)}, step{config: release(waitReady, set("key=2")), state: attrs{"ready": "true", "metadata.revision": "2"}})
}

func TestMissingObjectIsFailed(t *testing.T) {
	f := newFixture(t)
	f.chart(settings)
	f.run(step{config: release()}, step{
		before: func() { f.delete("ConfigMap/settings") }, do: refresh, warns: parts{"is not ready", "ConfigMap $NS/settings: does not exist"},
		state: attrs{"ready": "false", "health.status": "Failed"},
	})
}

func TestProgressingWarnsOnlyUnderWaitReady(t *testing.T) {
	f := newFixture(t)
	f.chart(deployment("web"))
	f.run(
		step{config: release(waitReady)},
		step{before: func() {
			f.simulate("web", "state", "ContainerCreating")
			f.awaitField("Deployment/web", "status.unavailableReplicas", "1")
		}, do: refresh, warns: parts{"is not ready"}, state: attrs{"health.status": "Progressing"}},
		step{config: release(), state: attrs{"metadata.revision": "1"}},
		step{do: refresh, quiet: true, state: attrs{"ready": "false"}},
	)
}

func TestAPIServiceMustBeAvailable(t *testing.T) {
	f := newFixture(t)
	// With no Service behind it, the API server dials nothing.
	f.chart(object("apiregistration.k8s.io/v1", "APIService", "v1.$GROUP",
		"spec: {group: $GROUP, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: $NS, name: none} }"))
	f.run(step{config: release(noWait), then: func() { f.awaitField("APIService/v1.$GROUP", "status.conditions.0.reason", "ServiceNotFound") }},
		step{do: refresh, state: attrs{"ready": "false", "health.unready.0.reason": "Available=False (ServiceNotFound)"}})
}

func TestOneWaitHoldsUpNoOther(t *testing.T) {
	f := newFixture(t)
	f.chart(deployment("web", starting))
	f.chartIn("quick", templates(configMap("{{ .Release.Name }}", "")))
	f.run(step{
		config: release(waitReady) + named("first", "first", "$DIR/quick") + named("second", "second", "$DIR/quick", "depends_on = [helm_release.first]"),
		during: func() {
			f.awaitObject("ConfigMap/second")
			f.simulate("web", "state", "run")
		},
		state: attrs{"ready": "true"},
	})
}

func TestOldDeadlineDoesNotFailTheUpgradeThatMendsIt(t *testing.T) {
	f := newFixture(t)
	f.chart(settings, workload("Deployment", "web", "progressDeadlineSeconds: 1", starting))
	watching := f.noticeRequest(isWatch)
	f.run(step{config: release(noWait), then: func() { f.awaitField("Deployment/web", "status.conditions.1.reason", "ProgressDeadlineExceeded") }}, step{
		config: release(waitReady, set("key=mended")), state: attrs{"ready": "true"}, during: func() {
			watching()
			f.simulate("web", "state", "run")
		},
	})
}

func TestStuckStatefulSetSaysWhatToDo(t *testing.T) {
	f := newFixture(t)
	f.chart(workload("StatefulSet", "db", "", stateFromValues))
	f.run(
		step{config: release(noWait, set("state=ImagePullBackOff")), then: func() { f.awaitPods("db", 1, "ImagePullBackOff") }},
		step{config: release(noWait), then: func() { f.awaitField("StatefulSet/db", "status.observedGeneration", "2") }},
		step{config: release(waitReady, "timeout = 1", noDeletionWait), fails: parts{"pod db-0", "earlier revision", "delete it"}},
	)
}
