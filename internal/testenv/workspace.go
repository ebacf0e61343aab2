package testenv

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// The providers that a Workspace can install.
const (
	Source     = "terraform.local/local/helm"
	PeerSource = "hashicorp/helm"

	PeerVersion, OldPeerVersion = "3.1.2", "2.17.0"
)

// Requires is the terraform block that makes source the helm provider. The version may be empty.
func Requires(source, version string) string {
	if version == "" {
		version = ">= 0.0.0"
	}
	return fmt.Sprintf("terraform {\n  required_providers {\n    helm = { source = %q, version = %q }\n  }\n}\n", source, version)
}

// Workspace is a folder in which the real CLI runs real provider binaries,
// with nothing of the user's environment.
type Workspace struct {
	Dir string
	// Env is the CLI's whole environment. A later entry wins.
	Env []string

	cli string
}

// NewWorkspace prepares dir for "terraform" or "tofu". Providers come from the
// checkout's build and the installed peers, and never from the network.
func NewWorkspace(cli, dir string) (*Workspace, error) {
	program, err := Tool(cli)
	if err != nil {
		return nil, err
	}
	built, err := Built("build/plugins")
	if err != nil {
		return nil, err
	}
	peers := filepath.Join(dir, ".peers")
	if err := mirrorPeers(peers, cli); err != nil {
		return nil, err
	}
	home := filepath.Join(dir, ".home")
	w := &Workspace{Dir: dir, cli: program, Env: []string{
		"HOME=" + home, "PATH=/usr/bin:/bin", "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0",
		"TF_CLI_CONFIG_FILE=" + filepath.Join(dir, ".clirc"),
	}}
	return w, errors.Join(os.MkdirAll(home, 0o700), w.UseMirrors(built, peers))
}

// mirrorPeers offers the installed peers under the CLI's own default registry.
func mirrorPeers(mirror, cli string) error {
	root, err := Root()
	if err != nil {
		return err
	}
	registry := map[string]string{"terraform": "registry.terraform.io", "tofu": "registry.opentofu.org"}[cli]
	packages, err := filepath.Glob(filepath.Join(root, ".tools/peer*/plugins/*", PeerSource, "*/*"))
	errs := []error{err, os.MkdirAll(mirror, 0o700)}
	for _, unpacked := range packages {
		version := filepath.Join(mirror, registry, PeerSource, filepath.Base(filepath.Dir(unpacked)))
		errs = append(errs, os.MkdirAll(version, 0o700), os.Symlink(unpacked, filepath.Join(version, filepath.Base(unpacked))))
	}
	return errors.Join(errs...)
}

// UseMirrors makes these folders the only sources of providers.
func (w *Workspace) UseMirrors(mirrors ...string) error {
	config := "provider_installation {\n"
	for _, mirror := range mirrors {
		config += fmt.Sprintf("  filesystem_mirror { path = %q }\n", mirror)
	}
	return w.Write(".clirc", config+"}\n")
}

// Write saves a file in the workspace.
func (w *Workspace) Write(name, content string) error {
	return os.WriteFile(filepath.Join(w.Dir, name), []byte(content), 0o600)
}

// Run is a CLI command that has been started.
type Run struct {
	*Process

	mu     sync.Mutex
	output bytes.Buffer
}

func (r *Run) Write(text []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output.Write(text)
}

// Output is what the command has printed so far, on both streams.
func (r *Run) Output() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output.String()
}

// Command prepares a run of the CLI.
func (w *Workspace) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(w.cli, args...)
	cmd.Dir, cmd.Env = w.Dir, append([]string{"TF_CLI_ARGS=-no-color"}, w.Env...)
	return cmd
}

// Start starts the CLI.
func (w *Workspace) Start(args ...string) (run *Run, err error) {
	run = &Run{}
	cmd := w.Command(args...)
	cmd.Stdout, cmd.Stderr = run, run
	run.Process, err = Spawn(cmd)
	return run, err
}

// Run runs the CLI to its end. An error includes the output.
func (w *Workspace) Run(args ...string) (string, error) {
	run, err := w.Start(args...)
	if err != nil {
		return "", err
	}
	if err := run.Wait(); err != nil {
		return run.Output(), fmt.Errorf("%s %q: %w\n%s", filepath.Base(w.cli), args, err, run.Output())
	}
	return run.Output(), nil
}
