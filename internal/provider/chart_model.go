package provider

import (
	"cmp"
	"os"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/terraform-provider-helm/internal/chart"
	"terraform.local/terraform-provider-helm/internal/manifest"
	"terraform.local/terraform-provider-helm/internal/release"
	"terraform.local/terraform-provider-helm/internal/values"
)

// nameModel names a release.
type nameModel struct {
	Name      types.String `tfsdk:"name"`
	Namespace types.String `tfsdk:"namespace"`
}

func defaultNamespace() string { return cmp.Or(os.Getenv("HELM_NAMESPACE"), "default") }

func (m nameModel) owner() manifest.Owner {
	return manifest.Owner{Name: m.Name.ValueString(), Namespace: cmp.Or(m.Namespace.ValueString(), defaultNamespace())}
}

// chartModel is what helm_release and helm_template share: a chart, and how to render it.
type chartModel struct {
	nameModel

	Chart              types.String `tfsdk:"chart"`
	Repository         types.String `tfsdk:"repository"`
	Version            types.String `tfsdk:"version"`
	Devel              types.Bool   `tfsdk:"devel"`
	RepositoryUsername types.String `tfsdk:"repository_username"`
	RepositoryPassword types.String `tfsdk:"repository_password"`
	RepositoryCAFile   types.String `tfsdk:"repository_ca_file"`
	RepositoryCertFile types.String `tfsdk:"repository_cert_file"`
	RepositoryKeyFile  types.String `tfsdk:"repository_key_file"`
	PassCredentials    types.Bool   `tfsdk:"pass_credentials"`
	Verify             types.Bool   `tfsdk:"verify"`
	Keyring            types.String `tfsdk:"keyring"`
	DependencyUpdate   types.Bool   `tfsdk:"dependency_update"`

	Values       []types.String  `tfsdk:"values"`
	Set          []*setModel     `tfsdk:"set"`
	SetList      []*setListModel `tfsdk:"set_list"`
	SetSensitive []*setModel     `tfsdk:"set_sensitive"`
	SetWO        []*setModel     `tfsdk:"set_wo"`

	PostRender *struct {
		BinaryPath types.String   `tfsdk:"binary_path"`
		Args       []types.String `tfsdk:"args"`
	} `tfsdk:"postrender"`
	RenderSubchartNotes  types.Bool  `tfsdk:"render_subchart_notes"`
	SkipSchemaValidation types.Bool  `tfsdk:"skip_schema_validation"`
	DisableWebhooks      types.Bool  `tfsdk:"disable_webhooks"`
	Timeout              types.Int64 `tfsdk:"timeout"`

	ID       types.String `tfsdk:"id"`
	Manifest types.String `tfsdk:"manifest"`

	// These act on a release only. helm_template has them for the sake of hashicorp/helm's configurations.
	Atomic                   types.Bool   `tfsdk:"atomic"`
	CreateNamespace          types.Bool   `tfsdk:"create_namespace"`
	Description              types.String `tfsdk:"description"`
	DisableOpenAPIValidation types.Bool   `tfsdk:"disable_openapi_validation"`
	Replace                  types.Bool   `tfsdk:"replace"`
	ResetValues              types.Bool   `tfsdk:"reset_values"`
	ReuseValues              types.Bool   `tfsdk:"reuse_values"`
	SkipCRDs                 types.Bool   `tfsdk:"skip_crds"`
	Wait                     types.Bool   `tfsdk:"wait"`
}

type setModel struct {
	Name  types.String `tfsdk:"name"`
	Value types.String `tfsdk:"value"`
	Type  types.String `tfsdk:"type"`
}

type setListModel struct {
	Name  types.String   `tfsdk:"name"`
	Value []types.String `tfsdk:"value"`
}

// sourceArguments decide which chart is meant, and whether it can be fetched.
var sourceArguments = []string{
	"chart", "repository", "version", "devel", "repository_username", "repository_password", "repository_ca_file",
	"repository_cert_file", "repository_key_file", "pass_credentials", "verify", "keyring", "dependency_update",
}

func (m *chartModel) source() chart.Source {
	return chart.Source{
		Chart: m.Chart.ValueString(), Repository: m.Repository.ValueString(), Version: m.Version.ValueString(), Devel: m.Devel.ValueBool(),
		Verify: m.Verify.ValueBool(), Keyring: expandHome(m.Keyring.ValueString()), DependencyUpdate: m.DependencyUpdate.ValueBool(),
		Credentials: chart.Credentials{
			Username: m.RepositoryUsername.ValueString(), Password: m.RepositoryPassword.ValueString(), ToAnyHost: m.PassCredentials.ValueBool(),
			CAFile: m.RepositoryCAFile.ValueString(), CertFile: m.RepositoryCertFile.ValueString(), KeyFile: m.RepositoryKeyFile.ValueString(),
		},
	}
}

func (m *chartModel) secrets() []string {
	secrets := []string{m.RepositoryPassword.ValueString(), passwordIn(m.Repository.ValueString())}
	for _, entry := range present(slices.Concat(m.SetSensitive, m.SetWO)) {
		secrets = append(secrets, entry.Value.ValueString())
	}
	return secrets
}

// entries are in order of precedence, lowest first. One that is not known yet is left out.
func (m *chartModel) entries(writeOnlyDocuments []types.String) []values.Entry {
	var entries []values.Entry
	documents := func(argument string, list []types.String, secrecy values.Secrecy) {
		for i, document := range list {
			entries = append(entries, values.Entry{Argument: argument, Index: i, Secrecy: secrecy, Document: document.ValueString()})
		}
	}
	sets := func(argument string, list []*setModel, secrecy values.Secrecy) {
		for i, entry := range list {
			if entry != nil && !entry.Name.IsNull() {
				set := &values.Set{Name: entry.Name.ValueString(), Value: entry.Value.ValueString(), Type: entry.Type.ValueString()}
				entries = append(entries, values.Entry{Argument: argument, Index: i, Secrecy: secrecy, Set: set})
			}
		}
	}
	documents("values", m.Values, values.Public)
	documents("values_wo", writeOnlyDocuments, values.WriteOnly)
	sets("set", m.Set, values.Public)
	for i, entry := range m.SetList {
		if entry != nil && !entry.Name.IsNull() {
			entries = append(entries, values.Entry{Argument: "set_list", Index: i, Set: values.ListSet(entry.Name.ValueString(), texts(entry.Value))})
		}
	}
	sets("set_sensitive", m.SetSensitive, values.Sensitive)
	sets("set_wo", m.SetWO, values.WriteOnly)
	return entries
}

// postRender treats an empty program as none: hashicorp/helm's state upgrade writes one.
func (m *chartModel) postRender() *release.PostRender {
	if m.PostRender == nil || m.PostRender.BinaryPath.ValueString() == "" {
		return nil
	}
	return &release.PostRender{Path: m.PostRender.BinaryPath.ValueString(), Args: texts(m.PostRender.Args)}
}

func (m *chartModel) renderSpec() release.Spec {
	return release.Spec{
		Owner: m.owner(), PostRender: m.postRender(), SubchartNotes: m.RenderSubchartNotes.ValueBool(),
		SkipSchemaValidation: m.SkipSchemaValidation.ValueBool(), DisableHooks: m.DisableWebhooks.ValueBool(),
		Timeout: secondsOr(m.Timeout, defaultTimeout),
	}
}
