package inbound

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"harbor/internal/apierror"
	"harbor/internal/testenv"
)

// issuer serves one key.
type issuer struct {
	*httptest.Server
	key        ed25519.PrivateKey
	fetchCount atomic.Int32
}

func newIssuer(t testing.TB) *issuer {
	public, private, _ := ed25519.GenerateKey(nil)
	i := &issuer{key: private}
	i.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		i.fetchCount.Add(1)
		fmt.Fprintf(w, `{"keys":[{"kty":"future"},%s]}`,
			testenv.MustValue(jose.JSONWebKey{Key: public, KeyID: "k"}.MarshalJSON()))
	}))
	t.Cleanup(i.Close)
	return i
}

func (i *issuer) buildConfig(extraMembers string) string {
	return fmt.Sprintf(`{"type":"jwt-validation","jwksUri":%q,"issuer":"iss"%s}`, i.URL, extraMembers)
}

func signJWT(algorithm jose.SignatureAlgorithm, key any, id, payload string) string {
	signer := testenv.MustValue(jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: key},
		new(jose.SignerOptions).WithHeader("kid", id)))
	return testenv.MustValue(testenv.MustValue(signer.Sign([]byte(payload))).CompactSerialize())
}

func (i *issuer) issueToken(id string, lifetime time.Duration, claims string) string {
	return signJWT(jose.EdDSA, i.key, id,
		fmt.Sprintf(`{"iss":"iss","exp":%d,%s}`, time.Now().Add(lifetime).Unix(), claims))
}

func encodeSegment(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }

func TestJWTClaims(t *testing.T) {
	i := newIssuer(t)
	g := newGateway(t, Options{ResourceURI: harborURI}, i.buildConfig(""),
		i.buildConfig(`,"audience":"a","metadataMapping":{"team":"org.id"}`),
		i.buildConfig(`,"audience":"a","requiredScopes":["r","w"]`),
		i.buildConfig(`,"audience":"b","requiredScopes":["r"],"scopeClaim":"https://x.test/roles"`))
	for claims, expected := range map[string]any{
		`"aud":"https://harbor.test/"`:                 "0",
		`"aud":"a","scope":"r"`:                        "1",
		`"aud":["x","a"],"scope":"w  r"`:               "1 2",
		`"aud":"a","scp":["r","w"]`:                    "1 2",
		`"aud":"b","scope":"r"`:                        apierror.TokenInvalid,
		`"aud":"b","https://x.test/roles":["r"]`:       "3",
		`"aud":"a","nbf":99999999999`:                  apierror.TokenInvalid,
		`"aud":"a","nbf":"2999-01-01"`:                 apierror.TokenInvalid,
		`"aud":"a","exp":"Infinity"`:                   apierror.TokenInvalid,
		`"aud":"a","exp":8000000000.5`:                 "1",
		`"aud":"a","aud":"x"`:                          apierror.TokenInvalid,
		`"sub":"a token addressed to nobody at all ✓"`: apierror.TokenInvalid,
	} {
		g.assertServices(newRemoteBearer(i.issueToken("k", time.Hour, claims)), expected)
	}
	g.assertServices(newRemoteBearer(i.issueToken("k", -5*time.Second, `"aud":"a"`)), "1")
	g.assertServices(newRemoteBearer(i.issueToken("k", -time.Minute, `"aud":"a"`)), apierror.TokenExpired)
	g.assertServices(newRemoteBearer(signJWT(jose.EdDSA, i.key, "k", `{"iss":"iss","aud":"a"}`)), apierror.TokenInvalid)

	token := i.issueToken("k", time.Hour, `"aud":"a","sub":"u","client_id":"c","org":{"id":9007199254740993}`)
	c := g.authorizeToken(token, "1")
	if c.ID != "iss#sub=u" || c.Claims["team"] != int64(9007199254740993) ||
		testenv.MustValue(c.GetUpstreamToken(t.Context())) != token {
		t.Errorf("actual %+v", c)
	}
	c = g.authorizeToken(i.issueToken("k", time.Hour, `"aud":["a","`+harborURI+`"]`), "1")
	_, err := c.GetUpstreamToken(t.Context())
	if err == nil {
		t.Error("a token that is also addressed to Harbor can be forwarded")
	}
	g.loadServices(i.buildConfig(`,"audience":"a"`))
	if g.assertServices(newRemoteBearer(token), "0"); i.fetchCount.Load() != 1 {
		t.Errorf("%d fetches for one issuer and a reload", i.fetchCount.Load())
	}
}

