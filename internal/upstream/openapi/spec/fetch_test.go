package spec_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"harbor/internal/upstream/openapi/spec"
)

func TestSpecRedirectToLoopbackRequiresAllowedOrigin(t *testing.T) {
	var requestCount atomic.Int32
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requestCount.Add(1)
		fmt.Fprint(w, petsYAML)
	}))
	defer target.Close()
	server := httptest.NewServer(http.RedirectHandler(target.URL, http.StatusFound))
	defer server.Close()

	origin := spec.Origin{Source: spec.FromURL, URL: server.URL}
	_, err := spec.LoadSpec(t.Context(), origin)
	if err == nil || !strings.Contains(err.Error(), "api.allowedOrigins") || requestCount.Load() != 0 {
		t.Errorf("error = %v after %d requests to the target", err, requestCount.Load())
	}
	origin.AllowedOrigins = []string{target.URL}
	if _, err := spec.LoadSpec(t.Context(), origin); err != nil {
		t.Error(err)
	}
}
