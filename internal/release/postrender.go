package release

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// PostRender is a program that rewrites the manifest.
type PostRender struct {
	Path string
	Args []string
}

// ScriptDigest is empty unless the program is a script that is named by its
// path. A compiled or installed program differs from machine to machine.
func (p *PostRender) ScriptDigest() string {
	if p == nil || filepath.Base(p.Path) == p.Path {
		return ""
	}
	content, err := os.ReadFile(p.Path)
	if err != nil || !bytes.HasPrefix(content, []byte("#!")) {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(content))
}

// postRenderer is Helm's, but can be interrupted.
type postRenderer struct {
	PostRender
	ctx context.Context
}

func (p postRenderer) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	var output, complaints bytes.Buffer
	hadObjects := len(bytes.TrimSpace(rendered.Bytes())) > 0
	command := exec.CommandContext(p.ctx, p.Path, p.Args...)
	command.Stdin, command.Stdout, command.Stderr, command.WaitDelay = rendered, &output, &complaints, time.Second
	if err := command.Run(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", p.Path, err, &complaints)
	}
	if hadObjects && len(bytes.TrimSpace(output.Bytes())) == 0 {
		return nil, fmt.Errorf("%s printed nothing, which would delete every object of the release", p.Path)
	}
	return &output, nil
}
