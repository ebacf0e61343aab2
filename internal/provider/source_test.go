package provider_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/google/go-containerregistry/pkg/registry"

	"terraform.local/terraform-provider-helm/internal/testenv"
)

// installs is a step that must end with this version of versioned.
func (f *fixture) installs(version, config string) step {
	return step{config: config, state: attrs{"metadata.version": version}, then: func() { f.has("ConfigMap/settings", "data.key", version) }}
}

func refused(config string, says ...string) step { return step{config: config, do: plan, fails: says} }

func (f *fixture) archive(chart testenv.Chart) string {
	return f.writeRaw(chart.FileName(), chart.Archive())
}

func TestArchivesAndURLs(t *testing.T) {
	f := newFixture(t)
	_, server, _ := f.repository(versioned("2.0.0"))
	archive := f.archive(versioned("1.0.0"))
	f.must(versioned("3.0.0").Write(f.dir + "/charts/app"))
	f.run(
		f.installs("1.0.0", named("test", "app", archive)),
		refused(named("test", "app", archive, `version = "9.0.0"`), "has version 1.0.0"),
		f.installs("2.0.0", named("test", "app", server.URL+"/app-2.0.0.tgz")),
		f.installs("3.0.0", remote(`repository = "$DIR/charts"`)),
	)
}

func TestVersions(t *testing.T) {
	f := newFixture(t)
	repository, _, from := f.repository(versioned("1.0.0"), versioned("1.1.0"), versioned("3.0.0-rc.1"))
	publish := func(version string, s step) step {
		s.before = func() { repository.Add(versioned(version)) }
		return s
	}
	ranged := f.installs("1.2.0", remote(from, `version = ">= 1.0, < 2"`))
	ranged.state["version"] = ">= 1.0, < 2"
	f.run(
		f.installs("1.1.0", remote(from)),
		publish("1.2.0", step{do: plan, plans: noop}),
		ranged,
		publish("1.3.0", f.installs("1.3.0", "")),
		f.installs("1.0.0", remote(from, `version = "v1.0.0"`)),
		refused(remote(from, `version = "7.0.0"`), `no version of app that matches "7.0.0"`),
		f.installs("1.3.0", remote(from, set("key=x"))),
		f.installs("3.0.0-rc.1", remote(from, set("key=x"), "devel = true")),
	)
}

func TestRepositoryCredentials(t *testing.T) {
	f := newFixture(t)
	// The index is on one server, and the archives on another.
	index, archives := &testenv.Repository{}, &testenv.Repository{}
	archives.Add(versioned("1.0.0"), versioned("2.0.0"))
	var passwordSeen atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		passwordSeen.Store(passwordSeen.Load() || r.Header.Get("Authorization") != "")
		archives.ServeHTTP(w, r)
	}))
	f.Cleanup(elsewhere.Close)
	index.List("app", "1.0.0", elsewhere.URL+"/app-1.0.0.tgz", "")
	index.List("app", "2.0.0", elsewhere.URL+"/app-2.0.0.tgz", "")
	server := kube.Serve(withPassword("repository-pw", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.PeerCertificates) == 0 {
			http.Error(w, "no certificate", http.StatusForbidden)
			return
		}
		index.ServeHTTP(w, r)
	})))
	f.Cleanup(server.Close)
	from := fmt.Sprintf("repository = %q", server.URL)
	ca := fmt.Sprintf("repository_ca_file = %q", f.writeRaw("ca.crt", kube.CAPEM))
	login := "repository_username = \"user\"\nrepository_password = \"repository-pw\""
	certificate := fmt.Sprintf("repository_cert_file = %q\nrepository_key_file = %q", f.writeRaw("tls.crt", kube.CertPEM), f.writeRaw("tls.key", kube.KeyPEM))
	passed := func(want string) func() {
		return func() { f.equal("whether the other host saw the password", fmt.Sprint(passwordSeen.Load()), want) }
	}
	f.run(
		refused(remote(from), "certificate"),
		refused(remote(from, ca), "401"),
		refused(remote(from, ca, login), "403"),
		step{config: remote(from, ca, login, certificate, `version = "1.0.0"`), then: passed("false")},
		step{config: remote(from, ca, login, certificate, `version = "2.0.0"`, "pass_credentials = true"), then: passed("true")},
	)
}

func TestNamedRepositoriesAndPlugins(t *testing.T) {
	f := newFixture(t)
	repository, server, _ := f.repository(versioned("1.0.0"), versioned("2.0.0"))
	f.helm("repo", "add", "ours", server.URL, "--repository-config=$DIR/repositories.yaml", "--repository-cache=$DIR/cache")
	f.write("plugins/shelf/plugin.yaml", "name: shelf\nversion: 1.0.0\ndownloaders: [{command: fetch, protocols: [shelf]}]")
	f.write("plugins/shelf/fetch", "#!/bin/sh\nexec /bin/cat \"$DIR/${4##*/}\"")
	f.write("index.yaml", "apiVersion: v1\nentries: {app: [{version: 3.0.0, urls: ['shelf://here/app-3.0.0.tgz']}]}")
	f.archive(versioned("3.0.0"))
	installs := func(version, config string) {
		f.configure(config)
		f.cli(applyNow...)
		f.has("ConfigMap/settings", "data.key", version)
	}
	f.useBinary(cliName, "")
	// A folder with the chart's name must not stand in for the repository's chart.
	f.must(versioned("6.6.6").Write(f.workspace.Dir + "/app"))
	connection := f.provider
	f.provider += "\nrepository_config_path = \"$DIR/repositories.yaml\"\nrepository_cache = \"$DIR/cache\"\nplugins_path = \"$DIR/plugins\""
	for range 2 {
		installs("1.0.0", named("test", "app", "ours/app", `version = "1.0.0"`))
		installs("2.0.0", remote(`repository = "ours"`, `version = "2.0.0"`))
		installs("3.0.0", remote(`repository = "shelf://here"`))
		f.provider = connection
		f.setenv("HELM_REPOSITORY_CONFIG_PATH=$DIR/repositories.yaml", "HELM_REPOSITORY_CACHE=$DIR/cache", "HELM_PLUGINS_PATH=$DIR/plugins")
	}
	f.equal("the number of index downloads, all by helm", fmt.Sprint(repository.Traffic().Indexes), "1")
	installs("2.0.0", remote(fmt.Sprintf("repository = %q", server.URL)))
}

