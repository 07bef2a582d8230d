package oauthclient_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"harbor/internal/auth/credential"
	"harbor/internal/auth/oauthclient"
	"harbor/internal/auth/oauthclient/oauthtest"
	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
	"harbor/internal/upstream"
	"harbor/internal/upstream/mcp"
	"harbor/internal/upstream/openapi"
)

func TestOpenAPIServiceRefreshesWhileServing(t *testing.T) {
	server := oauthtest.NewServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("Authorization"))
	}))
	service := config.NewService("crm")
	service.Dir, service.API.BaseURL = t.TempDir(), server.Resource
	service.Credentials = testenv.MustDecodeJSON[config.Strategy](
		`{"type":"oauth","tokenFile":"token.json","clientId":"c"}`)

	client, err := oauthclient.NewClient(service, openapi.GetOAuthResource(service), os.LookupEnv)
	testenv.RequireNoError(t, err)
	show, pasted := oauthtest.SimulateUser(nil)
	testenv.RequireNoError(t, client.StartLogin(t.Context(), oauthclient.Login{ShowURL: show, Input: pasted}))

	secret, err := credential.NewCredential(service, credential.Options{Resource: openapi.GetOAuthResource(service)})
	testenv.RequireNoError(t, err)
	op := &catalog.Operation{Name: "me", Method: http.MethodGet, Path: "/me"}
	api, err := openapi.NewUpstream(openapi.Options{
		Config:     service,
		Credential: secret,
		Catalog:    &catalog.Service{Operations: []*catalog.Operation{op}},
	})
	testenv.RequireNoError(t, err)
	defer api.Close()
	req, err := api.PrepareRequest(op, jsontree.Value{}, "")
	testenv.RequireNoError(t, err)
	for refreshes := range 2 {
		response, err := api.SendRequest(t.Context(), req, upstream.RequestMetadata{})
		testenv.RequireNoError(t, err)
		actual := len(server.ListGrants("refresh_token"))
		if response.Data.GetText() != "Bearer [redacted-by-harbor]" || actual != refreshes {
			t.Errorf("HTTP %d %s, after %d refreshes", response.Status, response.Data.GetRaw(), actual)
		}
		server.RevokeTokens(false)
	}
}

func TestUnusableResourceURLIsRejected(t *testing.T) {
	service := config.NewService("docs")
	service.Credentials = testenv.MustDecodeJSON[config.Strategy](`{"type":"oauth","tokenFile":"token.json"}`)
	for expected, resource := range map[string]oauthclient.Resource{
		`"servers" to api.baseUrl`: openapi.GetOAuthResource(service),
		`its secrets in "env"`:     mcp.GetOAuthResource(&config.Service{MCP: &config.MCP{Transport: "stdio"}}),
		"make endpointUrl https": mcp.GetOAuthResource(
			&config.Service{MCP: &config.MCP{EndpointURL: "http://mcp.example/mcp"}}), // never requested
	} {
		_, err := oauthclient.NewClient(service, resource, os.LookupEnv)
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error = %v, expected %q", err, expected)
		}
	}
}
