// Package health judges whether a Kubernetes object is ready. It does no I/O.
package health

import (
	"slices"
	"time"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

// Status is how an object is doing. Greater is worse.
type Status int

// The statuses, from best to worst.
const (
	Ready Status = iota
	Progressing
	Unknown
	Failed
)

func (s Status) String() string { return [...]string{"Ready", "Progressing", "Unknown", "Failed"}[s] }

// SettleTime is how long a custom resource is given to receive a status.
const SettleTime = 10 * time.Second

// Verdict is the judgement of one object.
type Verdict struct {
	Status Status
	// Reason goes into state, so it has no ages, counts or pod names.
	Reason string
	// Detail is the rest of the story, for diagnostics.
	Detail string
	// Final means that a Failed object will not recover by itself.
	Final bool
	// Settling means that the object will count as ready if nothing is heard within SettleTime.
	Settling bool
}

var ready = Verdict{}

func progressing(reason, detail string) Verdict {
	return Verdict{Status: Progressing, Reason: reason, Detail: detail}
}

func failedForGood(reason, detail string) Verdict {
	return Verdict{Status: Failed, Reason: reason, Detail: detail, Final: true}
}

// Unreadable is the verdict on an object that could not be read.
func Unreadable(err error) Verdict {
	return Verdict{Status: Unknown, Reason: "could not be read", Detail: err.Error()}
}

// Observation is what is known about one object.
type Observation struct {
	// Desired is the object in the manifest, and Live the one in the cluster, if there is one.
	Desired, Live *manifest.Object
	// Before is Live as this run left it when it changed its spec, still with the old status.
	Before *manifest.Object
	// HasStatus means that the kind has a status subresource.
	HasStatus bool
	// Settled means that SettleTime has passed.
	Settled bool
	// AwaitsConsumer means that a claim will not be bound until a pod uses it.
	AwaitsConsumer bool
	// NewReplicaSet is a Deployment's, for Helm3 while a rollout is under way.
	NewReplicaSet *manifest.Object
}

// Rules are a release's additions to the built-in rules.
type Rules struct {
	Checks []Check
	Ignore []manifest.Selector
}

// Ignores reports whether the object does not count.
func (r Rules) Ignores(o *manifest.Object) bool {
	return slices.ContainsFunc(r.Ignore, func(s manifest.Selector) bool { return s.Matches(o) })
}

// Static reports whether the object, once it exists, is ready for good.
func (r Rules) Static(o *manifest.Object) bool {
	if _, checked := r.checkFor(o); checked || manifest.IsCustom(o) {
		return false
	}
	if manifest.KindOf(o) == manifest.Service {
		return !isLoadBalancer(o)
	}
	_, hasRule := builtInRules[manifest.KindOf(o)]
	return !hasRule
}

func (r Rules) checkFor(o *manifest.Object) (Check, bool) {
	i := slices.IndexFunc(r.Checks, func(c Check) bool { return c.Matches(o) })
	if i < 0 {
		return Check{}, false
	}
	return r.Checks[i], true
}

// Judge is the verdict of wait_ready and of every read.
func (r Rules) Judge(o Observation) Verdict {
	if o.Live == nil {
		return missing(o.Desired)
	}
	if o.Live.GetDeletionTimestamp() != nil && !manifest.Expires(o.Live) {
		return progressing("is being deleted", "")
	}
	if check, ok := r.checkFor(o.Desired); ok {
		return check.judge(o)
	}
	if manifest.IsCustom(o.Live) {
		return customResource(o)
	}
	if rule, ok := builtInRules[manifest.KindOf(o.Live)]; ok {
		return rule(o)
	}
	return ready
}

func missing(desired *manifest.Object) Verdict {
	if manifest.Expires(desired) {
		return ready
	}
	return Verdict{Status: Failed, Reason: "does not exist"}
}

var deletedEarly = failedForGood("was deleted before it finished", "")

// Departed is the verdict on a Job as it was when it was deleted.
func Departed(job *manifest.Object) Verdict {
	if verdict := jobCompletion(job); verdict.Status != Progressing {
		return verdict
	}
	return deletedEarly
}

// Hook is the verdict on a hook Job or Pod, which must run to completion.
func Hook(o Observation) Verdict {
	switch {
	case o.Live == nil && manifest.Expires(o.Desired):
		return ready
	case o.Live == nil:
		return deletedEarly
	case manifest.KindOf(o.Live) == manifest.Job:
		return jobCompletion(o.Live)
	}
	switch manifest.Text(o.Live, "status", "phase") {
	case "Succeeded":
		return ready
	case "Failed":
		return podFailed(o.Live)
	}
	return progressing("has not finished", "")
}
