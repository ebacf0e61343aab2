package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// Postgres is a database for Helm's SQL driver.
type Postgres struct {
	// URL is its connection string.
	URL string

	servers *servers
}

// StartPostgres returns once the database accepts connections.
func StartPostgres(ctx context.Context) (*Postgres, error) {
	servers, err := newServers()
	if err != nil {
		return nil, err
	}
	p := &Postgres{servers: servers}
	if err := p.start(ctx); err != nil {
		p.Stop()
		return nil, err
	}
	return p, nil
}

// Stop ends the database and removes its files.
func (p *Postgres) Stop() { p.servers.stop() }

func (p *Postgres) start(ctx context.Context) error {
	server, err := Tool("postgres")
	if err != nil {
		return err
	}
	bin, identity := filepath.Dir(server), syscall.SysProcAttr{}
	if os.Geteuid() == 0 {
		// PostgreSQL refuses to run as root, and nobody may not be able to read the checkout.
		const nobody = 65534
		identity.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if output, err := exec.CommandContext(ctx, "cp", "-R", filepath.Dir(bin), p.servers.path("programs")).CombinedOutput(); err != nil {
			return fmt.Errorf("copying PostgreSQL: %w\n%s", err, output)
		}
		if err := os.Chown(p.servers.dir, nobody, nobody); err != nil {
			return err
		}
		bin = p.servers.path("programs/bin")
	}
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, program), args...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = p.servers.dir, []string{"TZ=GMT0"}, new(identity)
		return cmd
	}
	if output, err := command("initdb", "--pgdata=data", "--username=helm", "--auth=trust", "--no-sync").CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	ports, err := FreePorts(1)
	if err != nil {
		return err
	}
	p.URL = "postgres://helm@127.0.0.1:" + ports[0] + "/postgres?sslmode=disable"
	err = p.servers.startCommand("postgres", command("postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", ports[0], "-k", "",
		"-c", "dynamic_shared_memory_type=mmap"))
	if err != nil {
		return err
	}
	return p.servers.await(ctx, "PostgreSQL", func(context.Context) error { return command("pg_isready", "--dbname="+p.URL).Run() })
}
