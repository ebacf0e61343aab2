package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform.local/terraform-provider-helm/internal/release"
)

// ImportState leaves the rest to Read.
func (r *releaseResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	var name nameModel
	if req.ID == "" && req.Identity != nil {
		var identity identityModel
		resp.Diagnostics.Append(req.Identity.Get(ctx, &identity)...)
		name = nameModel{Name: identity.ReleaseName, Namespace: identity.Namespace}
	} else if namespace, release, ok := strings.Cut(req.ID, "/"); ok && namespace != "" {
		name = nameModel{Name: types.StringValue(release), Namespace: types.StringValue(namespace)}
	}
	owner := name.owner()
	if release.ValidateName(owner.Name) != nil || validNamespace.check(owner.Namespace) != nil {
		resp.Diagnostics.AddError("Invalid import id", `A release is imported as "namespace/name", or by an identity with release_name and namespace.`)
		return
	}
	if r.clusterUnknown {
		r.newCall(ctx, owner, &resp.Diagnostics, nil).fail("import", errClusterUnknown)
		return
	}
	content, _ := json.Marshal(map[string]string{"name": owner.Name, "namespace": owner.Namespace}) // Strings always encode.
	openState(ctx, &tfprotov6.RawState{JSON: content}, schemaVersion, &resp.State, &resp.Diagnostics)
	private{Imported: true}.save(ctx, resp.Private, &resp.Diagnostics)
	setIdentity(ctx, resp.Identity, owner, &resp.Diagnostics)
}

func (r *releaseResource) UpgradeState(context.Context) map[int64]resource.StateUpgrader {
	upgraders := map[int64]resource.StateUpgrader{}
	for version := range int64(schemaVersion) {
		upgraders[version] = resource.StateUpgrader{StateUpgrader: func(ctx context.Context, req resource.UpgradeStateRequest, resp *resource.UpgradeStateResponse) {
			openState(ctx, req.RawState, version, &resp.State, &resp.Diagnostics)
		}}
	}
	return upgraders
}

func (r *releaseResource) MoveState(context.Context) []resource.StateMover {
	return []resource.StateMover{{StateMover: func(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
		if req.SourceTypeName != "helm_release" || req.SourceSchemaVersion > schemaVersion {
			return
		}
		if openState(ctx, req.SourceRawState, req.SourceSchemaVersion, &resp.TargetState, &resp.Diagnostics); resp.Diagnostics.HasError() {
			return
		}
		loadPrivate(ctx, req.SourcePrivate, &resp.Diagnostics).save(ctx, resp.TargetPrivate, &resp.Diagnostics)
		setIdentity(ctx, resp.TargetIdentity, decode[releaseModel](ctx, resp.TargetState, &resp.Diagnostics).owner(), &resp.Diagnostics)
	}}}
}

// openState reads any version's state. What it lacks is null or the default, and what we lack is dropped.
func openState(ctx context.Context, raw *tfprotov6.RawState, version int64, state *tfsdk.State, diags *diag.Diagnostics) {
	content := raw.JSON
	var err error
	if version < schemaVersion {
		content, err = blocksToAttributes(content)
	}
	if err == nil {
		options := tfprotov6.UnmarshalOpts{ValueFromJSONOpts: tftypes.ValueFromJSONOpts{IgnoreUndefinedAttributes: true}}
		state.Raw, err = tfprotov6.RawState{JSON: content}.UnmarshalWithOpts(state.Schema.Type().TerraformType(ctx), options)
	}
	if err != nil {
		diags.AddError("Unreadable helm_release state", fmt.Sprintf("State of schema version %d: %s.", version, err))
		return
	}
	opened := attributesOf(state.Raw)
	opened.fillDefaults()
	state.Raw = opened.object(state.Raw)
}

// blocksToAttributes converts the blocks of hashicorp/helm 2, each of which is a list in its state.
func blocksToAttributes(content []byte) ([]byte, error) {
	if content == nil {
		return nil, errors.New("it is in the format of Terraform 0.11. Refresh it once with hashicorp/helm 2")
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(content, &fields); err != nil {
		return nil, err
	}
	for name, single := range map[string]bool{"metadata": true, "postrender": true, "set": false, "set_list": false, "set_sensitive": false} {
		var blocks []json.RawMessage
		if fields[name] != nil {
			if err := json.Unmarshal(fields[name], &blocks); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		if len(blocks) == 0 {
			delete(fields, name)
		} else if single {
			fields[name] = blocks[0]
		}
	}
	return json.Marshal(fields)
}

// fillDefaults covers arguments that are newer than the state, whose default would otherwise plan an update.
func (a attributes) fillDefaults() {
	for _, group := range []switches{chartSwitches, releaseSwitches} {
		for name, s := range group {
			if a[name].IsNull() {
				a.set(name, types.BoolValue(s.on))
			}
		}
	}
	for name, otherwise := range map[string]int64{"timeout": defaultTimeout, "max_history": 0} {
		if a[name].IsNull() {
			a.set(name, types.Int64Value(otherwise))
		}
	}
}
