package provider_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"terraform.local/terraform-provider-helm/internal/testenv"
)

// setting is one field of the kubernetes argument, which also has a variable.
type setting struct{ argument, variable, value string }

// tunnel is an HTTP proxy that connects every caller to the API server, whatever it asks for.
func (f *fixture) tunnel() string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		upstream, err := net.Dial("tcp", strings.TrimPrefix(kube.URL, "https://"))
		if err != nil {
			return
		}
		defer func() { _ = upstream.Close() }()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, upstream) }()
		_, _ = io.Copy(upstream, client)
	}))
	f.Cleanup(server.Close)
	return server.URL
}

// Each way fails to reach the cluster unless every one of its settings takes effect.
func TestWaysToConnect(t *testing.T) {
	ca := setting{"cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA", string(kube.CAPEM)}
	host, token := setting{"host", "KUBE_HOST", kube.URL}, setting{"token", "KUBE_TOKEN", kube.Token + "\n"}
	// Its current context is useless, and its lines end as they do on Windows.
	tangled := func(f *fixture) string {
		return f.write("tangled", "\ufeff"+strings.ReplaceAll(strings.Replace(string(kube.KubeconfigFor(kube.URL, kube.Token)), "current-context: local",
			"- {name: useless, context: {cluster: none, user: none}}\ncurrent-context: useless", 1), "\n", "\r\n"))
	}
	each(t, map[string]func(*fixture) []setting{
		"context": func(f *fixture) []setting {
			return []setting{{"config_path", "KUBE_CONFIG_PATH", tangled(f)}, {"config_context", "KUBE_CTX", "local"}}
		},
		"cluster and user": func(f *fixture) []setting {
			return []setting{
				{"config_path", "KUBE_CONFIG_PATH", tangled(f)},
				{"config_context_cluster", "KUBE_CTX_CLUSTER", "local"}, {"config_context_auth_info", "KUBE_CTX_AUTH_INFO", "local"},
			}
		},
		"several files": func(f *fixture) []setting {
			return []setting{{"config_paths", "KUBE_CONFIG_PATHS", f.write("current", "current-context: local") + ":" + tangled(f)}}
		},
		"insecure": func(*fixture) []setting { return []setting{host, token, {"insecure", "KUBE_INSECURE", "true"}} },
		"client certificate": func(*fixture) []setting {
			return []setting{host, ca, {"client_certificate", "KUBE_CLIENT_CERT_DATA", string(kube.CertPEM)}, {"client_key", "KUBE_CLIENT_KEY_DATA", string(kube.KeyPEM)}}
		},
		"proxy and server name": func(f *fixture) []setting {
			return []setting{
				{"host", "KUBE_HOST", "https://127.0.0.2:1"}, ca, token,
				{"proxy_url", "KUBE_PROXY_URL", f.tunnel()}, {"tls_server_name", "KUBE_TLS_SERVER_NAME", testenv.ServerName},
			}
		},
		"password": func(f *fixture) []setting {
			gateway := kube.Proxy(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				withPassword("gateway-pw", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					r.Header.Set("Authorization", "Bearer "+kube.Token)
					next.ServeHTTP(w, r)
				})).ServeHTTP(w, r)
			})
			f.Cleanup(gateway.Close)
			return []setting{{"host", "KUBE_HOST", gateway.URL}, ca, {"username", "KUBE_USER", "user"}, {"password", "KUBE_PASSWORD", "gateway-pw"}}
		},
	}, func(f *fixture, way func(*fixture) []setting) {
		var arguments, variables []string
		for _, s := range way(f) {
			value := fmt.Sprintf("%q", s.value)
			if s.argument == "config_paths" {
				value = `split(":", ` + value + ")"
			}
			arguments, variables = append(arguments, s.argument+" = "+value), append(variables, s.variable+"="+s.value)
		}
		f.chart(settings)
		f.provider = "kubernetes = {\n" + strings.Join(arguments, "\n") + "\n}"
		f.useBinary(cliName, release())
		f.cli(applyNow...)
		f.exists("ConfigMap/settings")

		f.provider = ""
		f.configure(release())
		f.setenv(variables...)
		f.cli(destroyNow...)
		f.gone("ConfigMap/settings")
	})
}

