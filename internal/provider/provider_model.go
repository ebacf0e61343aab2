package provider

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/terraform-provider-helm/internal/chart"
	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/release"
)

// The API server's own priority and fairness is the real limit. This one only stops a runaway.
const (
	defaultQPS   = 2000
	defaultBurst = 100
)

type providerModel struct {
	Kubernetes           *kubernetesModel `tfsdk:"kubernetes"`
	Preview              types.String     `tfsdk:"preview"`
	Debug                types.Bool       `tfsdk:"debug"`
	QPS                  types.Float64    `tfsdk:"qps"`
	BurstLimit           types.Int64      `tfsdk:"burst_limit"`
	HelmDriver           types.String     `tfsdk:"helm_driver"`
	PluginsPath          types.String     `tfsdk:"plugins_path"`
	RegistryConfigPath   types.String     `tfsdk:"registry_config_path"`
	RepositoryConfigPath types.String     `tfsdk:"repository_config_path"`
	RepositoryCache      types.String     `tfsdk:"repository_cache"`
	Registries           []*struct {
		URL      types.String `tfsdk:"url"`
		Username types.String `tfsdk:"username"`
		Password types.String `tfsdk:"password"`
	} `tfsdk:"registries"`
	Experiments *struct {
		Manifest types.Bool `tfsdk:"manifest"`
	} `tfsdk:"experiments"`
}

type kubernetesModel struct {
	ConfigPath            types.String   `tfsdk:"config_path"`
	ConfigPaths           []types.String `tfsdk:"config_paths"`
	ConfigContext         types.String   `tfsdk:"config_context"`
	ConfigContextAuthInfo types.String   `tfsdk:"config_context_auth_info"`
	ConfigContextCluster  types.String   `tfsdk:"config_context_cluster"`
	Host                  types.String   `tfsdk:"host"`
	TLSServerName         types.String   `tfsdk:"tls_server_name"`
	ProxyURL              types.String   `tfsdk:"proxy_url"`
	ClusterCACertificate  types.String   `tfsdk:"cluster_ca_certificate"`
	ClientCertificate     types.String   `tfsdk:"client_certificate"`
	ClientKey             types.String   `tfsdk:"client_key"`
	Username              types.String   `tfsdk:"username"`
	Password              types.String   `tfsdk:"password"`
	Token                 types.String   `tfsdk:"token"`
	Insecure              types.Bool     `tfsdk:"insecure"`
	Exec                  *struct {
		APIVersion types.String            `tfsdk:"api_version"`
		Command    types.String            `tfsdk:"command"`
		Args       []types.String          `tfsdk:"args"`
		Env        map[string]types.String `tfsdk:"env"`
	} `tfsdk:"exec"`
}

func textOrEnv(value types.String, variable string) string {
	if value.IsNull() {
		return os.Getenv(variable)
	}
	return value.ValueString()
}

