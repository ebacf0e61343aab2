// Package testenv runs what the tests, the demo and the benchmark talk to: a
// Kubernetes control plane with a simulated node, chart servers and the CLIs.
// Everything listens on loopback and dies with the process that started it.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Root returns the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "GNUmakefile")); err == nil {
			return dir, nil
		}
		if filepath.Dir(dir) == dir {
			return "", errors.New("run this from inside the checkout")
		}
		dir = filepath.Dir(dir)
	}
}

// Built returns the path of something that make installs or builds, given
// relative to the checkout.
func Built(name string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is missing: run this through make (`make test`, `make demo` or `make bench`), which installs it", name)
	}
	return path, nil
}

// Tool returns the path of a pinned program.
func Tool(name string) (string, error) {
	switch name {
	case "kwok":
		return Built(".tools/bin/kwok")
	case "helm4":
		return Built(".tools/helm4/bin/helm")
	case "postgres":
		return Built(".tools/postgres/bin/postgres")
	case "helm":
		return Built(".tools/helm3/bin/helm")
	default:
		return Built(".tools/env/bin/" + name)
	}
}
