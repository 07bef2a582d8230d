//go:build unix

package replicas

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"strings"
	"testing"
	"time"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

// startMutualTLSUpstream starts an upstream that requires a client certificate, and adds its PEM files to files.
func startMutualTLSUpstream(t *testing.T, files map[string]string) *upstream {
	key := testenv.MustValue(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "the gateway"}, NotAfter: time.Now().Add(time.Hour),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	certificate := testenv.MustValue(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	u := newUnstartedUpstream(t)
	u.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	u.TLS.ClientCAs.AddCert(testenv.MustValue(x509.ParseCertificate(certificate)))
	u.Config.ErrorLog = log.New(io.Discard, "", 0)
	u.StartTLS()
	for name, block := range map[string]*pem.Block{
		"ca.pem":   {Type: "CERTIFICATE", Bytes: u.Certificate().Raw},
		"cert.pem": {Type: "CERTIFICATE", Bytes: certificate},
		"key.pem":  {Type: "PRIVATE KEY", Bytes: testenv.MustValue(x509.MarshalPKCS8PrivateKey(key))},
	} {
		files[name] = string(pem.EncodeToMemory(block))
	}
	return u
}

func TestIdentityAndResilience(t *testing.T) {
	api, idp, files := newUpstream(t), newProvider(t), map[string]string{}
	api.addService(files, "jwt", object{"auth": idp.buildJWTConfig()})
	api.addService(files, "machine", object{"credentials": idp.buildCredentialsConfig("client-credentials", "harbor")})
	api.addService(files, "delegated", object{
		"auth": idp.buildIntrospectionConfig(), "credentials": idp.buildCredentialsConfig("token-exchange", "harbor"),
	})
	api.addService(files, "flaky", object{"api": object{"maxRetries": 0}})
	api.addService(files, "recovering", object{
		"circuitBreaker": object{"type": "count-based", "failureThreshold": 1, "recoveryTimeMs": 50},
	})
	secure := startMutualTLSUpstream(t, files)
	secure.addService(files, "certified", object{
		"api": object{
			"tls": object{"caPath": "../../ca.pem", "certPath": "../../cert.pem", "keyPath": "../../key.pem"},
		},
	})
	secure.addService(files, "uncertified", object{"api": object{"tls": object{"caPath": "../../ca.pem"}}})
	g := harness.NewWorkspace(t, files, "HARBOR_RESOURCE_URI="+resource, "HARBOR_AUTH_SERVERS="+idp.URL,
		"HARBOR_SCOPES_SUPPORTED=read,write").ServeGateway()

	expectSuccess := func(t *testing.T, bearer, service, path string) string {
		t.Helper()
		result, err := executeScript(t.Context(), g, bearer, service, buildRequestScript("GET", path))
		if err != nil {
			t.Fatal(err)
		}
		return result.Text
	}
	expectError := func(t *testing.T, service, path, expected string) {
		t.Helper()
		_, err := executeScript(t.Context(), g, harness.Token, service, buildRequestScript("GET", path))
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s %s: expected %s, actual %v", service, path, expected, err)
		}
	}
	expectRejection := func(t *testing.T, bearer string, status int, code string) http.Header {
		t.Helper()
		_, err := g.TryTool(t.Context(), bearer, "discover_services", object{})
		rejection, ok := errors.AsType[*harness.StatusError](err)
		if !ok {
			t.Fatalf("expected %s, actual %v", code, err)
		}
		body := jsontree.MustParse(rejection.Body)
		if rejection.Status != status || body.GetMember("code").GetText() != code ||
			body.GetMember("error").GetText() == "" || body.GetMember("reason").GetText() == "" ||
			body.GetMember("retryable").IsTrue() != (status != http.StatusUnauthorized) {
			t.Errorf("expected %d %s, actual %v", status, code, err)
		}
		return rejection.Header
	}
	// lastAuthorization is read at the upstream, since a script sees it redacted.
	lastAuthorization := func() string {
		echoed := api.listEchoedRequests()
		return jsontree.MustParse(echoed[len(echoed)-1]).GetByPointer("/header/Authorization/0").GetText()
	}

	t.Run("a 401 leads to the metadata", func(t *testing.T) {
		const path = "/.well-known/oauth-protected-resource"
		for bearer, code := range map[string]string{
			"":          "MISSING_TOKEN",
			"revoked.1": "TOKEN_INVALID",
			newProvider(t).signJWT("someone", object{"iss": idp.URL}):                "TOKEN_INVALID",
			idp.signJWT("revoked", object{"exp": time.Now().Add(-time.Hour).Unix()}): "TOKEN_EXPIRED",
		} {
			challenge := expectRejection(t, bearer, http.StatusUnauthorized, code).Get("WWW-Authenticate")
			if !strings.HasPrefix(challenge, "Bearer ") ||
				!strings.Contains(challenge, `resource_metadata="https://harbor.test`+path+`/mcp"`) ||
				strings.Contains(challenge, `error="invalid_token"`) != (bearer != "") {
				t.Errorf("%s came with the challenge %s", code, challenge)
			}
		}
		expected := `{"resource":"` + resource + `","authorization_servers":["` + idp.URL +
			`"],"scopes_supported":["read","write"],"bearer_methods_supported":["header"]}`
		for _, path := range []string{path, path + "/mcp", "/mcp" + path} {
			if status, body := g.FetchPath(path, ""); status != http.StatusOK || body != expected {
				t.Errorf("%s: %d %s", path, status, body)
			}
		}
	})

	t.Run("client credentials are fetched once", func(t *testing.T) {
		for range 3 {
			expectSuccess(t, harness.Token, "machine", "/echo")
		}
		actual, grants := lastAuthorization(), idp.countRequests("client_credentials")
		if actual != "Bearer "+idp.getIssuedToken("client_credentials", "") || grants != 1 {
			t.Errorf("the upstream received %q, after %d grants", actual, grants)
		}
	})

	t.Run("each caller's token is exchanged once", func(t *testing.T) {
		const grant = "urn:ietf:params:oauth:grant-type:token-exchange"
		for _, bearer := range []string{"first.1", "second.1", "first.1", "second.1"} {
			expectSuccess(t, bearer, "delegated", "/echo")
			if lastAuthorization() != "Bearer "+idp.getIssuedToken(grant, bearer) {
				t.Errorf("for %s the upstream received %q", bearer, lastAuthorization())
			}
		}
		if grants := idp.countRequests(grant); grants != 2 {
			t.Errorf("there were %d exchanges", grants)
		}
	})

	t.Run("a provider that is down costs only new tokens", func(t *testing.T) {
		expectSuccess(t, idp.signJWT("early", nil), "jwt", "/ping")
		expectSuccess(t, "known.1", "delegated", "/ping")
		idp.down.Store(true)
		defer idp.down.Store(false)
		header := expectRejection(t, "new.1", http.StatusServiceUnavailable, "INTROSPECTION_FAILED")
		if header.Get("WWW-Authenticate") != "" {
			t.Error("the client is told to sign in again")
		}
		expectSuccess(t, "known.1", "delegated", "/ping")
		expectSuccess(t, idp.signJWT("late", nil), "jwt", "/ping")
		expectSuccess(t, harness.Token, "flaky", "/ping")
		idp.down.Store(false)
		expectSuccess(t, "new.1", "delegated", "/ping")
	})

	t.Run("mutual TLS", func(t *testing.T) {
		actual := expectSuccess(t, harness.Token, "certified", "/echo")
		if !strings.Contains(actual, `"client":"the gateway"`) {
			t.Errorf("unexpected result: %s", actual)
		}
		expectError(t, "uncertified", "/echo", "API_ERROR")
		if n := secure.countRequests("/echo"); n != 1 {
			t.Errorf("the upstream served %d requests", n)
		}
	})

	t.Run("the breaker opens for one operation and closes again", func(t *testing.T) {
		before := api.countRequests("/echo")
		for range 5 {
			expectError(t, "flaky", "/echo?status=500", "API_ERROR")
		}
		expectError(t, "flaky", "/echo", "CIRCUIT_OPEN")
		if sent := api.countRequests("/echo") - before; sent != 5 {
			t.Errorf("%d calls were sent", sent)
		}
		expectSuccess(t, harness.Token, "flaky", "/ping")

		expectError(t, "recovering", "/echo?status=500", "API_ERROR")
		time.Sleep(60 * time.Millisecond)
		expectSuccess(t, harness.Token, "recovering", "/echo")
	})
}
