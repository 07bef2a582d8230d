package mcp

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"harbor/internal/testenv"
)

// isProcessRunning is false for a zombie too, which only waits to be reaped.
func isProcessRunning(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func assertProcessGroupExits(t *testing.T, server string, end func() error) {
	t.Helper()
	pid, _ := strconv.Atoi(strings.TrimSpace(server))
	watchdog, err := syscall.Getpgid(pid)
	if err != nil || !isProcessRunning(pid) || !isProcessRunning(watchdog) {
		t.Fatalf("the server %q is not running: %v", server, err)
	}
	if err := end(); err != nil {
		t.Fatal(err)
	}
	testenv.WaitUntil(t, "the server and its watchdog have exited", func() bool {
		return !isProcessRunning(pid) && !isProcessRunning(watchdog)
	})
}

func TestCloseEndsGrandchildren(t *testing.T) {
	t.Parallel()
	c := connectClient(t, newShellWrappedConfig(), slowBackoff)
	assertProcessGroupExits(t, c.callTool("pid", `{}`).Data.GetText(), c.Close)
}

func TestKillingTheGatewayEndsGrandchildren(t *testing.T) {
	t.Parallel()
	gateway := exec.CommandContext(t.Context(), os.Args[0], "gateway")
	out, _ := gateway.StdoutPipe()
	if err := gateway.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = gateway.Wait() })
	pid, _ := bufio.NewReader(out).ReadString('\n')
	assertProcessGroupExits(t, pid, gateway.Process.Kill)
}
