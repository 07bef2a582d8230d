package inbound

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"harbor/internal/apierror"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

// startProvider runs npm's oidc-provider, and returns its issuer.
func startProvider(t *testing.T) string {
	cmd := exec.CommandContext(t.Context(), testenv.FindNode(t), "testdata/provider.mjs", testenv.GetNodeModules(t))
	output := bufio.NewScanner(testenv.MustValue(cmd.StdoutPipe()))
	testenv.RequireNoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	for output.Scan() {
		if strings.HasPrefix(output.Text(), "http://") {
			return output.Text()
		}
	}
	t.Fatal("the provider did not start")
	return ""
}

func TestAgainstOIDCProvider(t *testing.T) {
	t.Parallel()
	issuer := startProvider(t)
	call := func(method, path string, form url.Values) jsontree.Value {
		req := testenv.MustValue(http.NewRequest(method, issuer+path, strings.NewReader(form.Encode())))
		req.Header.Set("Content-Type", formContentType)
		req.SetBasicAuth("agent", url.QueryEscape("s+cret/="))
		resp := testenv.MustValue(http.DefaultClient.Do(req))
		defer resp.Body.Close()
		response, _ := jsontree.ParseJSON(testenv.MustValue(io.ReadAll(resp.Body)))
		return response
	}
	issue := func(audience, scope string) string {
		return call(http.MethodPost, "/token", url.Values{"grant_type": {"client_credentials"}, "resource": {audience},
			"scope": {scope}}).GetMember("access_token").GetText()
	}
	shortLived := issue(harborURI, "write") // lives for a second

	g := newGateway(t, Options{ResourceURI: harborURI},
		fmt.Sprintf(`{"type":"oauth-2.1","authorizationServer":"%s/","clockToleranceSec":0}`, issuer),
		fmt.Sprintf(`{"type":"jwt-validation","jwksUri":"%s/jwks","issuer":"https://other.test"}`, issuer))
	validToken := issue(harborURI, "read")
	g.assertServices(newRemoteBearer(validToken), "0")
	if c := g.authorizeToken(validToken, "0"); c.ID != issuer+"#sub=agent" || fmt.Sprint(c.Scopes) != "[read]" {
		t.Errorf("actual %+v", c)
	}
	g.assertServices(newRemoteBearer(issue("https://elsewhere.test", "read")), apierror.TokenInvalid)

	var key jose.JSONWebKey
	testenv.RequireNoError(t,
		key.UnmarshalJSON([]byte(call(http.MethodGet, "/jwks", nil).GetByPointer("/keys/0").GetRaw())))
	public := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY",
		Bytes: testenv.MustValue(x509.MarshalPKIXPublicKey(key.Key))})
	payload, parts := parseUnverifiedClaims(validToken).GetRaw(), strings.Split(validToken, ".")
	for _, forged := range []string{
		encodeSegment(`{"alg":"none"}`) + "." + parts[1] + ".",
		signJWT(jose.HS256, public, key.KeyID, payload),
		parts[0] + "." + encodeSegment(strings.Replace(payload, `"read"`, `"admin"`, 1)) + "." + parts[2],
	} {
		g.assertServices(newRemoteBearer(forged), apierror.TokenInvalid)
	}

	expires, _ := parseUnixTime(parseUnverifiedClaims(shortLived).GetMember("exp"))
	time.Sleep(time.Until(expires))
	g.assertServices(newRemoteBearer(shortLived), apierror.TokenExpired)

	call(http.MethodPost, "/rotate", nil)
	g.assertServices(newRemoteBearer(issue(harborURI, "read")), "0")
	g.assertServices(newRemoteBearer(validToken), apierror.TokenInvalid)

	block := func(secret, audience string) string {
		return fmt.Sprintf(`{"type":"oauth-introspection","host":"127.0.0.1","port":%s,
			"introspectionPath":"/token/introspection","clientId":"agent","clientSecret":%q,"audience":%q}`,
			testenv.MustValue(url.Parse(issuer)).Port(), secret, audience)
	}
	g = newGateway(t, Options{TokenCacheTTL: time.Nanosecond}, block("s+cret/=", "https://opaque.test"),
		block("s+cret/=", "https://other.test"))
	opaque := issue("https://opaque.test", "read")
	g.assertServices(newRemoteBearer(opaque), "0")
	g.assertServices(newRemoteBearer(validToken), apierror.TokenInvalid)
	if id := g.authorizeToken(opaque, "0").ID; id != issuer+"#client=agent" {
		t.Error(id)
	}
	newGateway(t, Options{}, block("MARKER", "")).assertServices(newRemoteBearer(opaque), apierror.IntrospectionFailed)
	call(http.MethodPost, "/token/revocation", url.Values{"token": {opaque}})
	g.assertServices(newRemoteBearer(opaque), apierror.TokenInvalid)
}
