// Package cluster is Kubernetes without Helm: the connection, discovery, the
// wait loop, and applying and deleting objects.
package cluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Connection says which cluster to talk to, and as whom.
type Connection struct {
	ConfigPaths                              []string
	Context, ContextCluster, ContextAuthInfo string

	Host, TLSServerName, ProxyURL string
	Insecure                      bool
	ClusterCA                     string

	Username, Password, Token    string
	ClientCertificate, ClientKey string
	Exec                         *Exec

	QPS       float64
	Burst     int
	UserAgent string
}

// Exec is a credential plugin.
type Exec struct {
	APIVersion, Command string
	Args                []string
	Env                 map[string]string
}

var errNoCluster = errors.New("no cluster is configured. Set config_path or host in the provider's kubernetes argument, " +
	"or KUBE_CONFIG_PATH or KUBE_HOST. KUBECONFIG and ~/.kube/config are not read unless named there")

func (c Connection) restConfig() (*rest.Config, error) {
	overrides, err := c.overrides()
	if err != nil {
		return nil, err
	}
	rules := &clientcmd.ClientConfigLoadingRules{Precedence: c.ConfigPaths}
	if len(c.ConfigPaths) == 0 && c.Host == "" {
		// With no file to load, this is the in-cluster configuration or nothing.
		config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
		if clientcmd.IsEmptyConfig(err) {
			return nil, errNoCluster
		}
		return config, err
	}
	if len(c.ConfigPaths) == 1 {
		rules = &clientcmd.ClientConfigLoadingRules{ExplicitPath: c.ConfigPaths[0]}
	}
	kubeconfig, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*kubeconfig, c.Context, overrides, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("the kubeconfig %q names no cluster: it is missing or empty, or has no current-context and config_context is not set", c.ConfigPaths)
	}
	return config, err
}

func (c Connection) overrides() (*clientcmd.ConfigOverrides, error) {
	overrides := &clientcmd.ConfigOverrides{
		CurrentContext: c.Context,
		Context:        clientcmdapi.Context{Cluster: c.ContextCluster, AuthInfo: c.ContextAuthInfo},
		ClusterInfo: clientcmdapi.Cluster{
			TLSServerName: c.TLSServerName, ProxyURL: c.ProxyURL, InsecureSkipTLSVerify: c.Insecure,
			CertificateAuthorityData: bytesOrNil(c.ClusterCA),
		},
		AuthInfo: clientcmdapi.AuthInfo{
			Username: c.Username, Password: c.Password, Token: c.Token,
			ClientCertificateData: bytesOrNil(c.ClientCertificate), ClientKeyData: bytesOrNil(c.ClientKey),
		},
	}
	if c.Host != "" {
		// clientcmd sends no credentials to a host that lacks https://.
		useTLS := c.ClusterCA != "" || c.ClientCertificate != "" || c.Insecure
		host, _, err := rest.DefaultServerURL(c.Host, "", schema.GroupVersion{}, useTLS)
		if err != nil {
			return nil, err
		}
		overrides.ClusterInfo.Server = host.String()
	}
	if c.Exec != nil {
		exec := &clientcmdapi.ExecConfig{
			APIVersion: c.Exec.APIVersion, Command: c.Exec.Command, Args: c.Exec.Args,
			InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		}
		for _, name := range slices.Sorted(maps.Keys(c.Exec.Env)) {
			exec.Env = append(exec.Env, clientcmdapi.ExecEnvVar{Name: name, Value: c.Exec.Env[name]})
		}
		overrides.AuthInfo.Exec = exec
	}
	return overrides, nil
}

func bytesOrNil(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text)
}
