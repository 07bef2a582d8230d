package authserver

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"harbor/internal/testenv"
)

func TestEveryAuthorizationNeedsConsent(t *testing.T) {
	f := newFixture(t)
	f.signInUser()
	page := f.openConsent().assertStatus(200, "Editor", "127.0.0.1", ">Allow<", ">Deny<")
	testenv.AssertContains(t, f.submitDecision(page, "deny").location, clientRedirectURI+"?error=access_denied&iss=")
	providerURL := f.submitDecision(page, "allow").location
	if strings.Contains(providerURL, oauth2.S256ChallengeFromVerifier(clientVerifier)) {
		t.Errorf("the provider received the client's code_challenge: %s", providerURL)
	}
}

func TestSignInIsBoundToTheBrowser(t *testing.T) {
	f := newFixture(t)
	page, callbackURL, original := f.openConsent(), f.getCallbackURL(), f.browser
	f.browser = newBrowser()
	f.submitDecision(page, "allow").assertStatus(403, "another browser")
	f.getCallbackURL() // The second browser has cookies of its own.
	f.submitDecision(page, "allow").assertStatus(403, "another browser")
	f.openURL(callbackURL).assertStatus(403, "another browser")
	f.browser = original
	f.openURL(callbackURL).assertStatus(303)
	f.openURL(callbackURL).assertStatus(403)
}

func TestInvalidAuthorizationRequestDoesNotRedirect(t *testing.T) {
	f := newFixture(t)
	for _, test := range [][3]string{
		{"client_id", "unknown", "invalid_client"},
		{"redirect_uri", clientRedirectURI + "/other", "redirect_uri"},
		{"response_type", "token", "unsupported_response_type"},
		{"code_challenge_method", "plain", "PKCE"},
		{"code_challenge", "", "PKCE"},
		{"resource", "https://other.example/mcp", "invalid_target"},
		{"state", strings.Repeat("s", maxStateBytes+1), "state"},
	} {
		f.openConsent(test[0], test[1]).assertStatus(400, test[2])
	}
	f.openConsent("redirect_uri", "http://127.0.0.1:49152/callback").assertStatus(200, "127.0.0.1:49152")
}

func TestUserIsIdentifiedByIssuerAndSubject(t *testing.T) {
	f := newFixture(t)
	for _, subject := range []string{"user-1", "user-2"} {
		f.idp.setClaim("sub", subject)
		actual := f.decodeIdentity(f.signInUser())
		testenv.RequireEqual(t, f.idp.URL+"#sub="+subject+" user@example.com", actual.GetPrincipalID()+" "+actual.Email)
	}
	f.idp.setClaim("nonce", "other")
	f.openURL(f.getCallbackURL()).assertStatus(503, "nonce")
}

func TestAllowlists(t *testing.T) {
	f := newFixture(t)
	f.opts.SSO.AllowedEmailDomains = []string{"Example.com"}
	f.signInUser()
	for _, test := range []struct {
		claim    string
		value    any
		expected string
	}{
		{"groups", []string{"sales"}, "sso.allowedGroups"},
		{"groups", []string{"eng", strings.Repeat("g", maxIdentityBytes)}, "Filter the claim"},
		{"email_verified", false, "sso.allowedEmailDomains"},
		{"email_verified", nil, "sso.allowedEmailDomains"},
		{"email", "user@notexample.com", "sso.allowedEmailDomains"},
		{"email", "example.com", "sso.allowedEmailDomains"},
	} {
		original := f.idp.claims[test.claim]
		f.idp.setClaim(test.claim, test.value)
		f.openURL(f.getCallbackURL()).assertStatus(403, test.expected)
		f.idp.setClaim(test.claim, original)
	}
}

func TestRegistrationIsBoundedAndExpiresUnused(t *testing.T) {
	f := newFixture(t)
	for uri, expected := range map[string]int{
		"https://app.example/cb": 201, "com.example.app:/cb": 201, "cursor://editor/cb": 201, "http://[::1]:1/cb": 201,
		"http://app.example/cb": 400, "javascript:alert(1)": 400, "data:text/html,x": 400, "/cb": 400,
		"https://app.example/cb#x": 400, "https://user@app.example/": 400, "https://%D0%B0pp.example/": 400,
		"https://app.example/" + strings.Repeat("x", maxRedirectURIBytes): 400,
	} {
		f.postRegistration("Editor", uri).assertStatus(expected)
	}
	f.postRegistration(strings.Repeat("x", maxRequestBytes), clientRedirectURI).assertStatus(400)
	testenv.RequireEqual(t, "a b", f.postRegistration("a\u202e\nb", clientRedirectURI).getField("client_name"))
	testenv.RequireEqual(t, 0, len(f.listKeys("sso/")))

	client := clientMetadata{RedirectURIs: []string{clientRedirectURI}}
	unusedID := testenv.MustValue(f.opts.Codec.encodeValue(clientPurpose, client, -time.Second))
	f.openConsent("client_id", unusedID).assertStatus(400, "invalid_client")
	f.clientID = testenv.MustValue(f.opts.Codec.encodeValue(clientPurpose, client, -time.Second))
	used := &grant{key: "sso/grant/test", ClientHash: hashText(f.clientID), Generation: 1}
	testenv.RequireNoError(t, f.writeGrant(t.Context(), used, time.Hour))
	f.signInUser()
}

