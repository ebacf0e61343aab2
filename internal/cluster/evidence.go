package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/fields"

	"terraform.local/terraform-provider-helm/internal/health"
	"terraform.local/terraform-provider-helm/internal/manifest"
)

// What a failed wait shows, however many objects and pods there are.
const (
	detailedObjects = 5
	eventsPerObject = 4
	logLines        = 10
	logBytes        = 256 << 10
)

// How long the search for evidence may take, and how long once the operation has been told to stop.
const evidenceTime, lastEvidenceTime = 20 * time.Second, 4 * time.Second

// Describe is one object and why it is not ready.
func (r *Report) Describe(f Finding) string {
	text := f.Ref.String() + ": " + f.Reason
	if f.Detail != "" {
		text += " (" + r.Clip(f.Detail) + ")"
	}
	if len(f.Causes) > 0 {
		text += "\n      " + r.Clip(f.Causes[0].String())
	}
	if len(f.Causes) > 0 && !f.Causes[0].Current && f.Key().GroupKind == manifest.StatefulSet && health.Observed(f.Live) {
		text += "\n      That pod is of an earlier revision. A StatefulSet does not replace one that is not ready: delete it."
	}
	if len(f.Causes) > 1 {
		text += fmt.Sprintf("\n      other unready pods: %d", len(f.Causes)-1)
	}
	return text
}

func (s *Session) gatherEvidence(ctx context.Context, findings []Finding) string {
	ctx, cancel := Outlive(ctx, evidenceTime, lastEvidenceTime)
	defer cancel()
	lines := make([]string, len(findings))
	listed := make([]int, min(len(findings), maxListed))
	for i := range listed {
		listed[i] = i
	}
	worstFirst := func(a, b Finding) int { return int(b.Status - a.Status) }
	slices.SortStableFunc(findings, worstFirst)
	_ = Each(listed, func(i int) error {
		if findings[i].Causes == nil {
			s.explain(ctx, &findings[i])
		}
		return nil
	})
	slices.SortStableFunc(findings, worstFirst)
	_ = Each(listed, func(i int) error {
		lines[i] = s.Describe(findings[i])
		if i < detailedObjects {
			lines[i] += s.recentWarnings(ctx, findings[i]) + s.logTail(ctx, findings[i].Causes)
		}
		return nil
	})
	return Bullets(lines)
}

func (s *Session) recentWarnings(ctx context.Context, f Finding) string {
	about := []*manifest.Object{f.Live}
	if len(f.Causes) > 0 && f.Causes[0].Pod != f.Live {
		about = append(about, f.Causes[0].Pod)
	}
	var found []*manifest.Object
	for _, object := range about {
		if object != nil {
			warnings, _ := s.eventsOf(ctx, object, fields.Set{"type": "Warning"})
			found = append(found, warnings...)
		}
	}
	when := func(event *manifest.Object) string {
		return cmp.Or(manifest.Text(event, "lastTimestamp"), manifest.Text(event, "eventTime"))
	}
	slices.SortStableFunc(found, func(a, b *manifest.Object) int { return cmp.Compare(when(a), when(b)) })
	var lines []string
	for _, event := range found {
		lines = append(lines, "\n      event "+s.Clip(manifest.Text(event, "reason")+": "+manifest.Text(event, "message")))
	}
	lines = slices.Compact(lines)
	return strings.Join(lines[max(0, len(lines)-eventsPerObject):], "")
}

func (s *Session) logTail(ctx context.Context, causes []health.Cause) string {
	if len(causes) == 0 || causes[0].Container == "" {
		return ""
	}
	cause := causes[0]
	read := func(previous bool) ([]byte, error) {
		return s.discovery.RESTClient().Get().AbsPath("/api/v1").Namespace(cause.Pod.GetNamespace()).Resource("pods").
			Name(cause.Pod.GetName()).SubResource("log").Param("container", cause.Container).Param("previous", strconv.FormatBool(previous)).
			Param("tailLines", strconv.Itoa(logLines)).Param("limitBytes", strconv.Itoa(logBytes)).DoRaw(ctx)
	}
	log, err := read(cause.Crashed)
	if err != nil && cause.Crashed {
		log, err = read(false)
	}
	if err != nil || len(log) == 0 {
		return ""
	}
	lines := slices.Collect(strings.Lines(s.Text(string(log))))
	if len(log) >= logBytes {
		lines = lines[:len(lines)-1] // It may end in half a secret.
	}
	var text strings.Builder
	text.WriteString("\n      log of container " + cause.Container + ":")
	for _, line := range lines[max(0, len(lines)-logLines):] {
		text.WriteString("\n        | " + s.Clip(line))
	}
	return text.String()
}
