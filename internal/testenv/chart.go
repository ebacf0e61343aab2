package testenv

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Chart is a chart made up on the spot.
type Chart struct {
	// Name defaults to "app", and Version to 1.0.0.
	Name, Version string
	// Files are by path in the chart. Chart.yaml is added if it is missing.
	Files map[string]string
}

func (c Chart) complete() Chart {
	c.Name, c.Version = cmp.Or(c.Name, "app"), cmp.Or(c.Version, "1.0.0")
	files := map[string]string{"Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\nappVersion: v7\n", c.Name, c.Version)}
	maps.Copy(files, c.Files)
	c.Files = files
	return c
}

// Write makes dir hold this chart and nothing else.
func (c Chart) Write(dir string) error {
	errs := []error{os.RemoveAll(dir)}
	for name, content := range c.complete().Files {
		path := filepath.Join(dir, name)
		errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
	}
	return errors.Join(errs...)
}

// FileName is the name that `helm package` gives the archive.
func (c Chart) FileName() string {
	c = c.complete()
	return c.Name + "-" + c.Version + ".tgz"
}

// Archive packs the chart.
func (c Chart) Archive() []byte {
	c = c.complete()
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	// Writing to memory cannot fail.
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		_ = archive.WriteHeader(&tar.Header{Name: c.Name + "/" + name, Mode: 0o644, Size: int64(len(c.Files[name]))})
		_, _ = archive.Write([]byte(c.Files[name]))
	}
	_, _ = archive.Close(), compressor.Close()
	return packed.Bytes()
}
