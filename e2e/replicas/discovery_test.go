//go:build unix

package replicas

import (
	"errors"
	"strings"
	"testing"

	"harbor/e2e/harness"
)

func TestJWTValidationWithDiscoveredIssuer(t *testing.T) {
	api, idp := newUpstream(t), newProvider(t)
	files := api.addService(nil, "orders", object{
		"auth": object{"type": "oauth-2.1", "authorizationServer": idp.URL, "requiredScopes": []string{"read"}},
	})
	g := harness.NewWorkspace(t, files, "HARBOR_RESOURCE_URI="+resource, "HARBOR_AUTH_SERVERS="+idp.URL).ServeGateway()

	_, err := executeScript(t.Context(), g, idp.signJWT("ada", object{"scope": "read"}), "orders",
		buildRequestScript("GET", "/echo"))
	if err != nil {
		t.Fatal(err)
	}
	if sent := api.listEchoedRequests()[0]; strings.Contains(sent, "Authorization") {
		t.Errorf("a token for Harbor went upstream: %s", sent)
	}
	for _, test := range []struct {
		claims    object
		status    int
		challenge string
	}{
		{object{"scope": "write"}, 403, `scope="read", error="insufficient_scope"`},
		{object{"scope": "read", "aud": "elsewhere"}, 401, `error="invalid_token"`},
		{object{"scope": "read", "iss": idp.URL + "/"}, 401, `error="invalid_token"`},
		{object{"scope": "read", "nbf": "tomorrow"}, 401, `error="invalid_token"`},
	} {
		_, err := g.TryTool(t.Context(), idp.signJWT("ada", test.claims), "discover_services", object{})
		rejection, ok := errors.AsType[*harness.StatusError](err)
		if !ok || rejection.Status != test.status ||
			!strings.HasSuffix(rejection.Header.Get("WWW-Authenticate"), test.challenge) {
			t.Errorf("%v: expected the challenge %s, actual %v", test.claims, test.challenge, err)
		}
	}
}
