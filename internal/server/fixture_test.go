package server

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"harbor/internal/auth/inbound"
	"harbor/internal/config"
	"harbor/internal/server/mcp"
	"harbor/internal/service"
	"harbor/internal/service/loader"
	"harbor/internal/storage/statedir"
	"harbor/internal/telemetry"
	"harbor/internal/testenv"
	"harbor/internal/toolset"
)

const (
	clientToken  = "gateway-token-0123456789-0123456789"
	adminToken   = "admin-token-0123456789-0123456789-0"
	approvalLink = "http://127.0.0.1/console/approvals/a1"
	petsSpec     = `{"openapi":"3.0.0","info":{"title":"Pets","version":"1"},` +
		`"paths":{"/pets":{"get":{"operationId":"list"}}}}`
)

// These values are part of the documented protocol.
const (
	typeJSON          = "application/json"
	typeEvents        = "text/event-stream"
	revisionStateless = "2026-07-28"
	maxMessageBytes   = 4 << 20
	metadataPath      = "/.well-known/oauth-protected-resource"
)

// fakeToolset is a fake toolset, so that these tests cover only the protocol.
type fakeToolset struct {
	telemetry *telemetry.Telemetry
	calls     atomic.Int64
	// The wait tool sends its context on started, and ends with that or with release.
	started chan context.Context
	release chan struct{}
}

func (*fakeToolset) GetInstructions() string { return "Be brief." }

func (*fakeToolset) ListTools() (list []toolset.Tool) {
	for _, name := range []string{"echo", "rich", "wait", "pause", "trace", "panic"} {
		list = append(list, toolset.Tool{
			Name: name, InputSchema: jsontext.Value(`{"type":"object"}`), ReadOnly: name == "echo",
		})
	}
	return list
}

func (f *fakeToolset) CallTool(ctx context.Context, _ *service.View, tool string, args []byte) *toolset.Result {
	f.calls.Add(1)
	switch tool {
	case "rich":
		return &toolset.Result{
			Text: "a\n\n<b> \u2028 \xff", Notes: "1 of 2 calls failed", IsError: true,
			Content: []jsontext.Value{
				jsontext.Value("{\n\"type\":\"image\",\"data\":\"AAEC\",\"mimeType\":\"image/png\"}"),
			},
			Structured: jsontext.Value("{\"result\":\n9007199254740993}"),
		}
	case "wait":
		f.started <- ctx
		select {
		case <-ctx.Done():
			return &toolset.Result{Text: "cancelled", IsError: true}
		case <-f.release:
			return &toolset.Result{Text: "released"}
		}
	case "pause":
		return &toolset.Result{Text: `{"status":"needs_approval"}`, Notes: "a note", ApprovalURL: approvalLink}
	case "trace":
		header := http.Header{}
		f.telemetry.StartRun(ctx, telemetry.RunInfo{}).StartCall(telemetry.CallInfo{}).InjectHeaders(header)
		return &toolset.Result{Text: header.Get("Traceparent")}
	case "panic":
		panic("on purpose")
	}
	return &toolset.Result{Text: string(args)}
}

type fixture struct {
	opts      Options
	mcpServer *mcp.Server
	loader    *loader.Loader
	t         testing.TB
	tools     *fakeToolset
	url       string
	// stop starts the drain, and returns when it is over.
	stop func()
}

// newFixture returns a server for one service, pets, that is not yet loaded.
func newFixture(t testing.TB, petsConfig string, env map[string]string) *fixture {
	t.Helper()
	servicesDirectory := t.TempDir()
	testenv.WriteFiles(t, servicesDirectory, map[string]string{
		"pets/spec.json":   petsSpec,
		"pets/config.json": `{"api":{"baseUrl":"http://127.0.0.1:1"}` + petsConfig + `}`,
	})
	variables := map[string]string{
		"HARBOR_TOKEN": clientToken, "HARBOR_ADMIN_TOKEN": adminToken, "HARBOR_STATE_DIR": t.TempDir(),
	}
	maps.Copy(variables, env)
	settings, err := config.LoadSettings(config.Flags{Services: servicesDirectory}, func(name string) (string, bool) {
		value, ok := variables[name]
		return value, ok
	})
	testenv.RequireNoError(t, err)
	recorder, err := telemetry.NewTelemetry(telemetry.Options{})
	testenv.RequireNoError(t, err)
	stateDir := statedir.OpenDirectory(statedir.Options{
		Path: settings.StateDir, Token: settings.Token, AdminToken: settings.AdminToken,
	})
	services := service.NewRegistry(nil)
	t.Cleanup(services.Close)
	f := &fixture{
		t: t, tools: &fakeToolset{
			telemetry: recorder, started: make(chan context.Context, 16), release: make(chan struct{}),
		},
	}
	log := slog.New(slog.DiscardHandler)
	validators := testenv.MustValue(inbound.NewValidators(inbound.Options{
		ResourceURI: settings.ResourceURI, AuthServers: settings.AuthServers, TokenCache: settings.TokenCache,
		GetGatewayToken: stateDir.GetToken, GetGeneratedKey: stateDir.GetSecretKey, Log: log,
	}))
	t.Cleanup(func() { validators.Close() })
	f.loader = loader.NewLoader(loader.Options{
		ServicesDir: settings.ServicesDir, ReadGateway: settings.ReadGateway, LookupEnv: settings.LookupEnv,
		Registry: services, Validators: validators,
	})
	resource := mcp.ProtectedResource{
		URI: settings.ResourceURI, AuthorizationServers: settings.AuthServers, Scopes: settings.ScopesSupported,
	}
	f.mcpServer = mcp.NewServer(mcp.Options{
		Version: "1.2.3", Authenticator: mcp.Authenticator{Registry: services}, Resource: resource,
		Toolset: f.tools, Console: mcp.FixedConsoleURL("http://console.test"), Telemetry: recorder, Log: log,
	})
	f.opts = Options{
		MCP: f.mcpServer.NewHTTPHandler(), Resource: resource,
		Admin:        AdminHandlers{Console: textHandler("console"), API: textHandler("admin API")},
		AllowedHosts: append([]string{settings.PublicURL}, settings.AllowedHosts...),
		MetricsToken: settings.MetricsToken, State: stateDir, Registry: services, Telemetry: recorder, Log: log,
	}
	return f
}

