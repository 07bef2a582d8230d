package server

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestAcceptHeaderSelectsFormat(t *testing.T) {
	f := startDefaultServer(t)
	for accept, expected := range map[string]string{
		"": typeJSON, "*/*": typeJSON, typeJSON: typeJSON, typeJSON + ", " + typeEvents + ";q=0": typeJSON,
		typeEvents: typeEvents, typeJSON + ",Text/Event-Stream; q=0.5": typeEvents,
	} {
		actual := f.postMessage(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "Accept", accept)
		if actual.header.Get("Content-Type") != expected ||
			!strings.Contains(actual.getCanonicalMessage(t), `"name":"echo"`) ||
			actual.header.Get("Mcp-Session-Id") != "" {
			t.Errorf("Accept %q gave %v", accept, actual)
		}
	}
}

func TestHostAndOrigin(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "", map[string]string{
		"HARBOR_PUBLIC_URL":    "https://harbor.example:8443",
		"HARBOR_ALLOWED_HOSTS": "Inner.example:80, https://app.example",
	}).loadServices().startListener()
	for host, status := range map[string]int{
		"localhost:1": 200, "[::1]:1": 200, "HARBOR.example": 200, "inner.example:3333": 200, "app.example": 200,
		"other.example": 403, "localhost.other.example": 403, "127.0.0.1.other.example": 403,
	} {
		f.postMessage(formatToolCall(1, "echo", ""), "Host", host).assertResponse(t, status)
		f.postMessage(formatToolCall(1, "echo", ""), "Origin", "https://"+host).assertResponse(t, status)
		f.sendRequest(http.MethodGet, "/console/runs", "", "Host", host).assertResponse(t, status)
		f.sendRequest(http.MethodGet, "/ready", "", "Host", host).assertResponse(t, 200)
	}
	f.postMessage(formatToolCall(1, "echo", ""), "Origin", "null").assertResponse(t, 403, "HARBOR_ALLOWED_HOSTS")
}

func TestChallengesAndResourceMetadata(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "", map[string]string{
		"HARBOR_RESOURCE_URI": "https://harbor.example/mcp", "HARBOR_AUTH_SERVERS": "https://id.example",
		"HARBOR_SCOPES_SUPPORTED": `read,"quoted",écrire,write`,
	}).loadServices().startListener()
	const challenge = `Bearer realm="harbor", ` +
		`resource_metadata="https://harbor.example/.well-known/oauth-protected-resource/mcp", scope="read write"`
	for header, expected := range map[string][2]string{
		"":                     {"MISSING_TOKEN", challenge},
		"Basic " + clientToken: {"MISSING_TOKEN", challenge},
		"Bearer wrong":         {"TOKEN_INVALID", challenge + `, error="invalid_token"`},
		"Bearer " + adminToken: {"TOKEN_INVALID", challenge + `, error="invalid_token"`},
	} {
		actual := f.postMessage(formatToolCall(1, "echo", ""), "Authorization", header)
		actual.assertResponse(t, 401, `{"error":"Unauthorized","code":"`+expected[0]+`","reason":"`)
		if actual := actual.header.Get("WWW-Authenticate"); actual != expected[1] {
			t.Errorf("%q was challenged with %s", header, actual)
		}
	}
	f.postMessage(formatToolCall(1, "echo", ""), "Authorization", "bearer  "+clientToken).assertResponse(t, 200)
	for _, path := range []string{metadataPath, metadataPath + "/mcp", "/mcp" + metadataPath} {
		f.sendRequest(http.MethodGet, path, "", "Authorization", "").assertResponse(t, 200,
			`{"resource":"https://harbor.example/mcp","authorization_servers":["https://id.example"],`+
				`"scopes_supported":["read",`)
	}
}

func TestTwoBearersAreABadRequest(t *testing.T) {
	t.Parallel()
	request := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(formatToolCall(1, "echo", "")))
	request.Header["Authorization"] = []string{"Bearer " + clientToken, "Bearer other"}
	actual := httptest.NewRecorder()
	newFixture(t, "", nil).loadServices().opts.MCP.ServeHTTP(actual, request)
	if actual.Code != http.StatusBadRequest ||
		actual.Header().Get("WWW-Authenticate") != `Bearer realm="harbor", error="invalid_request"` {
		t.Errorf("actual %d %v", actual.Code, actual.Header())
	}
}

func TestChallengeNamesTheRequiredScopes(t *testing.T) {
	t.Parallel()
	const authConfig = `,"auth":{"type":"static-token","token":"narrow","requiredScopes":["pets:read","pets:write"]}`
	f := newFixture(t, authConfig, map[string]string{
		"HARBOR_RESOURCE_URI": "https://harbor.example", "HARBOR_AUTH_SERVERS": "https://id.example",
		"HARBOR_SCOPES_SUPPORTED": "basic",
	}).loadServices().startListener()
	actual := f.postMessage(formatToolCall(1, "echo", ""), "Authorization", "Bearer narrow")
	actual.assertResponse(t, 403, "TOKEN_INVALID")
	challenge := actual.header.Get("WWW-Authenticate")
	if !strings.HasSuffix(challenge, `resource", scope="pets:read pets:write", error="insufficient_scope"`) {
		t.Errorf("challenged with %s", challenge)
	}
}

