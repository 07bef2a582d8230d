//go:build unix

package mcp

import (
	"os/exec"
	"sync"
	"syscall"
)

// watchdogScript kills its own process group once its stdin closes, which the
// kernel does however the gateway exits. Pdeathsig is not enough: it reaches
// only a direct child, not the server behind npx, and fires when a thread exits.
const watchdogScript = `trap '' HUP INT TERM; read -r _; kill -s KILL 0`

// processGroup is a subprocess, its descendants, and a watchdog shell.
type processGroup struct {
	// watchdog is nil on a system without /bin/sh.
	watchdog *exec.Cmd

	mu sync.Mutex
	// groupID is 0 once the id may have been reused.
	groupID int
}

func startProcessGroup(cmd *exec.Cmd) (*processGroup, error) {
	g := &processGroup{}
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript)
	watchdog.Env, watchdog.Dir, watchdog.SysProcAttr = []string{}, "/", &syscall.SysProcAttr{Setpgid: true}
	// The Cmd holds the pipe open until it is waited for.
	if _, err := watchdog.StdinPipe(); err == nil && watchdog.Start() == nil {
		g.watchdog, g.groupID = watchdog, watchdog.Process.Pid
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.groupID}
	if err := cmd.Start(); err != nil {
		g.killProcesses()
		return nil, err
	}
	if g.watchdog == nil {
		g.groupID = cmd.Process.Pid
	}
	return g, nil
}

func (g *processGroup) requestExit() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.groupID != 0 {
		_ = syscall.Kill(-g.groupID, syscall.SIGTERM)
	}
}

func (g *processGroup) killProcesses() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.groupID != 0 {
		_ = syscall.Kill(-g.groupID, syscall.SIGKILL)
		g.groupID = 0
	}
	if g.watchdog != nil {
		_ = g.watchdog.Wait()
	}
}
