package mcpservers

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"harbor/internal/app/apptest"
	"harbor/internal/config"
	"harbor/internal/testenv"
)

const readData = "(await harbor.fake.read()).data"

func TestHeadersAndPrivateCA(t *testing.T) {
	t.Parallel()
	const secret = "k8Zq3VxT0bNw7LpR2mYd"
	server := httptest.NewTLSServer(newFakeHandler(legacyRevision, func(c *rpcCall) bool {
		header := c.request.Header
		if header.Get("X-Tenant") != "acme" {
			return c.sendStatus(http.StatusForbidden, "no tenant")
		}
		return c.method == "tools/call" && c.sendText(header.Get("Authorization")+" "+header.Get("X-Api-Key"))
	}))
	t.Cleanup(server.Close)
	gateway := apptest.StartGateway(t, "unified", map[string]string{
		"fake/ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"fake/config.json": fmt.Sprintf(`{"credentials": {"type": "bearer", "token": "bearer-marker"}, "mcp": {
			"endpointUrl": %q, "tls": {"caPath": "ca.pem"}, "headers": {"X-Tenant": "acme", "X-Api-Key": %q}}}`,
			server.URL, secret),
		"untrusted/config.json": fmt.Sprintf(`{"mcp": {"endpointUrl": %q}}`, server.URL),
	})
	assertScripts(t, gateway,
		readData, "Bearer [redacted-by-harbor] [redacted-by-harbor]",
		"await harbor.untrusted.read()", "~certificate")
}

func TestKeyWithNoEffectIsAnError(t *testing.T) {
	t.Parallel()
	const endpoint = `"endpointUrl": "http://127.0.0.1:1"`
	for text, expected := range map[string]string{
		`{"api": {"headers": {"A": "b"}}, "mcp": {` + endpoint + `}}`: `move it to "mcp.headers"`,
		`{"api": {"maxRetries": 2}, "mcp": {"command": "x"}}`:         "api.maxRetries: has no effect",
		`{"mcp": {"command": "x", "headers": {"A": "b"}}}`:            "mcp.headers: has no effect",
		`{"mcp": {"env": {"A": "b"}, ` + endpoint + `}}`:              "mcp.env: has no effect",
		`{"mcp": {"headers": {"accept": "b"}, ` + endpoint + `}}`:     "mcp.headers.accept: has no effect",
		`{"mcp": {"tls": {"certPath": "c"}, ` + endpoint + `}}`:       "certPath and keyPath go together",
	} {
		directory := t.TempDir()
		testenv.WriteFiles(t, directory, map[string]string{"config.json": text})
		_, err := testenv.MustValue(new(config.Settings).ReadGateway()).ReadDirectory(directory)
		testenv.AssertContains(t, fmt.Sprint(err), expected)
	}
}

func TestConfiguredTimeouts(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"tools/call", `, "requestTimeoutMs": 200`, "~within 200ms (mcp.requestTimeoutMs)"},
		{"initialize", `, "startTimeoutMs": 200`, "~within 200ms (mcp.startTimeoutMs)"},
	} {
		gateway := startFakeGateway(t, legacyRevision, c[1], func(call *rpcCall) bool {
			if call.method == c[0] {
				<-call.request.Context().Done()
			}
			return call.method == c[0]
		})
		assertScripts(t, gateway, "await harbor.fake.read()", c[2])
	}
}

func TestInitializeFollowsFailedDiscovery(t *testing.T) {
	t.Parallel()
	for name, respond := range map[string]func(*rpcCall){
		"no response":  func(c *rpcCall) { <-c.request.Context().Done() },
		"accepted":     func(c *rpcCall) { c.WriteHeader(http.StatusAccepted) },
		"html":         func(c *rpcCall) { fmt.Fprint(c, "<html></html>") },
		"empty stream": func(c *rpcCall) { c.Header().Set("Content-Type", "text/event-stream") },
		"null id":      func(c *rpcCall) { c.id = "null"; c.sendMember("error", `{"code":-32600,"message":"no"}`) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assertScripts(t, startFakeGateway(t, legacyRevision, `, "startTimeoutMs": 6000`, func(c *rpcCall) bool {
				if c.method == "server/discover" {
					respond(c)
				}
				return c.method == "server/discover"
			}), readData, "done")
		})
	}
}

func TestRestartedServerGetsNewSession(t *testing.T) {
	t.Parallel()
	for status, body := range map[int]string{
		400: `{"jsonrpc":"2.0","error":{"code":-32000,"message":"Bad Request: Server not initialized"},"id":null}`,
		401: "Unauthorized: Session not found",
		410: "Sitzung abgelaufen",
		422: "Unexpected message, expect initialize request",
		500: "Transport missing",
		200: `{"code":-32602,"message":"Invalid request parameters"}`,
	} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			var isInitialized atomic.Bool
			var writeCount atomic.Int32
			gateway := startFakeGateway(t, legacyRevision, "", func(c *rpcCall) bool {
				if c.method == "initialize" {
					isInitialized.Store(true)
				}
				if c.params.GetMember("name").GetText() == "write" {
					writeCount.Add(1)
				}
				if status == http.StatusOK {
					return !isInitialized.Load() && c.sendMember("error", body)
				}
				return !isInitialized.Load() && c.sendStatus(status, body)
			})
			assertScripts(t, gateway, readData, "done")
			isInitialized.Store(false)
			assertScripts(t, gateway, readData, "done")
			isInitialized.Store(false)
			assertScripts(t, gateway, "await harbor.fake.write()", "~the next call uses a new one", readData, "done")
			testenv.RequireEqual(t, 1, writeCount.Load())
		})
	}
}

func TestRejectedArgumentsKeepSession(t *testing.T) {
	t.Parallel()
	var sessionCount atomic.Int32
	gateway := startFakeGateway(t, legacyRevision, "", func(c *rpcCall) bool {
		if c.method == "initialize" {
			sessionCount.Add(1)
		}
		return c.params.GetMember("name").GetText() == "write" && c.sendStatus(http.StatusBadRequest, "bad value")
	})
	assertScripts(t, gateway, "await harbor.fake.write()", "~bad value", readData, "done")
	testenv.RequireEqual(t, 1, sessionCount.Load())
}

func TestLoadBalancerCookieIsReturned(t *testing.T) {
	t.Parallel()
	assertScripts(t, startFakeGateway(t, legacyRevision, "", func(c *rpcCall) bool {
		if c.method == "initialize" {
			http.SetCookie(c, &http.Cookie{Name: "node", Value: "b"})
			return false
		}
		return c.request.Header.Get("Cookie") != "node=b" && c.sendStatus(http.StatusNotFound, "wrong node")
	}), readData, "done")
}

func TestSSEEndpointOnAnotherOriginIsRejected(t *testing.T) {
	t.Parallel()
	otherOrigin := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the other origin received a request")
	}))
	t.Cleanup(otherOrigin.Close)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, ": comment\n\nevent: endpoint\ndata: %s/message\n\n", otherOrigin.URL)
		testenv.RequireNoError(t, http.NewResponseController(w).Flush())
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	assertScripts(t, apptest.StartGateway(t, "unified", map[string]string{
		"fake/config.json": fmt.Sprintf(`{"mcp": {"transport": "sse", "endpointUrl": %q}}`, server.URL),
	}), "await harbor.fake.read()", "~only to the origin of endpointUrl")
}
