package provider

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/manifest"
	"terraform.local/terraform-provider-helm/internal/release"
	"terraform.local/terraform-provider-helm/internal/values"
)

// call is one request from Terraform about one release. All that it says
// passes through here, and is masked.
type call struct {
	*cluster.Report
	release manifest.Owner
	diags   *diag.Diagnostics
}

func (s *shared) newCall(ctx context.Context, release manifest.Owner, diags *diag.Diagnostics, secrets []string) *call {
	report := &cluster.Report{Progress: func(line string) { tflog.Info(ctx, release.String()+": "+line) }}
	report.Add(s.secrets...)
	report.Add(secrets...)
	return &call{Report: report, release: release, diags: diags}
}

// finish is deferred. It passes the warnings on, and turns a panic into this release's error.
func (c *call) finish() {
	if cause := recover(); cause != nil {
		c.fail("handle", cluster.Panicked(cause))
	}
	for _, warning := range c.Warnings() {
		detail := sentence(warning.Lines[0])
		if !strings.HasSuffix(warning.Lines[0], ".") || len(warning.Lines) > 1 {
			detail = cluster.Bullets(warning.Lines)
		}
		c.warn(warning.Topic, detail)
	}
}

// warn names the release in the summary, since Terraform folds warnings that share one.
func (c *call) warn(topic, detail string) {
	c.diags.AddWarning(fmt.Sprintf("Release %s %s", c.release, topic), c.Text(detail))
}

func (c *call) warnOfValues(merged *values.Merged) {
	for _, warning := range merged.Warnings {
		c.Warn("has values that may not mean what they say", warning.Error()+".")
	}
}

// fail reports what happened, what that left behind, and what to do next.
func (c *call) fail(verb string, err error) {
	cause := sentence(err.Error())
	if errors.Is(err, context.Canceled) {
		cause = "Interrupted: " + err.Error()
	}
	paragraphs := []string{cause}
	if taken, ok := errors.AsType[*release.NameTakenError](err); ok {
		paragraphs = append(paragraphs, fmt.Sprintf(importAdvice, taken.Owner.String()))
	}
	if failure, ok := errors.AsType[*release.Failure](err); ok {
		if failure.Remediation != nil {
			paragraphs = append(paragraphs, "Recovering from that failed too: "+failure.Remediation.Error())
		}
		if advice := outcomeAdvice[failure.Outcome]; advice != "" {
			paragraphs = append(paragraphs, advice)
		}
		if len(failure.Stays) > 0 {
			paragraphs = append(paragraphs, "These stay by design:", cluster.Bullets(failure.Stays))
		}
	}
	c.diags.AddError(fmt.Sprintf("Could not %s release %s", verb, c.release), c.Text(strings.Join(paragraphs, "\n\n")))
}

const importAdvice = `To manage it with this resource, import it, with the resource's address after "to":

  import {
    to = helm_release.NAME
    id = %q
  }

Or set upgrade_install = true to take it over, or choose another name.`

var outcomeAdvice = map[release.Outcome]string{
	release.Removed: "What this run created has been removed, and nothing was saved in state. The next apply installs afresh.",
	release.Tracked: "The release is left in place for inspection, and is saved in state as tainted, so the next apply uninstalls it and installs it again. " +
		"To keep its objects, run `terraform untaint` on the resource: the next apply then upgrades it in place.",
	release.Resumable:  "Nothing that existed before this run was deleted, and nothing was saved in state. The next apply resumes the install.",
	release.LeftFailed: "The revision is marked failed and was not rolled back. The next apply upgrades again.",
	release.RolledBack: "The release was rolled back to the revision that was deployed. The next apply upgrades again.",
	release.Intact:     "Nothing was deleted, and the release stays in state. To destroy it without its hooks, first apply disable_webhooks = true.",
	release.Uninstalling: `The release stays in state, and the next destroy carries on from here. If it does not finish by itself:

  - Mend whatever should remove the finalizers, or remove them yourself if you know that is safe.
  - Apply a longer timeout, or deletion = { ordered = false }, or disable_webhooks = true,
    and destroy again. While a release is uninstalling, these update in place.
  - To give up on what is left, apply wait_for_deletion = false and destroy again.
  - If the resource is tainted, run terraform untaint before any such apply.`,
}

// sentence capitalises a Go error's text and ends it with a full stop, unless it ends in a list.
func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	// A name such as set_list[0] or ./chart keeps its spelling.
	if word, _, _ := strings.Cut(text, " "); !strings.ContainsAny(word, "_[./") {
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	if !strings.Contains(text, "\n") && !strings.HasSuffix(text, ".") {
		text += "."
	}
	return text
}

func describeDrift(d release.Drift) string {
	switch d.Change {
	case release.DriftRevision:
		return "someone else upgraded the release or rolled it back"
	case release.DriftEdited:
		return fmt.Sprintf("%s was edited: %s", d.Ref, cluster.JoinLines(d.Paths, previewPaths, ", "))
	}
	return d.Ref.String() + " was deleted"
}
