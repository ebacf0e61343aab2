package provider_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// world is a configuration and a chart, from which the cluster's contents follow.
type world struct {
	key, edition  string
	extra, asYAML bool
	timeout       int
	late          bool
}

func (w world) config() string {
	key := fmt.Sprintf("%q", w.key)
	if w.late {
		key = "terraform_data.late.output"
	}
	values := fmt.Sprintf(`set = [{ name = "key", value = %s }, { name = "extra", value = %t }]`, key, w.extra)
	if w.asYAML {
		values = fmt.Sprintf(`values = [yamlencode({ key = %s, extra = %t })]`, key, w.extra)
	}
	return fmt.Sprintf("resource \"terraform_data\" \"late\" {\ninput = %q\ntriggers_replace = %d\n}\n", w.key, w.timeout) +
		release(correcting, noDeletionWait, values, fmt.Sprint("timeout = ", w.timeout))
}

// Terraform itself fails a step whose plan or result is inconsistent, or after which the plan is not empty.
func TestRandomChangesAlwaysConverge(t *testing.T) {
	each(t, map[string]uint64{"seed 1": 1, "seed 2": 2, "seed 3": 3}, func(f *fixture, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		if f.create(crd()); seed%2 == 0 {
			f.provider += "\nexperiments = { manifest = true }"
		}
		w := world{key: "k", edition: "e", timeout: 100}
		var outside []func()
		elsewhere := func(change func()) func() { return func() { outside = append(outside, change) } }
		// Each can follow any other, whatever that deleted.
		edit := func(ref, change string) func() {
			return elsewhere(func() {
				if f.get(ref) != nil {
					f.patch(ref, change)
				}
			})
		}
		changes := map[string]func(){
			"value":    func() { w.key += "k" },
			"object":   func() { w.extra = !w.extra },
			"spelling": func() { w.asYAML = !w.asYAML },
			"unknown":  func() { w.late, w.timeout = !w.late, w.timeout+1 },
			"setting":  func() { w.timeout++ },
			"chart":    func() { w.edition += "e" },
			"edit":     edit("ConfigMap/settings", "data: {key: edited}"),
			"edit CR":  edit("Widget/first", "spec: {edition: null}"),
			"upgrade":  elsewhere(func() { f.helmInstall("--set=key=theirs,extra=true") }),
			"rollback": elsewhere(func() { f.helm("rollback", "app", "1") }),
			"delete": elsewhere(func() {
				if f.get("Widget/first") != nil {
					f.delete("Widget/first")
				}
			}),
		}
		names := slices.Sorted(maps.Keys(changes))
		var steps []step
		for i := range 9 {
			var chosen []string
			for outside = nil; i > 0 && len(chosen) <= random.IntN(3); {
				chosen = append(chosen, names[random.IntN(len(names))])
				changes[chosen[len(chosen)-1]]()
			}
			now, meddling := w, outside
			steps = append(steps, step{config: now.config(), state: attrs{"drifted.#": "0", "ready": "true"}, before: func() {
				f.Logf("changes: %q", chosen)
				for _, change := range meddling {
					change()
				}
				f.chart(settings, configMap("random", "{{ randAlphaNum 8 }}"), when("extra", configMap("extra", "true")), widget("first", "edition: "+now.edition))
			}, then: func() {
				f.has("ConfigMap/settings", "data.key", now.key)
				f.has("Widget/first", "spec.edition", now.edition)
				f.has("ConfigMap/extra", "data.key", map[bool]string{true: "true"}[now.extra])
			}})
		}
		f.run(steps...)
	})
}