func TestClientMetadataDocument(t *testing.T) {
	f := newFixture(t)
	var requestCount atomic.Int64
	host := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requestCount.Add(1)
		document := object{
			"client_id": "https://" + r.Host + r.URL.Path, "client_name": "Editor",
			"redirect_uris": []string{clientRedirectURI},
		}
		switch r.URL.Path {
		case "/redirect":
			http.Redirect(w, r, "/valid", http.StatusFound)
			return
		case "/large":
			document["padding"] = strings.Repeat("x", maxClientMetadataBytes)
		case "/mismatch":
			document["client_id"] = "https://other.example/client"
		}
		writeJSON(w, 200, document)
	}))
	defer host.Close()
	f.clientID = host.URL + "/valid"
	_, err := f.downloadDocument(t.Context(), f.clientID)
	testenv.AssertContains(t, err.Error(), "only public addresses")
	f.openConsent().assertStatus(400, "public address")
	testenv.RequireEqual(t, 0, requestCount.Load())

	for _, replica := range f.replicas {
		replica.metadataClient.Transport = host.Client().Transport
	}
	f.openConsent().assertStatus(200, "Published by")
	f.signInUser()
	for path, expected := range map[string]string{
		"/redirect": "could not be fetched", "/large": "could not be fetched", "/mismatch": "its own URL",
		"": "have a path", "/a/../valid": "dot segment",
	} {
		f.openConsent("client_id", host.URL+path).assertStatus(400, expected)
	}
}

func TestDiscoveredEndpointMustBePublic(t *testing.T) {
	f := newFixture(t)
	otherHostURL := strings.Replace(f.idp.URL, "127.0.0.1", "localhost", 1) + "/token"
	f.idp.metadata["token_endpoint"] = otherHostURL
	testenv.AssertContains(t, f.CheckProvider(t.Context()).Error(), "not an https URL")
	f.idp.metadata["token_endpoint"] = strings.Replace(otherHostURL, "http:", "https:", 1)
	testenv.AssertContains(t, f.CheckProvider(t.Context()).Error(), "only public addresses")
}

func TestSignInPageNamesTheWrongKey(t *testing.T) {
	f := newFixture(t)
	f.opts.SSO.Issuer, f.opts.SSO.ClientSecret = f.idp.URL+"/other", "wrong"
	f.openConsent().assertStatus(503, "sso.issuer")
	f.opts.SSO.Issuer = f.idp.URL
	f.openURL(f.getCallbackURL()).assertStatus(503, "sso.clientSecret")
}

func TestConsoleSessionFollowsAdminGroups(t *testing.T) {
	f := newFixture(t)
	signInAdmin := func() response {
		start := f.openURL(f.opts.PublicURL + ConsoleSignInPath + "?next=//other.example")
		return f.openURL(f.openURL(start.location).location)
	}
	isAdmin := func() bool {
		request := httptest.NewRequest(http.MethodGet, "/console", nil)
		for _, cookie := range f.browser.Jar.Cookies(testenv.MustValue(url.Parse(f.opts.PublicURL))) {
			request.AddCookie(cookie)
		}
		_, ok := f.AuthenticateAdmin(request)
		return ok
	}
	signInAdmin().assertStatus(403, "sso.adminGroups")
	f.idp.setClaim("groups", []string{"eng", "platform"})
	f.signInUser()
	testenv.RequireEqual(t, false, isAdmin())
	testenv.RequireEqual(t, "/console", signInAdmin().location)
	f.advanceTime(accessTokenLifetime)
	testenv.RequireEqual(t, true, isAdmin())
	f.idp.setClaim("groups", []string{"eng"})
	f.advanceTime(accessTokenLifetime)
	testenv.RequireEqual(t, false, isAdmin())
}
