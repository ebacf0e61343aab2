package provider

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"terraform.local/terraform-provider-helm/internal/release"
)

// private is what a resource keeps in state that is none of the user's concern.
type private struct {
	release.Memory
	Unrecorded   bool `json:"unrecorded,omitempty"`
	HasWriteOnly bool `json:"has_write_only,omitempty"`
	// Imported means that the inputs in state say nothing of the release yet.
	Imported bool `json:"imported,omitempty"`
	// Unapplied means that the inputs in state changed while the release was uninstalling.
	Unapplied bool `json:"unapplied,omitempty"`
	// While chart_digest is null, these stand in for it: the record's templates, and a local chart as first seen.
	TemplatesDigest string `json:"templates_digest,omitempty"`
	LocalDigest     string `json:"local_digest,omitempty"`
	// ScriptDigest is that of the post-renderer that made the revision.
	ScriptDigest string `json:"script_digest,omitempty"`
}

const privateKey = "release"

// privateData is the framework's, whose type is internal to it.
type privateData interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

func loadPrivate(ctx context.Context, data privateData, diags *diag.Diagnostics) private {
	var loaded private
	content, problems := data.GetKey(ctx, privateKey)
	if diags.Append(problems...); len(content) > 0 {
		if err := json.Unmarshal(content, &loaded); err != nil {
			diags.AddError("Unreadable private state", fmt.Sprintf("%s. Remove the resource from state and import it again.", err))
		}
	}
	return loaded
}

func (p private) save(ctx context.Context, data privateData, diags *diag.Diagnostics) {
	content, _ := json.Marshal(p) // Plain fields always encode.
	diags.Append(data.SetKey(ctx, privateKey, content)...)
}

// with takes over what a look at the release has found.
func (p private) with(state *release.State) private {
	p.Memory, p.Unrecorded, p.HasWriteOnly, p.TemplatesDigest = state.Memory, state.Unrecorded, state.HasWriteOnly, state.TemplatesDigest
	return p
}

// appliedPrivate is the private state once the configuration has been applied.
func (c *change) appliedPrivate(state *release.State) private {
	return private{ScriptDigest: c.want.postRender().ScriptDigest()}.with(state)
}
