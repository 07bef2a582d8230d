package testenv

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"
)

// Server is a real server on a loopback port. It is killed when the test ends,
// and the test may signal or kill it sooner.
type Server struct {
	Addr    string
	Process *os.Process
}

// StartRedis starts a redis-server that keeps nothing on disk, with further options if any.
func StartRedis(t testing.TB, options ...string) *Server {
	t.Helper()
	options = append(options, "--bind", "127.0.0.1", "--save", "", "--dir", t.TempDir(), "--port")
	return startOnFreePort(t, FindProgram(t, "redis-server"), options...)
}

// StartMemcached starts a memcached.
func StartMemcached(t testing.TB) *Server {
	t.Helper()
	// memcached requires -u when it runs as root, and ignores it otherwise.
	return startOnFreePort(t, FindProgram(t, "memcached"), "-l", "127.0.0.1", "-U", "0", "-u", "nobody", "-p")
}

// FindFreeAddress returns a loopback address on which nothing listened a moment ago.
func FindFreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	RequireNoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// FindFreePort returns the port of an address from FindFreeAddress.
func FindFreePort(t testing.TB) string {
	t.Helper()
	_, port, _ := net.SplitHostPort(FindFreeAddress(t))
	return port
}

// startOnFreePort runs a program with a free port as its last argument.
func startOnFreePort(t testing.TB, program string, args ...string) *Server {
	t.Helper()
	addr := FindFreeAddress(t)
	_, port, _ := net.SplitHostPort(addr)
	return startCommand(t, exec.Command(program, append(args, port)...), addr)
}

// startCommand starts cmd and waits until it listens on addr.
func startCommand(t testing.TB, cmd *exec.Cmd, addr string) *Server {
	t.Helper()
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stop := func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(stop)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if conn, err := net.Dial("tcp", addr); err == nil {
			conn.Close()
			return &Server{Addr: addr, Process: cmd.Process}
		}
	}
	stop()
	t.Fatalf("%s did not start:\n%s", cmd.Path, &output)
	return nil
}
