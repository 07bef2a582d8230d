package server

import (
	"context"
	"io"
	"net/http"
	"testing"

	"harbor/internal/testenv"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type bearerTransport struct{}

func (bearerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+clientToken)
	return http.DefaultTransport.RoundTrip(r)
}

// runWithEachClient runs test with the SDK's client on every revision and both transports.
func runWithEachClient(
	t *testing.T, opts func() *mcp.ClientOptions,
	test func(t *testing.T, f *fixture, session *mcp.ClientSession, stdio bool),
) {
	t.Parallel()
	f := newFixture(t, `,"policy":{"default":"approve"}`, nil).loadServices().startListener()
	for _, revision := range mcp.SupportedProtocolVersions() {
		for _, name := range []string{"http", "stdio"} {
			t.Run(name+"/"+revision, func(t *testing.T) {
				var transport mcp.Transport = &mcp.StreamableClientTransport{
					Endpoint: f.url + "/mcp", HTTPClient: &http.Client{Transport: bearerTransport{}},
				}
				if name == "stdio" {
					in, out := f.startStdio(t.Context(), t)
					transport = &mcp.IOTransport{Reader: io.NopCloser(out), Writer: in}
				}
				client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, opts())
				session, err := client.Connect(t.Context(), transport,
					&mcp.ClientSessionOptions{ProtocolVersion: revision})
				testenv.RequireNoError(t, err)
				defer session.Close()
				if actual := session.InitializeResult().ProtocolVersion; actual != revision {
					t.Fatalf("agreed on %s", actual)
				}
				test(t, f, session, name == "stdio")
			})
		}
	}
}

func getDefaultClientOptions() *mcp.ClientOptions { return nil }

func TestClientListsAndCallsTools(t *testing.T) {
	runWithEachClient(t, getDefaultClientOptions, func(t *testing.T, _ *fixture, session *mcp.ClientSession, _ bool) {
		initialization := session.InitializeResult()
		if initialization.ServerInfo.Name != "harbor" || initialization.Instructions != "Be brief." {
			t.Errorf("the server is %+v, with instructions %q", initialization.ServerInfo, initialization.Instructions)
		}
		list, err := session.ListTools(t.Context(), nil)
		testenv.RequireNoError(t, err)
		if len(list.Tools) != 6 || !list.Tools[0].Annotations.ReadOnlyHint || list.Tools[1].Annotations != nil ||
			list.CacheScope != "private" {
			t.Errorf("actual tool list %+v", list)
		}
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{
			Name: "echo", Arguments: map[string]int64{"n": 1<<53 + 1},
		})
		testenv.RequireNoError(t, err)
		if actual := result.Content[0].(*mcp.TextContent).Text; actual != `{"n":9007199254740993}` {
			t.Errorf("actual %s", actual)
		}
	})
}

func TestClientCancelsToolCall(t *testing.T) {
	runWithEachClient(t, getDefaultClientOptions, func(t *testing.T, f *fixture, session *mcp.ClientSession, _ bool) {
		ctx, cancel := context.WithCancel(t.Context())
		go func() { _, _ = session.CallTool(ctx, &mcp.CallToolParams{Name: "wait"}) }()
		run := receiveValue(t, "the run", f.tools.started)
		cancel()
		receiveValue(t, "the run to be cancelled", run.Done())
	})
}

func TestApprovalURLIsElicited(t *testing.T) {
	elicitedURLs := make(chan string, 1)
	opts := func() *mcp.ClientOptions {
		return &mcp.ClientOptions{
			Capabilities: &mcp.ClientCapabilities{
				Elicitation: &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}},
			},
			ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				elicitedURLs <- req.Params.URL
				return &mcp.ElicitResult{Action: "decline"}, nil
			},
		}
	}
	runWithEachClient(t, opts, func(t *testing.T, f *fixture, session *mcp.ClientSession, stdio bool) {
		before := f.tools.calls.Load()
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "pause"})
		testenv.RequireNoError(t, err)
		if len(result.Content) != 2 || result.Content[0].(*mcp.TextContent).Text != `{"status":"needs_approval"}` ||
			result.IsError {
			t.Errorf("actual %+v", result)
		}
		if runs := f.tools.calls.Load() - before; runs != 1 {
			t.Errorf("the script ran %d times", runs)
		}
		// Over HTTP, an older client's capabilities are gone with its initialize request.
		if stdio || session.InitializeResult().ProtocolVersion == revisionStateless {
			if link := receiveValue(t, "the elicitation", elicitedURLs); link != approvalLink {
				t.Errorf("actual elicitation URL %s", link)
			}
		}
	})
}
