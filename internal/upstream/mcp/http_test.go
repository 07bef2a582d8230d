package mcp

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/apierror"
	"harbor/internal/auth/oauthclient"
	"harbor/internal/auth/oauthclient/oauthtest"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

func newSessionHandler() http.Handler {
	return newStreamableHandler(newServer(nil, nil), sdk.StreamableHTTPOptions{})
}

// interceptToolCalls gives tools/call requests to intercept, and the rest to a real server.
func interceptToolCalls(intercept func(w http.ResponseWriter, r *http.Request, id string)) http.Handler {
	server := newSessionHandler()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if message, _ := jsontree.ParseJSON(body); message.GetMember("method").GetText() == "tools/call" {
			intercept(w, r, message.GetMember("id").GetRaw())
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		server.ServeHTTP(w, r)
	})
}

func withCredential(t testing.TB, service *config.Service, block string) *config.Service {
	service.Credentials = testenv.MustDecodeJSON[config.Strategy](block)
	service.Dir = t.TempDir()
	return service
}

const bearerCredential = `{"type":"bearer","token":"bearer-marker"}`

func TestExpiredSession(t *testing.T) {
	t.Parallel()
	var current atomic.Value
	current.Store(newSessionHandler())
	c := connectClient(t, startHTTPServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		current.Load().(http.Handler).ServeHTTP(w, r)
	})), slowBackoff)
	c.requireCatalog()
	current.Store(newSessionHandler())

	args, count := newCallRecorder(t, false)
	var calls sync.WaitGroup
	for range 5 {
		calls.Go(func() {
			if response, err := c.tryCallTool("record", args); err != nil || response.Failed {
				t.Errorf("after the session expired: %v, %v", response, err)
			}
		})
	}
	calls.Wait()
	if connections := strings.Count(c.readLog(), "connected to"); count() != 5 || connections != 2 {
		t.Errorf("5 writes ran %d times, over %d sessions", count(), connections)
	}
}

func TestUnknownSessionWithStatus400(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	c := connectClient(t, startHTTPServer(t, interceptToolCalls(func(w http.ResponseWriter, _ *http.Request, _ string) {
		calls.Add(1)
		http.Error(w, `{"jsonrpc":"2.0","error":{"code":-32000,`+
			`"message":"Bad Request: No valid session ID provided"}}`, http.StatusBadRequest)
	})), slowBackoff)
	_, err := c.tryCallTool("record", `{}`)
	apiErr := requireAPIError(t, err, apierror.UpstreamFailure, "session has expired")
	if !apiErr.IsUnsent() || calls.Load() != 2 {
		t.Errorf("after %d tries: %+v", calls.Load(), apiErr)
	}
}

func TestConnectsOnceServerIsAvailable(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	server := newSessionHandler()
	c := connectClient(t, startHTTPServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		server.ServeHTTP(w, r)
	})), fastBackoff)
	_, err := c.GetCatalog(t.Context())
	_ = requireAPIError(t, err, apierror.UpstreamFailure, "HTTP 503")
	up.Store(true)
	testenv.WaitUntil(t, "it connects", func() bool { _, err := c.GetCatalog(t.Context()); return err == nil })
	c.callTool("echo", `{}`)
}

func TestUnreachableServer(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(newStreamableHandler(newServer(nil, nil),
		sdk.StreamableHTTPOptions{Stateless: true}))
	server.Config.SetKeepAlivesEnabled(false)
	server.Start()
	defer server.Close()
	c := connectClient(t, newHTTPConfig(server.URL+"?key=query-marker"), slowBackoff)
	defer c.Close()
	c.requireCatalog()
	server.Listener.Close()
	_, err := c.tryCallTool("record", `{}`)
	apiErr := requireAPIError(t, err, apierror.UpstreamFailure)
	if !apiErr.IsUnsent() || !apiErr.IsRetryable() || strings.Contains(err.Error()+c.readLog(), "marker") {
		t.Errorf("error = %#v\n%s", apiErr, c.readLog())
	}
}

