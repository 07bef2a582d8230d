package inbound

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/auth"
	"harbor/internal/config"
	"harbor/internal/testenv"
)

const harborURI = "https://harbor.test"

// gateway is the auth of one replica.
type gateway struct {
	*Validators
	t         testing.TB
	directory *Directory
	services  []string
	rejected  map[string]error
	// secretKey is the state directory's key, which is read at the first validation.
	secretKey string

	mu     sync.Mutex
	logged strings.Builder
}

func (g *gateway) Write(text []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.logged.Write(text)
}

func newGateway(t testing.TB, settings Options, blocks ...string) *gateway {
	g := &gateway{t: t}
	settings.TokenCache.Type = cmp.Or(settings.TokenCache.Type, "in-memory")
	settings.TokenCacheTTL = cmp.Or(settings.TokenCacheTTL, time.Minute)
	settings.Log = slog.New(slog.NewTextHandler(g, nil))
	settings.GetGatewayToken = func() (string, error) { return "gateway", nil }
	settings.GetGeneratedKey = func() ([]byte, error) { return []byte(g.secretKey), nil }
	g.Validators = testenv.MustValue(NewValidators(settings))
	t.Cleanup(func() { g.Close() })
	g.loadServices(blocks...)
	return g
}

// loadServices creates one service for each auth block, named by its index.
func (g *gateway) loadServices(blocks ...string) {
	authenticators := map[string]*Authenticator{}
	g.services = nil
	for i, block := range blocks {
		var strategy config.Strategy
		if block != "" {
			strategy = testenv.MustDecodeJSON[config.Strategy](block)
		}
		g.services = append(g.services, fmt.Sprint(i))
		authenticators[fmt.Sprint(i)] = testenv.MustValue(g.NewAuthenticator(strategy))
	}
	g.directory, g.rejected = g.BuildDirectory(authenticators)
}

// assertServices checks the services that accept bearer, or the kind of its rejection.
func (g *gateway) assertServices(bearer auth.Bearer, expected any) {
	g.t.Helper()
	principal, err := g.directory.AuthenticateBearer(g.t.Context(), bearer)
	var actual any = apierror.GetKind(err)
	if err == nil {
		actual = strings.Join(slices.DeleteFunc(slices.Clone(g.services), func(service string) bool {
			_, err := principal.AuthorizeService(g.t.Context(), service)
			return err != nil
		}), " ")
	}
	if actual != expected || strings.Contains(fmt.Sprint(err), "MARKER") {
		g.t.Errorf("%.20s: actual %#v (%v), expected %#v", bearer.Token, actual, err, expected)
	}
}

func (g *gateway) authorizeToken(token, service string) *auth.Principal {
	principal := testenv.MustValue(g.directory.AuthenticateBearer(g.t.Context(), newRemoteBearer(token)))
	return testenv.MustValue(principal.AuthorizeService(g.t.Context(), service))
}

func newRemoteBearer(token string) auth.Bearer { return auth.Bearer{Token: token} }

func TestGatewayAndStaticTokens(t *testing.T) {
	g := newGateway(t, Options{}, "", `{"type":"static-token","token":"one"}`,
		`{"type":"static-token","token":"two\n"}`,
		`{"token":"one","type":"static-token"}`, `{"type":"static-token","token":"one","requiredScopes":["admin"]}`)
	g.assertServices(newRemoteBearer("gateway"), "0")
	g.assertServices(newRemoteBearer("one"), "1 3")
	g.assertServices(newRemoteBearer("two"), "2")
	g.assertServices(newRemoteBearer("on"), apierror.TokenInvalid)
	g.assertServices(newRemoteBearer(""), apierror.MissingToken)
	g.assertServices(auth.Bearer{Local: true}, "0")
	g.assertServices(auth.Bearer{Local: true, Token: "two"}, "0 2")
	if _, err := g.authorizeToken("gateway", "0").GetSubjectToken(t.Context()); err == nil {
		t.Error("the gateway token is available for exchange")
	}
	one, two := g.authorizeToken("one", "1").ID, g.authorizeToken("two", "2").ID
	if one == two || strings.Contains(one, "one") {
		t.Errorf("ids %s and %s", one, two)
	}
	g.loadServices(`{"type":"static-token","token":"one"}`)
	g.assertServices(newRemoteBearer("gateway"), apierror.TokenInvalid)
	g.loadServices()
	g.assertServices(newRemoteBearer("gateway"), "")
}

func TestInvalidConfigNamesTheKey(t *testing.T) {
	g := newGateway(t, Options{})
	for block, expected := range map[string]string{
		`{"type":"static-token"}`: "token",
		`{"type":"jwt"}`:          "jwt-validation",
		`{"type":"jwt-validation","jwksUri":"http://127.0.0.1/k","issuer":"i"}`:   "HARBOR_RESOURCE_URI",
		`{"type":"jwt-validation","jwksUri":"http://127.0.0.1/k","audience":"a"}`: "issuer",
		`{"type":"oauth-2.1","audience":"a"}`:                                     "authorizationServer",
		`{"type":"oauth-introspection","introspectionPath":"/i"}`:                 "host",
	} {
		_, err := g.NewAuthenticator(testenv.MustDecodeJSON[config.Strategy](block))
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: %v", block, err)
		}
	}
}
