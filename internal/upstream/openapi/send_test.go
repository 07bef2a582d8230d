package openapi

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/config"
	"harbor/internal/testenv"
	"harbor/internal/upstream"
)

const anyPathSpec = `
paths:
  /{name}: {get: {}, head: {}, post: {requestBody: {content: {application/json: {}}}}}
`

const secret = "s3cret-value"

var (
	bearer   = withCredential(`{"type":"bearer","token":"` + secret + `"}`)
	queryKey = withCredential(`{"type":"api-key","in":"query","name":"key","value":"` + secret + `"}`)
)

func closeConnection(w http.ResponseWriter) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = conn.Close()
	}
}

func TestOnlyReadsAreRetried(t *testing.T) {
	for _, c := range []struct {
		call, retryAfter string
		status, requests int
	}{
		{"GET /x", "", 502, 2},
		{"GET /x", "0", 429, 2},
		{"GET /x", "3600", 429, 1},
		{"GET /x", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), 503, 1},
		{"GET /x", "", 404, 1},
		{"POST /x", "", 502, 1},
		{"POST /x", "0", 429, 1},
	} {
		u := startFakeUpstream(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
		})
		response := mustSend(t, openUpstream(t, loadCatalog(t, anyPathSpec), u.URL), c.call)
		if response.Status != c.status || !response.Failed || len(u.listRequests()) != c.requests {
			t.Errorf("%+v: actual %d after %d requests", c, response.Status, len(u.listRequests()))
		}
	}
}

func TestRetryAfterRespectsDeadline(t *testing.T) {
	u := startFakeUpstream(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	s := openUpstream(t, loadCatalog(t, anyPathSpec), u.URL)
	start := time.Now()
	if mustSend(t, s, "GET /x"); len(u.listRequests()) != 2 || time.Since(start) < time.Second {
		t.Errorf("%d requests in %v", len(u.listRequests()), time.Since(start))
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	req, _ := prepareCall(t, s, "GET /x")
	if response, err := s.SendRequest(ctx, req, upstream.RequestMetadata{}); err != nil || response.Status != 503 ||
		len(u.listRequests()) != 3 || ctx.Err() != nil {
		t.Errorf("actual %v, %v after %d requests", response, err, len(u.listRequests()))
	}
}

func TestWriteWithoutResponseIsSentOnce(t *testing.T) {
	for _, call := range []string{"POST /drop", `POST /drop {"body":{"a":1}}`, "POST /hang", "POST /cut"} {
		u := startFakeUpstream(t, func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/drop":
				closeConnection(w)
			case "/hang":
				<-r.Context().Done()
			case "/cut":
				w.Header().Set("Content-Length", "10")
			}
		})
		s := openUpstream(t, loadCatalog(t, anyPathSpec), u.URL, queryKey,
			func(c *config.Service) { c.API.RequestTimeoutMS = 500 })
		mustSend(t, s, "GET /warm")
		req, _ := prepareCall(t, s, call)
		_, err := s.SendRequest(t.Context(), req,
			upstream.RequestMetadata{Header: http.Header{"Idempotency-Key": {"k"}, "X-Idempotency-Key": {"k"}}})
		failure := apierror.FromError(err, 0)
		if failure.GetKind() != apierror.OutcomeUnknown || failure.IsRetryable() || failure.IsUnsent() ||
			strings.Contains(failure.Error(), secret) {
			t.Errorf("%s: actual %#v", call, failure)
		}
		if all := u.listRequests(); len(all) != 2 || all[0].RemoteAddr != all[1].RemoteAddr ||
			all[1].Header.Get("Idempotency-Key") != "k" {
			t.Errorf("%s: expected one keyed request on the reused connection, actual %v", call, all)
		}
	}
}

func TestReadWithoutResponseIsRetryable(t *testing.T) {
	u := startFakeUpstream(t, func(w http.ResponseWriter, _ *http.Request) { closeConnection(w) })
	_, err := sendCall(t, openUpstream(t, loadCatalog(t, anyPathSpec), u.URL), "GET /x")
	if failure := apierror.FromError(err, 0); failure.GetKind() != apierror.UpstreamFailure || !failure.IsRetryable() ||
		failure.IsUnsent() || len(u.listRequests()) != 2 {
		t.Errorf("actual %#v after %d requests", failure, len(u.listRequests()))
	}
}

