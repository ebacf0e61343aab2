package health

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

// builtInRules overrides kstatus where it is wrong. A built-in kind that is
// not here is ready once it exists.
var builtInRules = map[schema.GroupKind]func(Observation) Verdict{
	manifest.APIService:            apiService,
	manifest.Claim:                 claim,
	manifest.CRD:                   func(o Observation) Verdict { return Established(o.Live) },
	manifest.DaemonSet:             daemonSet,
	manifest.Deployment:            deployment,
	manifest.DisruptionBudget:      observedOnly,
	manifest.Job:                   job,
	manifest.Pod:                   pod,
	manifest.ReplicaSet:            replicas,
	manifest.ReplicationController: replicas,
	manifest.Service:               service,
	manifest.StatefulSet:           statefulSet,
}

const podsNotReady = "not all pods are updated and ready"

// rollout is kstatus's verdict on a workload, with its counts kept out of the reason.
func rollout(o *manifest.Object) Verdict {
	if !Observed(o) {
		return notObserved
	}
	result, err := status.Compute(o)
	if err != nil {
		return Unreadable(err)
	}
	if result.Status == status.CurrentStatus {
		return ready
	}
	return progressing(podsNotReady, result.Message)
}

func observedOnly(o Observation) Verdict {
	if !Observed(o.Live) {
		return notObserved
	}
	return ready
}

// enough compares a count in the status with the number wanted.
func enough(o *manifest.Object, field string, wanted int64) Verdict {
	if !Observed(o) {
		return notObserved
	}
	if count := manifest.Number(o, "status", field); count < wanted {
		return progressing(podsNotReady, fmt.Sprintf("%s: %d/%d", field, count, wanted))
	}
	return ready
}

func replicas(o Observation) Verdict {
	return withReplicaFailure(o.Live, enough(o.Live, "availableReplicas", manifest.Number(o.Live, "spec", "replicas")))
}

func withReplicaFailure(o *manifest.Object, verdict Verdict) Verdict {
	if failure := conditionsOf(o)["ReplicaFailure"]; verdict.Status == Progressing && Observed(o) && failure.holds() {
		return progressing("cannot create pods ("+failure.reason+")", failure.message)
	}
	return verdict
}

func deployment(o Observation) Verdict {
	if manifest.Field(o.Live, "spec", "paused") == true {
		return ready
	}
	verdict := withReplicaFailure(o.Live, rollout(o.Live))
	progress := conditionsOf(o.Live)["Progressing"]
	if !Observed(o.Live) || progress.reason != "ProgressDeadlineExceeded" {
		return verdict
	}
	// The controller carries the last rollout's deadline over until the new one makes progress.
	if o.Before != nil && conditionsOf(o.Before)["Progressing"].updated == progress.updated {
		return verdict
	}
	return failedForGood(progress.reason, verdict.Detail)
}

func updatesOnDelete(o *manifest.Object) bool {
	return manifest.Text(o, "spec", "updateStrategy", "type") == "OnDelete"
}

func statefulSet(o Observation) Verdict {
	if updatesOnDelete(o.Live) {
		return enough(o.Live, "readyReplicas", manifest.Number(o.Live, "spec", "replicas"))
	}
	return rollout(o.Live)
}

func daemonSet(o Observation) Verdict {
	if updatesOnDelete(o.Live) {
		return enough(o.Live, "numberAvailable", manifest.Number(o.Live, "status", "desiredNumberScheduled"))
	}
	return rollout(o.Live)
}

func job(o Observation) Verdict {
	verdict := jobCompletion(o.Live)
	if verdict.Status == Progressing && manifest.Field(o.Live, "spec", "suspend") == true {
		return ready
	}
	return verdict
}

func jobCompletion(o *manifest.Object) Verdict {
	conditions := conditionsOf(o)
	for _, kind := range []string{"Failed", "FailureTarget"} {
		if failure := conditions[kind]; failure.holds() {
			return failedForGood("failed ("+failure.reason+")", failure.message)
		}
	}
	if conditions["Complete"].holds() {
		return ready
	}
	return progressing("has not completed", "")
}

func pod(o Observation) Verdict {
	switch phase := manifest.Text(o.Live, "status", "phase"); {
	case phase == "Failed":
		return podFailed(o.Live)
	case phase == "Succeeded" || conditionsOf(o.Live)["Ready"].holds():
		return ready
	}
	return progressing("is not ready", "")
}

func podFailed(o *manifest.Object) Verdict {
	return failedForGood("failed", manifest.Text(o, "status", "reason"))
}

func isLoadBalancer(o *manifest.Object) bool {
	return manifest.Text(o, "spec", "type") == "LoadBalancer"
}

func service(o Observation) Verdict {
	externalIPs, _ := manifest.Field(o.Live, "spec", "externalIPs").([]any)
	if isLoadBalancer(o.Live) && len(externalIPs) == 0 && len(manifest.Items(o.Live, "status", "loadBalancer", "ingress")) == 0 {
		return progressing("has no load balancer address", "")
	}
	return ready
}

func claim(o Observation) Verdict {
	switch phase := manifest.Text(o.Live, "status", "phase"); {
	case phase == "Lost":
		return Verdict{Status: Failed, Reason: "has lost its volume"}
	case phase == "Bound" || o.AwaitsConsumer:
		return ready
	}
	return progressing("is not bound", "")
}

func apiService(o Observation) Verdict {
	available, ok := conditionsOf(o.Live)["Available"]
	switch {
	case !ok:
		return notObserved
	case available.holds():
		return ready
	}
	return available.unmet()
}

// Established is the verdict on a CRD.
func Established(crd *manifest.Object) Verdict {
	conditions := conditionsOf(crd)
	if names := conditions["NamesAccepted"]; names.status == "False" {
		return failedForGood("its names conflict with another CRD's ("+names.reason+")", names.message)
	}
	if !conditions["Established"].holds() {
		return progressing("is not established", "")
	}
	return ready
}
