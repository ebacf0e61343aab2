package chart

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"terraform.local/terraform-provider-helm/internal/testenv"
)

func newResolver(t *testing.T) *Resolver {
	dir := t.TempDir()
	return NewResolver(Settings{PluginsPath: dir, RegistryConfig: dir + "/none", RepositoryConfig: dir + "/none", RepositoryCache: dir})
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestPins(t *testing.T) {
	for source, want := range map[Source]bool{
		{Version: "1.2.3"}: true, {Version: "v1.2.3"}: true, {Version: "= 1.2.3"}: true, {Version: "1.2.4"}: false,
		{Version: "1.2"}: false, {Version: "^1.2.3"}: false, {}: false, {Version: "1.2.3+other"}: false,
		{Chart: "oci://host:5000/app:1.2.3"}: true, {Chart: "oci://host:5000/app"}: false, {Chart: "oci://host/app@sha256:0"}: true,
	} {
		if source.Pins("1.2.3") != want {
			t.Errorf("%+v should pin 1.2.3: %t", source, want)
		}
	}
}

func TestDigest(t *testing.T) {
	digest := func(files map[string]string) string {
		dir := t.TempDir()
		if err := (testenv.Chart{Files: files}).Write(dir); err != nil {
			t.Fatal(err)
		}
		chart, err := newResolver(t).Resolve(t.Context(), Source{Chart: dir})
		if err != nil {
			t.Fatal(err)
		}
		return chart.Digest
	}
	plain := digest(map[string]string{"values.yaml": "a: 1\n"})
	for content, same := range map[string]bool{"a: 1\r\n": true, "\ufeffa: 1\n": true, "a: 2\n": false} {
		if (digest(map[string]string{"values.yaml": content}) == plain) != same {
			t.Errorf("%q should give the same digest: %t", content, same)
		}
	}
	if digest(map[string]string{"values.yaml": "a: 1\n", "main.tf": "", "terraform.tfstate": "", ".git/HEAD": ""}) != plain {
		t.Error("a module's own files change the digest")
	}
	script := func(content string) string {
		return digest(map[string]string{"templates/a.yaml": "{{ .Files }}", "run.sh": content})
	}
	if script("run\n") == script("run\r\n") {
		t.Error("the line endings of a file that reaches the cluster do not change the digest")
	}
	sub := testenv.Chart{Name: "sub"}
	if digest(map[string]string{"charts/sub.tgz": string(sub.Archive())}) != digest(map[string]string{"charts/sub/Chart.yaml": "apiVersion: v2\nname: sub\nversion: 1.0.0\nappVersion: v7\n"}) {
		t.Error("packing a subchart changes the digest")
	}
}

func TestEachFileIsFetchedOnceAndRepositoriesDoNotMix(t *testing.T) {
	resolver := newResolver(t)
	var digests []string
	for _, content := range []string{"a: 1", "a: 2"} {
		repository := &testenv.Repository{}
		repository.Add(testenv.Chart{Files: map[string]string{"values.yaml": content}}, testenv.Chart{Name: "other"})
		url := serve(t, repository)
		var group sync.WaitGroup
		for _, name := range []string{"app", "other", "app", "other"} {
			group.Go(func() {
				if _, err := resolver.Resolve(t.Context(), Source{Repository: url, Chart: name}); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		chart, err := resolver.Resolve(t.Context(), Source{Repository: url, Chart: "app"})
		if traffic := repository.Traffic(); err != nil || traffic.Requests != 3 {
			t.Fatalf("%+v, %v", traffic, err)
		}
		digests = append(digests, chart.Digest)
	}
	if digests[0] == digests[1] {
		t.Error("two repositories gave the same chart")
	}
}

func TestPasswordFollowsNoRedirectToAnotherPort(t *testing.T) {
	elsewhere := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the password was passed on")
		}
		_, _ = w.Write(testenv.Chart{}.Archive())
	}))
	source := Source{Chart: serve(t, http.RedirectHandler(elsewhere, http.StatusFound)) + "/app.tgz", Credentials: Credentials{Username: "me", Password: "secret"}}
	if _, err := newResolver(t).Resolve(t.Context(), source); err != nil {
		t.Fatal(err)
	}
}

func TestErrorsHoldNoCredentials(t *testing.T) {
	url := strings.Replace(serve(t, http.NotFoundHandler()), "//", "//me:hunter2@", 1)
	_, err := newResolver(t).Resolve(t.Context(), Source{Chart: url + "/app.tgz?token=hunter2"})
	if err == nil || !strings.Contains(err.Error(), "404") || strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
}
