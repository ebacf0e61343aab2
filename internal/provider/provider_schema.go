package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-validators/float64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// fromEnv completes a description with the variable that the argument defaults to, and what applies without it.
func fromEnv(description, variable, otherwise string) string {
	return fmt.Sprintf("%s Defaults to `%s`, or else %s.", description, variable, otherwise)
}

func helmEnv(name string) string { return "what `helm env " + name + "` prints" }

func providerText(description, variable, otherwise string) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: fromEnv(description, variable, otherwise)}
}

func providerSecret(description, variable string) schema.StringAttribute {
	attribute := providerText(description, variable, "the kubeconfig's")
	attribute.Sensitive = true
	return attribute
}

func (p *helmProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Runs Helm charts on Kubernetes clusters.",
		Attributes: map[string]schema.Attribute{
			"kubernetes": kubernetesAttribute(),
			"preview": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "What a plan that upgrades a release says of its objects: `paths` lists the changed paths, " +
					"`diff` adds their values with Secrets and sensitive inputs masked, and `off` renders nothing. Defaults to `paths`.",
				Validators: []validator.String{stringvalidator.OneOf("paths", previewDiff, previewOff)},
			},
			"debug": schema.BoolAttribute{Optional: true, MarkdownDescription: fromEnv("Write Helm's own messages to the Terraform log.", "HELM_DEBUG", "`false`")},
			"qps": schema.Float64Attribute{
				Optional:            true,
				MarkdownDescription: fromEnv("API requests a second, for all releases together. `0` means the default.", "HELM_QPS", fmt.Sprintf("`%d`", defaultQPS)),
				Validators:          []validator.Float64{float64validator.AtLeast(0)},
			},
			"burst_limit": schema.Int64Attribute{
				Optional:            true,
				MarkdownDescription: fromEnv("API requests that may be made at once beyond `qps`. A negative number turns the limit off.", "HELM_BURST_LIMIT", fmt.Sprintf("`%d`", defaultBurst)),
				Validators:          []validator.Int64{int64validator.AtMost(1 << 30)},
			},
			"helm_driver": providerText("Where release records are kept: `secret`, `configmap`, `memory`, or `sql` with `HELM_DRIVER_SQL_CONNECTION_STRING`.",
				"HELM_DRIVER", "`secret`"),
			"plugins_path":           providerText("Folder of Helm's downloader plugins.", "HELM_PLUGINS_PATH", helmEnv("HELM_PLUGINS")),
			"registry_config_path":   providerText("File of registry logins. It is read, never written.", "HELM_REGISTRY_CONFIG_PATH", helmEnv("HELM_REGISTRY_CONFIG")),
			"repository_config_path": providerText("File of named repositories.", "HELM_REPOSITORY_CONFIG_PATH", helmEnv("HELM_REPOSITORY_CONFIG")),
			"repository_cache": providerText("Folder of the indexes that Helm saved, used for exact versions from named repositories and by `dependency_update`.",
				"HELM_REPOSITORY_CACHE", helmEnv("HELM_REPOSITORY_CACHE")),
			"registries": schema.ListNestedAttribute{
				Optional:            true,
				MarkdownDescription: "Logins for OCI registries. They are kept in memory only. Defaults to none.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"url":      schema.StringAttribute{Required: true, MarkdownDescription: "The registry, such as `oci://registry.example.com`."},
					"username": schema.StringAttribute{Required: true, MarkdownDescription: "The user."},
					"password": schema.StringAttribute{Required: true, Sensitive: true, MarkdownDescription: "The password or token."},
				}},
			},
			"experiments": schema.SingleNestedAttribute{
				Optional:            true,
				MarkdownDescription: "Optional features of hashicorp/helm. Defaults to none.",
				Attributes: map[string]schema.Attribute{
					"manifest": schema.BoolAttribute{Optional: true, MarkdownDescription: "Fill in each release's `manifest` and `resources`. Defaults to `false`."},
				},
			},
		},
	}
}

func kubernetesAttribute() schema.Attribute {
	const kubeconfigs = "the kubeconfig's"
	return schema.SingleNestedAttribute{
		Optional: true,
		MarkdownDescription: "The cluster. Defaults to the `KUBE_*` variables, or else the in-cluster configuration. " +
			"`KUBECONFIG` and `~/.kube/config` are not read unless they are named here.",
		Attributes: map[string]schema.Attribute{
			"config_path": providerText("Path of a kubeconfig. It conflicts with `config_paths`.", "KUBE_CONFIG_PATH", "none"),
			"config_paths": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: fromEnv("Paths of kubeconfigs, merged as kubectl merges them.", "KUBE_CONFIG_PATHS", "none"),
			},
			"config_context":           providerText("The kubeconfig's context to use.", "KUBE_CTX", "its current one"),
			"config_context_auth_info": providerText("The kubeconfig's user to use.", "KUBE_CTX_AUTH_INFO", "the context's"),
			"config_context_cluster":   providerText("The kubeconfig's cluster to use.", "KUBE_CTX_CLUSTER", "the context's"),
			"host":                     providerText("URL of the API server.", "KUBE_HOST", kubeconfigs),
			"tls_server_name":          providerText("Name to expect in the API server's certificate.", "KUBE_TLS_SERVER_NAME", kubeconfigs),
			"proxy_url":                providerText("URL of an HTTP, HTTPS or SOCKS5 proxy.", "KUBE_PROXY_URL", kubeconfigs),
			"cluster_ca_certificate":   providerText("PEM certificate of the API server's authority.", "KUBE_CLUSTER_CA_CERT_DATA", kubeconfigs),
			"client_certificate":       providerText("PEM client certificate.", "KUBE_CLIENT_CERT_DATA", kubeconfigs),
			"username":                 providerText("User for HTTP basic authentication.", "KUBE_USER", kubeconfigs),
			"client_key":               providerSecret("PEM key of the client certificate.", "KUBE_CLIENT_KEY_DATA"),
			"password":                 providerSecret("Password for HTTP basic authentication.", "KUBE_PASSWORD"),
			"token":                    providerSecret("Bearer token.", "KUBE_TOKEN"),
			"insecure":                 schema.BoolAttribute{Optional: true, MarkdownDescription: fromEnv("Do not verify the API server's certificate.", "KUBE_INSECURE", "`false`")},
			"exec": schema.SingleNestedAttribute{
				Optional:            true,
				MarkdownDescription: "A credential plugin. It is run again whenever its credentials expire. Defaults to the kubeconfig's.",
				Attributes: map[string]schema.Attribute{
					"api_version": schema.StringAttribute{Required: true, MarkdownDescription: "Such as `client.authentication.k8s.io/v1`."},
					"command":     schema.StringAttribute{Required: true, MarkdownDescription: "The program."},
					"args":        schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "Its arguments. Defaults to none."},
					"env":         schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "Further environment variables. Defaults to none."},
				},
			},
		},
	}
}