func TestNoClusterIsGuessed(t *testing.T) {
	f := newFixture(t)
	f.chart(settings)
	f.provider = ""
	f.useBinary(cliName, release())
	f.write("workspace/.home/.kube/config", f.read(kube.Kubeconfig))
	f.setenv("KUBECONFIG=" + kube.Kubeconfig)
	f.contains(f.cliFails(applyNow...), "No cluster is configured")
	f.setenv("KUBE_CONFIG_PATH=" + f.write("empty", "# nothing here\n"))
	f.contains(f.cliFails(applyNow...), "names no cluster")
	f.setenv("KUBE_CONFIG_PATH=~/.kube/config")
	f.cli(applyNow...)
}

func TestHelmsVariables(t *testing.T) {
	f := newFixture(t)
	f.chart(settings)
	f.useBinary(cliName, strings.Replace(release(), `namespace = "$NS"`, "", 1))
	f.setenv("HELM_NAMESPACE=$NS", "HELM_DRIVER=configmap", "HELM_DEBUG=1", "TF_LOG_PROVIDER=info")
	f.contains(f.cli(applyNow...), "helm: ")
	f.exists("ConfigMap/settings", "ConfigMap/sh.helm.release.v1.app.v1")
	f.setenv("HELM_QPS=many")
	f.contains(f.cliFails("plan"), `HELM_QPS is "many"`)
}

// At this rate a read that needs more requests than the burst never ends.
func TestRateLimit(t *testing.T) {
	f := newFixture(t)
	f.chart(settings)
	config := release(`timeouts = { read = "5s" }`)
	f.useBinary(cliName, config)
	f.cli(applyNow...)
	var requests atomic.Int64
	f.intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		requests.Add(1)
		next.ServeHTTP(w, r)
	})
	f.setenv("HELM_QPS=0.0001", "HELM_BURST_LIMIT=1")
	f.contains(f.cliFails("plan"), "timeouts ran out")
	f.equal("the number of requests", fmt.Sprint(requests.Load()), "1")
	connection := f.provider
	for _, roomy := range []string{"qps = 100", "burst_limit = 100"} {
		f.provider = connection + "\n" + roomy
		f.configure(config)
		f.planIsEmpty()
	}
}

func TestConfigMapDriver(t *testing.T) {
	f := newFixture(t)
	f.provider += "\nhelm_driver = \"configmap\""
	f.chart(settings)
	f.run(step{config: release()}, step{config: release(set("key=x")), then: func() {
		helm := f.helmCommand("helm", "get", "values", "app")
		helm.Env = append(helm.Env, "HELM_DRIVER=configmap")
		f.contains(f.output(helm), "key: x")
		f.hasHistory("")
	}}, step{do: destroy, then: func() { f.gone("ConfigMap/settings", "ConfigMap/sh.helm.release.v1.app.v1") }})
}

func TestMemoryDriverForgets(t *testing.T) {
	f := newFixture(t)
	f.provider += "\nhelm_driver = \"memory\""
	f.chart(settings)
	f.run(step{config: release(), unsettled: true, then: func() {
		f.exists("ConfigMap/settings")
		f.hasHistory("")
	}})
}

func TestSQLDriver(t *testing.T) {
	f := newFixture(t)
	database, err := testenv.StartPostgres(f.Context())
	f.must(err)
	f.Cleanup(database.Stop)
	variables := []string{"HELM_DRIVER=sql", "HELM_DRIVER_SQL_CONNECTION_STRING=" + database.URL}
	helm := func(args ...string) string {
		cmd := f.helmCommand("helm", args...)
		cmd.Env = append(cmd.Env, variables...)
		return f.output(cmd)
	}
	f.chart(settings, gate)
	f.useBinary(cliName, release(set("key=one")))
	f.setenv(variables...)
	f.cli(applyNow...)
	f.configure(release(set("gate=true")))
	f.startUntilGate(applyNow...).Kill()
	f.configure(release(set("key=two")))
	f.cli(applyNow...)
	f.contains(helm("history", "app"), "superseded", "Abandoned", "deployed")
	f.contains(helm("get", "values", "app"), "key: two")
	f.contains(f.planIsEmpty(), "!Warning")
	f.hasHistory("")
	f.cli(destroyNow...)
	f.gone("ConfigMap/settings")
	f.contains(helm("list", "--all"), "!app")
}
