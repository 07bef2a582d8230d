package oauthclient

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"harbor/internal/auth/oauthclient/oauthtest"
)

func mustRefreshToken(t *testing.T, c *Client) {
	t.Helper()
	if _, err := c.RefreshToken(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestDeviationErrorNamesTheKeyThatResolvesIt(t *testing.T) {
	for key, configure := range map[string]func(*fixture) (members string){
		"metadataIssuer": func(f *fixture) string {
			_, metadata := f.findDocument("issuer")
			metadata["issuer"] = f.Issuer + "-parent"
			return fmt.Sprintf(`,"issuer":%q,"metadataIssuer":%q`, f.Issuer, metadata["issuer"])
		},
		"tokenTypes": func(f *fixture) string {
			f.TokenType = "bot"
			return `,"tokenTypes":["Bot"]`
		},
		"sendResource": func(f *fixture) string {
			f.RejectsResource = true
			return `,"sendResource":false`
		},
		"resource": func(f *fixture) string {
			_, metadata := f.findDocument("resource")
			metadata["resource"] = "api://docs"
			return `,"resource":"api://docs"`
		},
	} {
		t.Run(key, func(t *testing.T) {
			f := newFixture(t)
			members := configure(f)
			_, err := signIn(t, f.mustBuildClient(t, `,"clientId":"docs"`), nil)
			assertErrorContains(t, err, `"`+key+`"`)
			query := mustSignIn(t, f.mustBuildClient(t, `,"clientId":"docs"`+members))
			if query.Has("resource") == f.RejectsResource {
				t.Errorf("the authorization request is %v", query)
			}
			mustRefreshToken(t, f.mustBuildClient(t, `,"clientId":"docs"`+members))
		})
	}
}

func TestAuthorizationParamsObtainARefreshToken(t *testing.T) {
	f := newFixture(t)
	f.RequiresAccessType = true
	c := f.mustBuildClient(t, `,"clientId":"docs"`)
	var notes string
	show, pasted := oauthtest.SimulateUser(nil)
	err := c.StartLogin(t.Context(), Login{Input: pasted, ShowURL: show, ShowNote: func(note string) { notes += note }})
	if err != nil || !strings.Contains(notes, `"authorizationParams"`) || !strings.Contains(notes, `"redirectUri"`) {
		t.Errorf("actual notes %q and error %v", notes, err)
	}
	_, err = c.RefreshToken(t.Context())
	assertErrorContains(t, err, `"authorizationParams"`)

	c = f.mustBuildClient(t, `,"clientId":"docs","authorizationParams":{"access_type":"offline"}`)
	mustSignIn(t, c)
	mustRefreshToken(t, c)
}

func TestAuthorizationParamsOverrideProviderDefaults(t *testing.T) {
	c := newFixture(t).mustBuildClient(t, `,"authorizationParams":{"prompt":""}`)
	p := &provider{}
	p.metadata.AuthorizationEndpoint = "https://accounts.google.com/o/oauth2/v2/auth"
	actual := c.buildAuthorizationURL(p, oauth2.Config{}, "state", "verifier")
	if !strings.Contains(actual, "access_type=offline") || strings.Contains(actual, "prompt") {
		t.Errorf("actual %s", actual)
	}
}

func TestRedirectURIIsSentAsConfigured(t *testing.T) {
	for _, expected := range []string{"http://localhost/oauth/callback", "http://localhost", "https://localhost/cb"} {
		c := newFixture(t).mustBuildClient(t, fmt.Sprintf(`,"clientId":"docs","redirectUri":%q`, expected))
		if actual := mustSignIn(t, c).Get("redirect_uri"); actual != expected {
			t.Errorf("redirect_uri is %q, expected %q", actual, expected)
		}
	}
}

func TestRedirectURIWithAPortIsServed(t *testing.T) {
	c := newFixture(t).mustBuildClient(t, `,"clientId":"docs","redirectUri":"http://localhost:0/oauth/done"`)
	err := c.StartLogin(t.Context(), Login{Input: strings.NewReader(""), ShowURL: func(loginURL string) {
		location, err := oauthtest.VisitURL(loginURL)
		redirect, _ := url.Parse(location)
		if err != nil || redirect.Hostname() != "localhost" || redirect.Path != "/oauth/done" {
			t.Fatalf("the redirect is %q, %v", location, err)
		}
		if _, err := oauthtest.VisitURL(location); err != nil {
			t.Fatal(err)
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
}

func TestInvalidDeviationKeysAreRejected(t *testing.T) {
	for members, expected := range map[string]string{
		`,"metadataIssuer":"https://id.test"`:      "required with metadataIssuer",
		`,"redirectUri":"http://id.test/callback"`: "loopback",
		`,"authorizationParams":{"state":"x"}`:     "cannot set state",
		`,"tokenTypes":["dpop"]`:                   "not bearer tokens",
		`,"resource":"x","sendResource":false`:     "no effect",
	} {
		_, err := newFixture(t).buildClient(members)
		assertErrorContains(t, err, expected)
	}
}
