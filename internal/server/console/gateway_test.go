package console_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"harbor/internal/app"
	"harbor/internal/config"
	"harbor/internal/testenv"
)

const (
	adminToken = "admin-token-of-the-console-tests"
	agentToken = "agent-token-of-the-console-tests"
	// upstreamKey is the shop's credential, and tenantKey one of its fixed headers.
	upstreamKey = "upstream-key-of-the-console-tests"
	tenantKey   = "tenant-key-of-the-console-tests"
)

// fixture has the services in testdata, their upstream, and a state directory that gateways share.
type fixture struct {
	env     map[string]string
	refunds atomic.Int32
}

func newFixture(t *testing.T) *fixture {
	s := &fixture{}
	mux := http.NewServeMux()
	writeResponse := func(w http.ResponseWriter, status int, body string) {
		time.Sleep(5 * time.Millisecond) // Gives each call a measurable duration.
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
	mux.HandleFunc("GET /orders", func(w http.ResponseWriter, _ *http.Request) {
		writeResponse(w, 200, `[{"id":1041},{"id":1042}]`)
	})
	mux.HandleFunc("GET /orders/{id}", func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue("id") == "500" {
			writeResponse(w, 500, `{}`)
			return
		}
		writeResponse(w, 200, `{"id":`+r.PathValue("id")+`,"total":48000}`)
	})
	mux.HandleFunc("POST /orders/{id}/notes", func(w http.ResponseWriter, _ *http.Request) {
		writeResponse(w, 201, `{"id":"note_7"}`)
	})
	mux.HandleFunc("POST /refunds", func(w http.ResponseWriter, _ *http.Request) {
		s.refunds.Add(1)
		writeResponse(w, 201, `{"id":"refund_1"}`)
	})
	upstream := httptest.NewServer(mux)
	t.Cleanup(upstream.Close)
	s.env = map[string]string{
		"HARBOR_STATE_DIR": t.TempDir(), "HARBOR_ADMIN_TOKEN": adminToken, "HARBOR_TOKEN": agentToken,
		"SHOP_URL": upstream.URL, "SHOP_KEY": upstreamKey, "SHOP_TENANT": tenantKey,
	}
	// Compiling the engine once for each test would be most of their time.
	if err := os.Symlink(engineCache, filepath.Join(s.env["HARBOR_STATE_DIR"], "engine")); err != nil {
		t.Log("each test compiles the engine:", err)
	}
	return s
}

var engineCache string

func TestMain(m *testing.M) {
	engineCache = testenv.MustValue(os.MkdirTemp("", "harbor-engine"))
	defer os.RemoveAll(engineCache)
	m.Run()
}

// startGateway runs serve on a new gateway until the test ends.
func (s *fixture) startGateway(t *testing.T, flags config.Flags, serve func(context.Context, *app.App) error) *app.App {
	flags.Services, flags.Tools = "testdata/services", config.Unified
	settings := testenv.MustValue(config.LoadSettings(flags, func(name string) (string, bool) {
		value, ok := s.env[name]
		return value, ok
	}))
	gateway := testenv.MustValue(app.NewApp(app.Options{Settings: settings}))
	done := make(chan error)
	go func() { done <- serve(t.Context(), gateway) }()
	t.Cleanup(func() {
		if err := <-done; err != nil && !errors.Is(err, context.Canceled) {
			t.Errorf("serving failed: %v", err)
		}
		gateway.Close()
	})
	return gateway
}

// startHTTPGateway starts an HTTP gateway, and returns it with its base URL.
func (s *fixture) startHTTPGateway(t *testing.T) (*app.App, string) {
	listener := testenv.MustValue(net.Listen("tcp", "127.0.0.1:0"))
	gateway := s.startGateway(t, config.Flags{Listen: listener.Addr().String()},
		func(ctx context.Context, a *app.App) error { return a.ServeListener(ctx, listener) })
	return gateway, "http://" + listener.Addr().String()
}

type pageResponse struct {
	*http.Response
	text string
}

// sendRequest makes one request, a POST if there is a form. headers are names and values in turn.
func sendRequest(targetURL string, form url.Values, headers ...string) pageResponse {
	req := testenv.MustValue(http.NewRequest(http.MethodGet, targetURL, nil))
	if form != nil {
		req = testenv.MustValue(http.NewRequest(http.MethodPost, targetURL, strings.NewReader(form.Encode())))
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	response := testenv.MustValue(http.DefaultTransport.RoundTrip(req))
	defer response.Body.Close()
	return pageResponse{response, string(testenv.MustValue(io.ReadAll(response.Body)))}
}

func sendAdminRequest(targetURL string, form url.Values) pageResponse {
	return sendRequest(targetURL, form, "Authorization", "Bearer "+adminToken)
}

// assertResponse checks the status, and that the body contains each of substrings.
func (r pageResponse) assertResponse(t *testing.T, status int, substrings ...string) pageResponse {
	t.Helper()
	if r.StatusCode != status {
		t.Fatalf("%s: actual status %d, expected %d: %s", r.Request.URL, r.StatusCode, status, r.text)
	}
	for _, substring := range substrings {
		if !strings.Contains(r.text, substring) {
			t.Errorf("%s lacks %q: %s", r.Request.URL, substring, r.text)
		}
	}
	return r
}

func (r pageResponse) assertAbsent(t *testing.T, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if strings.Contains(r.text, substring) {
			t.Errorf("%s shows %q", r.Request.URL, substring)
		}
	}
}
