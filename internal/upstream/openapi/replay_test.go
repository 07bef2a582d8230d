package openapi

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"harbor/internal/apierror"
	"harbor/internal/config"
)

func allowOrigin(origin string) configOption {
	return func(c *config.Service) { c.API.AllowedOrigins = []string{origin} }
}

func TestReadOnReusedConnectionsRespectsMaxRetries(t *testing.T) {
	const poolSize = 5
	for maxRetries := range 3 {
		var arrivals, calls sync.WaitGroup
		arrivals.Add(poolSize)
		server := startFakeUpstream(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/reset" {
				closeConnection(w)
				return
			}
			arrivals.Done()
			arrivals.Wait()
		})
		s := openUpstream(t, loadCatalog(t, anyPathSpec), server.URL,
			func(c *config.Service) { c.API.MaxRetries = maxRetries })
		for range poolSize {
			calls.Go(func() { mustSend(t, s, "GET /fill") })
		}
		calls.Wait()

		_, err := sendCall(t, s, "GET /reset")
		if failure := apierror.FromError(err, 0); failure.GetKind() != apierror.UpstreamFailure ||
			!failure.IsRetryable() || failure.IsUnsent() {
			t.Errorf("maxRetries %d: error = %#v", maxRetries, failure)
		}
		if actual, expected := len(server.listRequests())-poolSize, maxRetries+1; actual != expected {
			t.Errorf("maxRetries %d: sent %d times, expected %d", maxRetries, actual, expected)
		}
	}
}

func TestRedirectToLoopbackRequiresAllowedOrigin(t *testing.T) {
	target := startFakeUpstream(t, nil)
	for _, origin := range []string{target.URL, strings.Replace(target.URL, "127.0.0.1", "localhost", 1)} {
		server := startFakeUpstream(t, http.RedirectHandler(origin, http.StatusFound).ServeHTTP)
		requestCount := len(target.listRequests())
		_, err := sendCall(t, openUpstream(t, loadCatalog(t, anyPathSpec), server.URL), "GET /x")
		if err == nil || !strings.Contains(err.Error(), "api.allowedOrigins") ||
			apierror.FromError(err, 0).IsRetryable() {
			t.Errorf("%s: error = %v", origin, err)
		}
		if len(target.listRequests()) != requestCount || len(server.listRequests()) != 1 {
			t.Errorf("%s: the redirect was followed or retried", origin)
		}
		mustSend(t, openUpstream(t, loadCatalog(t, anyPathSpec), server.URL, allowOrigin(origin)), "GET /x")
		if len(target.listRequests()) != requestCount+1 {
			t.Errorf("%s: the redirect to an allowed origin was not followed", origin)
		}
	}
}
