// Package provider is the Terraform side: schemas, plans and diagnostics.
package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"terraform.local/terraform-provider-helm/internal/chart"
	"terraform.local/terraform-provider-helm/internal/release"
)

// New returns the provider's factory.
func New(version string) func() provider.Provider {
	return func() provider.Provider { return &helmProvider{version: version} }
}

type helmProvider struct{ version string }

// shared is what a configured provider gives its resources and data sources.
type shared struct {
	engine *release.Engine
	charts *chart.Resolver
	// clusterUnknown and chartsUnknown mean that the settings for them are not
	// known until apply. Nothing may be asked of them until then.
	clusterUnknown, chartsUnknown bool
	// manifest is the experiment, and manifestUnknown means that it may be on.
	manifest, manifestUnknown bool

	preview string
	secrets []string
}

func (p *helmProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "helm", p.version
}

func (p *helmProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{func() resource.Resource { return &releaseResource{} }}
}

func (p *helmProvider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		func() datasource.DataSource { return &releaseDataSource{} },
		func() datasource.DataSource { return &templateDataSource{} },
	}
}

func (p *helmProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	if !req.Config.Raw.IsFullyKnown() && req.ClientCapabilities.DeferralAllowed {
		resp.Deferred = &provider.Deferred{Reason: provider.DeferredReasonProviderConfigUnknown}
		return
	}
	config := decode[providerModel](ctx, req.Config, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	userAgent := "terraform-provider-helm/" + p.version
	settings, err := config.engineSettings(userAgent)
	var engine *release.Engine
	if err == nil {
		engine, err = release.NewEngine(settings)
	}
	if err != nil {
		resp.Diagnostics.AddError("Invalid provider configuration", sentence(err.Error()))
		return
	}
	given := attributesOf(req.Config.Raw)
	configured := &shared{
		engine:          engine,
		charts:          chart.NewResolver(config.chartSettings(userAgent)),
		clusterUnknown:  !given.known("kubernetes", "helm_driver"),
		chartsUnknown:   !given.known("registries", "plugins_path", "registry_config_path", "repository_config_path", "repository_cache"),
		manifest:        config.Experiments != nil && config.Experiments.Manifest.ValueBool(),
		manifestUnknown: !given.known("experiments"),
		preview:         config.Preview.ValueString(),
		secrets:         config.secrets(settings),
	}
	resp.ResourceData, resp.DataSourceData = configured, configured
}
