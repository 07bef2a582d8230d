package onboarding

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

const messageTooLargeError = "at most 4 MiB; send less code or input"

// buildMessage returns a tools/call message of size bytes, and a substring of its expected response.
func buildMessage(size int) (text, result string) {
	const start, end = `{"jsonrpc":"2.0","id":1,"method":"tools/call",` +
		`"params":{"name":"run_js","arguments":{"code":"input.length","input":"`, `"}}}`
	size -= len(start + end)
	return start + strings.Repeat("x", size) + end, fmt.Sprintf(`"text":"%d"`, size)
}

func TestHTTPMessageSizeLimit(t *testing.T) {
	g := serveMonitored(t, newWorkspace(t, unusedURL, "", ""), "--tools", "run-js")
	for _, body := range []func(string) io.Reader{
		func(text string) io.Reader { return strings.NewReader(text) },
		func(text string) io.Reader { return io.MultiReader(strings.NewReader(text)) },
	} {
		text, result := buildMessage(4 * mib)
		_, response := harness.SendRequest(t, http.MethodPost, g.URL+"/mcp", harness.Token, body(text))
		testenv.AssertContains(t, response, result)
		status, response := harness.SendRequest(t, http.MethodPost, g.URL+"/mcp", harness.Token, body(text+" "))
		testenv.RequireEqual(t, http.StatusRequestEntityTooLarge, status)
		testenv.AssertContains(t, response, messageTooLargeError)
	}
}

// exchangeOverStdio sends lines to a stdio gateway, and returns all responses except that to initialize.
func exchangeOverStdio(t *testing.T, workspace *harness.Workspace, tools, lines string) string {
	const initialize = `{"jsonrpc":"2.0","id":"i","method":"initialize","params":{"protocolVersion":"2025-06-18",` +
		`"capabilities":{},"clientInfo":{"name":"c","version":"1"}}}` + "\n" +
		`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n"
	output, status := runMonitored(t, workspace, initialize+lines, "serve", "--stdio", "--tools", tools)
	if status != 0 {
		t.Errorf("expected exit status 0, actual %d: %.1000s", status, output)
	}
	responses := slices.Collect(strings.Lines(output))
	return strings.Join(slices.DeleteFunc(responses, func(line string) bool {
		return strings.Contains(line, `"id":"i"`)
	}), "")
}

func TestStdioMessageSizeLimit(t *testing.T) {
	over, _ := buildMessage(4*mib + 1)
	within, result := buildMessage(4*mib - len("\n"))
	testenv.AssertContains(t, exchangeOverStdio(t, newWorkspace(t, unusedURL, "", ""), "run-js", over+"\n"+within+"\n"),
		messageTooLargeError, result)
}

func TestPayloadLargerThanWorkerFrameIsIntact(t *testing.T) {
	url, _ := startUpstream(t)
	g := serveMonitored(t,
		newWorkspace(t, url, "", "", "SANDBOX_ISOLATION=process", "SANDBOX_EXECUTE_TIMEOUT_MS=120000"))
	for _, size := range []int{4*mib - kib, 4 * mib, 9 * mib} {
		r := g.CallTool("api_execute", "service", "s", "code", fmt.Sprintf(`
			const {data} = await api.request({method: "POST", path: "/a?size=%d", body: "x".repeat(%[1]d)});
			return data === "x".repeat(%[1]d)`, size))
		if r.Text != "true" {
			t.Errorf("%d bytes gave %.500s", size, r.Text)
		}
	}
}

func TestToolListSizeLimit(t *testing.T) {
	workspace := newWorkspace(t, unusedURL, "", "")
	for _, tools := range []string{"scoped", "unified", "run-js"} {
		response := exchangeOverStdio(t, workspace, tools, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`+"\n")
		if testenv.AssertContains(t, response, "inputSchema"); len(response) >= 4000 {
			t.Errorf("%s has %d bytes", tools, len(response))
		}
	}
}
