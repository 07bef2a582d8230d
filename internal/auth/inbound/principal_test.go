package inbound

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"harbor/internal/auth"
	"harbor/internal/testenv"
)

func TestPrincipalHasStandardClaims(t *testing.T) {
	jwtIssuer := newIssuer(t)
	g := newGateway(t, Options{},
		jwtIssuer.buildConfig(`,"audience":"a","scopeClaim":"roles","metadataMapping":{"team":"org.id"}`))
	for claims, expected := range map[string]string{
		`"name":"A B","username":"ab","email":"a@x.test","groups":["x","y"]`: "A B|a@x.test|[x y]",
		`"preferred_username":"ab","groups":"x"`:                             "ab||[x]",
		`"email":"a@x.test","email_verified":false`:                          "||[]",
		`"email":"a@x.test","email_verified":"false"`:                        "||[]",
		`"name":{},"email":7,"email_verified":[]`:                            "||[]",
	} {
		token := jwtIssuer.issueToken("k", time.Hour,
			`"aud":"a","sub":"u","scope":"read","roles":["admin"],"org":{"id":"ops"},`+claims)
		principal := testenv.MustValue(g.directory.AuthenticateBearer(t.Context(), newRemoteBearer(token)))
		caller := testenv.MustValue(principal.AuthorizeService(t.Context(), "0"))
		for _, p := range []*auth.Principal{principal, caller} {
			actual := fmt.Sprintf("%s|%s|%v", p.Name, p.Email, p.Groups)
			if actual != expected || p.ID != "iss#sub=u" || p.IsLocal {
				t.Errorf("%s: principal = %+v, expected %s", claims, p, expected)
			}
		}
		actual := fmt.Sprint(principal.Scopes, principal.Claims["team"], caller.Scopes, caller.Claims["team"])
		if expected := fmt.Sprint([]string{"read"}, nil, []string{"admin"}, "ops"); actual != expected {
			t.Errorf("scopes and mapped claim = %s, expected %s", actual, expected)
		}
		if _, err := principal.GetSubjectToken(t.Context()); !errors.Is(err, auth.ErrNoToken) {
			t.Errorf("before a service accepted the token: error = %v, expected ErrNoToken", err)
		}
	}
}
