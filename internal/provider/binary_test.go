package provider_test

import (
	"fmt"
	"os/exec"
	"path/filepath"

	"terraform.local/terraform-provider-helm/internal/testenv"
)

// What terraform-plugin-testing cannot do (signals, environment variables, other
// providers, the CLI's own output) is done with the built binary, in a workspace.

// useBinary starts a workspace with this provider and a configuration.
func (f *fixture) useBinary(cli, config string) {
	f.useWorkspace(cli, "workspace")
	f.configure(config)
	f.cli("init")
}

func (f *fixture) useWorkspace(cli, dir string) {
	var err error
	f.workspace, err = testenv.NewWorkspace(cli, filepath.Join(f.dir, dir))
	f.must(err)
	f.statePattern = filepath.Join(f.workspace.Dir, "terraform.tfstate")
	f.setenv("GOGC=400")
}

func (f *fixture) setenv(entries ...string) {
	for _, entry := range entries {
		f.workspace.Env = append(f.workspace.Env, f.expand(entry))
	}
}

func (f *fixture) configure(config string) { f.configureFor(testenv.Source, "", config) }

func (f *fixture) configureFor(source, version, config string) {
	f.must(f.workspace.Write("main.tf", f.expand(fmt.Sprintf("%sprovider \"helm\" {\n%s\n}\n%s", testenv.Requires(source, version), f.provider, config))))
}

func (f *fixture) cli(args ...string) string {
	f.Helper()
	output, err := f.workspace.Run(args...)
	f.must(err)
	return output
}

func (f *fixture) cliFails(args ...string) string {
	f.Helper()
	output, err := f.workspace.Run(args...)
	if err == nil {
		f.Fatalf("%q succeeded:\n%s", args, output)
	}
	return output
}

func (f *fixture) start(args ...string) *testenv.Run {
	run, err := f.workspace.Start(args...)
	f.must(err)
	f.Cleanup(run.Kill)
	return run
}

func (f *fixture) planIsEmpty() string {
	f.Helper()
	return f.cli("plan", "-detailed-exitcode")
}

var applyNow, destroyNow = []string{"apply", "-auto-approve"}, []string{"destroy", "-auto-approve"}

func (f *fixture) helmCommand(tool string, args ...string) *exec.Cmd {
	program, err := testenv.Tool(tool)
	f.must(err)
	cmd := exec.Command(program)
	for _, arg := range args {
		cmd.Args = append(cmd.Args, f.expand(arg))
	}
	cmd.Dir, cmd.Env = f.dir, []string{"HOME=" + filepath.Join(f.dir, "helm-home"), "KUBECONFIG=" + kube.Kubeconfig, "HELM_NAMESPACE=" + f.ns, "GOGC=400"}
	return cmd
}

func (f *fixture) output(cmd *exec.Cmd) string {
	f.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// helm runs the helm 3 CLI in the fixture's namespace.
func (f *fixture) helm(args ...string) string {
	f.Helper()
	return f.output(f.helmCommand("helm", args...))
}

// helmInstall installs the fixture's chart as someone else would.
func (f *fixture) helmInstall(args ...string) {
	f.Helper()
	f.helm(append([]string{"upgrade", "--install", "app", "$DIR/chart"}, args...)...)
}
