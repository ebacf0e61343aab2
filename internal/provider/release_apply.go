package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform.local/terraform-provider-helm/internal/release"
)

func (r *releaseResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	c := r.newChange(ctx, req.Config, req.Plan, resp.State, &resp.Diagnostics)
	if c == nil {
		return
	}
	defer c.finish()
	state, err := c.create(ctx)
	if failure, ok := errors.AsType[*release.Failure](err); ok && failure.Outcome == release.Tracked {
		state = failure.State
	}
	if err != nil {
		c.fail("install", err)
	}
	if state != nil {
		resp.State.Raw = c.applied(req.Plan.Raw, state)
		c.appliedPrivate(state).save(ctx, resp.Private, &resp.Diagnostics)
		setIdentity(ctx, resp.Identity, state.Owner, &resp.Diagnostics)
	}
}

func (c *change) create(ctx context.Context) (*release.State, error) {
	if c.clusterUnknown {
		return nil, errClusterUnknown
	}
	spec, err := c.spec()
	if err != nil {
		return nil, err
	}
	spec.Deadline = deadline(ctx, c.want.Timeouts.Create, c.diags)
	bounded, cancel := spec.Bound(ctx)
	defer cancel()
	if c.chart, err = c.resolve(bounded, c.want.source()); err != nil {
		return nil, err
	}
	if err := c.checkChartIsPlanned(); err != nil {
		return nil, err
	}
	spec.Chart = c.chart
	return c.engine.Create(ctx, spec, c.Report)
}

func (c *change) checkChartIsPlanned() error {
	planned := c.planned["chart_digest"]
	if c.chart == nil || !planned.IsKnown() || planned.IsNull() || planned.Equal(tftypes.NewValue(tftypes.String, c.chart.Digest)) {
		return nil
	}
	return fmt.Errorf("the chart moved after the plan was made: it is now %s %s, with other content. Nothing was changed. Plan again", c.chart.Name, c.chart.Version)
}

// applied fills in what the plan left unknown. Whatever else has changed since is for the next read.
func (c *change) applied(plan tftypes.Value, state *release.State) tftypes.Value {
	actual := attributesOf(plan)
	actual.setRelease(state)
	actual.set("version", types.StringValue(state.Version))
	actual.setNull("description", "chart_digest")
	if c.chart != nil {
		actual.set("chart_digest", types.StringValue(c.chart.Digest))
	}
	result := attributesOf(plan)
	for _, name := range computedAttributes {
		result[name] = replaceUnknown(result[name], func(path *tftypes.AttributePath, _ tftypes.Value) tftypes.Value {
			found, _, _ := tftypes.WalkAttributePath(actual[name], path)
			return found.(tftypes.Value)
		})
	}
	// A failed create is saved too, and must not claim to be deployed.
	result.copyFrom(actual, "status")
	return result.object(plan)
}

func (r *releaseResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	c := r.newChange(ctx, req.Config, req.Plan, req.State, &resp.Diagnostics)
	if c == nil {
		return
	}
	defer c.finish()
	c.private = loadPrivate(ctx, req.Private, &resp.Diagnostics)
	setIdentity(ctx, resp.Identity, c.release, &resp.Diagnostics)
	if c.have.Status.ValueString() == release.StatusUninstalling {
		// A failed pre-delete hook may yet bring the release back, as it was.
		c.private.Unapplied = c.private.Unapplied || c.planned.differ(c.prior, slices.Concat(valueArguments, otherInputs)...)
		c.private.save(ctx, resp.Private, &resp.Diagnostics)
		resp.State.Raw = req.Plan.Raw
		return
	}
	state, err := c.update(ctx)
	switch {
	case err != nil:
		// The prior inputs stay, so the next plan tries again.
		c.fail("upgrade", err)
		if failure, ok := errors.AsType[*release.Failure](err); ok && failure.State != nil {
			c.prior.setRelease(failure.State)
			resp.State.Raw = c.prior.object(req.State.Raw)
			c.rememberFailure(failure.State)
		}
	case state == nil:
		resp.State.Raw, c.private.Imported = req.Plan.Raw, false
	default:
		if c.answer != helmRuns {
			state.Status = c.have.Status.ValueString()
		}
		resp.State.Raw, c.private = c.applied(req.Plan.Raw, state), c.appliedPrivate(state)
	}
	c.private.save(ctx, resp.Private, &resp.Diagnostics)
}

// rememberFailure lets a rollback stand for the prior inputs only if the revision that it restored did.
func (c *change) rememberFailure(state *release.State) {
	c.private.Instance = state.Memory.Instance
	if c.have.Metadata != nil && int(c.have.Metadata.Revision.ValueInt64()) == c.private.Revision {
		c.private.Memory = state.Memory
	}
}

// update returns no state if it did not need to look at the release.
func (c *change) update(ctx context.Context) (*release.State, error) {
	limit := release.Spec{Deadline: deadline(ctx, c.want.Timeouts.Update, c.diags)}
	bounded, cancel := limit.Bound(ctx)
	defer cancel()
	if err := c.decide(bounded); err != nil {
		return nil, err
	}
	if err := c.checkChartIsPlanned(); err != nil {
		return nil, err
	}
	spec, err := c.spec()
	if err != nil {
		return nil, err
	}
	spec.Deadline = limit.Deadline
	if c.answer != helmRuns {
		adjustment := release.Adjustment{ApplyCRDs: c.appliesCRDs(), Wait: spec.WaitReady && c.planned.differ(c.prior, "wait_ready", "readiness")}
		if !adjustment.ApplyCRDs && c.planned.known(computedAttributes...) {
			return nil, nil
		}
		// Waiting for what has drifted would be in vain.
		look := adjustment
		look.Wait = look.Wait && c.answer != helmRunsOnDrift
		state, err := c.engine.Adjust(ctx, spec, look, c.Report)
		switch {
		case err != nil:
			return nil, err
		case c.answer == helmRunsOnDrift && len(state.Drifted) > 0:
			c.answer = helmRuns
		case look != adjustment:
			return c.engine.Adjust(ctx, spec, release.Adjustment{Wait: true}, c.Report)
		default:
			return state, nil
		}
	}
	return c.engine.Upgrade(ctx, spec, c.Report)
}

func (r *releaseResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	have := decode[releaseModel](ctx, req.State, &resp.Diagnostics)
	private := loadPrivate(ctx, req.Private, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	c := r.newCall(ctx, have.owner(), &resp.Diagnostics, have.secrets())
	defer c.finish()
	if r.clusterUnknown {
		c.fail("uninstall", errClusterUnknown)
		return
	}
	spec := have.readSpec(private, &resp.Diagnostics)
	spec.Deadline = deadline(ctx, have.Timeouts.Delete, &resp.Diagnostics)
	if err := r.engine.Delete(ctx, spec, c.Report); err != nil {
		c.fail("uninstall", err)
		if failure, ok := errors.AsType[*release.Failure](err); ok && failure.Outcome == release.Uninstalling {
			kept := attributesOf(req.State.Raw)
			kept.set("status", types.StringValue(release.StatusUninstalling))
			resp.State.Raw = kept.object(req.State.Raw)
		}
	}
}
