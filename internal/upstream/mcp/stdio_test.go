package mcp

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/config"
	"harbor/internal/testenv"
)

func TestSubprocessOutputIsRateLimitedAndRedacted(t *testing.T) {
	t.Parallel()
	service := newFakeServerConfig("noisy")
	service.MCP.Env["API_TOKEN"], service.MCP.Env["REGION"] = "tok-marker", "region-marker"
	c := connectClient(t, service, slowBackoff)
	c.callTool("echo", `{}`)
	c.Close()
	log := c.readLog()
	assertContains(t, log, "server=tools", "using [redacted-by-harbor] and [redacted-by-harbor]",
		"left some of the MCP server's output out")
	assertContains(t, log, "Server v1 starting")
	if lines := strings.Count(log, "\n"); lines > 1000 || strings.Contains(log, "marker") {
		t.Errorf("the log has %d lines:\n%.2000s", lines, log)
	}
}

func TestSubprocessEnvironmentIsFiltered(t *testing.T) {
	t.Setenv("HARBOR_TOKEN", "the gateway's own")
	service := newFakeServerConfig("server")
	service.MCP.Env["API_TOKEN"], service.MCP.Env["ROOT"] = `tok"marker`, "/srv/files"
	actual := connectClient(t, service, slowBackoff).callTool("env", `{}`).Data.GetText()
	assertContains(t, actual, "API_TOKEN=[redacted-by-harbor]", "ROOT=/srv/files", "PATH="+os.Getenv("PATH"))
	if strings.Contains(actual, "HARBOR") {
		t.Errorf("the subprocess has\n%s", actual)
	}
}

func TestCommandIsFoundOnItsOwnPath(t *testing.T) {
	t.Parallel()
	self, _ := os.Executable()
	service := newStdioConfig(filepath.Base(self), "server")
	service.MCP.Env["PATH"] = filepath.Dir(self)
	connectClient(t, service, slowBackoff).callTool("echo", `{}`)
}

func TestNonconformingServerOfFirstRevision(t *testing.T) {
	t.Parallel()
	c := connectClient(t, newFakeServerConfig("oldest"), slowBackoff)
	tools := c.requireCatalog()
	if len(tools.Operations) != 3 || tools.GetOperation("page2").Write {
		t.Errorf("%d tools", len(tools.Operations))
	}
	assertContains(t, strings.Join(tools.Warnings, ""), "repeats a cursor")
	actual := c.callTool("page1", `{}`).Result.GetRaw()
	if actual != `{"content":[{"type":"hologram","id":9007199254740993}],"isError":false}` {
		t.Errorf("result = %s", actual)
	}
	response := c.callTool("same", `{}`)
	if assertContains(t, response.Data.GetText(), `"tools"`, "not today"); !response.Failed {
		t.Error("a protocol error is not a failure")
	}
}

func TestUnboundedToolListIsTruncated(t *testing.T) {
	t.Parallel()
	tools := connectClient(t, newFakeServerConfig("endless"), slowBackoff).requireCatalog()
	if assertContains(t, strings.Join(tools.Warnings, ""), "cut short"); len(tools.Operations) != maxPages+1 {
		t.Errorf("%d tools", len(tools.Operations))
	}
}

func TestServerThatDoesNotStart(t *testing.T) {
	t.Parallel()
	shortTiming := slowBackoff
	shortTiming.connectTimeout = 200 * time.Millisecond
	for _, test := range []struct {
		service  *config.Service
		times    timing
		expected string
	}{
		{newFakeServerConfig("broken"), slowBackoff, "exit status 3"},
		{newFakeServerConfig("silent"), shortTiming, "within 200ms"},
		{newStdioConfig("harbor-no-such-program"), slowBackoff, `cannot start "harbor-no-such-program"`},
		{newStdioConfig(filepath.Join(t.TempDir(), "absent")), slowBackoff, "cannot start"},
	} {
		tools, err := connectClient(t, test.service, test.times).GetCatalog(t.Context())
		if !requireAPIError(t, err, apierror.UpstreamFailure, test.expected).IsRetryable() || tools.Name != "tools" {
			t.Errorf("catalog %+v, error %+v", tools, err)
		}
	}
}

func (c *testClient) killServer() (pid string) {
	pid = c.callTool("pid", `{}`).Data.GetText()
	number, _ := strconv.Atoi(pid)
	process, _ := os.FindProcess(number)
	if err := process.Kill(); err != nil {
		c.t.Fatal(err)
	}
	return pid
}

func TestNextCallRestartsSubprocess(t *testing.T) {
	t.Parallel()
	c := connectClient(t, newFakeServerConfig("server"), slowBackoff)
	old := c.killServer()
	testenv.WaitUntil(t, "the exit is seen", func() bool {
		return strings.Contains(c.readLog(), "lost the MCP server")
	})
	args, count := newCallRecorder(t, false)
	if c.callTool("record", args); count() != 1 || c.callTool("pid", `{}`).Data.GetText() == old {
		t.Errorf("the write arrived %d times", count())
	}
}

func TestSubprocessIsRestartedWithoutCall(t *testing.T) {
	t.Parallel()
	c := connectClient(t, newFakeServerConfig("server"), fastBackoff)
	c.killServer()
	testenv.WaitUntil(t, "the server has reconnected", func() bool {
		return strings.Count(c.readLog(), "connected to") == 2
	})
}
