package loader

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"harbor/internal/auth"
)

func TestOAuthTokenIsForwardedByDefaultOnlyToItsAudience(t *testing.T) {
	// The server is both the API and the introspection endpoint. A bearer is its own audience.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch token := r.FormValue("token"); token {
		case "":
			fmt.Fprintf(w, "forwarded=%t", r.Header.Get("Authorization") != "")
		case "no-audience":
			fmt.Fprint(w, `{"active":true}`)
		default:
			fmt.Fprintf(w, `{"active":true,"aud":%q}`, token)
		}
	}))
	defer server.Close()
	port := server.URL[strings.LastIndexByte(server.URL, ':')+1:]
	const clientID, explicit = "6e74172b-be56-4843-9ff4-e66a39bb12e3", `,"credentials":{"type":"forward"}`
	for _, c := range []struct {
		audience, token, credentials string
		expected                     bool
	}{
		{clientID, clientID, "", false},
		{"https://other.test", "https://other.test", "", false},
		{"", clientID, "", false},
		{clientID, clientID, explicit, true},
		{server.URL, server.URL, "", true},
		{"", server.URL, "", true},
		{"", "no-audience", "", true},
	} {
		f := newFixture(t, files{
			"services/api/spec.json": formatSpecWithServer(server.URL, "list"),
			"services/api/config.json": fmt.Sprintf(`{"auth":{"type":"oauth-introspection","host":"127.0.0.1","port":%s,
				"introspectionPath":"/i","audience":%q}%s}`, port, c.audience, c.credentials),
		}).loadOnce()
		actual := f.callService(f.openView(auth.Bearer{Token: c.token}), "api")
		if actual != fmt.Sprintf("forwarded=%t", c.expected) {
			t.Errorf("%+v: %s", c, actual)
		}
		hasWarning := strings.Contains(strings.Join(f.getStatus("api").Warnings, ""), "HARBOR_AUDIENCES")
		if hasWarning != (c.audience != "" && !c.expected) {
			t.Errorf("%+v: warnings = %q", c, f.getStatus("api").Warnings)
		}
	}
}

func TestTokenFromDefaultsIsForwardedOnlyExplicitly(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "forwarded=%t", r.Header.Get("Authorization") != "")
	}))
	defer server.Close()
	for serviceConfig, expected := range map[string]string{
		`{}`:                                 "forwarded=false",
		`{"credentials":{"type":"forward"}}`: "forwarded=true",
	} {
		f := newFixture(t, files{
			"gateway.json":             `{"defaults":{"auth":{"type":"static-token","token":"shared"}}}`,
			"services/api/spec.json":   formatSpecWithServer(server.URL, "list"),
			"services/api/config.json": serviceConfig,
		}).loadOnce()
		if actual := f.callService(f.openView(auth.Bearer{Token: "shared"}), "api"); actual != expected {
			t.Errorf("%s: %s, expected %s", serviceConfig, actual, expected)
		}
	}
}
