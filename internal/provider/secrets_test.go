package provider_test

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform.local/terraform-provider-helm/internal/testenv"
)

// lacks checks that text holds no secret, in clear or in base64.
func (f *fixture) lacks(where, text string, secrets ...string) {
	f.Helper()
	for _, secret := range secrets {
		for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte(secret))} {
			if at := strings.Index(text, form); at >= 0 {
				f.Fatalf("%s holds %s:\n%s", where, secret, text[max(0, at-300):min(len(text), at+100)])
			}
		}
	}
}

// withPassword lets only the user "user" through.
func withPassword(password string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); user != "user" || given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func TestSecretsReachNoPlanDiagnosticOrLog(t *testing.T) {
	f := newFixture(t)
	const all = "{{ .Values.sensitive }} {{ .Values.once }} {{ .Values.document }} {{ b64enc .Values.once }} {{ b64enc .Values.sensitive }}"
	repository := &testenv.Repository{}
	repository.Add(testenv.Chart{Files: files{"templates/NOTES.txt": all + " {{ .Values.marked }}", "templates/all.yaml": documents(
		configMap("settings", all+" {{ .Values.key }}"), configMap("marked", "{{ .Values.marked }}"),
		when("crash", job("leaky", "", "state: fail", `log: "connecting with `+all+`"`)),
		when("reject", object("v1", "Service", "rejected", "spec: {type: '"+all+"'}")), when("explode", `{{ fail .Values.once }}`),
	)}})
	server := kube.Serve(withPassword("repository-pw", repository))
	f.Cleanup(server.Close)
	f.write("ca.crt", string(kube.CAPEM))
	f.provider = fmt.Sprintf("debug = true\nexperiments = { manifest = true }\nkubernetes = { host = %q, cluster_ca_certificate = file(\"$DIR/ca.crt\") }", kube.URL)
	config := func(value string) string {
		return "variable \"secrets\" {\ntype = map(string)\nephemeral = true\n}\nvariable \"sensitive\" {}\nvariable \"marked\" {}\n" + remote(
			fmt.Sprintf("repository = %q", server.URL), `repository_ca_file = "$DIR/ca.crt"`, `repository_username = "user"`, "repository_password_wo = var.secrets.repository",
			`set_sensitive = [{ name = "sensitive", value = var.sensitive }]`, `set_wo = [{ name = "once", value = var.secrets.once }]`,
			`values_wo = ["document: ${var.secrets.document}"]`, `values = [sensitive("marked: ${var.marked}")]`, set(value), waitReady)
	}
	f.useBinary(cliName, config("key=one"))
	f.setenv("KUBE_TOKEN="+kube.Token, "TF_LOG_PROVIDER=trace", "TF_VAR_sensitive=sensitive-pw", "TF_VAR_marked=marked-pw",
		`TF_VAR_secrets={once="write-only-pw",document="document-pw",repository="repository-pw"}`)
	neverStored := []string{"write-only-pw", "document-pw", "repository-pw", kube.Token}
	check := func(output string, says ...string) {
		f.contains(output, says...)
		f.lacks("the output", output, append(neverStored, "sensitive-pw", "marked-pw")...)
		f.lacks("the state", f.stateFile(), neverStored...)
	}
	check(f.cli(applyNow...))
	f.hasState("helm_release.test", attrs{"metadata.notes": "", "manifest": "", "metadata.values": `{"key":"one","marked":"marked-pw","sensitive":"(sensitive value)"}`})

	f.configure(config("key=two"))
	check(f.cli(applyNow...), "will be upgraded")
	f.contains(f.field("ConfigMap/settings", "data.key"), "sensitive-pw write-only-pw document-pw", "two")

	for value, says := range map[string]string{"crash=true": "| connecting with (sensitive value)", "reject=true": "Unsupported value", "explode=true": "xecution error at"} {
		f.configure(config(value))
		check(f.cliFails(applyNow...), says)
	}
	check(f.cli("apply", "-refresh-only", "-auto-approve"))
	f.must(filepath.WalkDir(filepath.Join(f.workspace.Dir, ".home"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, _ := os.ReadFile(path)
			f.lacks(path, string(content), "repository-pw", "user:repository-pw")
		}
		return err
	}))
}

func TestOnlyTheRevisionOfAWriteOnlyValuePlansAChange(t *testing.T) {
	f := newFixture(t)
	f.chart(echo)
	config := func(value string, setRevision, valuesRevision int) string {
		return release(fmt.Sprintf(`set_wo = [{ name = "a", value = %q }]`, value), fmt.Sprintf(`values_wo = ["b: %s"]`, value),
			fmt.Sprint("set_wo_revision = ", setRevision), fmt.Sprint("values_wo_revision = ", valuesRevision))
	}
	holds := func(value string) func() {
		return func() {
			f.has("ConfigMap/echo", "data.key", fmt.Sprintf(`{"a":%[1]q,"b":%[1]q}`, value))
			f.lacks("the state", f.stateFile(), value)
		}
	}
	f.run(
		step{config: config("first-pw", 1, 1), then: holds("first-pw")},
		step{config: config("second-pw", 1, 1), do: plan, plans: noop},
		step{config: config("second-pw", 2, 1), then: holds("second-pw")},
		step{config: config("third-pw", 2, 2), then: holds("third-pw")},
	)
}
