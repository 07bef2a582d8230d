package harness

import (
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

// BearerTransport is an HTTP transport that sends its value as the bearer token.
type BearerTransport string

// RoundTrip implements http.RoundTripper.
func (token BearerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(request)
}

// NewTransport returns an MCP SDK transport that authenticates to g with Token.
func (g *Gateway) NewTransport() mcp.Transport {
	return &mcp.StreamableClientTransport{
		Endpoint:   g.URL + "/mcp",
		HTTPClient: &http.Client{Transport: BearerTransport(Token)},
	}
}

// NewStdioTransport returns an MCP SDK transport that starts harbor with args.
func (w *Workspace) NewStdioTransport(args ...string) mcp.Transport {
	return &mcp.CommandTransport{Command: w.NewCommand(args...)}
}

// Session is a connected client of the MCP Go SDK. It is closed when the test ends.
type Session struct {
	*mcp.ClientSession
	t testing.TB
}

// ConnectSession negotiates the protocol revision, or the newest one if revision is empty.
func ConnectSession(t testing.TB, transport mcp.Transport, revision string) Session {
	t.Helper()
	return ConnectSessionWithOptions(t, transport, revision, nil)
}

// ConnectSessionWithOptions is ConnectSession for a client with capabilities or handlers.
func ConnectSessionWithOptions(
	t testing.TB, transport mcp.Transport, revision string, options *mcp.ClientOptions,
) Session {
	t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options)
	session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	testenv.RequireNoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return Session{session, t}
}

// CallTool calls a tool with alternating argument names and values.
func (s Session) CallTool(tool string, pairs ...string) Result {
	s.t.Helper()
	return s.CallToolWithArguments(tool, BuildArguments(pairs))
}

// MustCallTool returns the text of CallTool's result, and ends the test if the result is an error.
func (s Session) MustCallTool(tool string, pairs ...string) string {
	s.t.Helper()
	result := s.CallTool(tool, pairs...)
	if result.IsError {
		s.t.Fatalf("%s %q failed: %s", tool, pairs, result.Text)
	}
	return result.Text
}

// CallToolWithArguments is CallTool for arguments that are not all strings.
func (s Session) CallToolWithArguments(tool string, args any) Result {
	s.t.Helper()
	response, err := s.ClientSession.CallTool(s.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	testenv.RequireNoError(s.t, err)
	result := Result{IsError: response.IsError, Structured: []byte(jsontree.MustEncode(response.StructuredContent))}
	for i, block := range response.Content {
		encoded, err := block.MarshalJSON()
		testenv.RequireNoError(s.t, err)
		result.Content = append(result.Content, encoded)
		if text, ok := block.(*mcp.TextContent); ok && i == 0 {
			result.Text = text.Text
		} else if ok {
			result.Notes = text.Text
		}
	}
	return result
}

// BuildArguments converts alternating names and values to tool arguments.
func BuildArguments(pairs []string) map[string]string {
	args := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		args[pairs[i]] = pairs[i+1]
	}
	return args
}