func TestUnsentWriteIsRetried(t *testing.T) {
	_, err := sendCall(t, openUpstream(t, loadCatalog(t, anyPathSpec), "http://"+testenv.FindFreeAddress(t), queryKey),
		"POST /x")
	if failure := apierror.FromError(err, 0); failure.GetKind() != apierror.UpstreamFailure || !failure.IsRetryable() ||
		!failure.IsUnsent() || strings.Contains(failure.Error(), secret) {
		t.Errorf("actual %#v", failure)
	}

	// The first connection is closed before the request is written to it.
	u := startFakeUpstream(t, nil)
	s := openUpstream(t, loadCatalog(t, anyPathSpec), u.URL)
	dial := s.transport.DialContext
	var dials atomic.Int32
	s.transport.DialContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err == nil && dials.Add(1) == 1 {
			_ = conn.Close()
		}
		return conn, err
	}
	if mustSend(t, s, `POST /x {"body":[1]}`); len(u.listRequests()) != 1 || dials.Load() != 2 {
		t.Errorf("%d requests on %d connections", len(u.listRequests()), dials.Load())
	}
}

func TestRedirectsKeepCredentialsWithinOrigin(t *testing.T) {
	other := startFakeUpstream(t, nil)
	home := startFakeUpstream(t, func(w http.ResponseWriter, r *http.Request) {
		if to, ok := map[string]string{"/moved": "/here", "/away": other.URL + "/there",
			"/loop": "/loop"}[r.URL.Path]; ok {
			http.Redirect(w, r, to+"?"+r.URL.RawQuery, http.StatusTemporaryRedirect)
		}
	})
	for _, cred := range []configOption{bearer, queryKey} {
		s := openUpstream(t, loadCatalog(t, anyPathSpec), home.URL, cred, allowOrigin(other.URL),
			func(c *config.Service) { c.API.Headers = map[string]string{"X-Tenant": secret} })
		mustSend(t, s, "GET /moved")
		if r := home.getLastRequest(); r.URL.Path != "/here" ||
			strings.Count(r.RequestURI+r.Header.Get("Authorization"), secret) != 1 {
			t.Errorf("within the origin: %v %v", r, r.Header)
		}
		mustSend(t, s, "GET /away?a=1")
		if r := other.getLastRequest(); r.RequestURI != "/there?a=1" || strings.Contains(fmt.Sprint(r.Header), secret) {
			t.Errorf("to another origin: %v %v", r, r.Header)
		}
		if response := mustSend(t, s, "POST /moved"); response.Status != 307 ||
			home.getLastRequest().URL.Path != "/moved" || strings.Contains(response.Header.Get("Location"), secret) {
			t.Errorf("a write: %+v", response)
		}
		if response := mustSend(t, s, "GET /loop"); response.Status != 307 || !response.Failed {
			t.Errorf("a loop: %+v", response)
		}
	}
}

func TestRejectedTokenIsRenewedOnce(t *testing.T) {
	var issued atomic.Int32
	issuer := startFakeUpstream(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"token-number-%d","token_type":"Bearer","expires_in":3600}`, issued.Add(1))
	})
	for call, requests := range map[string]int{"GET /first": 2, "GET /always": 2, "POST /first": 1} {
		issued.Store(0)
		u := startFakeUpstream(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/always" || r.Header.Get("Authorization") == "Bearer token-number-1" {
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
		s := openUpstream(t, loadCatalog(t, anyPathSpec), u.URL, withCredential(
			`{"type":"client-credentials","tokenUrl":"`+issuer.URL+`","clientId":"a","clientSecret":"b"}`))
		if response := mustSend(t, s, call); len(u.listRequests()) != requests ||
			response.Failed == (call == "GET /first") {
			t.Errorf("%s: actual %d after %d requests", call, response.Status, len(u.listRequests()))
		}
		if mustSend(t, s, "POST /first").Failed {
			t.Errorf("%s: the next call has the old token", call)
		}
	}
}

func TestConcurrentCallsReuseConnections(t *testing.T) {
	const callers = 1000
	var arrivals [2]sync.WaitGroup
	u := startFakeUpstream(t, func(_ http.ResponseWriter, r *http.Request) {
		batch := &arrivals[r.URL.Path[1]-'0']
		batch.Done()
		batch.Wait()
	})
	s := openUpstream(t, loadCatalog(t, anyPathSpec), u.URL)
	for batch := range arrivals {
		arrivals[batch].Add(callers)
		var done sync.WaitGroup
		for range callers {
			done.Go(func() {
				if _, err := sendCall(t, s, fmt.Sprint("GET /", batch)); err != nil {
					t.Error(err)
					arrivals[batch].Done()
				}
			})
		}
		done.Wait()
	}
	peers := map[string]bool{}
	for _, r := range u.listRequests() {
		peers[r.RemoteAddr] = true
	}
	if len(peers) != callers {
		t.Errorf("two waves of %d used %d connections", callers, len(peers))
	}
}
