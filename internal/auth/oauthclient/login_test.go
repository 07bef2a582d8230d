package oauthclient

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"harbor/internal/auth/oauthclient/oauthtest"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
	"harbor/internal/urlutil"
)

// fixture is a service in front of a test server.
type fixture struct {
	*oauthtest.Server
	service  *config.Service
	resource Resource
}

func newFixture(t *testing.T) *fixture {
	server := oauthtest.NewServer(t, http.NotFoundHandler())
	return &fixture{server, &config.Service{Name: "docs", Dir: t.TempDir()}, newProbedResource(server.Resource)}
}

func newProbedResource(resourceURL string) Resource {
	return Resource{
		URL: resourceURL, URLKey: "endpointUrl",
		RequiresTLS: true, RequiresIndicator: true, ProbeBodies: []string{"{}"},
	}
}

func (f *fixture) buildClient(members string) (*Client, error) {
	block := `{"type":"oauth","tokenFile":"keys/token.json"` + members + `}`
	f.service.Credentials = testenv.MustDecodeJSON[config.Strategy](block)
	return NewClient(f.service, f.resource, func(name string) (string, bool) {
		return map[string]string{"SECRET": "hush-hush"}[name], name == "SECRET"
	})
}

func (f *fixture) mustBuildClient(t *testing.T, members string) *Client {
	t.Helper()
	c, err := f.buildClient(members)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// findDocument finds the metadata that has a key, and its URL.
func (f *fixture) findDocument(key string) (string, map[string]any) {
	for rawURL, document := range f.Documents {
		if document[key] != nil {
			return rawURL, document
		}
	}
	panic(key)
}

func (f *fixture) moveDocument(key, to string) {
	rawURL, document := f.findDocument(key)
	delete(f.Documents, rawURL)
	u, _ := url.Parse(rawURL)
	f.Documents[urlutil.GetOrigin(u)+to] = document
}

// signIn returns the query of the authorization URL.
func signIn(t *testing.T, c *Client, edit func(string) string, scopes ...string) (query url.Values, err error) {
	show, pasted := oauthtest.SimulateUser(edit)
	err = c.StartLogin(t.Context(), Login{Input: pasted, Scopes: scopes, ShowURL: func(rawURL string) {
		u, _ := url.Parse(rawURL)
		query = u.Query()
		show(rawURL)
	}})
	return query, err
}

func mustSignIn(t *testing.T, c *Client, scopes ...string) url.Values {
	t.Helper()
	query, err := signIn(t, c, nil, scopes...)
	if err != nil {
		t.Fatal(err)
	}
	return query
}

func assertErrorContains(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, expected it to contain %q", err, part)
		}
	}
}

func TestLoginWritesABoundTokenFile(t *testing.T) {
	f := newFixture(t)
	c := f.mustBuildClient(t, `,"clientId":"docs-client","scopes":["read","write"]`)
	query := mustSignIn(t, c)
	for key, expected := range map[string]string{
		"client_id": "docs-client", "redirect_uri": "http://127.0.0.1/callback", "scope": "read write",
		"code_challenge_method": "S256", "resource": f.Resource,
	} {
		if query.Get(key) != expected {
			t.Errorf("query has %s=%q, expected %q", key, query.Get(key), expected)
		}
	}
	text, _ := os.ReadFile(c.GetTokenFile())
	file := jsontree.MustParse(string(text))
	var keys []string
	for key := range file.IterateMembers() {
		keys = append(keys, key)
	}
	actual := strings.Join(keys, " ")
	if actual != "version access_token refresh_token token_type scope issuer resource expires_at" {
		t.Errorf("the file has %s", actual)
	}
	if file.GetMember("issuer").GetText() != f.Issuer || file.GetMember("resource").GetText() != f.Resource ||
		file.GetMember("expires_at").GetKind() != jsontree.Number {
		t.Errorf("the file is %s", text)
	}
	if token, err := c.GetToken(t.Context()); err != nil || token != file.GetMember("access_token").GetText() {
		t.Errorf("Token() = %q, %v", token, err)
	}
}

