//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http/httptest"
	"time"

	"terraform.local/terraform-provider-helm/internal/testenv"
)

const namespace = "bench"

// trial is one contender's go at one scenario. After an error, its methods do nothing.
type trial struct {
	contender
	ctx     context.Context
	results *results

	cluster       *testenv.Cluster
	repository    testenv.Repository
	repositoryURL string
	workspace     *testenv.Workspace
	err           error
}

// carryOut has a cluster of its own, so that no trial pays for what an earlier one left.
func (t *trial) carryOut(s scenario) (err error) {
	if t.cluster, err = testenv.StartCluster(t.ctx); err != nil {
		return err
	}
	defer t.cluster.Stop()
	server := httptest.NewServer(&t.repository)
	defer server.Close()
	t.repositoryURL = server.URL
	if t.workspace, err = testenv.NewWorkspace("terraform", t.cluster.Scratch("workspace")); err != nil {
		return err
	}
	t.check(t.cluster.CreateNamespace(t.ctx, namespace))
	t.connect(t.cluster.URL)
	t.configure(0, "")
	t.cli("init")
	s.run(t)
	return t.err
}

func (t *trial) check(err error) { t.err = cmp.Or(t.err, err) }

func (t *trial) connect(url string) {
	t.check(t.workspace.Write("kubeconfig", string(t.cluster.KubeconfigFor(url, t.cluster.Token))))
}

// configure asks for releases of the chart "app", at default settings.
func (t *trial) configure(count int, value string) {
	t.check(t.workspace.Write("main.tf", testenv.Requires(t.source, t.version)+fmt.Sprintf(`
provider "helm" {
  kubernetes = { config_path = "kubeconfig" }
}

resource "helm_release" "app" {
  count      = %d
  name       = "app-${count.index}"
  namespace  = %q
  repository = %q
  chart      = "app"
  version    = "1.0.0"
  set        = [{ name = "value", value = %q }]
}
`, count, namespace, t.repositoryURL, value)))
}

var (
	apply   = []string{"apply", "-auto-approve"}
	destroy = []string{"destroy", "-auto-approve"}
)

func (t *trial) cli(args ...string) {
	if t.err == nil {
		_, t.err = t.workspace.Run(args...)
	}
}

// measureEmptyPlan repeats for ten seconds, since one short run is mostly noise.
func (t *trial) measureEmptyPlan(name string) {
	for started := time.Now(); t.err == nil && time.Since(started) < 10*time.Second; {
		t.measure(name, "plan", "-detailed-exitcode")
	}
}

// measure runs the CLI and records the result as a case.
func (t *trial) measure(name string, args ...string) {
	requestsBefore, err := t.cluster.Requests()
	if t.check(err); t.err != nil {
		return
	}
	trafficBefore := t.repository.Traffic()
	s, err := observe(t.workspace.Command(args...))
	t.check(err)
	requests, err := t.cluster.Requests()
	t.check(err)
	traffic := t.repository.Traffic()
	s[apiRequests] = float64(requests - requestsBefore)
	s[repositoryKB], s[indexFetches] = float64(traffic.Bytes-trafficBefore.Bytes)/1e3, float64(traffic.Indexes-trafficBefore.Indexes)
	t.results.add(name, t.contender, s)
}
