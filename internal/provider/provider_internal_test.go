package provider

import (
	"context"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/manifest"
)

// Only experimental builds of Terraform allow deferral, so no CLI can test this.
func TestUnknownConfigurationDefersWhereAllowed(t *testing.T) {
	p := New("test")()
	var described provider.SchemaResponse
	p.Schema(t.Context(), provider.SchemaRequest{}, &described)
	unknown := tftypes.NewValue(described.Schema.Type().TerraformType(t.Context()), tftypes.UnknownValue)
	var configured provider.ConfigureResponse
	p.Configure(t.Context(), provider.ConfigureRequest{
		Config: tfsdk.Config{Schema: described.Schema, Raw: unknown}, ClientCapabilities: provider.ConfigureProviderClientCapabilities{DeferralAllowed: true},
	}, &configured)
	if configured.Deferred == nil || configured.Diagnostics.HasError() {
		t.Errorf("not deferred: %+v", configured)
	}
}

// No input is known to cause a panic.
func TestPanicIsOneReleasesMaskedError(t *testing.T) {
	for name, work := range map[string]func(*call){
		"in a call":   func(*call) { panic("with hunter2") },
		"in a worker": func(c *call) { c.fail("install", cluster.Each([]int{1}, func(int) error { panic("with hunter2") })) },
	} {
		var diags diag.Diagnostics
		func() {
			c := (&shared{}).newCall(context.Background(), manifest.Owner{Namespace: "a", Name: "b"}, &diags, []string{"hunter2"})
			defer c.finish()
			work(c)
		}()
		if len(diags) != 1 || !strings.Contains(diags[0].Summary(), "a/b") || !strings.Contains(diags[0].Detail(), "with "+manifest.Mask) {
			t.Errorf("%s: %v", name, diags)
		}
	}
}
