package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/terraform-provider-helm/internal/release"
)

type releaseDataSource struct{ *shared }

var _ datasource.DataSourceWithConfigure = (*releaseDataSource)(nil)

type releaseDataModel struct {
	nameModel
	observedModel
	Timeout types.Int64 `tfsdk:"timeout"`
}

func (d *releaseDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_release"
}

func (d *releaseDataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.shared, _ = req.ProviderData.(*shared)
}

func (d *releaseDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	described, common := observedAttributes(), chartAttributes()
	described["name"], described["namespace"] = common["name"], common["namespace"]
	described["wait_ready"] = optionalBool("Wait until the release is deployed and every object is ready. Without it, a release that does not exist is an error.", "`false`")
	described["timeout"] = optionalCount("Seconds allowed for `wait_ready`. `0` is no limit.", defaultTimeout)
	attributes := forDataSource(described)
	attributes["namespace"] = filledIn(attributes["namespace"])
	resp.Schema = schema.Schema{MarkdownDescription: "The health of a Helm release, whoever installed it.", Attributes: attributes}
}

func (d *releaseDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	config := decode[releaseDataModel](ctx, req.Config, &resp.Diagnostics)
	spec := release.Spec{Owner: config.owner(), Timeout: secondsOr(config.Timeout, defaultTimeout)}
	if config.addReadiness(&spec, &resp.Diagnostics); resp.Diagnostics.HasError() {
		return
	}
	c := d.newCall(ctx, spec.Owner, &resp.Diagnostics, nil)
	defer c.finish()
	var state *release.State
	var err error
	switch {
	case d.clusterUnknown:
		err = errClusterUnknown
	case spec.WaitReady:
		state, err = d.engine.Await(ctx, spec, c.Report)
	default:
		state, err = d.engine.Read(ctx, spec, c.Report)
	}
	if err != nil {
		c.fail("read", err)
		return
	}
	result := attributesOf(req.Config.Raw)
	result.setObserved(state)
	result.set("namespace", types.StringValue(state.Namespace))
	resp.State.Raw = result.object(req.Config.Raw)
}
