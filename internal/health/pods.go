package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

// Severity says what waiting can do about a pod's trouble. Greater is worse.
type Severity int

const (
	// Waiting troubles, such as a lack of nodes, are reported and waited for.
	Waiting Severity = iota
	// Restarted is a container that crashed before and is trying again.
	Restarted
	// Failing troubles often pass, so they get the failure grace.
	Failing
	// Hopeless troubles never pass.
	Hopeless
)

var waitingReasons = map[string]Severity{
	"CrashLoopBackOff": Failing, "ImagePullBackOff": Failing, "ErrImageNeverPull": Failing,
	"CreateContainerError": Failing, "RunContainerError": Failing,
	"InvalidImageName": Hopeless,
	// CreateContainerConfigError is a missing Secret or ConfigMap, which an operator may yet make.
}

// Cause is why one pod is not ready.
type Cause struct {
	Pod       *manifest.Object
	Container string
	Reason    string
	Message   string
	Severity  Severity
	// Current means that the pod is of the workload's newest revision.
	Current bool
	// Crashed means that the telling log is that of the container's previous run.
	Crashed bool
}

func (c Cause) String() string {
	text := "pod " + c.Pod.GetName()
	if c.Container != "" {
		text += ", container " + c.Container
	}
	return strings.TrimSuffix(text+": "+c.Reason+": "+c.Message, ": ")
}

// Owns reports whether a pod belongs to a workload, going by names alone so
// that it also works once the workload is gone.
func Owns(workload, pod *manifest.Object) bool {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return false
	}
	if manifest.KindOf(workload) == manifest.Deployment {
		return owner.Kind == manifest.ReplicaSet.Kind && owner.Name == workload.GetName()+"-"+pod.GetLabels()["pod-template-hash"]
	}
	return owner.Kind == workload.GetKind() && owner.Name == workload.GetName()
}

// NewReplicaSet picks the one that runs a Deployment's latest template, or returns nil.
func NewReplicaSet(deployment *manifest.Object, replicaSets []*manifest.Object) *manifest.Object {
	const revision = "deployment.kubernetes.io/revision"
	for _, replicaSet := range replicaSets {
		if metav1.IsControlledBy(replicaSet, deployment) && manifest.Annotation(replicaSet, revision) == manifest.Annotation(deployment, revision) {
			return replicaSet
		}
	}
	return nil
}

func isCurrent(o Observation, pod *manifest.Object) bool {
	switch manifest.KindOf(o.Live) {
	case manifest.Deployment:
		return Observed(o.Live) && (!MixesRevisions(o.Live) || o.NewReplicaSet != nil && metav1.IsControlledBy(pod, o.NewReplicaSet))
	case manifest.StatefulSet:
		return Observed(o.Live) && pod.GetLabels()["controller-revision-hash"] == manifest.Text(o.Live, "status", "updateRevision")
	case manifest.DaemonSet:
		return pod.GetLabels()["pod-template-generation"] == manifest.Annotation(o.Live, "deprecated.daemonset.template.generation")
	}
	return true
}

// Causes says why a workload's pods are not ready, the most telling cause first.
func Causes(o Observation, pods []*manifest.Object) []Cause {
	var causes []Cause
	for _, pod := range pods {
		if cause, troubled := causeOf(pod); troubled && pod.GetDeletionTimestamp() == nil {
			cause.Current = isCurrent(o, pod)
			causes = append(causes, cause)
		}
	}
	rank := func(c Cause) int {
		if c.Current {
			return int(c.Severity + Hopeless + 1)
		}
		return int(c.Severity)
	}
	slices.SortFunc(causes, func(a, b Cause) int {
		return cmp.Or(rank(b)-rank(a), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Pod.GetName(), b.Pod.GetName()))
	})
	return causes
}

func causeOf(pod *manifest.Object) (Cause, bool) {
	conditions := conditionsOf(pod)
	if conditions["Ready"].holds() || manifest.Text(pod, "status", "phase") == "Succeeded" {
		return Cause{}, false
	}
	if scheduled := conditions["PodScheduled"]; scheduled.status == "False" {
		return Cause{Pod: pod, Reason: scheduled.reason, Message: scheduled.message}, true
	}
	worst, found := Cause{Pod: pod, Reason: cmp.Or(manifest.Text(pod, "status", "reason"), "Pending")}, false
	for _, status := range slices.Concat(manifest.Items(pod, "status", "initContainerStatuses"), manifest.Items(pod, "status", "containerStatuses")) {
		if cause, troubled := containerCause(pod, status); troubled && (!found || cause.Severity > worst.Severity) {
			worst, found = cause, true
		}
	}
	return worst, true
}

// containerCause gives one name to the states that a crash loop or a pull error alternates between.
func containerCause(pod, status *manifest.Object) (Cause, bool) {
	cause := Cause{Pod: pod, Container: manifest.Text(status, "name")}
	exit := func(state string) string {
		return fmt.Sprintf("exit code %d (%s)", manifest.Number(status, state, "terminated", "exitCode"), manifest.Text(status, state, "terminated", "reason"))
	}
	crashedBefore := manifest.Field(status, "lastState", "terminated") != nil
	switch waiting := manifest.Text(status, "state", "waiting", "reason"); {
	case manifest.Field(status, "ready") == true:
		return Cause{}, false
	case waiting == "CrashLoopBackOff":
		cause.Reason, cause.Message, cause.Severity, cause.Crashed = waiting, exit("lastState"), Failing, true
	case waiting != "":
		cause.Reason = strings.Replace(waiting, "ErrImagePull", "ImagePullBackOff", 1)
		cause.Message, cause.Severity = manifest.Text(status, "state", "waiting", "message"), waitingReasons[cause.Reason]
	case manifest.Field(status, "state", "terminated") == nil:
		cause.Reason = "NotReady"
		if crashedBefore {
			cause.Message, cause.Severity, cause.Crashed = "restarted after "+exit("lastState"), Restarted, true
		}
	case crashedBefore && manifest.Text(pod, "status", "phase") != "Failed":
		cause.Reason, cause.Message, cause.Severity = "CrashLoopBackOff", exit("state"), Failing
	case manifest.Number(status, "state", "terminated", "exitCode") == 0:
		return Cause{}, false
	default:
		cause.Reason, cause.Message, cause.Severity = "Error", exit("state"), Restarted
	}
	return cause, true
}

// Explain lets the most telling cause speak for an unready workload.
func Explain(verdict Verdict, causes []Cause) Verdict {
	if len(causes) == 0 || verdict.Status == Ready || verdict.Status == Unknown {
		return verdict
	}
	switch cause := causes[0]; {
	case verdict.Final:
		verdict.Reason += ": " + cause.Reason
	case cause.Severity >= Failing:
		return Verdict{Status: Failed, Reason: cause.Reason, Final: cause.Severity == Hopeless && cause.Current}
	case cause.Reason == "Unschedulable" || cause.Reason == "CreateContainerConfigError":
		verdict.Reason = cause.Reason
	}
	return verdict
}
