package onboarding

import (
	"bytes"
	"cmp"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"harbor/e2e/harness"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	specPrefix = `{"openapi": "3.0.0", "servers": [{"url": "` + unusedURL +
		`"}], "paths": {"/a": {"get": {"operationId": "a"}}}`

	// These limits are far above normal usage, and below that of unbounded work.
	memoryLimit    = 1024 * mib
	processTimeout = 2 * time.Minute
)

func padToSize(text string, size int) string { return text + strings.Repeat(" ", size-len(text)) }

// joinItems joins n items with commas. Each has its index for any %d in format.
func joinItems(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(format, "%d", strconv.Itoa(i))
	}
	return strings.Join(items, ",")
}

// newWorkspace has one service, "s". The spec may be left out, and config holds further members.
func newWorkspace(t *testing.T, url, spec, config string, env ...string) *harness.Workspace {
	return harness.NewWorkspace(t, map[string]string{
		"services/s/spec.json": cmp.Or(spec, specPrefix+"}"),
		"services/s/config.json": strings.TrimSuffix(`{"api": {"baseUrl": "`+url+`", "allowUndocumented": true},`+
			config, ",") + "}",
	}, env...)
}

// monitorProcess kills p and fails the test if, before stop is called,
// p exceeds processTimeout or (on Linux) memoryLimit.
func monitorProcess(t *testing.T, p *os.Process) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		peakBytes := 0
		for start := time.Now(); ; {
			if byteCount, ok := harness.ReadMemoryBytes(p, "VmHWM"); ok {
				peakBytes = byteCount
			}
			if peakBytes > memoryLimit || time.Since(start) > processTimeout {
				t.Errorf("harbor was killed after %s, at %d MiB", time.Since(start), peakBytes/mib)
				_ = p.Kill()
				return
			}
			select {
			case <-stopping:
				t.Logf("harbor took %s and %d MiB", time.Since(start).Round(time.Millisecond), peakBytes/mib)
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

// serveMonitored starts a gateway under monitorProcess.
func serveMonitored(t *testing.T, workspace *harness.Workspace, args ...string) *harness.Gateway {
	g := workspace.ServeGateway(args...)
	t.Cleanup(monitorProcess(t, g.Process))
	return g
}

// runMonitored runs a command under monitorProcess, with input on stdin. If it fails, output includes stderr.
func runMonitored(
	t *testing.T, workspace *harness.Workspace, input string, args ...string,
) (output string, status int) {
	var stdout, stderr bytes.Buffer
	cmd := workspace.NewCommand(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer monitorProcess(t, cmd.Process)()
	if cmd.Wait() != nil {
		stdout.Write(stderr.Bytes())
	}
	return stdout.String(), cmd.ProcessState.ExitCode()
}

func expectSuccess(t *testing.T, workspace *harness.Workspace, args ...string) string {
	t.Helper()
	return expectStatus(t, workspace, 0, args)
}

func expectFailure(t *testing.T, workspace *harness.Workspace, args ...string) string {
	t.Helper()
	return expectStatus(t, workspace, 1, args)
}

func expectStatus(t *testing.T, workspace *harness.Workspace, expected int, args []string) string {
	t.Helper()
	output, status := runMonitored(t, workspace, "", args...)
	if status != expected {
		t.Errorf("harbor %.200q: expected status %d, actual %d: %.1000s", args, expected, status, output)
	}
	return output
}
