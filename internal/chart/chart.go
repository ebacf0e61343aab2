// Package chart finds the chart that a configuration names, wherever it is kept.
package chart

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"helm.sh/helm/v3/pkg/action"
	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"terraform.local/terraform-provider-helm/internal/values"
)

// Chart is the content of a chart. It never changes, so releases can share it.
type Chart struct {
	Name, Version, AppVersion string
	// Digest covers every file that .helmignore leaves, in subcharts too.
	Digest string
	// TemplatesDigest covers the part that a release record also holds.
	TemplatesDigest string

	files []*helmchart.File
}

func newChart(loaded *helmchart.Chart) (*Chart, error) {
	if loaded.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s is a library chart, which cannot be installed", loaded.Name())
	}
	if err := action.CheckDependencies(loaded, loaded.Metadata.Dependencies); err != nil {
		return nil, fmt.Errorf("a dependency of %s was %w. Run `helm dependency update`, or set dependency_update", loaded.Name(), err)
	}
	return &Chart{
		Name: loaded.Name(), Version: loaded.Metadata.Version, AppVersion: loaded.AppVersion(),
		Digest: contentDigest(loaded), TemplatesDigest: TemplatesDigest(loaded), files: loaded.Raw,
	}, nil
}

// Load returns a copy for one Helm action, each of which rewrites the chart that it is given.
func (c *Chart) Load() (*helmchart.Chart, error) {
	files := make([]*loader.BufferedFile, len(c.files))
	for i, file := range c.files {
		files[i] = &loader.BufferedFile{Name: file.Name, Data: file.Data}
	}
	return loader.LoadFiles(files)
}

// incidental matches the lock file, which has a timestamp, subcharts, which may
// be packed or not, and what else is in a folder that is also a Terraform module.
var incidental = regexp.MustCompile(`^(Chart\.lock$|requirements\.lock$|charts/|\.git(/|$)|\.terraform|[^/]*\.(tf|tfvars|tfplan)$|[^/]*\.tfstate|tfplan$)`)

func contentDigest(loaded *helmchart.Chart) string {
	parts := map[string][]byte{}
	for _, file := range loaded.Raw {
		if !incidental.MatchString(file.Name) {
			parts[file.Name] = withLF(file.Data)
		}
	}
	// .Files gives a file to the cluster as it is, where a script's line endings matter.
	if slices.ContainsFunc(loaded.Templates, func(f *helmchart.File) bool { return bytes.Contains(f.Data, []byte(".Files")) }) {
		for _, file := range loaded.Files {
			if _, counts := parts[file.Name]; counts {
				parts[file.Name] = file.Data
			}
		}
	}
	for _, subchart := range loaded.Dependencies() {
		parts["charts/"+contentDigest(subchart)] = nil
	}
	return digest(parts)
}

// TemplatesDigest is Chart.TemplatesDigest for the chart in a release record.
func TemplatesDigest(loaded *helmchart.Chart) string {
	parts := map[string][]byte{}
	for _, file := range loaded.Templates {
		parts[file.Name] = withLF(file.Data)
	}
	return digest(parts)
}

// withLF makes checkouts on Windows and Linux agree.
func withLF(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }

func digest(parts map[string][]byte) string {
	var listing []byte
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		listing = fmt.Appendf(listing, "%q %x\n", name, sha256.Sum256(parts[name]))
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(listing))
}

// Lint returns the errors of `helm lint`.
func (c *Chart) Lint(namespace string, tree values.Tree, skipSchema bool) error {
	return inScratchDir(func(dir string) error {
		dir = filepath.Join(dir, c.Name)
		for _, file := range c.files {
			// One of Helm's lint rules reads the schema whatever SkipSchemaValidation says.
			if skipSchema && file.Name == "values.schema.json" {
				continue
			}
			path := filepath.Join(dir, file.Name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, file.Data, 0o600)); err != nil {
				return err
			}
		}
		lint := action.NewLint()
		lint.Namespace, lint.SkipSchemaValidation = namespace, skipSchema
		return errors.Join(lint.Run([]string{dir}, values.Copy(tree)).Errors...)
	})
}

// inScratchDir is for the parts of Helm that only read files.
func inScratchDir(do func(dir string) error) error {
	dir, err := os.MkdirTemp("", "terraform-provider-helm-")
	if err != nil {
		return err
	}
	return errors.Join(do(dir), os.RemoveAll(dir))
}
