package provider

import (
	"context"
	"fmt"
	"strings"
	"time"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/release"
)

const (
	previewDiff = "diff"
	previewOff  = "off"

	// What one preview shows at most.
	previewObjects = 40
	previewPaths   = 8
	previewTime    = time.Minute
)

var effectFormats = map[release.Action]string{
	release.Destroy: "! DELETE %s, AND ALL THAT IT HOLDS",
	release.Remove:  "- delete %s",
	release.Add:     "+ create %s",
	release.Change:  "~ change %s",
	release.Abandon: "= keep   %s, outside the release",
}

// showPreview is a warning, not an attribute: a rendering may differ each time, and a planned value may not.
func (c *change) showPreview(ctx context.Context) {
	if c.preview == previewOff || c.clusterUnknown {
		return
	}
	spec, err := c.spec()
	var effects []release.Effect
	if err == nil {
		spec.Deadline = time.Now().Add(previewTime)
		effects, err = c.engine.Preview(ctx, spec, c.Report)
	}
	if err != nil {
		// A template's error can quote values, and which of them are sensitive() only Terraform knows.
		detail := `The chart could not be rendered against the cluster as it is now. The apply may still succeed; preview = "diff" shows the error.`
		if c.preview == previewDiff {
			detail = "The chart could not be rendered against the cluster as it is now: " + c.Clip(err.Error())
		}
		c.warn("will be upgraded, but there is no preview", detail)
		return
	}
	var lines []string
	for _, effect := range effects {
		lines = append(lines, fmt.Sprintf(effectFormats[effect.Action], effect.Ref)+c.describeFields(effect.Fields))
	}
	if spec.Drift.Correct {
		for _, drifted := range c.have.Drifted {
			lines = append(lines, "~ repair: "+describeDrift(drifted.drift()))
		}
	}
	topic := "will be upgraded"
	if len(effects) > 0 && effects[0].Action == release.Destroy {
		topic += ", WHICH DELETES DATA"
	}
	detail := fmt.Sprintf("With the chart %s %s, no object is rendered differently.", c.chart.Name, c.chart.Version)
	if len(lines) > 0 {
		detail = fmt.Sprintf("With the chart %s %s:\n\n  %s", c.chart.Name, c.chart.Version, cluster.JoinLines(lines, previewObjects, "\n  "))
	}
	c.warn(topic, detail)
}

func (c *change) describeFields(fields []release.FieldChange) string {
	if len(fields) == 0 {
		return ""
	}
	lines := make([]string, len(fields))
	for i, field := range fields {
		if lines[i] = c.Clip(field.Path); c.preview == previewDiff {
			lines[i] += ": " + field.From + " -> " + field.To
		}
	}
	indent := "\n" + strings.Repeat(" ", 6)
	return indent + cluster.JoinLines(lines, previewPaths, indent)
}