// registry serves charts behind a password, and returns its host and their digests.
func (f *fixture) registry(charts ...testenv.Chart) (host string, digests []string) {
	storage := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	open, guarded := httptest.NewServer(storage), kube.Serve(withPassword("registry-pw", storage))
	defer open.Close()
	f.Cleanup(guarded.Close)
	for _, chart := range charts {
		pushed := f.helm("push", "--plain-http", f.archive(chart), "oci://"+open.Listener.Addr().String()+"/charts")
		digests = append(digests, regexp.MustCompile(`sha256:\w+`).FindString(pushed))
	}
	f.writeRaw("ca.crt", kube.CAPEM)
	return guarded.Listener.Addr().String(), digests
}

const trusting = `repository_ca_file = "$DIR/ca.crt"`

func TestRegistryWithTheReleasesCredentials(t *testing.T) {
	f := newFixture(t)
	host, digests := f.registry(versioned("1.0.0"), versioned("1.1.0+build"), versioned("2.0.0"))
	from, login := `repository = "oci://`+host+`/charts"`, trusting+"\nrepository_username = \"user\"\nrepository_password = \"registry-pw\""
	f.run(
		refused(remote(from, trusting), "could not be loaded"),
		f.installs("2.0.0", remote(from, login)),
		f.installs("1.1.0+build", remote(from, login, `version = "~1"`)),
		f.installs("2.0.0", named("test", "app", "oci://"+host+"/charts/app:2.0.0", login)),
		f.installs("1.0.0", named("test", "app", "oci://"+host+"/charts/app@"+digests[0], login)),
	)
}

func TestRegistryWithTheProvidersCredentials(t *testing.T) {
	f := newFixture(t)
	host, _ := f.registry(versioned("1.0.0"))
	f.write("logins.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("user:registry-pw"))))
	f.useBinary(cliName, "")
	for _, login := range []string{`registries = [{ url = "oci://` + host + `", username = "user", password = "registry-pw" }]`, `registry_config_path = "$DIR/logins.json"`, ""} {
		if f.provider = login; login == "" {
			f.setenv("HELM_REGISTRY_CONFIG_PATH=$DIR/logins.json")
		}
		f.configure(remote(`repository = "oci://`+host+`/charts"`, trusting))
		f.contains(f.cli("plan"), `version = "1.0.0"`)
	}
}

// signingKey writes a new key pair as GnuPG keyrings.
func (f *fixture) signingKey(name string) (public, secret string) {
	key, err := openpgp.NewEntity(name, "", name+"@example.com", nil)
	f.must(err)
	var publicRing, secretRing bytes.Buffer
	f.must(key.Serialize(&publicRing))
	f.must(key.SerializePrivate(&secretRing, nil))
	return f.writeRaw(name+".public", publicRing.Bytes()), f.writeRaw(name+".secret", secretRing.Bytes())
}

func TestVerify(t *testing.T) {
	f := newFixture(t)
	public, secret := f.signingKey("signer")
	stranger, _ := f.signingKey("stranger")
	f.must(versioned("1.0.0").Write(f.dir + "/chart"))
	f.helm("package", "--sign", "--key=signer", "--keyring="+secret, "$DIR/chart")
	repository, _, from := f.repository(versioned("1.0.0"), versioned("2.0.0"))
	for _, name := range []string{"app-1.0.0.tgz", "app-1.0.0.tgz.prov"} {
		repository.Put(name, []byte(f.read("$DIR/"+name)))
	}
	with := func(keyring string) string { return fmt.Sprintf("verify = true\nkeyring = %q", keyring) }
	f.run(
		refused(remote(from, with(public), `version = "2.0.0"`), "app-2.0.0.tgz.prov: 404"),
		refused(remote(from, with(stranger), `version = "1.0.0"`), "verifying app-1.0.0.tgz"),
		refused(named("test", "app", "$DIR/app-1.0.0.tgz", with(stranger)), "verifying app-1.0.0.tgz"),
		f.installs("1.0.0", remote(from, with(public), `version = "1.0.0"`)),
	)
}

func TestDependencyUpdate(t *testing.T) {
	f := newFixture(t)
	dependency := versioned("2.0.0")
	dependency.Name = "sub"
	repository := &testenv.Repository{}
	repository.Add(dependency)
	var asked sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, again := asked.LoadOrStore(r.URL.Path, true); !again {
			http.Error(w, "each file fails once", http.StatusServiceUnavailable)
			return
		}
		repository.ServeHTTP(w, r)
	}))
	f.Cleanup(server.Close)
	f.provider += "\nrepository_cache = \"$DIR/cache\""
	f.chartFiles(files{"Chart.yaml": strings.Join([]string{
		"apiVersion: v2", "name: app", "version: 1.0.0", "dependencies: [{name: sub, version: 2.0.0, repository: '" + server.URL + "'}]",
	}, "\n")})
	f.run(
		refused(release(), "set dependency_update"),
		step{config: release("dependency_update = true"), then: func() { f.has("ConfigMap/settings", "data.key", "2.0.0") }},
	)
}
