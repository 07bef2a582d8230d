package sso

import (
	"io"
	"net/http"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

func TestBrowserClientFindsTheServicesAuthorizationServer(t *testing.T) {
	t.Parallel()
	const origin, metadataPath = "https://app.example", "/.well-known/oauth-protected-resource/mcp"
	issuer := "http://" + testenv.FindFreeAddress(t)
	gateway := harness.NewWorkspace(t, map[string]string{
		"services/orders/spec.json": `{"openapi": "3.0.0", "servers": [{"url": "` + issuer + `"}], "paths": {}}`,
		"services/orders/config.json": `{"auth": {"type": "oauth-2.1", "audience": "orders",
			"authorizationServer": "` + issuer + `"}}`,
	}, "HARBOR_PUBLIC_URL=https://harbor.example", "HARBOR_ALLOWED_HOSTS="+origin).ServeGateway()
	sendRequest := func(method, path, origin string) *http.Response {
		request := testenv.MustValue(http.NewRequest(method, gateway.URL+path, nil))
		request.Header.Set("Origin", origin)
		request.Header.Set("Access-Control-Request-Method", http.MethodPost)
		request.Header.Set("Access-Control-Request-Headers", "authorization,mcp-protocol-version")
		response := testenv.MustValue(http.DefaultClient.Do(request))
		t.Cleanup(func() { _ = response.Body.Close() })
		return response
	}
	preflight := sendRequest(http.MethodOptions, "/mcp", origin).Header
	testenv.RequireEqual(t, origin, preflight.Get("Access-Control-Allow-Origin"))
	testenv.AssertContains(t, preflight.Get("Access-Control-Allow-Headers"), "authorization")
	rejected := sendRequest(http.MethodOptions, "/mcp", "https://other.example").Header
	testenv.RequireEqual(t, "", rejected.Get("Access-Control-Allow-Origin"))

	challenge := sendRequest(http.MethodPost, "/mcp", origin).Header
	testenv.AssertContains(t, challenge.Get("Access-Control-Expose-Headers"), "Www-Authenticate")
	testenv.AssertContains(t, challenge.Get("WWW-Authenticate"), "https://harbor.example"+metadataPath)
	metadata := testenv.MustValue(io.ReadAll(sendRequest(http.MethodGet, metadataPath, origin).Body))
	testenv.AssertContains(t, string(metadata), `"authorization_servers":["`+issuer+`"]`)
}
