package inbound

import (
	"errors"
	"testing"
	"time"

	"harbor/internal/auth"
	"harbor/internal/config"
	"harbor/internal/testenv"
)

func TestListedAudiencesAreNeverForwarded(t *testing.T) {
	jwtIssuer := newIssuer(t)
	g := newGateway(t, Options{Audiences: []string{"other", "Client-ID"}}, jwtIssuer.buildConfig(`,"audience":"a"`))
	for _, audience := range []string{"client-id", "api://client-id"} {
		strategy := testenv.MustDecodeJSON[config.Strategy](jwtIssuer.buildConfig(`,"audience":"` + audience + `"`))
		if testenv.MustValue(g.NewAuthenticator(strategy)).IsForwardable() {
			t.Errorf("a guard for %s is forwardable", audience)
		}
		caller := g.authorizeToken(jwtIssuer.issueToken("k", time.Hour, `"aud":["a","`+audience+`"]`), "0")
		if _, err := caller.GetUpstreamToken(t.Context()); !errors.Is(err, auth.ErrNoToken) {
			t.Errorf("%s: error = %v, expected ErrNoToken", audience, err)
		}
	}
}

func TestTokenWithoutAudienceIsNotForwardedWithAuthServers(t *testing.T) {
	block := newProvider(t, respondWith(200, `{"active":true}`)).buildConfig("")
	g := newGateway(t, Options{AuthServers: []string{"https://id.test"}}, block)
	if g.authorizeToken("t", "0").HasTokenFor("https://api.test") {
		t.Error("the token would be forwarded by default")
	}
}