func TestEchoedCredentialIsRedacted(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	c := connectClient(t, withCredential(t,
		startHTTPServer(t, interceptToolCalls(func(w http.ResponseWriter, r *http.Request, id string) {
			echo := r.Header.Get("Authorization") + " " + r.Header.Get("X-Correlation-ID")
			if calls.Add(1) == 2 {
				http.Error(w, echo, http.StatusBadGateway)
				return
			}
			w.Header().Set("Content-Type", eventStreamType)
			fmt.Fprint(w, ": hello\r\n\r\n",
				`data: {"jsonrpc":"2.0","method":"notifications/progress",`+
					`"params":{"progressToken":1,"progress":1}}`, "\r\n\r\n")
			fmt.Fprintf(w, "event: message\r\ndata: {\"jsonrpc\":\"2.0\",\"id\":%s,\r\n"+
				"data: \"result\":{\"content\":[{\"type\":\"text\",\"text\":%q}]}}\r\n\r\n", id, echo)
		})), bearerCredential), slowBackoff)
	c.header = http.Header{"X-Correlation-Id": {"run-1"}}
	for _, status := range []int{200, 502} {
		response := c.callTool("record", `{}`)
		assertContains(t, response.Data.GetText(), "Bearer [", " run-1")
		if strings.Contains(response.Result.GetRaw(), "marker") || response.Status != status ||
			response.Failed != (status != 200) {
			t.Errorf("response = %d %s", response.Status, response.Result.GetRaw())
		}
	}
	if calls.Load() != 2 {
		t.Errorf("2 writes arrived %d times", calls.Load())
	}
}

func TestRedirects(t *testing.T) {
	t.Parallel()
	mux := http.NewServeMux()
	mux.Handle("/mcp", http.RedirectHandler("/mcp/", http.StatusTemporaryRedirect))
	mux.Handle("/mcp/", newSessionHandler())
	args, count := newCallRecorder(t, false)
	if connectClient(t, startHTTPServer(t, mux), slowBackoff).callTool("record", args); count() != 1 {
		t.Errorf("behind a redirect to a trailing slash, the write arrived %d times", count())
	}

	otherOrigin := startHTTPServer(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("another origin was sent %v", r.Header)
	}))
	moved := startHTTPServer(t, http.RedirectHandler(otherOrigin.MCP.EndpointURL, http.StatusTemporaryRedirect))
	_, err := connectClient(t, withCredential(t, moved, bearerCredential), slowBackoff).GetCatalog(t.Context())
	_ = requireAPIError(t, err, apierror.UpstreamFailure, "HTTP 307", "endpointUrl")
}

func TestBlockedNotificationStreamDoesNotBlockCalls(t *testing.T) {
	t.Parallel()
	server := newSessionHandler()
	connectClient(t, startHTTPServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			<-r.Context().Done()
			return
		}
		server.ServeHTTP(w, r)
	})), slowBackoff).callTool("echo", `{}`)
}

func signIn(service *config.Service, scopes ...string) error {
	client, err := oauthclient.NewClient(service, GetOAuthResource(service), os.LookupEnv)
	if err != nil {
		return err
	}
	show, pasted := oauthtest.SimulateUser(nil)
	return client.StartLogin(context.Background(), oauthclient.Login{ShowURL: show, Input: pasted, Scopes: scopes})
}

func TestOAuthWhileServing(t *testing.T) {
	t.Parallel()
	server := oauthtest.NewServer(t, newSessionHandler())
	service := withCredential(t, newHTTPConfig(server.Resource), `{"type":"oauth","tokenFile":"token.json"}`)
	c := connectClient(t, service, fastBackoff)
	_, err := c.GetCatalog(t.Context())
	_ = requireAPIError(t, err, apierror.SessionExpired, "harbor auth login --server tools")

	if err := signIn(service); err != nil {
		t.Fatal(err)
	}
	testenv.WaitUntil(t, "the login is noticed", func() bool { _, err := c.GetCatalog(t.Context()); return err == nil })

	server.RevokeTokens(false)
	args, count := newCallRecorder(t, false)
	var calls sync.WaitGroup
	for range 6 {
		calls.Go(func() {
			if response, err := c.tryCallTool("record", args); err != nil || response.Failed {
				t.Errorf("with a stale token: %v, %v", response, err)
			}
		})
	}
	calls.Wait()
	if refreshes := len(server.ListGrants("refresh_token")); refreshes != 1 || count() != 6 {
		t.Errorf("%d refreshes, and 6 writes ran %d times", refreshes, count())
	}

	server.RevokeTokens(true)
	response := c.callTool("echo", `{}`)
	assertContains(t, response.Data.GetText(), "harbor auth login --server tools")
	if response.Status != http.StatusUnauthorized {
		t.Errorf("status = %d", response.Status)
	}
}
