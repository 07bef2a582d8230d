package mcp

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"harbor/internal/testenv"
)

// suspendSubprocess stops the subprocess, and lets one call to it time out.
func suspendSubprocess(t *testing.T, tool string, timeouts timing) (c *testClient, pid int) {
	t.Parallel()
	c = connectClient(t, newFakeServerConfig("server"), timeouts)
	pid, _ = strconv.Atoi(c.callTool("pid", `{}`).Data.GetText())
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	testenv.WaitUntil(t, "every thread of the subprocess has stopped", func() bool {
		paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
		return !slices.ContainsFunc(paths, func(path string) bool {
			stat, _ := os.ReadFile(path)
			return !strings.Contains(string(stat), ") T ")
		})
	})
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := callUpstream(ctx, c, tool, `{}`, nil); err == nil {
		t.Fatal("a suspended subprocess responded")
	}
	return c, pid
}

func TestUnresponsiveSubprocessIsRestarted(t *testing.T) {
	for tool, writeTimeout := range map[string]time.Duration{"echo": time.Hour, "picture": 2 * time.Second} {
		t.Run(tool, func(t *testing.T) {
			timeouts := fastBackoff
			timeouts.requestTimeout, timeouts.writeTimeout = time.Second, writeTimeout
			c, old := suspendSubprocess(t, tool, timeouts)
			testenv.WaitUntil(t, "the server has reconnected", func() bool {
				return strings.Count(c.readLog(), "connected to") == 2
			})
			assertContains(t, c.readLog(), "not responded for")
			if c.callTool("echo", `{}`); isProcessRunning(old) {
				t.Error("the suspended subprocess is still running")
			}
		})
	}
}

func TestSubprocessWithPendingWriteIsNotRestarted(t *testing.T) {
	timeouts := fastBackoff
	timeouts.requestTimeout, timeouts.writeTimeout = time.Second, time.Hour
	c, pid := suspendSubprocess(t, "picture", timeouts)
	time.Sleep(2 * timeouts.requestTimeout)
	if err := syscall.Kill(pid, syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	if state := c.callTool("pid", `{}`).Data.GetText(); state != strconv.Itoa(pid) {
		t.Errorf("subprocess %d became %s:\n%s", pid, state, c.readLog())
	}
}
