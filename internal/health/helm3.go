package health

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/intstr"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

// Helm3Waits reports whether Helm 3's --wait looks at the object.
func Helm3Waits(o *manifest.Object, jobs bool) bool {
	switch manifest.KindOf(o) {
	case manifest.Pod, manifest.Claim, manifest.Deployment, manifest.DaemonSet, manifest.StatefulSet, manifest.ReplicaSet, manifest.ReplicationController:
		return true
	case manifest.Service:
		return isLoadBalancer(o)
	case manifest.Job:
		return jobs
	}
	return false
}

// Helm3 is the verdict of Helm 3's --wait on an object for which Helm3Waits.
// Helm's own checker reads the cluster again for every answer; a test holds the two equal.
func Helm3(o Observation) Verdict {
	live := o.Live
	if live == nil {
		return missing(o.Desired)
	}
	wanted := manifest.Number(live, "spec", "replicas")
	switch manifest.KindOf(live) {
	case manifest.Pod:
		if !conditionsOf(live)["Ready"].holds() {
			return progressing("is not ready", "")
		}
	case manifest.Claim:
		return claim(Observation{Live: live})
	case manifest.Service:
		return service(o)
	case manifest.Job:
		if verdict := jobCompletion(live); verdict.Final || manifest.Number(live, "status", "succeeded") < manifest.Number(live, "spec", "completions") {
			return verdict
		}
	case manifest.Deployment:
		return withReplicaFailure(live, helm3Deployment(o, wanted))
	case manifest.DaemonSet:
		return helm3DaemonSet(live)
	case manifest.StatefulSet:
		return helm3StatefulSet(live, wanted)
	default:
		// Helm asks that the pods that exist be ready, however few they are.
		return enough(live, "readyReplicas", manifest.Number(live, "status", "replicas"))
	}
	return ready
}

// MixesRevisions reports whether a Deployment's counts include pods of an older ReplicaSet.
func MixesRevisions(o *manifest.Object) bool {
	return manifest.KindOf(o) == manifest.Deployment && Observed(o) &&
		manifest.Number(o, "status", "updatedReplicas") < manifest.Number(o, "status", "replicas")
}

func helm3Deployment(o Observation, wanted int64) Verdict {
	if manifest.Field(o.Live, "spec", "paused") == true {
		return ready
	}
	rolling := func(field string, roundUp bool) int64 {
		return scaled(manifest.Field(o.Live, "spec", "strategy", "rollingUpdate", field), wanted, roundUp)
	}
	if manifest.Text(o.Live, "spec", "strategy", "type") == "RollingUpdate" {
		unavailable := rolling("maxUnavailable", false)
		if unavailable == 0 && rolling("maxSurge", true) == 0 {
			unavailable = 1
		}
		wanted -= unavailable
	}
	if !MixesRevisions(o.Live) {
		return enough(o.Live, "readyReplicas", wanted)
	}
	if o.NewReplicaSet == nil {
		return progressing(podsNotReady, "")
	}
	return enough(o.NewReplicaSet, "readyReplicas", wanted)
}

func helm3DaemonSet(o *manifest.Object) Verdict {
	if updatesOnDelete(o) {
		return observedOnly(Observation{Live: o})
	}
	wanted := manifest.Number(o, "status", "desiredNumberScheduled")
	if verdict := enough(o, "updatedNumberScheduled", wanted); verdict.Status != Ready {
		return verdict
	}
	return enough(o, "numberReady", wanted-scaled(manifest.Field(o, "spec", "updateStrategy", "rollingUpdate", "maxUnavailable"), wanted, true))
}

func helm3StatefulSet(o *manifest.Object, wanted int64) Verdict {
	if updatesOnDelete(o) {
		return observedOnly(Observation{Live: o})
	}
	partition := manifest.Number(o, "spec", "updateStrategy", "rollingUpdate", "partition")
	if verdict := enough(o, "updatedReplicas", wanted-partition); verdict.Status != Ready {
		return verdict
	}
	count := manifest.Number(o, "status", "readyReplicas")
	if count != wanted || (partition == 0 && manifest.Text(o, "status", "currentRevision") != manifest.Text(o, "status", "updateRevision")) {
		return progressing(podsNotReady, fmt.Sprintf("readyReplicas: %d/%d", count, wanted))
	}
	return ready
}

// scaled resolves a number or a percentage of total.
func scaled(value any, total int64, roundUp bool) int64 {
	if number, ok := value.(int64); ok {
		return number
	}
	percentage, _ := value.(string)
	result, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.FromString(percentage)), int(total), roundUp)
	return int64(result)
}
