package health

import (
	"fmt"
	"strings"
	"testing"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

func parse(t *testing.T, text string) *manifest.Object {
	t.Helper()
	objects, err := manifest.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return objects[0]
}

// custom is a custom resource at generation 2.
func custom(t *testing.T, status string) Observation {
	o := parse(t, "{apiVersion: example.com/v1, kind: Widget, metadata: {generation: 2}, status: {"+status+"}}")
	return Observation{Desired: o, Live: o, HasStatus: true}
}

// conditions are written as Type=Status, with an optional @generation.
func conditions(list ...string) string {
	var items []string
	for _, entry := range list {
		entry, generation, _ := strings.Cut(entry, "@")
		kind, status, _ := strings.Cut(entry, "=")
		items = append(items, fmt.Sprintf("{type: %s, status: %q, observedGeneration: %s}", kind, status, generation))
	}
	return "conditions: [" + strings.Join(items, ", ") + "]"
}

func summary(v Verdict) string {
	switch {
	case v.Final:
		return "Final"
	case v.Settling:
		return "Settling"
	}
	return v.Status.String()
}

func TestCustomResources(t *testing.T) {
	for name, c := range map[string]struct{ status, want string }{
		"no status yet":                   {"", "Settling"},
		"Stalled":                         {conditions("Stalled=True", "Ready=False"), "Final"},
		"Stalled on an older spec":        {conditions("Stalled=True@1", "Ready=False@1"), "Progressing"},
		"cert-manager, issued":            {conditions("Ready=True@2"), "Ready"},
		"cert-manager, issuing":           {conditions("Issuing=True@2", "Ready=False@2"), "Progressing"},
		"cert-manager, older spec":        {conditions("Ready=True@1"), "Progressing"},
		"Prometheus, available":           {conditions("Available=True@2", "Reconciled=True@2"), "Ready"},
		"Prometheus, degraded":            {conditions("Available=Degraded@2", "Reconciled=True@2"), "Progressing"},
		"Prometheus, not reconciled":      {conditions("Available=True@2", "Reconciled=False@2"), "Progressing"},
		"Gateway, programmed":             {conditions("Accepted=True@2", "Programmed=True@2"), "Ready"},
		"Gateway, as its CRD defaults it": {conditions("Accepted=Unknown", "Programmed=Unknown"), "Progressing"},
		"route, accepted":                 {"parents: [{" + conditions("Accepted=True@2", "ResolvedRefs=True@2") + "}]", "Ready"},
		"route, missing backend":          {"parents: [{" + conditions("Accepted=True@2", "ResolvedRefs=False@2") + "}]", "Progressing"},
		"Rollout, healthy":                {`observedGeneration: "2", phase: Healthy, ` + conditions("Available=True", "Healthy=True", "Paused=False"), "Ready"},
		"Rollout, older spec":             {`observedGeneration: "1", phase: Healthy`, "Progressing"},
		"Rollout, hashed generation":      {`observedGeneration: 7d4f8b9c, ` + conditions("Available=True"), "Ready"},
		"Rollout, in a canary step":       {`observedGeneration: "2", phase: Paused, ` + conditions("Available=True"), "Progressing"},
		"Rollout, degraded":               {`observedGeneration: "2", phase: Degraded, ` + conditions("Available=True"), "Failed"},
		"CloudNativePG, healthy":          {"phase: Cluster in healthy state, " + conditions("Ready=True", "ContinuousArchiving=True"), "Ready"},
		"CloudNativePG, setting up":       {"phase: Setting up primary, " + conditions("Ready=False"), "Progressing"},
		"External Secrets, synced":        {conditions("Ready=True"), "Ready"},
		"External Secrets, sync error":    {conditions("Ready=False"), "Progressing"},
		"KEDA, idle":                      {conditions("Ready=True", "Active=False", "Fallback=False", "Paused=Unknown"), "Ready"},
		"KEDA, starting":                  {conditions("Ready=Unknown", "Active=Unknown"), "Progressing"},
		"Strimzi, ready with a warning":   {"observedGeneration: 2, " + conditions("Warning=True", "Ready=True"), "Ready"},
		"Strimzi, not ready":              {"observedGeneration: 2, " + conditions("NotReady=True"), "Progressing"},
		"Strimzi, older spec":             {"observedGeneration: 1, " + conditions("Ready=True"), "Progressing"},
		"Crossplane, available":           {conditions("Ready=True", "Synced=True"), "Ready"},
		"Crossplane, change not applied":  {conditions("Ready=True", "Synced=False"), "Progressing"},
		"Crossplane, unhealthy package":   {conditions("Installed=True", "Healthy=False"), "Progressing"},
		"phase Running":                   {"phase: Running", "Ready"},
		"phase pending":                   {"phase: pending", "Progressing"},
		"phase Error":                     {"phase: Error", "Failed"},
	} {
		if got := (Rules{}).Judge(custom(t, c.status)); summary(got) != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestSettling(t *testing.T) {
	unchanged, silent, statusless := custom(t, conditions("Ready=True")), custom(t, ""), custom(t, "")
	unchanged.Before, silent.Settled, statusless.HasStatus = unchanged.Live, true, false
	judge := Rules{}.Judge
	if got := summary(judge(unchanged)) + summary(judge(silent)) + summary(judge(statusless)); got != "SettlingReadyReady" {
		t.Error(got)
	}
}

func TestChecks(t *testing.T) {
	costly := "[1,2,3,4,5,6,7,8,9,10]"
	for range 7 {
		costly = "[1,2,3,4,5,6,7,8,9,10].map(x, " + costly + ")"
	}
	for source, want := range map[string]string{
		"status.phase == 'Up'":                                     "Ready",
		"status.phase == 'Down'":                                   "Progressing",
		"status.missing == 1":                                      "Progressing",
		"spec.size > 1":                                            "Progressing",
		"metadata.generation == 2.0 && kind == 'Widget'":           "Ready",
		"status.conditions.exists(c, c.type == 'Ready')":           "Ready",
		"status.?missing.orValue('') == '' && type(status) == map": "Ready",
		"status.phase":                                             "Final",
		"size(" + costly + ") > 0":                                 "Final",
		"status.phase ==":                                          "Syntax error",
		"1 + 1":                                                    "not true or false",
		"nonsense(status)":                                         "undeclared reference",
	} {
		expression, err := Compile(source)
		got := fmt.Sprint(err)
		if err == nil {
			rules := Rules{Checks: []Check{{Selector: manifest.Selector{Kind: "Widget"}, Ready: expression}}}
			got = summary(rules.Judge(custom(t, "phase: Up, "+conditions("Ready=False"))))
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}

// The simulated node does not go through these states.
func TestPodCauses(t *testing.T) {
	const crashed = "lastState: {terminated: {exitCode: 1}}, "
	for status, want := range map[string]string{
		"containerStatuses: [{" + crashed + "state: {terminated: {exitCode: 1}}}]":      "Failed CrashLoopBackOff",
		"containerStatuses: [{" + crashed + "state: {running: {}}}]":                    "Progressing is not ready",
		"initContainerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]":       "Failed CrashLoopBackOff",
		"containerStatuses: [{state: {waiting: {reason: CreateContainerConfigError}}}]": "Progressing CreateContainerConfigError",
		`conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]`:    "Progressing Unschedulable",
		"phase: Failed, reason: Evicted":                                                "Final failed: Evicted",
	} {
		pod := parse(t, "{apiVersion: v1, kind: Pod, status: {"+status+"}}")
		o := Observation{Desired: pod, Live: pod}
		if got := Explain(Rules{}.Judge(o), Causes(o, []*manifest.Object{pod})); summary(got)+" "+got.Reason != want {
			t.Errorf("%s: got %+v, want %s", status, got, want)
		}
	}
}

func TestJobIsReadyWhileItsTTLRemovesIt(t *testing.T) {
	job := parse(t, "{apiVersion: batch/v1, kind: Job, metadata: {deletionTimestamp: '2030-01-01T00:00:00Z'}, spec: {ttlSecondsAfterFinished: 0}, status: {"+conditions("Complete=True")+"}}")
	if got := (Rules{}).Judge(Observation{Desired: job, Live: job}); got.Status != Ready {
		t.Errorf("got %+v", got)
	}
}
