package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/terraform-provider-helm/internal/health"
	"terraform.local/terraform-provider-helm/internal/manifest"
	"terraform.local/terraform-provider-helm/internal/release"
)

type metadataModel struct {
	Name          types.String `tfsdk:"name"`
	Namespace     types.String `tfsdk:"namespace"`
	Chart         types.String `tfsdk:"chart"`
	Version       types.String `tfsdk:"version"`
	AppVersion    types.String `tfsdk:"app_version"`
	Revision      types.Int64  `tfsdk:"revision"`
	FirstDeployed types.Int64  `tfsdk:"first_deployed"`
	LastDeployed  types.Int64  `tfsdk:"last_deployed"`
	Notes         types.String `tfsdk:"notes"`
	Values        types.String `tfsdk:"values"`
}

func (m metadataModel) value() types.Object {
	return objectValue(map[string]attr.Value{
		"name": m.Name, "namespace": m.Namespace, "chart": m.Chart, "version": m.Version, "app_version": m.AppVersion,
		"revision": m.Revision, "first_deployed": m.FirstDeployed, "last_deployed": m.LastDeployed, "notes": m.Notes, "values": m.Values,
	})
}

type driftedModel struct {
	APIVersion string   `tfsdk:"api_version"`
	Kind       string   `tfsdk:"kind"`
	Namespace  string   `tfsdk:"namespace"`
	Name       string   `tfsdk:"name"`
	Change     string   `tfsdk:"change"`
	Paths      []string `tfsdk:"paths"`
}

func (m driftedModel) drift() release.Drift {
	return release.Drift{Ref: manifest.Ref{APIVersion: m.APIVersion, Kind: m.Kind, Namespace: m.Namespace, Name: m.Name}, Change: m.Change, Paths: m.Paths}
}

func refFields(ref manifest.Ref, more map[string]attr.Value) types.Object {
	more["api_version"], more["kind"] = types.StringValue(ref.APIVersion), types.StringValue(ref.Kind)
	more["namespace"], more["name"] = types.StringValue(ref.Namespace), types.StringValue(ref.Name)
	return objectValue(more)
}

func unreadyValue(u release.Unready) types.Object {
	return refFields(u.Ref, map[string]attr.Value{"status": types.StringValue(u.Status.String()), "reason": types.StringValue(u.Reason)})
}

func driftValue(d release.Drift) types.Object {
	return refFields(d.Ref, map[string]attr.Value{"change": types.StringValue(d.Change), "paths": textList(d.Paths)})
}

// setObserved sets the attributes of observedModel.
func (a attributes) setObserved(state *release.State) {
	a.set("status", types.StringValue(state.Status))
	a.set("ready", types.BoolValue(state.Health == health.Ready))
	a.set("health", objectValue(map[string]attr.Value{"status": types.StringValue(state.Health.String()), "unready": objectList(state.Unready, unreadyValue)}))
	a.set("metadata", metadataModel{
		Name: types.StringValue(state.Name), Namespace: types.StringValue(state.Namespace),
		Chart: types.StringValue(state.Chart), Version: types.StringValue(state.Version), AppVersion: types.StringValue(state.AppVersion),
		Revision:      types.Int64Value(int64(state.Revision)),
		FirstDeployed: types.Int64Value(state.FirstDeployed), LastDeployed: types.Int64Value(state.LastDeployed),
		Notes: types.StringPointerValue(state.Notes), Values: types.StringValue(state.Values),
	}.value())
}

// setRelease sets every attribute of the resource that a read refreshes.
func (a attributes) setRelease(state *release.State) {
	a.setObserved(state)
	a.set("id", types.StringValue(state.Name))
	a.set("drifted", objectList(state.Drifted, driftValue))
	a.set("manifest", types.StringPointerValue(state.Manifest))
	a.set("resources", textMapValue(state.Resources))
}
