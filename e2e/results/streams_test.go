//go:build unix

package results

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

// stdioGateway is a process whose stdout and stderr are pipes that only the test reads.
type stdioGateway struct {
	cmd    *exec.Cmd
	stdin  io.Writer
	stdout *bufio.Reader
	stderr *os.File
}

func createPipe(t *testing.T) (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	testenv.RequireNoError(t, err)
	t.Cleanup(func() { reader.Close() })
	testenv.RequireNoError(t, reader.SetReadDeadline(time.Now().Add(2*time.Minute)))
	return reader, writer
}

func startStdioGateway(t *testing.T, workspace *harness.Workspace, config string) *stdioGateway {
	cmd := workspace.NewCommand("--config", workspace.WriteFile("gateway.json", config))
	stdin, err := cmd.StdinPipe()
	testenv.RequireNoError(t, err)
	stdout, childStdout := createPipe(t)
	defer childStdout.Close()
	stderr, childStderr := createPipe(t)
	defer childStderr.Close()
	cmd.Stdout, cmd.Stderr = childStdout, childStderr
	testenv.RequireNoError(t, cmd.Start())
	gateway := &stdioGateway{cmd, stdin, bufio.NewReader(stdout), stderr}
	fmt.Fprintln(stdin, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18",`+
		`"capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`)
	gateway.readResponse(t)
	return gateway
}

func (g *stdioGateway) sendScript(id int, code string) {
	const format = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"run_js","arguments":{"code":%q}}}`
	fmt.Fprintf(g.stdin, format+"\n", id, code)
}

func (g *stdioGateway) readResponse(t *testing.T) string {
	t.Helper()
	line, err := g.stdout.ReadString('\n')
	testenv.RequireNoError(t, err)
	return line
}

func (g *stdioGateway) runScripts(t *testing.T, count int) {
	for id := range count {
		g.sendScript(id+1, "6 * 7")
		testenv.AssertContains(t, g.readResponse(t), `"result":42`)
	}
}

func (g *stdioGateway) assertExitStatus(t *testing.T, expected int) {
	t.Helper()
	watchdog := time.AfterFunc(time.Minute, func() { _ = g.cmd.Process.Kill() })
	defer watchdog.Stop()
	if err := g.cmd.Wait(); g.cmd.ProcessState.ExitCode() != expected {
		t.Errorf("expected exit status %d, actual %v", expected, err)
	}
}

func TestUnreadLogsBlockNeitherCallsNorShutdown(t *testing.T) {
	workspace := harness.NewWorkspace(t, nil)
	tracePath := filepath.Join(workspace.Dir, "trace.fifo")
	testenv.RequireNoError(t, syscall.Mkfifo(tracePath, 0o600))
	gateway := startStdioGateway(t, workspace, fmt.Sprintf(`{"traceLogPath":%q,"servers":[{"alias":"verbose",
		"transport":"stdio","command":"sh","args":["-c","seq 50000 >&2; cat >/dev/null"]}]}`, tracePath))
	gateway.runScripts(t, 1500)
	testenv.RequireNoError(t, gateway.cmd.Process.Signal(syscall.SIGTERM))
	gateway.assertExitStatus(t, 0)
}

func TestBufferedAuditRecordsAreWrittenAtExit(t *testing.T) {
	const runCount = 1000
	gateway := startStdioGateway(t, harness.NewWorkspace(t, nil), `{"servers":[]}`)
	gateway.runScripts(t, runCount)
	testenv.RequireNoError(t, gateway.cmd.Process.Signal(syscall.SIGTERM))
	log, err := io.ReadAll(gateway.stderr)
	testenv.RequireNoError(t, err)
	if actual := strings.Count(string(log), `"event":"run"`); actual != runCount {
		t.Errorf("stderr has %d run records, expected %d", actual, runCount)
	}
	gateway.assertExitStatus(t, 0)
}

func TestUnreadStdoutDoesNotBlockShutdown(t *testing.T) {
	gateway := startStdioGateway(t, harness.NewWorkspace(t, nil), `{"servers":[]}`)
	gateway.sendScript(1, "'x'.repeat(500000)")
	_, err := gateway.stdout.Peek(1)
	testenv.RequireNoError(t, err)
	testenv.RequireNoError(t, gateway.cmd.Process.Signal(syscall.SIGTERM))
	gateway.assertExitStatus(t, 1)
}
