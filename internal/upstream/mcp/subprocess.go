package mcp

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"harbor/internal/config"
	"harbor/internal/redact"
)

// exitGracePeriod is how long a subprocess has to exit, once after its stdin closes and
// once after SIGTERM.
const exitGracePeriod = 500 * time.Millisecond

// subprocess is a server on stdio, and the SDK's connection to it.
type subprocess struct {
	cmd            *exec.Cmd
	processGroup   *processGroup
	stdin          io.WriteCloser
	stdout         *os.File
	lines          *bufio.Scanner
	stdoutLogger   *outputLogger
	resultRedactor redact.Redactor

	frames          chan frame
	pendingRequests pendingRequests
	// onFailure is called as soon as the subprocess becomes unusable.
	onFailure func(error)
	// exited is closed once the subprocess and its descendants have exited.
	exited    chan struct{}
	closeOnce sync.Once
}

func startSubprocess(service *config.Service, log *slog.Logger, attempt func(error)) (*subprocess, error) {
	server := service.MCP
	c := &subprocess{
		cmd:            exec.Command(resolveCommand(server), server.Args...),
		stdoutLogger:   newOutputLogger(log, newLogRedactor(service)),
		resultRedactor: newResultRedactor(service),
		frames:         make(chan frame),
		onFailure:      attempt,
		exited:         make(chan struct{}),
	}
	c.cmd.Dir, c.cmd.Env = server.Cwd, buildEnvironment(server.Env)
	if c.cmd.Err != nil {
		return nil, newStartError(server, c.cmd.Err)
	}
	// The pipes are not exec's own, as its Wait would close them with responses still unread.
	stdout, stdoutWriter, stdoutErr := os.Pipe()
	stderr, stderrWriter, stderrErr := os.Pipe()
	defer stdoutWriter.Close()
	defer stderrWriter.Close()
	c.stdout, c.cmd.Stdout, c.cmd.Stderr = stdout, stdoutWriter, stderrWriter
	err := errors.Join(stdoutErr, stderrErr)
	if err == nil {
		c.stdin, err = c.cmd.StdinPipe()
	}
	if err == nil {
		c.processGroup, err = startProcessGroup(c.cmd)
	}
	if err != nil {
		stdout.Close()
		stderr.Close()
		return nil, newStartError(server, err)
	}
	c.lines = bufio.NewScanner(stdout)
	c.lines.Buffer(make([]byte, 32<<10), maxMessageBytes)
	go c.writeFrames()
	go c.waitForExit(stderr, newOutputLogger(log, c.stdoutLogger.redactor))
	return c, nil
}

// resolveCommand looks for the command on the subprocess's own PATH first, if it has one.
func resolveCommand(server *config.MCP) string {
	for _, dir := range filepath.SplitList(server.Env["PATH"]) {
		if filepath.IsAbs(dir) && filepath.Base(server.Command) == server.Command {
			if path, err := exec.LookPath(filepath.Join(dir, server.Command)); err == nil {
				return path
			}
		}
	}
	return server.Command
}

func newStartError(server *config.MCP, err error) error {
	return fmt.Errorf("cannot start %q: %w. Check its command and cwd", server.Command, cmp.Or(errors.Unwrap(err), err))
}

// waitForExit waits for the subprocess, and then kills its remaining descendants.
func (c *subprocess) waitForExit(stderr *os.File, log *outputLogger) {
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		log.logStream(stderr)
	}()
	_ = c.cmd.Wait() // ProcessState has the outcome
	c.processGroup.killProcesses()
	// A process that left the process group may hold the pipes open indefinitely.
	time.AfterFunc(exitGracePeriod, func() {
		c.stdout.Close()
		stderr.Close()
	})
	select {
	case <-drained:
	case <-time.After(exitGracePeriod):
	}
	close(c.exited)
}

// exitError describes how a subprocess ended.
type exitError struct{ description string }

func (e *exitError) Error() string {
	return "its process " + e.description + "; Harbor's log has what it wrote to stderr"
}

// reportClosedPipe returns the reason that a pipe closed, and passes it to onFailure.
func (c *subprocess) reportClosedPipe() error {
	err := &exitError{"closed its stdin or stdout"}
	select {
	case <-c.exited:
		err.description = "ended (" + c.cmd.ProcessState.String() + ")"
	case <-time.After(2 * exitGracePeriod):
	}
	c.onFailure(err)
	return err
}

// Close stops the subprocess as MCP specifies: it closes stdin, then sends SIGTERM, then SIGKILL.
func (c *subprocess) Close() error {
	c.closeOnce.Do(func() {
		steps := []func(){
			func() { c.stdin.Close() },
			c.processGroup.requestExit,
			func() { _ = c.cmd.Process.Kill() },
		}
		for _, step := range steps {
			step()
			select {
			case <-c.exited:
				return
			case <-time.After(exitGracePeriod):
			}
		}
		<-c.exited
	})
	return nil
}

func (c *subprocess) getRedactor() redact.Redactor { return c.resultRedactor }

// inheritedVariables are those that a subprocess gets from the gateway: enough to find
// programs, a home directory and a locale, on Unix and on Windows.
var inheritedVariables = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LC_ALL",
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE",
	"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
}

// buildEnvironment never returns nil, with which exec would pass on every variable.
func buildEnvironment(configured map[string]string) []string {
	env := make([]string, 0, len(inheritedVariables)+len(configured))
	for _, name := range inheritedVariables {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range configured {
		env = append(env, name+"="+value)
	}
	return env
}
