package openapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"harbor/internal/config"
)

func TestConfiguredHeaderSecretsAreRedacted(t *testing.T) {
	u := startFakeUpstream(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Echo", r.Header.Get("DD-Application-Key"))
		fmt.Fprintf(w, "[%q,%q,%q]", r.Header.Get("DD-Application-Key"), strings.Fields(r.Header.Get("X-Auth"))[1],
			r.Header.Get("X-Api-Version"))
	})
	s := openUpstream(t, loadCatalog(t, "paths: {/echo: {get: {}}}"), u.URL, func(c *config.Service) {
		c.API.Headers = map[string]string{"DD-Application-Key": "application-s3cret", "X-Auth": "Token other-s3cret",
			"X-Api-Version": "2024-06-20"}
	})
	response := mustSend(t, s, "GET /echo")
	if actual := response.Data.GetRaw() + response.Header.Get(
		"X-Echo"); actual != `["[redacted-by-harbor]","[redacted-by-harbor]","2024-06-20"][redacted-by-harbor]` {
		t.Errorf("actual %s", actual)
	}
}