func TestDiscoveryOrder(t *testing.T) {
	const (
		resource = "/.well-known/oauth-protected-resource"
		server   = "/.well-known/oauth-authorization-server"
		openID   = "/.well-known/openid-configuration"
	)
	t.Run("every fallback", func(t *testing.T) {
		f := newFixture(t)
		f.moveDocument("resource", resource)
		f.moveDocument("issuer", "/tenant"+openID)
		mustSignIn(t, f.mustBuildClient(t, ""))
		expected := []string{resource + "/mcp", resource, server + "/tenant", openID + "/tenant", "/tenant" + openID}
		if !slices.Equal(f.ListFetchedPaths(), expected) {
			t.Errorf("fetched %q, expected %q", f.ListFetchedPaths(), expected)
		}
	})
	for _, from := range []string{"challenge", "config"} {
		t.Run(from, func(t *testing.T) {
			f, members := newFixture(t), ""
			f.moveDocument("resource", "/odd/.well-known/place")
			if rawURL, _ := f.findDocument("resource"); from == "challenge" {
				f.Challenge = fmt.Sprintf(`Basic realm="x", Bearer resource_metadata=%q`, rawURL)
			} else {
				members = fmt.Sprintf(`,"resourceMetadataUrl":%q`, rawURL)
			}
			mustSignIn(t, f.mustBuildClient(t, members))
			expected := []string{"/odd/.well-known/place", server + "/tenant"}
			if !slices.Equal(f.ListFetchedPaths(), expected) {
				t.Errorf("fetched %q, expected %q", f.ListFetchedPaths(), expected)
			}
		})
	}
	t.Run("manual endpoints", func(t *testing.T) {
		f := newFixture(t)
		mustSignIn(t, f.mustBuildClient(t, fmt.Sprintf(`,"clientId":"c","issuer":"%s",
			"authorizationEndpoint":"%[1]s/authorize","tokenEndpoint":"%[1]s/token"`, f.Issuer)))
		if len(f.ListFetchedPaths()) > 0 {
			t.Errorf("fetched %q", f.ListFetchedPaths())
		}
	})
}

func TestIssuerIsChosenByPinning(t *testing.T) {
	f := newFixture(t)
	_, document := f.findDocument("resource")
	document["authorization_servers"] = []string{f.Issuer + "-other", f.Issuer}
	_, err := signIn(t, f.mustBuildClient(t, ""), nil)
	assertErrorContains(t, err, `set "issuer"`)
	_, err = signIn(t, f.mustBuildClient(t, `,"issuer":"`+f.Issuer+`-third"`), nil)
	assertErrorContains(t, err, "offers only")
	mustSignIn(t, f.mustBuildClient(t, `,"issuer":"`+f.Issuer+`"`))
}

func TestWrongMetadataStopsLogin(t *testing.T) {
	for _, test := range []struct {
		document, key string
		value         func(*fixture) any
		expected      string
	}{
		{"resource", "resource", func(f *fixture) any {
			return strings.TrimSuffix(f.Resource, "p")
		}, "metadata is for"},
		{"resource", "resource", func(f *fixture) any { return f.Resource + "#part" }, "metadata is for"},
		{"issuer", "authorization_endpoint", func(f *fixture) any { return f.Issuer + "/authorize#part" }, "fragment"},
		{"issuer", "issuer", func(f *fixture) any { return f.Issuer + "2" }, "names another issuer"},
		{"issuer", "code_challenge_methods_supported", func(*fixture) any { return []string{"plain"} }, "S256"},
		{"issuer", "authorization_endpoint", func(*fixture) any { return "" }, "needs a URL"},
		{"issuer", "registration_endpoint", func(*fixture) any { return "" }, "set clientId"},
	} {
		f := newFixture(t)
		_, document := f.findDocument(test.document)
		document[test.key] = test.value(f)
		query, err := signIn(t, f.mustBuildClient(t, ""), nil)
		if assertErrorContains(t, err, test.expected); query != nil {
			t.Errorf("with a wrong %s the user was still sent to sign in", test.key)
		}
	}
}

