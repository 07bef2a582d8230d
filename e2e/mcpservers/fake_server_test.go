// Package mcpservers tests scripts against MCP servers, through the whole gateway.
package mcpservers

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"harbor/internal/app/apptest"
	"harbor/internal/jsontree"
)

// rpcCall is one JSON-RPC request to a fake server.
type rpcCall struct {
	http.ResponseWriter
	request *http.Request
	method  string
	id      string
	params  jsontree.Value
}

// sendMember responds with a result or an error, and returns true.
func (c *rpcCall) sendMember(key, value string) bool {
	c.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(c, `{"jsonrpc":"2.0","id":%s,%q:%s}`, c.id, key, value)
	return true
}

func (c *rpcCall) sendResult(result string) bool { return c.sendMember("result", result) }

func (c *rpcCall) sendText(text string) bool {
	return c.sendResult(`{"content":[{"type":"text","text":` + jsontree.MustEncode(text) + "}]}")
}

func (c *rpcCall) sendStatus(status int, body string) bool {
	http.Error(c, body, status)
	return true
}

const (
	legacyRevision = "2025-11-25"
	newestRevision = "2026-07-28"
	defaultTools   = `[{"name":"read","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}},` +
		`{"name":"write","inputSchema":{"type":"object"}}]`
)

// newFakeHandler is a server of revision with defaultTools. intercept returns true if it has responded.
func newFakeHandler(revision string, intercept func(*rpcCall) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		message, _ := jsontree.ParseJSON(body)
		call := &rpcCall{w, r, message.GetMember("method").GetText(), message.GetMember("id").GetRaw(),
			message.GetMember("params")}
		switch {
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case call.id == "":
			w.WriteHeader(http.StatusAccepted)
		case intercept(call):
			return
		case call.method == "server/discover" && revision == newestRevision:
			call.sendResult(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)
		case call.method == "initialize":
			w.Header().Set("Mcp-Session-Id", "session")
			call.sendResult(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"resources":{}},` +
				`"serverInfo":{"name":"fake","version":"1"},"instructions":"First sentence. Call read before write."}`)
		case call.method == "tools/list":
			call.sendResult(`{"tools":` + defaultTools + "}")
		case call.method == "tools/call":
			call.sendText("done")
		default:
			call.sendMember("error", `{"code":-32601,"message":"Method not found"}`)
		}
	}
}

// startFakeGateway serves a fake server as the service "fake". mcpKeys are further members of its "mcp" block.
func startFakeGateway(t *testing.T, revision, mcpKeys string, intercept func(*rpcCall) bool) *apptest.Gateway {
	t.Helper()
	server := httptest.NewServer(newFakeHandler(revision, intercept))
	t.Cleanup(server.Close)
	return apptest.StartGateway(t, "unified", map[string]string{
		"fake/config.json": fmt.Sprintf(`{"credentials": {"type": "none"}, "mcp": {"endpointUrl": %q%s}}`,
			server.URL, mcpKeys),
	})
}

func runScript(gateway *apptest.Gateway, code string) string {
	return gateway.CallWithArguments("execute", "code", code).Text
}

// assertScripts checks each pair of a script and its expected result. After "~" that is a substring.
func assertScripts(t *testing.T, gateway *apptest.Gateway, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		actual := runScript(gateway, pairs[i])
		expected, isSubstring := strings.CutPrefix(pairs[i+1], "~")
		if actual != expected && (!isSubstring || !strings.Contains(actual, expected)) {
			t.Errorf("%s\n  actual: %.1500s\nexpected: %s", pairs[i], actual, pairs[i+1])
		}
	}
}