func TestProviderDownIsNotUnauthorized(t *testing.T) {
	t.Parallel()
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer provider.Close()
	const authConfig = `,"auth":{"type":"oauth-introspection","protocol":"http","host":"127.0.0.1","port":%s,` +
		`"introspectionPath":"/"}`
	providerURL, _ := url.Parse(provider.URL)
	f := newFixture(t, fmt.Sprintf(authConfig, providerURL.Port()), nil).loadServices().startListener()
	f.postMessage(formatToolCall(1, "echo", ""), "Authorization", "Bearer opaque").assertResponse(t, 503,
		`"code":"INTROSPECTION_FAILED"`, `"retryable":true`)
}

func TestHealthReadyAndMetricsRoutes(t *testing.T) {
	t.Parallel()
	const metricsToken = "metrics-token-0123456789-0123456789"
	f := newFixture(t, "", map[string]string{"HARBOR_METRICS_TOKEN": metricsToken}).startListener()
	get := func(path string, pairs ...string) response { return f.sendRequest(http.MethodGet, path, "", pairs...) }
	get("/ready").assertResponse(t, 503, "loading")
	get("/health").assertResponse(t, 200, `"status":"ok"`)
	f.loadServices()
	get("/ready").assertResponse(t, 200)
	get("/health").assertResponse(t, 200, `{"status":"ok","services":["pets"]}`)
	get("/health", "Host", "proxied.example").assertResponse(t, 200, `{"status":"ok"}`)
	get("/console").assertResponse(t, 200, "console")
	get("/console/api/ping").assertResponse(t, 200, "admin API")
	get(metadataPath).assertResponse(t, 404)
	wrong := get("/metrics")
	wrong.assertResponse(t, 401, "TOKEN_INVALID")
	if !strings.HasSuffix(wrong.header.Get("WWW-Authenticate"), `, error="invalid_token"`) {
		t.Errorf("challenged with %v", wrong.header)
	}
	get("/metrics", "Authorization", "").assertResponse(t, 401, "MISSING_TOKEN")
	f.postMessage("", "Authorization", "")
	get("/metrics", "Authorization", "Bearer "+adminToken).assertResponse(t, 200,
		`harbor_refusals_total{code="MISSING_TOKEN"} 1`)
	get("/metrics", "Authorization", "Bearer "+metricsToken).assertResponse(t, 200, `harbor_build_info`)

	public := httptest.NewRecorder()
	newRouter(f.opts, false).ServeHTTP(public, httptest.NewRequest(http.MethodGet, "http://localhost/health", nil))
	if actual := public.Body.String(); actual != `{"status":"ok"}` {
		t.Errorf("a public bind's health is %s", actual)
	}
}

func TestTraceIsContinued(t *testing.T) {
	f := startDefaultServer(t)
	const inHeader, inMessage = "00-11111111111111111111111111111111-1111111111111111-01",
		"00-22222222222222222222222222222222-2222222222222222-01"
	for _, path := range [][]string{nil, sdkPathHeaders} {
		headers := append([]string{"traceparent", inHeader}, path...)
		f.postMessage(formatToolCall(1, "trace", ""), headers...).assertResponse(t, 200, inHeader)
		f.postMessage(formatToolCall(1, "trace", `,"_meta":{"traceparent":"`+inMessage+`"}`),
			headers...).assertResponse(t, 200, inMessage)
	}
}

func TestCancellationOverHTTP(t *testing.T) {
	f := startDefaultServer(t)
	const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7,"reason":"timeout"}}`
	for _, path := range [][]string{nil, sdkPathHeaders} {
		start := func() (run context.Context, disconnect func()) {
			ctx, disconnect := context.WithCancel(t.Context())
			go func() {
				_, _ = sendHTTPRequest(ctx, http.MethodPost, f.url+"/mcp", formatToolCall(7, "wait", ""), path...)
			}()
			return receiveValue(t, "the run", f.tools.started), disconnect
		}
		first, disconnect := start()
		f.postMessage(cancel, "User-Agent", "another client").assertResponse(t, 202)
		second, _ := start()
		f.postMessage(cancel).assertResponse(t, 202)
		if first.Err() != nil || second.Err() != nil {
			t.Error("a cancellation that may have meant another run was obeyed")
		}
		disconnect()
		receiveValue(t, "the disconnect to cancel the run", first.Done())
		for second.Err() == nil { // The first run is unregistered asynchronously.
			f.postMessage(cancel).assertResponse(t, 202)
		}
	}
}

func TestDrainLosesNoRequest(t *testing.T) {
	f := startDefaultServer(t)
	slow := make(chan response, 1)
	go func() { slow <- f.postMessage(formatToolCall(1, "wait", "")) }()
	receiveValue(t, "the slow run", f.tools.started)

	// These send until /ready fails, as a load balancer would.
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for {
				actual, err := sendHTTPRequest(t.Context(), http.MethodPost, f.url+"/mcp",
					formatToolCall(2, "echo", ""))
				if err != nil || actual.status != http.StatusOK {
					t.Errorf("lost a request: %v %v", actual, err)
					return
				}
				if ready, err := sendHTTPRequest(t.Context(), http.MethodGet, f.url+"/ready", ""); err != nil ||
					ready.status != http.StatusOK {
					return
				}
			}
		})
	}
	time.Sleep(50 * time.Millisecond)
	f.postMessage(formatToolCall(3, "echo", ""))
	go f.stop()
	clients.Wait()
	f.sendRequest(http.MethodGet, "/ready", "").assertResponse(t, 503, "draining")
	f.postMessage(formatToolCall(4, "echo", "")).assertResponse(t, 200)

	for err := error(nil); err == nil; time.Sleep(20 * time.Millisecond) {
		_, err = sendHTTPRequest(t.Context(), http.MethodGet, f.url+"/ready", "")
	}
	close(f.tools.release)
	receiveValue(t, "the slow response", slow).assertResponse(t, 200, "released")
}