func TestOtherJWTTypesAreRejected(t *testing.T) {
	i := newIssuer(t)
	g := newGateway(t, Options{}, i.buildConfig(`,"audience":"a"`))
	for kind, expected := range map[jose.ContentType]any{
		"at+jwt": "0", "application/AT+JWT": "0", "JWT": "0",
		"logout+jwt": apierror.TokenInvalid, "application/secevent+JWT": apierror.TokenInvalid,
	} {
		signer := testenv.MustValue(jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: i.key},
			new(jose.SignerOptions).WithType(kind)))
		g.assertServices(newRemoteBearer(testenv.MustValue(testenv.MustValue(
			signer.Sign([]byte(`{"iss":"iss","aud":"a","exp":8000000000}`))).CompactSerialize())), expected)
	}
}

func TestShortRSAKeysAreNotTrusted(t *testing.T) {
	for bits, expected := range map[int]any{1024: apierror.TokenInvalid, 2048: "0"} {
		key := testenv.MustValue(rsa.GenerateKey(rand.Reader, bits))
		p := newProvider(t, respondWith(200, fmt.Sprintf(`{"keys":[%s]}`,
			testenv.MustValue(jose.JSONWebKey{Key: key.Public(), KeyID: "k"}.MarshalJSON()))))
		g := newGateway(t, Options{},
			fmt.Sprintf(`{"type":"jwt-validation","jwksUri":%q,"issuer":"iss","audience":"a"}`, p.URL))
		g.assertServices(newRemoteBearer(signJWT(jose.RS256, key, "k", `{"iss":"iss","aud":"a","exp":8000000000}`)),
			expected)
	}
}

func TestAllMetadataURLsAreTried(t *testing.T) {
	const openID, oauth = "/.well-known/openid-configuration", "/.well-known/oauth-authorization-server"
	i := newIssuer(t)
	for _, path := range []string{"/tenant" + openID, oauth + "/tenant", openID + "/tenant", "/tenant" + oauth} {
		p := newProvider(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == path {
				fmt.Fprintf(w, `{"issuer":"iss","jwks_uri":%q}`, i.URL)
			}
		})
		g := newGateway(t, Options{}, fmt.Sprintf(
			`{"type":"oauth-2.1","authorizationServer":"%s/tenant/","issuer":"iss","audience":"a"}`, p.URL))
		g.assertServices(newRemoteBearer(i.issueToken("k", time.Hour, `"aud":"a"`)), "0")
	}
}

func TestKeyFetchesAreRateLimited(t *testing.T) {
	i := newIssuer(t)
	g, start := newGateway(t, Options{}, i.buildConfig(`,"audience":"a"`)), time.Now()
	for n := range 200 {
		g.assertServices(newRemoteBearer(i.issueToken(fmt.Sprint(n), time.Hour, `"aud":"a"`)), apierror.TokenInvalid)
	}
	if n := int(i.fetchCount.Load()); n > fetchBurst+int(time.Since(start)/fetchInterval) {
		t.Errorf("%d fetches", n)
	}
}

func TestCachedKeysSurviveIssuerOutage(t *testing.T) {
	i := newIssuer(t)
	blocks := []string{i.buildConfig(`,"audience":"a"`), ""}
	warm := newGateway(t, Options{}, blocks...)
	warm.assertServices(newRemoteBearer(i.issueToken("k", time.Hour, `"aud":"a"`)), "0")
	i.Close()
	token := i.issueToken("k", 2*time.Hour, `"aud":"a"`)
	warm.assertServices(newRemoteBearer(token), "0")
	warm.assertServices(newRemoteBearer(token[:strings.LastIndex(token, ".")+1]+encodeSegment("forged")),
		apierror.TokenInvalid)
	warm.assertServices(newRemoteBearer(i.issueToken("new", time.Hour, `"aud":"a"`)), apierror.IntrospectionFailed)
	cold := newGateway(t, Options{}, blocks...)
	cold.assertServices(newRemoteBearer(token), apierror.IntrospectionFailed)
	cold.assertServices(newRemoteBearer("gateway"), "1")
}

func BenchmarkAuthenticateJWT(b *testing.B) {
	i := newIssuer(b)
	for _, services := range []int{10, 1000} {
		var blocks []string
		for n := range services {
			blocks = append(blocks, i.buildConfig(fmt.Sprintf(`,"audience":"a%d"`, n)))
		}
		g, token := newGateway(b, Options{}, blocks...), i.issueToken("k", time.Hour, `"aud":"a7"`)
		b.Run(fmt.Sprint(services), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				g.authorizeToken(token, "7")
			}
		})
	}
}
