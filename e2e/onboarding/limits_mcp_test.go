package onboarding

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

// newMCPWorkspace has one service, "s": an MCP server with the given pages of tools.
// Each tool responds with the number of bytes in its size argument.
func newMCPWorkspace(t *testing.T, pages int, tools func(page int) string) *harness.Workspace {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		call, _ := jsontree.ParseJSON(body)
		start := `{"jsonrpc":"2.0","id":` + call.GetMember("id").GetRaw() + `,"result":`
		w.Header().Set("Content-Type", "application/json")
		switch call.GetMember("method").GetText() {
		case "initialize":
			fmt.Fprint(w, start,
				`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}}`)
		case "notifications/initialized":
			w.WriteHeader(http.StatusAccepted)
		case "tools/list":
			page, _ := strconv.Atoi(call.GetMember("params", "cursor").GetText())
			next := ""
			if page+1 < pages {
				next = fmt.Sprintf(`,"nextCursor":"%d"`, page+1)
			}
			fmt.Fprint(w, start, `{"tools":[`, tools(page), `]`, next, `}}`)
		case "tools/call":
			const end = `"}]}}`
			size, _ := strconv.Atoi(call.GetMember("params", "arguments", "size").GetText())
			fmt.Fprint(w, padToSize(start+`{"content":[{"type":"text","text":"`, size-len(end)), end)
		default:
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
	}))
	t.Cleanup(server.Close)
	return harness.NewWorkspace(t, map[string]string{
		"services/s/config.json": `{"mcp": {"transport": "http", "endpointUrl": "` + server.URL + `"}}`,
	})
}

const toolFormat = `{"name":"t%d","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`

func TestLimitsOnMCPToolLists(t *testing.T) {
	const truncationWarning = "cut short at the limit of 10000 tools, 1000 pages or 32 MiB"
	for _, test := range []struct {
		name         string
		limit        int
		newWorkspace func(t *testing.T, n int) *harness.Workspace
	}{
		{"tools", 10_000, func(t *testing.T, n int) *harness.Workspace {
			return newMCPWorkspace(t, 1, func(int) string { return joinItems(n, toolFormat) })
		}},
		{"pages", 1000, func(t *testing.T, n int) *harness.Workspace {
			return newMCPWorkspace(t, n, func(page int) string { return fmt.Sprintf(toolFormat, page) })
		}},
		{"MiB", 32, func(t *testing.T, n int) *harness.Workspace {
			return newMCPWorkspace(t, n, func(page int) string {
				return padToSize(fmt.Sprintf(toolFormat, page), mib-100)
			})
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			served := fmt.Sprint(test.limit, " operations")
			report := expectSuccess(t, test.newWorkspace(t, test.limit), "check")
			if testenv.AssertContains(t, report, served); strings.Contains(report, truncationWarning) {
				t.Errorf("at the limit: %s", report)
			}
			testenv.AssertContains(t, expectSuccess(t, test.newWorkspace(t, test.limit+1), "check"), served,
				truncationWarning)
		})
	}
}

func TestMCPServerMessageSizeLimit(t *testing.T) {
	g := serveMonitored(t, newMCPWorkspace(t, 1, func(int) string { return joinItems(1, toolFormat) }))
	for size, outcome := range map[int]string{16 * mib: "whole", 16*mib + 1: "over the limit of 16 MiB"} {
		code := fmt.Sprintf(
			`const r = await harbor.s.t0({size: %d}); return r.ok ? r.data.length > 16e6 && "whole" : r.error`, size)
		testenv.AssertContains(t, g.CallTool("api_execute", "service", "s", "code", code).Text, outcome)
	}
}

func TestLimitsOnRunJSHelp(t *testing.T) {
	// A type of these tools has about 100 bytes.
	for tools, test := range map[int]struct {
		listed int
		typed  bool
	}{50: {50, true}, 400: {400, false}, 401: {0, false}} {
		g := serveMonitored(t, newMCPWorkspace(t, 1, func(int) string { return joinItems(tools, toolFormat) }),
			"--tools", "run-js")
		r := g.CallTool("run_js_help")
		listed := jsontree.MustParse(r.Text).GetMember("tools")
		if listed.CountElements() != test.listed || listed.GetByPointer("/0/types").IsPresent() != test.typed ||
			(r.Notes != "") != (tools > 400) {
			t.Errorf("of %d tools it lists %d: %.300s %s", tools, listed.CountElements(), r.Text, r.Notes)
		}
		testenv.RequireEqual(t, strconv.Itoa(tools), g.CallTool("run_js", "code", "help().tools.length").Text)
	}
}
