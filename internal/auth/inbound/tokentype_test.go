package inbound

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/config"
	"harbor/internal/testenv"
)

func TestOnlyAccessTokensAreAccepted(t *testing.T) {
	jwtIssuer := newIssuer(t)
	jwtGateway := newGateway(t, Options{}, jwtIssuer.buildConfig(`,"audience":"a"`))
	untypedGateway := newGateway(t, Options{}, newProvider(t, respondWith(200, `{"active":true}`)).buildConfig(""))
	for expected, claimSets := range map[any][]string{
		apierror.TokenInvalid: {
			`"token_type":"Refresh"`, `"token_type":"Offline"`, `"token_type":"refresh_token"`, `"token_type":"ID"`,
			`"token_type":"urn:ietf:params:oauth:token-type:refresh_token"`, `"tokenType":"RefreshToken"`,
			`"token_type":"Bearer","typ":"Refresh"`, `"typ":"ID"`, `"typ":"Logout"`, `"token_use":"id"`,
			`"token_use":"access","token_type":"refresh"`, `"tokenName":"id_token"`, `"type":"refresh"`,
			`"at_hash":"h"`, `"nonce":"n"`, `"uti":"u","tid":"t"`,
		},
		"0": {
			`"token_type":"Bearer"`, `"token_type":"bot"`, `"token_use":"access"`, `"type":"offline"`,
			`"typ":"Bearer","nonce":"n"`, `"scope":"offline","nonce":"n"`, `"uti":"u","azp":"client"`,
		},
	} {
		for _, claims := range claimSets {
			t.Log(claims)
			endpoint := newProvider(t, respondWith(200, `{"active":true,`+claims+`}`))
			newGateway(t, Options{}, endpoint.buildConfig("")).assertServices(newRemoteBearer("t"), expected)
			token := jwtIssuer.issueToken("k", time.Hour, `"aud":"a",`+claims)
			jwtGateway.assertServices(newRemoteBearer(token), expected)
			untypedGateway.assertServices(newRemoteBearer(token), expected)
		}
	}
}

func TestSharedValidationRequiresTheGeneratedKey(t *testing.T) {
	settings := Options{TokenCache: config.Cache{Type: "redis", RedisURL: "redis://" + testenv.StartRedis(t).Addr}}
	endpoint := newProvider(t, respondWith(200, `{"active":true}`))
	for _, step := range []struct {
		key                  string
		expectedRequestCount int32
	}{{"first", 1}, {"first", 1}, {"second", 2}, {"first", 2}} {
		replica := newGateway(t, settings, endpoint.buildConfig(""))
		replica.secretKey = step.key
		replica.assertServices(newRemoteBearer("t"), "0")
		if actual := endpoint.requestCount.Load(); actual != step.expectedRequestCount {
			t.Fatalf("key %q: %d introspections, expected %d", step.key, actual, step.expectedRequestCount)
		}
	}
}

func TestDiscoveredKeysOnAnotherHostMustBePublic(t *testing.T) {
	jwtIssuer := newIssuer(t)
	jwksURI := strings.Replace(jwtIssuer.URL, "http://127.0.0.1", "https://localhost", 1)
	server := newProvider(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"issuer":"iss","jwks_uri":%q}`, jwksURI)
	})
	g := newGateway(t, Options{},
		fmt.Sprintf(`{"type":"oauth-2.1","authorizationServer":%q,"issuer":"iss","audience":"a"}`, server.URL))
	g.assertServices(newRemoteBearer(jwtIssuer.issueToken("k", time.Hour, `"aud":"a"`)), apierror.IntrospectionFailed)
	if actual := g.logged.String(); !strings.Contains(actual, "only public addresses") {
		t.Errorf("logged %q", actual)
	}
}
