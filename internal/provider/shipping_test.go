package provider_test

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"

	"terraform.local/terraform-provider-helm/internal/testenv"
)

// clone returns a git clone of the checkout as it is now, uncommitted changes included.
func (f *fixture) clone() string {
	root, err := testenv.Root()
	f.must(err)
	origin, clone := filepath.Join(f.dir, "origin"), filepath.Join(f.dir, "clone")
	git := func(args ...string) {
		f.output(exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...))
	}
	git("init", "--bare", origin)
	git("--git-dir", origin, "--work-tree", root, "add", "--all")
	git("--git-dir", origin, "--work-tree", root, "commit", "--message=snapshot")
	git("clone", "file://"+origin, clone)
	return clone
}

func (f *fixture) make(dir string, args ...string) {
	cmd := exec.Command("make", args...)
	// The user's environment has the Go caches.
	cmd.Dir, cmd.Env = dir, userEnv
	f.output(cmd)
}

// mainJob is the product in one go, through the binary.
func (f *fixture) mainJob() {
	f.chart(crd(hook("pre-install")), widget("first", ""), deployment("web", "start: 1s", "stop: 2s"))
	f.cli(applyNow...)
	f.hasState("helm_release.test", attrs{"ready": "true"})
	f.exists("Widget/first")
	f.simulate("web", "state", "CrashLoopBackOff")
	f.awaitField("Deployment/web", "status.unavailableReplicas", "1")
	f.contains(f.planIsEmpty(), "CrashLoopBackOff")
	f.cli(destroyNow...)
	f.gone("Deployment/web", "Widget/first")
	f.noPods()
}

func (f *fixture) mainJobOnBothCLIs(prepare func(*fixture)) {
	for _, cli := range bothCLIs {
		f.Run(cli, func(t *testing.T) {
			f := newFixture(t)
			f.useWorkspace(cli, "workspace")
			prepare(f)
			f.configure(release(waitReady))
			f.cli("init")
			f.mainJob()
		})
	}
}

func TestCloneAndInstall(t *testing.T) {
	f := newFixture(t)
	plugins := filepath.Join(f.dir, "home", ".terraform.d", "plugins")
	f.make(f.clone(), "install", "PLUGIN_DIR="+plugins)
	home := "HOME=" + filepath.Join(f.dir, "home")
	f.mainJobOnBothCLIs(func(f *fixture) { f.setenv(home, "TF_CLI_CONFIG_FILE=") })
}

func TestPackages(t *testing.T) {
	f := newFixture(t)
	public, secret := f.signingKey("packager")
	// A short path, since the agent's socket goes in it.
	gnupg, err := os.MkdirTemp("", "gpg")
	f.must(err)
	f.Cleanup(func() {
		_ = exec.Command("gpgconf", "--homedir", gnupg, "--kill", "all").Run()
		_ = os.RemoveAll(gnupg)
	})
	f.output(exec.Command("gpg", "--homedir", gnupg, "--batch", "--import", secret))
	tools, err := testenv.Built(".tools")
	f.must(err)
	clone := f.clone()
	f.make(clone, "dist", "--old-file=.tools/dev/ok", "TOOLS="+tools, "VERSION=1.2.3", "PLATFORMS=host", "GPG_FINGERPRINT=packager", "GNUPGHOME="+gnupg)

	const prefix = "terraform-provider-helm_1.2.3_"
	packed := func(name string) string { return f.read(filepath.Join(clone, "dist", prefix+name)) }
	zip := runtime.GOOS + "_" + runtime.GOARCH + ".zip"
	for _, name := range []string{zip, "manifest.json"} {
		f.contains(packed("SHA256SUMS"), fmt.Sprintf("%x %s", sha256.Sum256([]byte(packed(name))), prefix+name))
	}
	f.contains(packed("manifest.json"), `"protocol_versions": ["6.0"]`)
	keys, err := openpgp.ReadKeyRing(strings.NewReader(f.read(public)))
	f.must(err)
	_, err = openpgp.CheckDetachedSignature(keys, strings.NewReader(packed("SHA256SUMS")), strings.NewReader(packed("SHA256SUMS.sig")), nil)
	f.must(err)
	binaries, _ := filepath.Glob(filepath.Join(clone, "dist", "*", "terraform-provider-helm_v1.2.3"))
	build, err := buildinfo.ReadFile(strings.Join(binaries, ""))
	f.must(err)
	f.contains(build.String(), "CGO_ENABLED=0")

	f.writeRaw("mirror/"+testenv.Source+"/"+prefix+zip, []byte(packed(zip)))
	mirror := filepath.Join(f.dir, "mirror")
	f.mainJobOnBothCLIs(func(f *fixture) {
		f.must(f.workspace.UseMirrors(mirror))
		f.intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.UserAgent() != "terraform-provider-helm/1.2.3" {
				f.Errorf("the binary calls itself %s", r.UserAgent())
			}
			next.ServeHTTP(w, r)
		})
	})
}

func TestConditionsOfHCPTerraform(t *testing.T) {
	f := newFixture(t)
	_, _, from := f.repository(versioned("1.0.0"), versioned("2.0.0"))
	viewer, writer := f.token("viewer", readOnly), f.token("writer", everything)
	f.provider = ""
	var workers atomic.Int64
	// worker is a new machine, with the configuration and the state, which the service keeps.
	worker := func(token, version string) {
		state := f.stateFile()
		f.useWorkspace(cliName, fmt.Sprint("worker", workers.Add(1)))
		f.setenv("HOME=/dev/null", "PATH=", "KUBE_HOST="+kube.URL, "KUBE_TOKEN="+token, "KUBE_CLUSTER_CA_CERT_DATA="+string(kube.CAPEM))
		f.configure(remote(from, waitReady, `version = "`+version+`"`))
		if state != "" {
			f.must(f.workspace.Write("terraform.tfstate", state))
		}
		f.cli("init")
	}
	run := func(version string, flags ...string) string {
		worker(viewer, version)
		output := f.cli(append([]string{"plan", "-out=" + filepath.Join(f.dir, "plan")}, flags...)...)
		worker(writer, version)
		f.cli("apply", filepath.Join(f.dir, "plan"))
		return output
	}
	run("1.0.0")
	f.contains(run("2.0.0"), "~ change ConfigMap $NS/settings")
	f.has("ConfigMap/settings", "data.key", "2.0.0")
	run("2.0.0", "-destroy")
	f.gone("ConfigMap/settings")
}

func TestExampleModule(t *testing.T) {
	f := newFixture(t)
	module, err := testenv.Built("examples/module")
	f.must(err)
	// One after the other, since they use the same namespace.
	for _, cli := range bothCLIs {
		f.useWorkspace(cli, cli)
		f.must(os.CopyFS(f.workspace.Dir, os.DirFS(module)))
		f.setenv("KUBE_CONFIG_PATH=" + kube.Kubeconfig)
		f.cli("init")
		f.contains(f.cli("test"), "2 passed, 0 failed")
		f.gone("Deployment/module-test/operator")
	}
}
