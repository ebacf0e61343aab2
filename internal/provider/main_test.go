package provider_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"terraform.local/terraform-provider-helm/internal/testenv"
)

var (
	// kube is the one cluster that all the tests share, each in a namespace and an API group of its own.
	kube *testenv.Cluster
	// cliName is the CLI under test.
	cliName  = cmp.Or(os.Getenv("TEST_CLI"), "terraform")
	bothCLIs = []string{"terraform", "tofu"}
	// userEnv is the environment before it was isolated, for the tests that build the provider.
	userEnv = os.Environ()
)

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	log.SetOutput(io.Discard)
	klog.SetLogger(logr.Discard())
	cli, err := testenv.Tool(cliName)
	if err != nil {
		return err
	}
	home, err := os.MkdirTemp("", "home-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(home) }()
	if err := isolate(home, cli); err != nil {
		return err
	}
	if kube, err = testenv.StartCluster(context.Background()); err != nil {
		return err
	}
	defer kube.Stop()
	m.Run()
	return nil
}

// isolate keeps the in-process provider and the CLI from the user's cluster, Helm home and proxies.
func isolate(home, cli string) error {
	settings := map[string]string{
		"HOME": home, "PATH": os.Getenv("PATH"), "TMPDIR": os.TempDir(), "CHECKPOINT_DISABLE": "1", "TF_ACC": "1", "TF_ACC_TERRAFORM_PATH": cli,
		// Most of a short CLI run is spent collecting garbage.
		"GOGC": "400",
	}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "TEST_") {
			settings[name] = value
		}
	}
	if cliName == "tofu" {
		settings["TF_ACC_PROVIDER_HOST"], settings["TF_ACC_PROVIDER_NAMESPACE"] = "registry.opentofu.org", "hashicorp"
	}
	os.Clearenv()
	for name, value := range settings {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}
