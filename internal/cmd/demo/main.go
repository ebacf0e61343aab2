// Command demo drives the real CLI over examples/demo on a throwaway cluster.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"terraform.local/terraform-provider-helm/internal/testenv"
)

func main() {
	cli := flag.String("cli", "terraform", "terraform or tofu")
	flag.Parse()
	if err := run(context.Background(), *cli); err != nil {
		log.Fatal(err)
	}
}

type demo struct {
	cli       string
	cluster   *testenv.Cluster
	workspace *testenv.Workspace
}

func run(ctx context.Context, cli string) (err error) {
	fmt.Println("Starting a throwaway Kubernetes control plane on loopback. Its one node is simulated.")
	d := demo{cli: cli}
	if d.cluster, err = testenv.StartCluster(ctx); err != nil {
		return err
	}
	defer d.cluster.Stop()
	example, err := testenv.Built("examples/demo")
	if err != nil {
		return err
	}
	if d.workspace, err = testenv.NewWorkspace(cli, d.cluster.Scratch("demo")); err != nil {
		return err
	}
	d.workspace.Env = append(d.workspace.Env, "KUBE_CONFIG_PATH="+d.cluster.Kubeconfig)
	if err := os.CopyFS(d.workspace.Dir, os.DirFS(example)); err != nil {
		return err
	}
	if _, err := d.workspace.Run("init"); err != nil {
		return err
	}
	for _, act := range []func(context.Context) error{d.install, d.crash, d.destroy} {
		if err := act(ctx); err != nil {
			return err
		}
	}
	fmt.Println("\nThat is all. The configuration and its chart are in " + filepath.Join("examples", "demo") + ".")
	return nil
}

func (d demo) install(context.Context) error {
	heading("1. Ready means ready", "The chart has a CRD in a hook, a Database of that kind, and a pod that takes 5 s to start.",
		"The apply waits until the CRD is served, creates the rest, and returns when the pod is ready.")
	return errors.Join(d.show("helm_release.shop: Creating", "apply", "-auto-approve"), d.kubectl("get", "databases,deployments"))
}

func (d demo) crash(ctx context.Context) error {
	heading("2. On every read", "Now the pod starts to crash. The next plan changes nothing, and says what is wrong.")
	if err := d.cluster.Simulate(ctx, "demo", "app=web", "state", "CrashLoopBackOff"); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		web, err := d.cluster.Typed.AppsV1().Deployments("demo").Get(ctx, "web", metav1.GetOptions{})
		return err == nil && web.Status.AvailableReplicas == 0, err
	})
	if err != nil {
		return err
	}
	return d.show("No changes", "plan")
}

func (d demo) destroy(context.Context) error {
	heading("3. Gone means gone", "The Database goes first, which takes up to 30 s while Kubernetes' garbage collector learns of so new a kind.",
		"Then the pod takes 8 s to stop. The destroy returns when it has, and lists what stays on purpose.")
	return errors.Join(d.show("helm_release.shop: Destroying", "destroy", "-auto-approve"), d.kubectl("get", "databases,deployments,pods"))
}

func heading(title string, lines ...string) {
	fmt.Printf("\n%s\n%s\n%s\n", title, strings.Repeat("=", len(title)), strings.Join(lines, "\n"))
}

// show leaves out what the CLI prints before from, which is the long list of attributes.
func (d demo) show(from string, args ...string) error {
	fmt.Printf("\n$ %s %s\n", d.cli, strings.Join(args, " "))
	output, err := d.workspace.Run(args...)
	if err != nil {
		return err
	}
	_, rest, found := strings.Cut(output, from)
	if !found {
		return fmt.Errorf("expected %q in:\n%s", from, output)
	}
	printIndented(from + rest)
	return nil
}

func (d demo) kubectl(args ...string) error {
	fmt.Printf("\n$ kubectl %s\n", strings.Join(args, " "))
	program, err := testenv.Tool("kubectl")
	if err != nil {
		return err
	}
	cmd := exec.Command(program, append(args, "--namespace=demo")...)
	cmd.Env = append(d.workspace.Env, "KUBECONFIG="+d.cluster.Kubeconfig)
	output, err := cmd.CombinedOutput()
	printIndented(string(output))
	return err
}

func printIndented(text string) {
	fmt.Println("  " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  "))
}
