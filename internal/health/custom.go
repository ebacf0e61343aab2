package health

import (
	"reflect"
	"slices"
	"strings"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

// Without a Ready condition, every one of these that an object has must be True.
var goodConditions = []string{"Accepted", "ResolvedRefs", "Programmed", "Reconciled", "Synced", "Installed", "Established", "Available", "Healthy"}

var phases = func() map[string]Status {
	words := map[string]Status{}
	for status, list := range map[Status]string{
		Ready:       "active available bound complete completed deployed established healthy online provisioned ready running succeeded success",
		Progressing: "creating deleting deploying initializing inprogress installing new notready paused pending progressing provisioning reconciling scaling starting terminating unknown updating upgrading waiting",
		Failed:      "degraded error failed failure unhealthy",
	} {
		for word := range strings.FieldsSeq(list) {
			words[word] = status
		}
	}
	return words
}()

func customResource(o Observation) Verdict {
	if verdict, outdated := outdatedStatus(o); outdated {
		return verdict
	}
	if verdict, ok := byStatus(o.Live); ok {
		return verdict
	}
	// Some kinds never get a status, or get one that says nothing about readiness.
	if o.HasStatus && !o.Settled {
		return Verdict{Status: Progressing, Reason: "has no status yet", Settling: true}
	}
	return ready
}

// outdatedStatus spots a status that is about an earlier spec. If a controller
// reports no generation, only time can tell.
func outdatedStatus(o Observation) (Verdict, bool) {
	if behind(o.Live) {
		return notObserved, true
	}
	if o.Before == nil || !o.HasStatus || o.Settled || !reflect.DeepEqual(o.Before.Object["status"], o.Live.Object["status"]) {
		return Verdict{}, false
	}
	verdict := notObserved
	verdict.Settling = true
	return verdict, true
}

func byStatus(o *manifest.Object) (Verdict, bool) {
	conditions := conditionsOf(o)
	if stalled := conditions["Stalled"]; stalled.holds() {
		return failedForGood(stalled.String(), stalled.message), true
	}
	if isReady, ok := conditions["Ready"]; ok && !isReady.holds() {
		return isReady.unmet(), true
	}
	// Strimzi says NotReady in place of Ready=False.
	for _, kind := range []string{"Reconciling", "NotReady"} {
		if conditions[kind].holds() {
			return conditions[kind].unmet(), true
		}
	}
	if _, ok := conditions["Ready"]; ok {
		// Crossplane leaves Ready as it was when a change cannot be applied.
		if synced := conditions["Synced"]; synced.status == "False" {
			return synced.unmet(), true
		}
		return ready, true
	}
	phase := manifest.Text(o, "status", "phase")
	status, knownPhase := phases[strings.ToLower(phase)]
	if status != Ready {
		return Verdict{Status: status, Reason: "phase is " + phase, Detail: manifest.Text(o, "status", "message")}, true
	}
	verdict, knownConditions := byGoodConditions(o, conditions)
	return verdict, knownPhase || knownConditions
}

func byGoodConditions(o *manifest.Object, own map[string]condition) (verdict Verdict, found bool) {
	sets := []map[string]condition{own}
	// Gateway API routes and policies have their conditions once per parent.
	for _, parent := range slices.Concat(manifest.Items(o, "status", "parents"), manifest.Items(o, "status", "ancestors")) {
		sets = append(sets, readConditions(manifest.Items(parent, "conditions"), o.GetGeneration()))
	}
	for _, conditions := range sets {
		for _, kind := range goodConditions {
			c, ok := conditions[kind]
			if ok && !c.holds() {
				return c.unmet(), true
			}
			found = found || ok
		}
	}
	return ready, found
}