// Nothing is requested here: checkDiscoveredURL only reads the text.
func TestDiscoveredURLsRequireTLS(t *testing.T) {
	c := &Client{endpoint: &url.URL{Scheme: "https", Host: "mcp.example"}}
	for rawURL, allowed := range map[string]bool{
		"https://id.example/token": true,
		"http://id.example/token":  false,
		"http://localhost/token":   false,
		"ftp://id.example/x":       false,
	} {
		if err := c.checkDiscoveredURL(rawURL); (err == nil) != allowed {
			t.Errorf("checkDiscoveredURL(%q) = %v", rawURL, err)
		}
	}
}

func TestOnlyBearerTokensAreKept(t *testing.T) {
	f := newFixture(t)
	f.TokenType = "DPoP"
	c := f.mustBuildClient(t, "")
	_, err := signIn(t, c, nil)
	assertErrorContains(t, err, `type "DPoP"`)
	if _, err := os.Stat(c.GetTokenFile()); err == nil {
		t.Error("the token was stored")
	}
}

func TestClientSecretStaysWithItsIssuer(t *testing.T) {
	const confidential = `,"clientId":"c","clientSecretEnv":"SECRET"`
	f, other := newFixture(t), newFixture(t)
	f.Secret, other.Secret = "hush-hush", "hush-hush"
	mustSignIn(t, f.mustBuildClient(t, confidential))
	mustSignIn(t, f.mustBuildClient(t, confidential))
	_, document := f.findDocument("resource")
	document["authorization_servers"] = []string{other.Issuer}
	_, err := signIn(t, f.mustBuildClient(t, confidential), nil)
	if assertErrorContains(t, err, `set "issuer"`); len(other.ListGrants("authorization_code")) > 0 {
		t.Error("the other issuer received the secret")
	}
	mustSignIn(t, f.mustBuildClient(t, confidential+`,"issuer":"`+other.Issuer+`"`))
}

func TestWrongRedirectIsNotRedeemed(t *testing.T) {
	for _, test := range [][3]string{
		{"state=", "state=x", "another login"},
		{"tenant", "other", "came from the issuer"},
		{"iss=", "x=", "does not name its issuer"},
		{"code=", "error=access_denied&x=", "access_denied"},
		{"code=", "x=", "has no code"},
		{"?", "/", "whole URL"},
		{"/callback", "/other", "whole URL"},
		{"127.0.0.1/", "127.0.0.1:1/", "whole URL"},
		{"&state=", "&iss=other&state=", "twice"},
	} {
		f := newFixture(t)
		_, document := f.findDocument("issuer")
		document["authorization_response_iss_parameter_supported"] = true
		_, err := signIn(t, f.mustBuildClient(t, `,"clientId":"c"`), func(redirect string) string {
			return strings.Replace(redirect, test[0], test[1], 1)
		})
		if assertErrorContains(t, err, test[2]); len(f.ListGrants("authorization_code")) > 0 {
			t.Errorf("%v: the code was redeemed", test)
		}
	}
}

func TestRegisteredClientListensForRedirect(t *testing.T) {
	f := newFixture(t)
	openBrowser := func(loginURL string) {
		redirect, _ := oauthtest.VisitURL(loginURL)
		for _, visit := range []struct {
			url      string
			expected int
		}{
			{strings.Replace(redirect, "state=", "state=x", 1), 400},
			{strings.Replace(redirect, "/callback", "/other", 1), 400},
			{redirect, 200},
		} {
			if resp, err := http.Get(visit.url); err != nil || resp.StatusCode != visit.expected {
				t.Errorf("GET %s = %v, %v", visit.url, resp, err)
			}
		}
	}
	err := f.mustBuildClient(t, "").StartLogin(t.Context(), Login{Input: strings.NewReader(""), ShowURL: openBrowser})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := f.mustBuildClient(t, "").RefreshToken(t.Context()); err != nil {
		t.Fatal(err)
	}
	form := f.ListGrants("refresh_token")[0]
	if form.Get("client_id") != "registered" || form.Get("resource") != f.Resource {
		t.Errorf("refreshed with %v", form)
	}
}

func TestRedirectMayBePastedWithoutItsScheme(t *testing.T) {
	if _, err := signIn(t, newFixture(t).mustBuildClient(t, `,"clientId":"c"`), func(redirect string) string {
		return strings.TrimPrefix(redirect, "http://")
	}); err != nil {
		t.Error(err)
	}
}

