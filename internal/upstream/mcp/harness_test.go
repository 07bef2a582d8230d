package mcp

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/apierror"
	"harbor/internal/auth/credential"
	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
	"harbor/internal/upstream"
)

// slowBackoff never reconnects by backoff within a test, so any reconnection is caused by a call.
var slowBackoff = timing{
	connectTimeout: time.Minute, requestTimeout: time.Minute, writeTimeout: time.Hour, minBackoff: 2 * time.Second,
	maxBackoff: time.Minute,
}

// fastBackoff reconnects and lists again without delay.
var fastBackoff = timing{
	connectTimeout: time.Minute, requestTimeout: time.Minute, writeTimeout: time.Hour,
	minBackoff: 10 * time.Millisecond, maxBackoff: 50 * time.Millisecond,
}

func newStdioConfig(command string, args ...string) *config.Service {
	service := config.NewService("tools")
	// Under the race detector a subprocess would otherwise take a second to exit.
	service.MCP = &config.MCP{
		Transport: "stdio", Command: command, Args: args, Env: map[string]string{"GORACE": "atexit_sleep_ms=0"},
	}
	return service
}

func newFakeServerConfig(role string) *config.Service { return newStdioConfig(os.Args[0], role) }

// newShellWrappedConfig is a server behind a shell, as npx leaves one, that ignores every request to exit.
func newShellWrappedConfig() *config.Service {
	return newStdioConfig("/bin/sh", "-c", `"$0" stubborn; :`, os.Args[0])
}

func newHTTPConfig(endpointURL string) *config.Service {
	service := config.NewService("tools")
	service.MCP = &config.MCP{Transport: "http", EndpointURL: endpointURL}
	return service
}

func startHTTPServer(t testing.TB, handler http.Handler) *config.Service {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return newHTTPConfig(server.URL + "/mcp")
}

func newStreamableHandler(server *sdk.Server, options sdk.StreamableHTTPOptions) http.Handler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &options)
}

// transports are the ways to reach newServer, with the revision that each should negotiate.
var transports = []struct {
	name, revision string
	service        func(testing.TB) *config.Service
}{
	{"stdio", "2025-11-25", func(testing.TB) *config.Service { return newFakeServerConfig("server") }},
	{"stdio newest", "2026-07-28", func(testing.TB) *config.Service { return newFakeServerConfig("newest-only") }},
	{"http session", "2025-11-25", newHTTPServerFactory(sdk.StreamableHTTPOptions{})},
	{"http newest", "2026-07-28", newHTTPServerFactory(sdk.StreamableHTTPOptions{Stateless: true})},
	{"http json", "2026-07-28", newHTTPServerFactory(sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true})},
}

// newHTTPServerFactory serves newServer with an injected fault that drops every connection.
func newHTTPServerFactory(options sdk.StreamableHTTPOptions) func(testing.TB) *config.Service {
	return func(t testing.TB) *config.Service {
		server := httptest.NewUnstartedServer(nil)
		server.Config.Handler = newStreamableHandler(newServer(server.CloseClientConnections, t.Context().Done()),
			options)
		server.Start()
		t.Cleanup(server.Close)
		return newHTTPConfig(server.URL)
	}
}

func runOnEveryTransport(t *testing.T, timeouts timing, test func(t *testing.T, c *testClient)) {
	t.Parallel()
	for _, transport := range transports {
		t.Run(transport.name, func(t *testing.T) {
			t.Parallel()
			c := connectClient(t, transport.service(t), timeouts)
			c.requireCatalog()
			actual := c.state.Load().session.client.InitializeResult().ProtocolVersion
			if actual != transport.revision {
				t.Errorf("revision = %s, expected %s", actual, transport.revision)
			}
			test(t, c)
		})
	}
}

// testClient uses an Upstream as the invoker does, and keeps its log.
type testClient struct {
	*Upstream
	t      testing.TB
	header http.Header

	mu     sync.Mutex
	logged bytes.Buffer
}

func newCredential(service *config.Service) (credential.Credential, error) {
	return credential.NewCredential(service, credential.Options{
		LookupEnv: os.LookupEnv, Resource: GetOAuthResource(service),
	})
}

func connectClient(t testing.TB, service *config.Service, timeouts timing) *testClient {
	t.Helper()
	c := &testClient{t: t}
	secret, err := newCredential(service)
	testenv.RequireNoError(t, err)
	log := slog.New(slog.NewTextHandler(c, nil))
	c.Upstream = startUpstream(Options{Config: service, Credential: secret, Log: log}, timeouts)
	t.Cleanup(func() { c.Close() })
	return c
}

func (c *testClient) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.logged.Write(p)
}

func (c *testClient) readLog() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.logged.String()
}

func (c *testClient) requireCatalog() *catalog.Service {
	c.t.Helper()
	tools, err := c.GetCatalog(context.Background())
	if err != nil {
		c.t.Fatalf("%v\n%s", err, c.readLog())
	}
	return tools
}

func callUpstream(
	ctx context.Context, s upstream.Upstream, name, args string, header http.Header,
) (*upstream.Response, error) {
	tools, err := s.GetCatalog(ctx)
	op := tools.GetOperation(name)
	if op == nil {
		return nil, fmt.Errorf("no tool %s: %w", name, err)
	}
	req, err := s.PrepareRequest(op, jsontree.MustParse(args), "")
	if err != nil {
		return nil, err
	}
	return s.SendRequest(ctx, req, upstream.RequestMetadata{Header: header})
}

func (c *testClient) tryCallTool(name, args string) (*upstream.Response, error) {
	return callUpstream(context.Background(), c, name, args, c.header)
}

func (c *testClient) callTool(name, args string) *upstream.Response {
	c.t.Helper()
	response, err := c.tryCallTool(name, args)
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", name, err, c.readLog())
	}
	return response
}

// newCallRecorder returns the arguments of "record" or "peek", and a count of the calls that arrived.
func newCallRecorder(t *testing.T, fail bool) (args string, count func() int) {
	path := filepath.Join(t.TempDir(), "calls")
	return fmt.Sprintf(`{"file":%s,"fail":%t}`, jsontree.AppendString(nil, path), fail), func() int {
		text, _ := os.ReadFile(path)
		return len(text)
	}
}

// requireAPIError checks an error's kind and text, and that it names the server.
func requireAPIError(t *testing.T, err error, code apierror.Kind, parts ...string) *apierror.Error {
	t.Helper()
	if apierror.GetKind(err) != code {
		t.Fatalf("error = %v (kind %d), expected kind %d", err, apierror.GetKind(err), code)
	}
	assertContains(t, err.Error(), append(parts, `"tools"`)...)
	return apierror.FromError(err, 0)
}

func assertContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.2000s", part, text)
		}
	}
}
