package health

import (
	"strconv"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

type condition struct {
	kind, status, reason, message string
	updated                       string
	// stale means that it speaks of an earlier generation.
	stale bool
}

func (c condition) holds() bool { return c.status == "True" && !c.stale }

// unmet is the verdict on an object that this condition keeps from being ready.
func (c condition) unmet() Verdict {
	if c.stale {
		return notObserved
	}
	return progressing(c.String(), c.message)
}

func (c condition) String() string {
	if c.reason == "" {
		return c.kind + "=" + c.status
	}
	return c.kind + "=" + c.status + " (" + c.reason + ")"
}

var notObserved = progressing("its controller has not seen the latest change", "")

func conditionsOf(o *manifest.Object) map[string]condition {
	return readConditions(manifest.Items(o, "status", "conditions"), o.GetGeneration())
}

func readConditions(items []*manifest.Object, generation int64) map[string]condition {
	conditions := map[string]condition{}
	for _, item := range items {
		observed, known := observedGeneration(item)
		conditions[manifest.Text(item, "type")] = condition{
			kind: manifest.Text(item, "type"), status: manifest.Text(item, "status"),
			reason: manifest.Text(item, "reason"), message: manifest.Text(item, "message"),
			updated: manifest.Text(item, "lastUpdateTime"), stale: known && observed < generation,
		}
	}
	return conditions
}

// observedGeneration also reads a number written as a string, as Argo Rollouts
// writes it. Any other string, such as a hash, says nothing.
func observedGeneration(o *manifest.Object, path ...string) (int64, bool) {
	switch value := manifest.Field(o, append(path, "observedGeneration")...).(type) {
	case int64:
		return value, true
	case string:
		number, err := strconv.ParseInt(value, 10, 64)
		return number, err == nil
	}
	return 0, false
}

// behind reports whether the status says that it is about an earlier generation.
func behind(o *manifest.Object) bool {
	observed, known := observedGeneration(o, "status")
	return known && observed < o.GetGeneration()
}

// Observed reports whether a built-in controller has seen the object's latest spec.
func Observed(o *manifest.Object) bool {
	return manifest.Number(o, "status", "observedGeneration") >= o.GetGeneration()
}
