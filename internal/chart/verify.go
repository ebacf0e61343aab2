package chart

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"helm.sh/helm/v3/pkg/downloader"
)

// archive is a downloaded chart. Its provenance file signs it by name.
type archive struct {
	name                string
	content, provenance []byte
}

func (a archive) verify(keyring string) error {
	return inScratchDir(func(dir string) error {
		path := filepath.Join(dir, filepath.Base(a.name))
		if err := errors.Join(os.WriteFile(path, a.content, 0o600), os.WriteFile(path+".prov", a.provenance, 0o600)); err != nil {
			return err
		}
		return verifyFile(path, keyring)
	})
}

func verifyFile(path, keyring string) error {
	if keyring == "" {
		home, _ := os.UserHomeDir()
		keyring = filepath.Join(home, ".gnupg", "pubring.gpg")
	}
	if _, err := downloader.VerifyChart(path, keyring); err != nil {
		return fmt.Errorf("verifying %s with the keyring %s: %w", filepath.Base(path), keyring, err)
	}
	return nil
}
