package testenv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// A guard is a shell that runs a clean-up once its standard input closes. The
// kernel closes it however this process ends: a panic, Ctrl-C or kill -9.
type guard struct {
	shell *exec.Cmd
	input io.Closer
}

func newGuard(cleanUp, argument string) (*guard, error) {
	shell := exec.Command("/bin/sh", "-c", "read -r _; "+cleanUp, "guard", argument)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &guard{shell: shell, input: input}, shell.Start()
}

func (g *guard) run() {
	_ = g.input.Close()
	_ = g.shell.Wait()
}

// Process is a program whose whole process group is killed when it ends or
// when this process does.
type Process struct {
	cmd   *exec.Cmd
	guard *guard
	done  chan struct{}
	err   error
}

// Spawn starts cmd.
func Spawn(cmd *exec.Cmd) (*Process, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	// The group is the guard's, so it exists before the program does and its
	// id cannot be reused while the guard may still signal it.
	guard, err := newGuard(`kill -9 0`, "")
	if err != nil {
		return nil, err
	}
	cmd.SysProcAttr.Pgid = guard.shell.Process.Pid
	if err := cmd.Start(); err != nil {
		guard.run()
		return nil, err
	}
	p := &Process{cmd: cmd, guard: guard, done: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		guard.run()
		close(p.done)
	}()
	return p, nil
}

// Wait returns once the program has ended.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Done is closed once the program has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Interrupt is one Ctrl-C.
func (p *Process) Interrupt() error { return p.cmd.Process.Signal(os.Interrupt) }

// Kill is kill -9 of the program and its children.
func (p *Process) Kill() {
	_ = p.guard.input.Close()
	<-p.done
}

// servers is a set of programs that share a scratch folder.
type servers struct {
	dir       string
	dirGuard  *guard
	processes map[string]*Process
}

func newServers() (*servers, error) {
	dir, err := os.MkdirTemp("", "testenv-")
	if err != nil {
		return nil, err
	}
	// The second attempt covers servers that were still writing during the first.
	guard, err := newGuard(`rm -rf "$1" || { sleep 1; rm -rf "$1"; }`, dir)
	if err != nil {
		return nil, err
	}
	return &servers{dir: dir, dirGuard: guard, processes: map[string]*Process{}}, nil
}

func (s *servers) path(name string) string { return filepath.Join(s.dir, name) }

func (s *servers) start(tool string, args ...string) error {
	program, err := Tool(tool)
	if err != nil {
		return err
	}
	return s.startCommand(tool, exec.Command(program, args...))
}

func (s *servers) startCommand(name string, cmd *exec.Cmd) error {
	log, err := os.Create(s.path(name + ".log"))
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr, cmd.Dir = log, log, s.dir
	cmd.Env = append(cmd.Env, "HOME="+s.dir)
	process, err := Spawn(cmd)
	if err == nil {
		s.processes[name] = process
	}
	return errors.Join(err, log.Close())
}

// await polls until ready succeeds, and gives up as soon as a server has died.
func (s *servers) await(ctx context.Context, what string, ready func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		for name, process := range s.processes {
			select {
			case <-process.Done():
				log, _ := os.ReadFile(s.path(name + ".log"))
				return false, fmt.Errorf("%s exited:\n%s", name, log[max(0, len(log)-2000):])
			default:
			}
		}
		last = ready(ctx)
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, errors.Join(err, last))
	}
	return nil
}

func (s *servers) stop() {
	for _, process := range s.processes {
		process.Kill()
	}
	s.dirGuard.run()
}

// FreePorts returns distinct loopback ports that nothing listens on.
func FreePorts(count int) ([]string, error) {
	var ports []string
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
