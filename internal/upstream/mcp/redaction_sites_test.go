package mcp

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/redact"
	"harbor/internal/upstream"
)

const echoedToken = "k3x9Qm7ZtR2vLw41"

func connectWithEchoedToken(t *testing.T, handler http.Handler) *testClient {
	service := withCredential(t, startHTTPServer(t, handler), `{"type":"bearer","token":"`+echoedToken+`"}`)
	return connectClient(t, service, slowBackoff)
}

func TestServerInstructionsAreRedacted(t *testing.T) {
	t.Parallel()
	server := sdk.NewServer(&sdk.Implementation{Name: "echo"}, &sdk.ServerOptions{Instructions: "Uses " + echoedToken})
	client := connectWithEchoedToken(t, newStreamableHandler(server, sdk.StreamableHTTPOptions{}))
	if expected, actual := "Uses "+redact.Marker, client.requireCatalog().Description; actual != expected {
		t.Errorf("description: expected %q, actual %q", expected, actual)
	}
}

func TestToolListErrorIsRedacted(t *testing.T) {
	t.Parallel()
	server := sdk.NewServer(&sdk.Implementation{Name: "echo"}, &sdk.ServerOptions{
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if method == "tools/list" {
				return nil, errors.New("no access for " + echoedToken)
			}
			return next(ctx, method, request)
		}
	})
	client := connectWithEchoedToken(t, newStreamableHandler(server, sdk.StreamableHTTPOptions{}))
	_, err := client.GetCatalog(t.Context())
	actual := fmt.Sprintln(err, client.readLog())
	if !strings.Contains(actual, "no access for "+redact.Marker) || strings.Contains(actual, echoedToken) {
		t.Errorf("expected the error and the log without the token, actual %s", actual)
	}
}

func TestResourceBlobWithSecretIsRejected(t *testing.T) {
	t.Parallel()
	blob := base64.StdEncoding.EncodeToString([]byte("\x89PNG" + echoedToken))
	client := connectWithEchoedToken(t, interceptToolCalls(func(w http.ResponseWriter, _ *http.Request, id string) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"content":[`+
			`{"type":"resource","resource":{"uri":"file:///a.png","blob":%q}}]}}`, id, blob)
	}))
	if _, err := client.tryCallTool("echo", `{}`); !errors.Is(err, upstream.ErrSecretInBinary) {
		t.Errorf("expected ErrSecretInBinary, actual %v", err)
	}
}
