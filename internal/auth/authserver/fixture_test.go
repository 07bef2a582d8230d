package authserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"

	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/storage/store"
	"harbor/internal/testenv"
)

const (
	clientRedirectURI = "http://127.0.0.1/callback"
	clientVerifier    = "0123456789012345678901234567890123456789012"
)

type object = map[string]any

// fakeProvider signs in whoever claims describes. Its refresh tokens are single-use.
type fakeProvider struct {
	*httptest.Server
	key *ecdsa.PrivateKey

	mu               sync.Mutex
	claims, metadata object
	// tokenStatus, unless it is 0, fails the token endpoint with tokenError.
	tokenStatus   int
	tokenError    string
	requests      map[string]url.Values
	refreshTokens map[string]bool
}

func startProvider(t *testing.T) *fakeProvider {
	p := &fakeProvider{
		key: testenv.MustValue(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)),
		claims: object{"sub": "user-1", "email": "user@example.com", "email_verified": true,
			"groups": []string{"eng"}},
		requests: map[string]url.Values{}, refreshTokens: map[string]bool{},
	}
	p.Server = httptest.NewServer(p)
	t.Cleanup(p.Close)
	p.metadata = object{
		"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token",
		"jwks_uri": p.URL + "/keys", "id_token_signing_alg_values_supported": []string{"ES256"},
	}
	return p
}

func (p *fakeProvider) setClaim(name string, value any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.claims[name] = value
}

func (p *fakeProvider) setTokenFailure(status int, code string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tokenStatus, p.tokenError = status, code
}

func (p *fakeProvider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch r.URL.Path {
	case "/.well-known/openid-configuration":
		writeJSON(w, 200, p.metadata)
	case "/keys":
		writeJSON(w, 200, object{"keys": []jose.JSONWebKey{{Key: p.key.Public()}}})
	case "/authorize":
		code := rand.Text()
		p.requests[code] = r.URL.Query()
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code="+code+"&state="+r.FormValue("state"), http.StatusFound)
	case "/token":
		p.serveToken(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (p *fakeProvider) serveToken(w http.ResponseWriter, r *http.Request) {
	request := p.requests[r.FormValue("code")]
	isValid := p.refreshTokens[r.FormValue("refresh_token")] ||
		request.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier"))
	switch _, secret, _ := r.BasicAuth(); {
	case p.tokenStatus != 0:
		writeJSON(w, p.tokenStatus, object{"error": p.tokenError})
	case secret != "secret":
		writeJSON(w, 401, object{"error": "invalid_client"})
	case !isValid:
		writeJSON(w, 400, object{"error": "invalid_grant"})
	default:
		claims := object{"iss": p.URL, "aud": "harbor", "exp": time.Now().Unix() + 60, "nonce": request.Get("nonce")}
		maps.Copy(claims, p.claims)
		signer := testenv.MustValue(jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: p.key}, nil))
		signed := testenv.MustValue(signer.Sign([]byte(jsontree.MustEncode(claims))))
		next := rand.Text()
		delete(p.refreshTokens, r.FormValue("refresh_token"))
		p.refreshTokens[next] = true
		writeJSON(w, 200, object{
			"access_token": "a", "refresh_token": next, "id_token": testenv.MustValue(signed.CompactSerialize()),
		})
	}
}

// fixture is two replicas, which take requests in turn, and one registered client.
type fixture struct {
	*Server
	t        *testing.T
	idp      *fakeProvider
	replicas [2]*Server
	browser  *http.Client
	clientID string
}

func newBrowser() *http.Client {
	return &http.Client{
		Jar:           testenv.MustValue(cookiejar.New(nil)),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, idp: startProvider(t), browser: newBrowser()}
	var requestCount atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.replicas[requestCount.Add(1)%2].ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	backend := testenv.MustValue(store.OpenStore(filepath.Join(t.TempDir(), "harbor.db"), nil))
	t.Cleanup(func() { testenv.RequireNoError(t, backend.Close()) })
	sso := &config.SSO{
		Issuer: f.idp.URL, ClientID: "harbor", ClientSecret: "secret", GroupsClaim: "groups",
		AllowedGroups: []string{"eng"}, AdminGroups: []string{"platform"},
	}
	getSecret := func() ([]byte, error) { return []byte("secret key"), nil }
	for i := range f.replicas {
		f.replicas[i] = NewServer(Options{
			SSO: sso, PublicURL: proxy.URL, ResourceURI: proxy.URL + "/mcp",
			Codec: NewCodec(sso, proxy.URL+"/mcp", getSecret), Records: store.NewEncryptedStore(backend, getSecret),
		})
		t.Cleanup(f.replicas[i].Close)
	}
	f.Server = f.replicas[0]
	f.clientID = f.postRegistration("Editor", clientRedirectURI).assertStatus(201).getField("client_id")
	return f
}

type response struct {
	t              *testing.T
	status         int
	location, body string
}

func (f *fixture) readResponse(received *http.Response, err error) response {
	if err != nil {
		f.t.Error(err)
		return response{t: f.t}
	}
	defer received.Body.Close()
	body := string(testenv.MustValue(io.ReadAll(received.Body)))
	return response{f.t, received.StatusCode, received.Header.Get("Location"), body}
}

func (r response) assertStatus(expected int, substrings ...string) response {
	r.t.Helper()
	if r.status != expected {
		r.t.Fatalf("expected status %d, actual %d: %s", expected, r.status, r.body)
	}
	testenv.AssertContains(r.t, r.body, substrings...)
	return r
}

func (r response) getField(name string) string {
	return jsontree.MustParse(r.body).GetMember(name).GetText()
}

func (f *fixture) openURL(target string) response { return f.readResponse(f.browser.Get(target)) }

// buildValues takes names and values in turn. A later value replaces an earlier one.
func buildValues(pairs ...string) url.Values {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		values.Set(pairs[i], pairs[i+1])
	}
	return values
}

