package credential

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"harbor/internal/config"
	"harbor/internal/testenv"
)

const pathKey = "k3x9Qm7ZtR2vLw41"

func setSecretBasePath(s *config.Service, _ *Options) {
	s.API.BaseURL = "https://api.test/./a b/bot" + pathKey + "/us/v1/"
	s.API.Secrets = config.Secrets{Segments: []string{"bot" + pathKey, "us"}, Values: []string{pathKey}}
}

func TestOnlyBasePathIsMaskedAndRestored(t *testing.T) {
	service := config.NewService("s")
	setSecretBasePath(service, nil)
	grant := buildGrant(t, `{"type":"none"}`, setSecretBasePath, nil)
	for actual, masked := range map[string]string{
		"/a%20b/bot" + pathKey + "/us/v1/x%2Fy/us": "/a%20b/[redacted]/[redacted]/v1/x%2Fy/us",
		"/a%20b/bot" + pathKey + "/files":          "/a%20b/[redacted]/files",
		"/other/[redacted]":                        "/other/[redacted]",
		"/a%20b/%5Bredacted%5D":                    "/a%20b/%5Bredacted%5D",
	} {
		req := httptest.NewRequest(http.MethodGet, masked, nil)
		grant.ApplyToRequest(req)
		if hidden := NewPathMask(service.API).MaskPath(actual); hidden != masked || req.URL.RequestURI() != actual {
			t.Errorf("%s is shown as %s and sent as %s", actual, hidden, req.URL.RequestURI())
		}
	}
	actual := grant.GetRedactor().RedactString(`{"url":"/bot` + pathKey + `/us"}`)
	if actual != `{"url":"/bot[redacted-by-harbor]/us"}` {
		t.Errorf("redacted response: %s", actual)
	}
}

func TestRedactingCredentialIsRenewed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	testenv.RequireNoError(t, os.WriteFile(path, []byte("first"), 0o600))
	c := testenv.MustValue(buildCredential(fmt.Sprintf(`{"type":"bearer","tokenFile":%q}`, path), setSecretBasePath))
	first := testenv.MustValue(c.GetGrant(t.Context(), nil))
	unchanged := c.(Renewer).HandleRejection(t.Context(), first)
	testenv.RequireNoError(t, os.WriteFile(path, []byte("second"), 0o600))
	if unchanged || !c.(Renewer).HandleRejection(t.Context(), first) {
		t.Errorf("retry with an unchanged token = %t; expected a retry only with a new token", unchanged)
	}
}

// Nothing is requested here: the endpoints are given, and the file is for another resource.
func TestGrantErrorRedactsURLSecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token.json")
	testenv.RequireNoError(t, os.WriteFile(path,
		[]byte(`{"access_token":"a","issuer":"https://id.test","resource":"https://other.test"}`), 0o600))
	c := testenv.MustValue(buildCredential(fmt.Sprintf(`{"type":"oauth","tokenFile":%q,"clientId":"c",
		"issuer":"https://id.test","authorizationEndpoint":"https://id.test/a","tokenEndpoint":"https://id.test/t"}`,
		path), setSecretBasePath))
	_, err := c.GetGrant(t.Context(), nil)
	if err == nil || !strings.Contains(err.Error(), "/bot[redacted-by-harbor]/") {
		t.Errorf("actual %v", err)
	}
}
