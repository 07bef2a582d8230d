//go:build unix

package replicas

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"harbor/internal/jsontree"
	"harbor/internal/testenv"

	"github.com/go-jose/go-jose/v4"
)

// resource is the gateway's own audience. Nothing connects to it.
const resource = "https://harbor.test/mcp"

// provider is a fake identity provider. It reports any opaque token that does not start with
// "revoked" as active, with the part before the first dot as its subject.
type provider struct {
	*httptest.Server
	key *ecdsa.PrivateKey
	// down makes it respond with status 500. Its error responses echo the request.
	down atomic.Bool

	mu sync.Mutex
	// requestCounts counts introspections by token, and grants by their type.
	requestCounts map[string]int
}

func newProvider(t testing.TB) *provider {
	p := &provider{
		key: testenv.MustValue(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), requestCounts: map[string]int{},
	}
	p.Server = httptest.NewServer(p)
	t.Cleanup(p.Close)
	return p
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token, grant := r.FormValue("token"), r.FormValue("grant_type")
	client, secret, _ := r.BasicAuth()
	writeError := func(status int, code string) {
		writeJSON(w, status, object{"error": code, "error_description": fmt.Sprint(r.Form, r.Header, secret)})
	}
	p.mu.Lock()
	p.requestCounts[token+grant]++
	p.mu.Unlock()
	switch {
	case p.down.Load():
		writeError(http.StatusInternalServerError, "server_error")
	case r.URL.Path == "/.well-known/oauth-authorization-server":
		writeJSON(w, http.StatusOK, object{"issuer": p.URL, "jwks_uri": p.URL + "/jwks"})
	case r.URL.Path == "/jwks":
		fmt.Fprintf(w, `{"keys": [%s]}`,
			testenv.MustValue(jose.JSONWebKey{Key: p.key.Public(), KeyID: "1", Use: "sig"}.MarshalJSON()))
	case client == "unregistered" || r.FormValue("client_id") == "unregistered":
		writeError(http.StatusUnauthorized, "invalid_client")
	case strings.HasPrefix(r.FormValue("refresh_token"), "revoked"):
		writeError(http.StatusBadRequest, "invalid_grant")
	case r.URL.Path == "/token":
		writeJSON(w, http.StatusOK, object{
			"access_token": p.getIssuedToken(grant, r.FormValue("subject_token")), "token_type": "Bearer",
			"expires_in":    3600,
			"refresh_token": makeSecret("rotated-refresh-token"),
		})
	case r.URL.Path == "/introspect":
		subject, _, _ := strings.Cut(token, ".")
		writeJSON(w, http.StatusOK, object{
			"active": !strings.HasPrefix(token, "revoked"), "sub": subject, "exp": time.Now().Add(time.Hour).Unix(),
			"token": token, "refresh_token": makeSecret("callers-refresh-token"),
		})
	default:
		http.NotFound(w, r)
	}
}

// getIssuedToken returns the access token that p issues for grant.
func (p *provider) getIssuedToken(grant, subjectToken string) string {
	subject, _, _ := strings.Cut(subjectToken, ".")
	return makeSecret(grant[strings.LastIndex(grant, ":")+1:] + "-for-" + subject)
}

func (p *provider) countRequests(tokenOrGrant string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.requestCounts[tokenOrGrant]
}

// signJWT signs a token for the gateway; claims replace the usual ones.
func (p *provider) signJWT(subject string, claims object) string {
	all := object{"iss": p.URL, "aud": resource, "sub": subject, "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, claims)
	signer := testenv.MustValue(
		jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: jose.JSONWebKey{Key: p.key, KeyID: "1"}}, nil))
	return testenv.MustValue(testenv.MustValue(signer.Sign([]byte(jsontree.MustEncode(all)))).CompactSerialize())
}

func (p *provider) buildJWTConfig() object {
	return object{"type": "jwt-validation", "jwksUri": p.URL + "/jwks", "issuer": p.URL}
}

func (p *provider) buildIntrospectionConfig() object {
	return object{
		"type": "oauth-introspection", "host": "127.0.0.1", "port": p.Listener.Addr().(*net.TCPAddr).Port,
		"introspectionPath": "/introspect",
		"clientId":          "harbor", "clientSecret": makeSecret("introspection-client-secret"),
		"authTimeoutMs": 30000,
	}
}

// buildCredentialsConfig returns a credentials block for a grant at p. p rejects the client "unregistered".
func (p *provider) buildCredentialsConfig(kind, client string) object {
	return object{
		"type":         kind,
		"tokenUrl":     p.URL + "/token",
		"clientId":     client,
		"clientSecret": makeSecret(kind + "-client-secret"),
	}
}
