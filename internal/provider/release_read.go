package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/release"
)

func (r *releaseResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	have := decode[releaseModel](ctx, req.State, &resp.Diagnostics)
	private := loadPrivate(ctx, req.Private, &resp.Diagnostics)
	// The framework wants an identity even of a resource that is gone, and older state has none.
	setIdentity(ctx, resp.Identity, have.owner(), &resp.Diagnostics)
	if resp.Diagnostics.HasError() || r.clusterUnknown {
		return
	}
	c := r.newCall(ctx, have.owner(), &resp.Diagnostics, have.secrets())
	defer c.finish()

	spec := have.readSpec(private, &resp.Diagnostics)
	spec.WithManifest, spec.Deadline = r.manifest, deadline(ctx, have.Timeouts.Read, &resp.Diagnostics)
	state, err := r.engine.Read(ctx, spec, c.Report)
	refreshed := attributesOf(req.State.Raw)
	switch {
	case errors.Is(err, release.ErrNotFound):
		resp.State.RemoveResource(ctx)
		return
	case errors.Is(err, release.ErrLingering):
		refreshed.set("status", types.StringValue(release.StatusUninstalling))
		refreshed.set("ready", types.BoolValue(false))
	case err != nil:
		c.fail("read", err)
		return
	default:
		refreshed.setRelease(state)
		if have.Chart.IsNull() {
			refreshed.set("chart", types.StringValue(state.Chart))
			refreshed.set("version", types.StringValue(state.Version))
		}
		if have.ChartDigest.IsNull() && private.LocalDigest == "" && !private.Imported {
			private.LocalDigest = r.charts.LocalDigest(ctx, have.source())
		}
		private.with(state).save(ctx, resp.Private, &resp.Diagnostics)
		if !spec.Drift.Correct {
			c.warnOfDrift(state.Drifted)
		}
	}
	refreshed.fillDefaults()
	resp.State.Raw = refreshed.object(req.State.Raw)
}

// readSpec is the Spec of a call that has state but no configuration.
func (m *releaseModel) readSpec(private private, diags *diag.Diagnostics) release.Spec {
	spec := m.spec(diags)
	spec.Memory = private.Memory
	// Only another provider saves state without ready, and it may have made revisions.
	if m.Ready.IsNull() && m.Metadata != nil {
		spec.Memory.Revision, spec.Memory.DeployedAt = int(m.Metadata.Revision.ValueInt64()), m.Metadata.LastDeployed.ValueInt64()
	}
	// With set_wo, hashicorp/helm shows no values at all. After an import, any value may be one.
	hasWriteOnly := !m.SetWORevision.IsNull() || !m.ValuesWORevision.IsNull() || private.Imported ||
		m.Ready.IsNull() && m.Metadata != nil && m.Metadata.Values.ValueString() == "{}"
	if len(m.SetSensitive) > 0 || hasWriteOnly {
		if merged, err := m.visibleValues(); err == nil {
			if spec.Marks = merged.Marks; hasWriteOnly {
				spec.Explained = merged.Tree
			}
		}
	}
	return spec
}

func (c *call) warnOfDrift(drifted []release.Drift) {
	if len(drifted) == 0 {
		return
	}
	lines := make([]string, len(drifted))
	for i, drift := range drifted {
		lines[i] = describeDrift(drift)
	}
	c.warn("has drifted", cluster.Bullets(lines)+"\n\n"+`Set drift = { policy = "correct" } to repair this, or excuse it in drift.ignore.`)
}
