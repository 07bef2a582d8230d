package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// nobodyID is the user and group that PostgreSQL runs as under root, since it rejects root.
const nobodyID = 65534

// StartPostgres starts an empty PostgreSQL, and returns the URL of its database. The URL has a query.
func StartPostgres(t testing.TB) string {
	t.Helper()
	directory := MustValue(os.MkdirTemp("", "harbor-postgres-")) // only its owner can enter t.TempDir
	t.Cleanup(func() { _ = os.RemoveAll(directory) })
	if os.Geteuid() == 0 {
		RequireNoError(t, os.Chown(directory, nobodyID, nobodyID))
	}
	initdb := newPostgresCommand(t, directory, "initdb",
		"--pgdata=.", "--username=harbor", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}

	address := FindFreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	postgres := newPostgresCommand(t, directory, "postgres", "-D", ".", "-h", host, "-p", port,
		"--unix_socket_directories=", "--fsync=off", "--shared_buffers=32MB")
	server := startCommand(t, postgres, address)
	t.Cleanup(func() { // a killed server would leak its shared memory
		if server.Process.Signal(os.Interrupt) == nil {
			_, _ = server.Process.Wait()
		}
	})
	WaitUntil(t, "PostgreSQL accepts connections", func() bool {
		return newPostgresCommand(t, directory, "pg_isready", "-h", host, "-p", port).Run() == nil
	})
	return "postgres://harbor@" + address + "/postgres?sslmode=disable"
}

func newPostgresCommand(t testing.TB, directory, program string, args ...string) *exec.Cmd {
	t.Helper()
	// Debian keeps the server's programs off PATH.
	if paths, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + program); len(paths) > 0 {
		program = paths[len(paths)-1]
	}
	program = FindProgram(t, program)
	if os.Geteuid() == 0 {
		id := strconv.Itoa(nobodyID)
		args = append([]string{"--reuid", id, "--regid", id, "--clear-groups", program}, args...)
		program = FindProgram(t, "setpriv")
	}
	cmd := exec.Command(program, args...)
	cmd.Dir = directory
	return cmd
}
