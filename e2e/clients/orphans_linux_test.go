package clients_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

// readProcessStatus returns a process's state and parent, or "" if it is gone.
func readProcessStatus(pid int) (state string, parent int) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	afterName := string(stat[strings.LastIndexByte(string(stat), ')')+1:])
	_, _ = fmt.Sscan(afterName, &state, &parent)
	return state, parent
}

// collectDescendants adds the command line of every process below root to found.
func collectDescendants(root int, found map[int]string) map[int]string {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		pid, _ := strconv.Atoi(filepath.Base(dir))
		if _, parent := readProcessStatus(pid); parent == root {
			command, _ := os.ReadFile(dir + "/cmdline")
			found[pid] = strings.ReplaceAll(string(command), "\x00", " ")
			collectDescendants(pid, found)
		}
	}
	return found
}

// The MCP server ignores EOF on stdin, one worker runs a busy loop, and the other workers are idle.
func TestSubprocessesExitWithKilledGateway(t *testing.T) {
	samples, workspace := newSampleWorkspace(t, "SANDBOX_ISOLATION=process")
	config := workspace.WriteFile("gateway.json",
		jsontree.MustEncode(object{"servers": []object{buildFakeServerConfig(t, "echo", nil, "--linger")}}))
	g := workspace.ServeGateway("--tools", "run-js", "--config", config)
	expectResult(t, "a run in a worker",
		g.CallTool("run_js", "code", "(await echo.echo({text: 'up'})).structuredContent.text"), "up")
	go func() {
		code := "lab.slowLane.wait(); await lab.newest(); for (;;) {}"
		_, _ = g.TryTool(t.Context(), harness.Token, "run_js", object{"code": code}) // it fails when the gateway dies
	}()
	waitForSignal(t, samples.waitStarted, "the script did not start")
	expectResult(t, "beside it", g.CallTool("run_js", "code", "(await lab.newest()).isError"), "false")

	children := collectDescendants(g.Process.Pid, map[int]string{})
	testenv.AssertContains(t, fmt.Sprint(children), "--linger", "--worker-fd")
	g.KillProcess()
	deadline := time.Now().Add(waitTimeout)
	for pid, command := range children {
		for state, _ := readProcessStatus(pid); state != "" && state != "Z"; state, _ = readProcessStatus(pid) {
			if time.Now().After(deadline) {
				t.Errorf("%s outlived the gateway", command)
				_ = syscall.Kill(pid, syscall.SIGKILL)
				break
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}