func (f *fixture) loadServices() *fixture {
	f.t.Helper()
	testenv.RequireNoError(f.t, f.loader.LoadServices(f.t.Context()))
	for _, status := range f.opts.Registry.ListStatuses(f.t.Context()) {
		testenv.RequireNoError(f.t, status.Err)
	}
	return f
}

func (f *fixture) startListener() *fixture {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.RequireNoError(f.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- ServeListener(ctx, listener, f.opts) }()
	f.url = "http://" + listener.Addr().String()
	f.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			f.t.Error(err)
		}
	})
	f.t.Cleanup(f.stop)
	return f
}

func startDefaultServer(t *testing.T) *fixture {
	t.Parallel()
	return newFixture(t, "", nil).loadServices().startListener()
}

type response struct {
	status int
	header http.Header
	body   string
}

// sendHTTPRequest sends a client's usual headers, changed by pairs of name and value; "" removes one.
func sendHTTPRequest(ctx context.Context, method, url, body string, pairs ...string) (response, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return response{}, err
	}
	pairs = append([]string{"Authorization", "Bearer " + clientToken, "Content-Type", typeJSON, "Accept",
		typeJSON + ", " + typeEvents}, pairs...)
	for i := 0; i < len(pairs); i += 2 {
		if req.Header.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			req.Header.Del(pairs[i])
		}
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return response{}, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return response{resp.StatusCode, resp.Header, string(text)}, err
}

func (f *fixture) sendRequest(method, path, body string, pairs ...string) response {
	f.t.Helper()
	resp, err := sendHTTPRequest(f.t.Context(), method, f.url+path, body, pairs...)
	if err != nil {
		f.t.Error(err)
	}
	return resp
}

func (f *fixture) postMessage(body string, pairs ...string) response {
	f.t.Helper()
	return f.sendRequest(http.MethodPost, "/mcp", body, pairs...)
}

func (r response) assertResponse(t *testing.T, status int, parts ...string) {
	t.Helper()
	for _, part := range append(parts, "") {
		if r.status != status || !strings.Contains(r.body, part) {
			t.Errorf("actual %d %s\nexpected %d with %q", r.status, r.body, status, part)
			return
		}
	}
}

// getCanonicalMessage returns the body's one JSON-RPC message in a canonical form, with numbers as written.
func (r response) getCanonicalMessage(t *testing.T) string {
	t.Helper()
	text := r.body
	if r.header.Get("Content-Type") == typeEvents {
		data, isEvent := strings.CutPrefix(text, "event: message\ndata: ")
		if text, _ = strings.CutSuffix(data, "\n\n"); !isEvent || text == data || strings.Contains(text, "\n") {
			t.Fatalf("not one event: %q", r.body)
		}
	}
	value := jsontext.Value(text)
	testenv.RequireNoError(t, value.Canonicalize(jsontext.CanonicalizeRawInts(false)))
	return string(value)
}

func formatToolCall(id any, tool, moreParams string) string {
	text, _ := json.Marshal(id)
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{"name":%q%s}}`, text, tool, moreParams)
}

const statelessMeta = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
	`"io.modelcontextprotocol/clientCapabilities":{}}`

func newStatelessHeaders(tool string) []string {
	return []string{"MCP-Protocol-Version", revisionStateless, "Mcp-Method", "tools/call", "Mcp-Name", tool}
}

// sdkPathHeaders is a valid Content-Type that the fast path does not accept.
var sdkPathHeaders = []string{"Content-Type", typeJSON + ";odd=1"}

func receiveValue[T any](t *testing.T, description string, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(20 * time.Second):
		t.Fatalf("timed out waiting for %s", description)
		panic("unreachable")
	}
}

// textHandler responds with its own value.
type textHandler string

func (h textHandler) ServeHTTP(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, h) }
