package scaffold

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"harbor/internal/config"
	"harbor/internal/testenv"
)

func TestEveryRequiredSchemeAndScopeIsConfigured(t *testing.T) {
	const schemes = `"components": {"securitySchemes": {
		"key": {"type": "apiKey", "in": "query", "name": "key"},
		"token": {"type": "apiKey", "in": "query", "name": "token"},
		"oauth": {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "https://h.test/token",
			"scopes": {"read": "", "write": "", "admin": ""}}}}}},`
	for _, c := range []struct {
		security, bearerEnv, credentialType string
		keys, scopes                        []string
	}{
		{`[{"key": [], "token": []}]`, "", "api-key", []string{"token"}, nil},
		{`[{"key": [], "token": []}, {"key": []}]`, "", "api-key", nil, nil},
		{`[{"key": [], "oauth": ["write", "read"]}]`, "", "client-credentials", []string{"key"},
			[]string{"read", "write"}},
		{`[{"oauth": []}]`, "", "client-credentials", nil, []string{"admin", "read", "write"}},
		{`[{"key": [], "oauth": []}]`, "TOKEN", "bearer", []string{"key"}, nil},
	} {
		f := scaffoldFromSpec(t, SpecOptions{BearerEnv: c.bearerEnv}, formatSpec(schemes, `"security": `+c.security))
		service, _ := writeAndLoadService(t, f)
		var keys []string
		for _, key := range service.API.AdditionalKeys {
			keys = append(keys, key.Name)
		}
		testenv.RequireEqual(t, c.credentialType, service.Credentials.Type)
		testenv.RequireEqual(t, c.keys, keys)
		testenv.RequireEqual(t, c.scopes, f.config.Credentials.Scopes)
	}
}

func TestDestructiveOperationsAreListed(t *testing.T) {
	service, _ := writeAndLoadService(t, scaffoldFromSpec(t, SpecOptions{}, `{"openapi": "3.0.0", "paths": {
		"/repos/{id}/transfer": {"post": {"operationId": "move"}, "get": {"operationId": "getTransfer"}},
		"/refunds": {"post": {"operationId": "PostRefunds"}},
		"/a": {"post": {"operationId": "TerminateInstances"}, "put": {"operationId": "b", "summary": "Revokes a key"}},
		"/trash": {"post": {"operationId": "listTrash", "summary": "List the trash"}},
		"/presets": {"post": {"operationId": "createPreset"}}}}`))
	testenv.RequireEqual(t, []string{"move", "PostRefunds", "TerminateInstances", "b"},
		service.API.DestructiveOperations)
}

func TestSpecIsFetchedWithTheBearerOnlyOnTheServiceOrigin(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer test-token" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, formatSpec("", ""))
	}))
	defer server.Close()
	for baseURL, expectsSuccess := range map[string]bool{"": false, server.URL + "/v1": true, "http://h.test": false} {
		_, err := FromSpec(t.Context(), SpecOptions{
			Name: "api", Location: server.URL + "/spec.json", BaseURL: baseURL, BearerEnv: "T",
			BearerToken: "test-token",
		})
		if (err == nil) != expectsSuccess {
			t.Errorf("base URL %q: error = %v", baseURL, err)
		}
	}
}

func TestServiceWithoutSpecRequiresApprovalForWrites(t *testing.T) {
	service, _ := writeAndLoadService(t, testenv.MustValue(FromBaseURL("metrics", "http://h.test/api/", "")))
	testenv.RequireEqual(t, config.SpecSourceNone, service.Spec.Source)
	testenv.RequireEqual(t, "write", service.Policy.Rules[0].When)
}
