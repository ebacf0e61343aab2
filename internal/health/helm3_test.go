package health

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"sync/atomic"
	"testing"

	"helm.sh/helm/v3/pkg/kube"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"pgregory.net/rapid"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

// drawObservation makes up an object in any state of a rollout.
func drawObservation(outer *testing.T, t *rapid.T) Observation {
	count := func(label string) int { return rapid.IntRange(0, 3).Draw(t, label) }
	pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
	object := func(apiVersion, kind, spec, status string) *manifest.Object {
		return parse(outer, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: a, namespace: b, uid: c, generation: 2, ownerReferences: [{uid: c, controller: true}]}, "+
			"spec: {%s}, status: {observedGeneration: %s, %s}}", apiVersion, kind, spec, pick("observed", "2", "2", "1"), status))
	}
	unavailable := "maxUnavailable: " + pick("unavailable", "0", "1", "25%", "50%")
	var o Observation
	switch kind := pick("kind", "Deployment", "DaemonSet", "StatefulSet", "Job", "Pod", "Service", "PersistentVolumeClaim"); kind {
	case "Deployment":
		wanted, fresh, old := count("wanted"), count("ready of the new"), count("old")
		strategy := pick("strategy", "type: Recreate", "type: RollingUpdate, rollingUpdate: {maxSurge: "+pick("surge", "0", "25%")+", "+unavailable+"}")
		o.Live = object("apps/v1", kind, fmt.Sprintf("replicas: %d, paused: %s, selector: {}, strategy: {%s}", wanted, pick("paused", "false", "false", "true"), strategy),
			fmt.Sprintf("replicas: %d, updatedReplicas: 3, readyReplicas: %d", 3+old, fresh+old))
		o.NewReplicaSet = parse(outer, fmt.Sprintf("{apiVersion: apps/v1, kind: ReplicaSet, metadata: {ownerReferences: [{uid: c, controller: true}]}, status: {readyReplicas: %d}}", fresh))
	case "DaemonSet":
		wanted := count("wanted")
		o.Live = object("apps/v1", kind, "updateStrategy: {"+pick("strategy", "type: OnDelete", "type: RollingUpdate, rollingUpdate: {"+unavailable+"}")+"}",
			fmt.Sprintf("desiredNumberScheduled: %d, updatedNumberScheduled: %d, numberReady: %d", wanted, min(wanted, count("updated")), count("ready")))
	case "StatefulSet":
		strategy := pick("strategy", "type: OnDelete", fmt.Sprintf("type: RollingUpdate, rollingUpdate: {partition: %d}", count("partition")))
		o.Live = object("apps/v1", kind, fmt.Sprintf("replicas: %d, updateStrategy: {%s}", count("wanted"), strategy),
			fmt.Sprintf("updatedReplicas: %d, readyReplicas: %d, updateRevision: new, currentRevision: %s", count("updated"), count("ready"), pick("current", "old", "new")))
	case "Job":
		o.Live = object("batch/v1", kind, fmt.Sprintf("backoffLimit: 6, completions: %d", count("wanted")), fmt.Sprint("succeeded: ", count("succeeded")))
	case "Pod":
		o.Live = object("v1", kind, "", conditions("Ready="+pick("ready", "True", "False")))
	case "Service":
		o.Live = object("v1", kind, "type: LoadBalancer, clusterIP: a, externalIPs: "+pick("external", "[]", "[a]"), "loadBalancer: "+pick("balancer", "{}", "{ingress: [{ip: a}]}"))
	default:
		o.Live = object("v1", kind, "", "phase: "+pick("phase", "Pending", "Bound", "Lost"))
	}
	return o
}

// Helm's checker only reads the object back, so a server that returns it is all that it needs.
func TestHelm3AgreesWithHelm(outer *testing.T) {
	var current atomic.Pointer[Observation]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := current.Load().Live.Object
		if path.Base(r.URL.Path) == "replicasets" {
			answer = map[string]any{"apiVersion": "apps/v1", "kind": "ReplicaSetList", "items": []any{current.Load().NewReplicaSet.Object}}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer)
	}))
	defer server.Close()
	checker := kube.NewReadyChecker(kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1}), nil, kube.PausedAsReady(true), kube.CheckJobs(true))
	rapid.Check(outer, func(t *rapid.T) {
		for range 20 {
			o := drawObservation(outer, t)
			current.Store(&o)
			want, err := checker.IsReady(outer.Context(), &resource.Info{Name: "a", Namespace: "b", Object: o.Live})
			if got := Helm3(o); err != nil || (got.Status == Ready) != want {
				t.Fatalf("Helm says %t, %v, and we say %+v of %v", want, err, got, o.Live)
			}
		}
	})
}