func (f *fixture) postForm(path string, pairs ...string) response {
	return f.readResponse(f.browser.PostForm(f.opts.PublicURL+path, buildValues(pairs...)))
}

func (f *fixture) postRegistration(name, redirectURI string) response {
	body := strings.NewReader(jsontree.MustEncode(object{"client_name": name, "redirect_uris": []string{redirectURI}}))
	return f.readResponse(f.browser.Post(f.opts.PublicURL+registerPath, "application/json", body))
}

func (f *fixture) openConsent(overrides ...string) response {
	return f.openURL(f.opts.PublicURL + authorizePath + "?" + buildValues(append([]string{
		"response_type", "code", "client_id", f.clientID, "redirect_uri", clientRedirectURI, "state", "client state",
		"code_challenge", oauth2.S256ChallengeFromVerifier(clientVerifier), "code_challenge_method", "S256",
		"resource", f.opts.ResourceURI,
	}, overrides...)...).Encode())
}

var requestFieldPattern = regexp.MustCompile(`name="request" value="([^"]+)"`)

func (f *fixture) submitDecision(page response, decision string) response {
	request := requestFieldPattern.FindStringSubmatch(page.assertStatus(200).body)[1]
	return f.postForm(consentPath, "request", request, "decision", decision)
}

// getCallbackURL allows the client, and signs in at the provider.
func (f *fixture) getCallbackURL() string {
	return f.openURL(f.submitDecision(f.openConsent(), "allow").assertStatus(303).location).location
}

func (f *fixture) getCode() string {
	redirect := testenv.MustValue(url.Parse(f.openURL(f.getCallbackURL()).assertStatus(303).location))
	testenv.RequireEqual(f.t, "client state", redirect.Query().Get("state"))
	testenv.RequireEqual(f.t, f.opts.PublicURL, redirect.Query().Get("iss"))
	return redirect.Query().Get("code")
}

func (f *fixture) postCode(code string, overrides ...string) response {
	return f.postForm(tokenPath, append([]string{
		"grant_type", "authorization_code", "client_id", f.clientID, "code", code, "code_verifier", clientVerifier,
		"redirect_uri", clientRedirectURI,
	}, overrides...)...)
}

func (f *fixture) signInUser() response { return f.postCode(f.getCode()).assertStatus(200) }

func (f *fixture) postRefresh(tokens response) response {
	return f.postForm(tokenPath,
		"grant_type", "refresh_token", "client_id", f.clientID, "refresh_token", tokens.getField("refresh_token"))
}

func (f *fixture) decodeIdentity(tokens response) Identity {
	return testenv.MustValue(f.opts.Codec.DecodeAccessToken(tokens.getField("access_token")))
}

func (f *fixture) listKeys(prefix string) []string {
	return testenv.MustValue(f.opts.Records.ListKeys(f.t.Context(), store.KeyQuery{Prefix: prefix}))
}

// advanceTime moves the timestamps of all grants into the past.
func (f *fixture) advanceTime(elapsed time.Duration) {
	for _, key := range f.listKeys("sso/grant/") {
		g := testenv.MustValue(f.readGrant(f.t.Context(), key))
		g.AttemptedAt, g.VerifiedAt = g.AttemptedAt.Add(-elapsed), g.VerifiedAt.Add(-elapsed)
		for i := range g.RotationTimes {
			g.RotationTimes[i] = g.RotationTimes[i].Add(-elapsed)
		}
		testenv.RequireNoError(f.t, f.writeGrant(f.t.Context(), g, time.Hour))
	}
}
