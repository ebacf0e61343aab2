package provider

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
)

// switches are boolean arguments whose default is stored in state, as hashicorp/helm stores it.
type switches map[string]struct {
	on          bool
	description string
}

// chartSwitches are those that helm_template has too.
var chartSwitches = switches{
	"atomic":                     {false, "If an install fails, remove what it created; if an upgrade fails, roll it back. Implies `wait`."},
	"create_namespace":           {false, "Create the namespace if it does not exist. It is never deleted."},
	"dependency_update":          {false, "Run `helm dependency update` in a local chart whose `charts/` lacks a dependency."},
	"disable_openapi_validation": {false, "Let the API server drop unknown fields without a warning."},
	"disable_webhooks":           {false, "Do not run the chart's hooks, apart from its tests under `run_tests`. Despite its name, it has nothing to do with admission webhooks."},
	"pass_credentials":           {false, "Also send the repository's password to other hosts that its index points at."},
	"render_subchart_notes":      {true, "Include the subcharts' notes."},
	"replace":                    {false, "Install over someone else's failed release of the same name."},
	"reset_values":               {false, "Cancel `reuse_values`. Without `reuse_values`, every upgrade already starts from the chart's own values."},
	"reuse_values":               {false, "On upgrade, merge the values over the last revision's. A value that is removed here then stays."},
	"skip_crds":                  {false, "Do not install `crds/` or `crd-install` hooks."},
	"verify":                     {false, "Check the chart's provenance file against `keyring`."},
	"wait":                       {true, "Wait as Helm 3's `--wait` does, which is less strict than `wait_ready`."},
}

var releaseSwitches = switches{
	"cleanup_on_fail":   {false, "If an upgrade fails, delete the objects that it created."},
	"disable_crd_hooks": {false, "Do not install the CRDs of Helm 2's `crd-install` hooks."},
	"force_update":      {false, "Upgrade objects by replacing them whole instead of patching them."},
	"lint":              {false, "Run `helm lint` in each plan that installs or upgrades."},
	"recreate_pods":     {false, "Delete the pods of the release's workloads on each upgrade and rollback."},
	"take_ownership":    {false, "Adopt objects that already exist, even another release's."},
	"upgrade_install":   {false, "If the release already exists, upgrade it and take it over instead of failing."},
	"wait_for_jobs":     {false, "Under `wait`, also wait for Jobs to complete."},
}

func (s switches) attributes() map[string]schema.Attribute {
	attributes := map[string]schema.Attribute{}
	for name, option := range s {
		attribute := optionalBool(option.description, fmt.Sprintf("`%t`", option.on))
		attribute.Computed, attribute.Default = true, booldefault.StaticBool(option.on)
		attributes[name] = attribute
	}
	return attributes
}
