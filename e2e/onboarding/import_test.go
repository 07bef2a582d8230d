package onboarding

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

func TestImportedCodexServerKeepsItsRestrictions(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
	for name, isReadOnly := range map[string]bool{"list-notes": true, "export-notes": true, "delete-note": false} {
		server.AddTool(&mcp.Tool{
			Name: name, InputSchema: map[string]any{"type": "object"},
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: isReadOnly},
		}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "called " + name}}}, nil
		})
	}
	upstream := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	defer upstream.Close()
	var spans testenv.SyncBuffer
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(&spans, r.Body)
	}))
	defer collector.Close()

	workspace := harness.NewWorkspace(t, nil, "OTEL_TRACES_EXPORTER=OTLP", "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
	expectSuccess(t, workspace, "import", workspace.WriteFile("config.toml", fmt.Sprintf(
		"[mcp_servers.notes]\nurl = %q\ndisabled_tools = ['export-notes', 'removed-tool']\n", upstream.URL)))
	expectSuccess(t, workspace, "check")
	testenv.AssertContains(t, expectSuccess(t, workspace, "run", "-e",
		"[await harbor.notes.listNotes(), await harbor.notes.exportNotes()]"), "called list-notes", "disabled-tools")
	testenv.AssertContains(t, expectSuccess(t, workspace, "run", "-e", "harbor.notes.deleteNote()"), "needs_approval")
	testenv.AssertContains(t, spans.String(), "tools/call list-notes", "mcp.method.name")
	testenv.AssertContains(t, expectSuccess(t, workspace, "connect", "codex"),
		`"OTEL_TRACES_EXPORTER"`, `env.SANDBOX_MAX_OUTPUT_BYTES = "40960"`)
}
