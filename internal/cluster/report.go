package cluster

import (
	"slices"
	"strings"
	"sync"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

// Warning is something that a user should know although nothing failed.
type Warning struct {
	// Topic completes a sentence that begins with the release's name.
	Topic string
	Lines []string
}

// Report collects what one operation has to say besides its result.
type Report struct {
	manifest.Redactor
	// Progress receives lines that are already redacted.
	Progress func(string)

	mu       sync.Mutex
	warnings []Warning
}

// Warn adds a line to the warning on a topic.
func (r *Report) Warn(topic, line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.warnings, func(w Warning) bool { return w.Topic == topic })
	if i < 0 {
		r.warnings = append(r.warnings, Warning{Topic: topic, Lines: []string{line}})
	} else if !slices.Contains(r.warnings[i].Lines, line) {
		r.warnings[i].Lines = append(r.warnings[i].Lines, line)
	}
}

// Warnings returns the warnings so far. They are not redacted.
func (r *Report) Warnings() []Warning {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.warnings)
}

// Log reports progress.
func (r *Report) Log(line string) { r.Progress(r.Text(line)) }

// Clip makes one short line of text from the cluster. It masks first, since
// half a secret can no longer be recognised.
func (r *Report) Clip(text string) string {
	const limit = 300
	text = strings.Map(func(c rune) rune {
		if c < ' ' {
			return ' '
		}
		return c
	}, strings.TrimSpace(r.Text(text)))
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return text
}