// parsedOrEnv returns the argument if it is set, or else the variable, or else the zero value.
func parsedOrEnv[T any](value *T, variable string, parse func(string) (T, error)) (result T, err error) {
	if value != nil {
		return *value, nil
	}
	if text := strings.TrimSpace(os.Getenv(variable)); text != "" {
		if result, err = parse(text); err != nil {
			return result, fmt.Errorf("%s is %q, which is not a valid %T", variable, text, result)
		}
	}
	return result, nil
}

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`)) {
		return filepath.Join(home, path[2:])
	}
	return path
}

func (m providerModel) engineSettings(userAgent string) (release.Settings, error) {
	connection, connectionErr := cmp.Or(m.Kubernetes, &kubernetesModel{}).connection()
	debug, debugErr := parsedOrEnv(m.Debug.ValueBoolPointer(), "HELM_DEBUG", strconv.ParseBool)
	qps, qpsErr := parsedOrEnv(m.QPS.ValueFloat64Pointer(), "HELM_QPS", func(text string) (float64, error) { return strconv.ParseFloat(text, 64) })
	burst, burstErr := parsedOrEnv(m.BurstLimit.ValueInt64Pointer(), "HELM_BURST_LIMIT", func(text string) (int64, error) { return strconv.ParseInt(text, 10, 32) })
	connection.QPS, connection.Burst, connection.UserAgent = cmp.Or(qps, defaultQPS), int(cmp.Or(burst, defaultBurst)), userAgent
	if qps < 0 || burst < 0 {
		connection.QPS = math.MaxFloat64
	}
	return release.Settings{
		Connection: connection, Debug: debug,
		Driver: textOrEnv(m.HelmDriver, "HELM_DRIVER"), SQLConnection: os.Getenv("HELM_DRIVER_SQL_CONNECTION_STRING"),
	}, errors.Join(connectionErr, debugErr, qpsErr, burstErr)
}

func (m kubernetesModel) connection() (cluster.Connection, error) {
	insecure, err := parsedOrEnv(m.Insecure.ValueBoolPointer(), "KUBE_INSECURE", strconv.ParseBool)
	if m.ConfigPath.ValueString() != "" && len(m.ConfigPaths) > 0 {
		err = errors.New("kubernetes has both config_path and config_paths. Set one of them")
	}
	connection := cluster.Connection{
		ConfigPaths:       m.configPaths(),
		Context:           textOrEnv(m.ConfigContext, "KUBE_CTX"),
		ContextAuthInfo:   textOrEnv(m.ConfigContextAuthInfo, "KUBE_CTX_AUTH_INFO"),
		ContextCluster:    textOrEnv(m.ConfigContextCluster, "KUBE_CTX_CLUSTER"),
		Host:              strings.TrimSpace(textOrEnv(m.Host, "KUBE_HOST")),
		TLSServerName:     textOrEnv(m.TLSServerName, "KUBE_TLS_SERVER_NAME"),
		ProxyURL:          textOrEnv(m.ProxyURL, "KUBE_PROXY_URL"),
		ClusterCA:         textOrEnv(m.ClusterCACertificate, "KUBE_CLUSTER_CA_CERT_DATA"),
		ClientCertificate: textOrEnv(m.ClientCertificate, "KUBE_CLIENT_CERT_DATA"),
		ClientKey:         textOrEnv(m.ClientKey, "KUBE_CLIENT_KEY_DATA"),
		Username:          textOrEnv(m.Username, "KUBE_USER"),
		Password:          textOrEnv(m.Password, "KUBE_PASSWORD"),
		// A token read with file() ends in a line break, which no header can hold.
		Token:    strings.TrimSpace(textOrEnv(m.Token, "KUBE_TOKEN")),
		Insecure: insecure,
	}
	if m.Exec != nil {
		connection.Exec = &cluster.Exec{
			APIVersion: m.Exec.APIVersion.ValueString(), Command: m.Exec.Command.ValueString(), Args: texts(m.Exec.Args), Env: textMap(m.Exec.Env),
		}
	}
	return connection, err
}

func (m kubernetesModel) configPaths() []string {
	var paths []string
	switch {
	case m.ConfigPath.ValueString() != "":
		paths = []string{m.ConfigPath.ValueString()}
	case len(m.ConfigPaths) > 0:
		paths = texts(m.ConfigPaths)
	case os.Getenv("KUBE_CONFIG_PATH") != "":
		paths = []string{os.Getenv("KUBE_CONFIG_PATH")}
	default:
		paths = filepath.SplitList(os.Getenv("KUBE_CONFIG_PATHS"))
	}
	for i, path := range paths {
		paths[i] = expandHome(path)
	}
	return paths
}

func (m providerModel) chartSettings(userAgent string) chart.Settings {
	settings := chart.Settings{
		PluginsPath:      expandHome(textOrEnv(m.PluginsPath, "HELM_PLUGINS_PATH")),
		RegistryConfig:   expandHome(textOrEnv(m.RegistryConfigPath, "HELM_REGISTRY_CONFIG_PATH")),
		RepositoryConfig: expandHome(textOrEnv(m.RepositoryConfigPath, "HELM_REPOSITORY_CONFIG_PATH")),
		RepositoryCache:  expandHome(textOrEnv(m.RepositoryCache, "HELM_REPOSITORY_CACHE")),
		UserAgent:        userAgent,
	}
	for _, login := range present(m.Registries) {
		settings.Registries = append(settings.Registries, chart.Registry{
			URL: login.URL.ValueString(), Username: login.Username.ValueString(), Password: login.Password.ValueString(),
		})
	}
	return settings
}

func (m providerModel) secrets(settings release.Settings) []string {
	connection := settings.Connection
	secrets := []string{connection.Token, connection.Password, connection.ClientKey, passwordIn(connection.ProxyURL), passwordIn(settings.SQLConnection)}
	for _, login := range present(m.Registries) {
		secrets = append(secrets, login.Password.ValueString())
	}
	return secrets
}

// passwordIn returns the password of a URL, or all of one that is too malformed to tell.
func passwordIn(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	password, _ := parsed.User.Password()
	return password
}
