package docs

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// fakeServerArgument makes the test program an MCP server on stdio, in place of any that an example names.
const fakeServerArgument = "fake-server"

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == fakeServerArgument {
		_ = newFileServer().Run(context.Background(), &mcp.StdioTransport{}) // it ends with its input
		return
	}
	m.Run()
}

func newFileServer() *mcp.Server {
	type arguments struct {
		Path string `json:"path"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "files", Version: "1"}, nil)
	for _, name := range []string{"list_directory", "read_text_file"} {
		mcp.AddTool(server, &mcp.Tool{Name: name},
			func(_ context.Context, _ *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, any, error) {
				return &mcp.CallToolResult{
					Content: []mcp.Content{&mcp.TextContent{Text: "the contents of " + args.Path}},
				}, nil, nil
			})
	}
	return server
}

// startFakeHost replaces every host that an example names. It serves MCP at /mcp, a spec at any
// .json path, OAuth metadata only for the issuer at /sso, and a fixed JSON response at other paths.
func startFakeHost(t *testing.T) *httptest.Server {
	tools := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server {
		return newFileServer()
	}, &mcp.StreamableHTTPOptions{Stateless: true})
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch path := r.URL.Path; {
		case path == "/sso/.well-known/openid-configuration":
			fmt.Fprintf(w, `{"issuer": %[1]q, "authorization_endpoint": %[1]q, "token_endpoint": "%[1]s/token",
				"jwks_uri": %[1]q}`, "http://"+r.Host+"/sso")
		case path == "/sso/token":
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"error": "invalid_grant"}`)
		case strings.Contains(path, "/.well-known/"):
			http.NotFound(w, r)
		case path == "/mcp":
			tools.ServeHTTP(w, r)
		case strings.HasSuffix(path, ".json"):
			fmt.Fprint(w, buildSpec("http://"+r.Host))
		default:
			fmt.Fprint(w, `{"id": 1}`)
		}
	}))
	t.Cleanup(host.Close)
	return host
}

// buildSpec returns a spec with an operation for each id, and one more.
func buildSpec(server string, ids ...string) string {
	var paths []string
	for i, id := range append(ids, "ping") {
		paths = append(paths, fmt.Sprintf(`"/things%d": {"post": {"operationId": %q}}`, i, id))
	}
	return fmt.Sprintf(`{"openapi": "3.0.0", "servers": [{"url": %q}], "paths": {%s}}`, server,
		strings.Join(paths, ","))
}