func TestExpiredRegistrationRequiresLogin(t *testing.T) {
	f := newFixture(t)
	f.Secret = "issued"
	c := f.mustBuildClient(t, "")
	mustSignIn(t, c)
	f.Secret = "next"
	_, err := c.RefreshToken(t.Context())
	assertErrorContains(t, err, "harbor auth login --server docs")
}

func TestRejectedGrantIsNotRetried(t *testing.T) {
	f := newFixture(t)
	f.Secret = "hush-hush"
	_, document := f.findDocument("issuer")
	delete(document, "token_endpoint_auth_methods_supported")
	c := f.mustBuildClient(t, `,"clientId":"c","clientSecretEnv":"SECRET"`)
	_, err := signIn(t, c, func(redirect string) string { return strings.Replace(redirect, "code=", "code=stale", 1) })
	if assertErrorContains(t, err, "invalid_grant"); len(f.ListGrants("authorization_code")) != 1 {
		t.Errorf("the code was sent %d times", len(f.ListGrants("authorization_code")))
	}
	mustSignIn(t, c)
	f.RevokeTokens(true)
	_, err = c.RefreshToken(t.Context())
	if assertErrorContains(t, err, "harbor auth login"); len(f.ListGrants("refresh_token")) != 1 {
		t.Errorf("the refresh token was sent %d times", len(f.ListGrants("refresh_token")))
	}
}

func TestConfidentialClient(t *testing.T) {
	f := newFixture(t)
	f.Secret = "hush-hush"
	c := f.mustBuildClient(t, `,"clientId":"c","clientSecretEnv":"SECRET"`)
	mustSignIn(t, c)
	if text, _ := os.ReadFile(c.GetTokenFile()); strings.Contains(string(text), "hush") {
		t.Errorf("the token file holds the configured secret: %s", text)
	}
	f.Secret = "rotated"
	_, err := c.RefreshToken(t.Context())
	if assertErrorContains(t, err, "invalid_client"); strings.Contains(fmt.Sprint(err), "hush") {
		t.Errorf("the error quotes the secret: %v", err)
	}
	_, err = signIn(t, f.mustBuildClient(t, `,"clientId":"c","clientSecretEnv":"UNSET"`), nil)
	assertErrorContains(t, err, "UNSET", "not set")
}

func TestMoreScopesAddToThoseGranted(t *testing.T) {
	f := newFixture(t)
	f.Challenge = `Bearer scope="read"`
	c := f.mustBuildClient(t, "")
	mustSignIn(t, c, "write")
	if actual := mustSignIn(t, c, "admin").Get("scope"); actual != "read write admin" {
		t.Errorf("scope = %q", actual)
	}
}

func TestOfflineAccessRequestsConsent(t *testing.T) {
	f := newFixture(t)
	f.Challenge = `Bearer scope="read"`
	_, document := f.findDocument("issuer")
	document["scopes_supported"] = []string{"read", "offline_access"}
	query := mustSignIn(t, f.mustBuildClient(t, ""))
	if query.Get("scope") != "read offline_access" || query.Get("prompt") != "consent" {
		t.Errorf("query has %v", query)
	}
	document["authorization_endpoint"] = f.Issuer + "/authorize?prompt=login"
	if query := mustSignIn(t, f.mustBuildClient(t, "")); !slices.Equal(query["prompt"], []string{"login"}) {
		t.Errorf("query has %v", query)
	}
}

func TestConfigErrors(t *testing.T) {
	for members, expected := range map[string]string{
		`,"tokenEndpoint":"https://id.example/t"`:                                                "both or neither",
		`,"tokenEndpoint":"https://id.example/t","authorizationEndpoint":"https://id.example/a"`: "issuer",
		`,"clientSecretEnv":"SECRET"`:                                                            "clientId",
		`,"issuer":"http://id.example"`:                                                          "https",
		`,"issuer":"https://id.example#x"`:                                                       "fragment",
		`,"clientID":"x"`:                                                                        "clientId",
	} {
		_, err := newFixture(t).buildClient(members)
		assertErrorContains(t, err, expected)
	}
}
