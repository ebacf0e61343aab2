package testenv

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Cluster is a real control plane whose one node is simulated.
type Cluster struct {
	*Authority
	// URL is the API server's.
	URL string
	// Token is an administrator's, meant for the provider: Requests counts its use.
	Token string
	// Kubeconfig is the path of a file that holds Token.
	Kubeconfig string

	Config  *rest.Config
	Typed   kubernetes.Interface
	Dynamic dynamic.Interface

	servers *servers
	kubelet *httptest.Server
}

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete, Panic]
rules:
- {level: Metadata, users: [provider]}
- {level: None}
`

// StartCluster starts a cluster and returns once it can run a pod.
func StartCluster(ctx context.Context) (*Cluster, error) {
	servers, err := newServers()
	if err != nil {
		return nil, err
	}
	c := &Cluster{servers: servers, Token: rand.Text(), Kubeconfig: servers.path("provider.kubeconfig")}
	for _, step := range []func(context.Context) error{c.startAPIServer, c.authorizeProvider, c.startControllers, c.startNode} {
		if err := step(ctx); err != nil {
			c.Stop()
			return nil, err
		}
	}
	return c, nil
}

// Stop ends the cluster's processes and removes its files.
func (c *Cluster) Stop() {
	c.servers.stop()
	if c.kubelet != nil {
		c.kubelet.Close()
	}
}

// Scratch returns a path that is removed with the cluster, however this process ends.
func (c *Cluster) Scratch(name string) string { return c.servers.path(name) }

func (c *Cluster) startAPIServer(ctx context.Context) error {
	ports, err := FreePorts(3)
	if err != nil {
		return err
	}
	etcd, etcdPeer := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	c.URL = "https://127.0.0.1:" + ports[2]
	if err := c.writeCredentials(); err != nil {
		return err
	}
	err = c.servers.start("etcd", "--data-dir=etcd", "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls="+etcdPeer,
		"--initial-advertise-peer-urls="+etcdPeer, "--initial-cluster=default="+etcdPeer)
	if err != nil {
		return err
	}
	err = c.servers.start("kube-apiserver", "--etcd-servers="+etcd, "--secure-port="+ports[2],
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		// A webhook's Service address is then a loopback address too.
		"--service-cluster-ip-range=127.96.0.0/16", "--kubelet-preferred-address-types=InternalIP",
		"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--client-ca-file=ca.crt",
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--service-account-issuer="+c.URL, "--service-account-key-file=tls.key", "--service-account-signing-key-file=tls.key",
		"--disable-admission-plugins=TaintNodesByCondition",
		// This etcd cannot back streamed lists. Offered one, kwok keeps retrying it and never watches.
		"--feature-gates=WatchList=false",
		"--audit-policy-file=audit.yaml", "--audit-log-path=audit.log", "--audit-log-maxsize=10000")
	if err != nil {
		return err
	}
	return c.servers.await(ctx, "the API server", func(ctx context.Context) error {
		return c.Typed.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

// authorizeProvider uses a role, since system:masters would exempt it from the API server's priority and fairness.
func (c *Cluster) authorizeProvider(ctx context.Context) error {
	_, err := c.Typed.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "provider"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "provider"}},
	}, metav1.CreateOptions{})
	return err
}

func (c *Cluster) writeCredentials() (err error) {
	if c.Authority, err = NewAuthority(); err != nil {
		return err
	}
	adminToken := rand.Text()
	for name, content := range map[string][]byte{
		"ca.crt": c.CAPEM, "tls.crt": c.CertPEM, "tls.key": c.KeyPEM, "audit.yaml": []byte(auditPolicy),
		"tokens.csv":          fmt.Appendf(nil, "%s,admin,1,system:masters\n%s,provider,2\n", adminToken, c.Token),
		"admin.kubeconfig":    c.KubeconfigFor(c.URL, adminToken),
		"provider.kubeconfig": c.KubeconfigFor(c.URL, c.Token),
	} {
		if err := os.WriteFile(c.servers.path(name), content, 0o600); err != nil {
			return err
		}
	}
	c.Config = &rest.Config{Host: c.URL, BearerToken: adminToken, QPS: -1, WarningHandler: rest.NoWarnings{}}
	c.Config.CAData = c.CAPEM
	if c.Typed, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	c.Dynamic, err = dynamic.NewForConfig(c.Config)
	return err
}

// KubeconfigFor returns a kubeconfig whose context, cluster and user are all named "local".
func (c *Cluster) KubeconfigFor(url, token string) []byte {
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: url, CertificateAuthorityData: c.CAPEM}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"local": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"local": {Cluster: "local", AuthInfo: "local"}},
		CurrentContext: "local",
	})
	if err != nil {
		panic(err) // Plain strings always encode.
	}
	return content
}

func (c *Cluster) startControllers(context.Context) error {
	common := []string{"--kubeconfig=admin.kubeconfig", "--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=2000"}
	return errors.Join(
		c.servers.start("kube-scheduler", common...),
		c.servers.start("kube-controller-manager", append(common, "--root-ca-file=ca.crt", "--service-account-private-key-file=tls.key",
			// The simulated node sends no heartbeats.
			"--controllers=*,-node-lifecycle-controller")...),
	)
}

// CreateNamespace returns once pods can be created in the new namespace.
func (c *Cluster) CreateNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if _, err := c.Typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return err
	}
	return c.servers.await(ctx, "the default ServiceAccount", func(ctx context.Context) error {
		_, err := c.Typed.CoreV1().ServiceAccounts(name).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

// Requests counts the API requests made with Token so far.
func (c *Cluster) Requests() (int, error) {
	log, err := os.ReadFile(c.servers.path("audit.log"))
	return bytes.Count(log, []byte("\n")), err
}
