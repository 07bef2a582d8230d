package oauthclient

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/auth/oauth"
	"harbor/internal/config"
	"harbor/internal/testenv"
)

// newSignedInClient returns a fixture whose token file was then passed through edit.
func newSignedInClient(t *testing.T, edit func(*tokenRecord)) (*fixture, *Client) {
	t.Helper()
	f := newFixture(t)
	c := f.mustBuildClient(t, "")
	mustSignIn(t, c)
	r, err := c.readFile()
	if err != nil {
		t.Fatal(err)
	}
	edit(r)
	if err := c.writeFile(r); err != nil {
		t.Fatal(err)
	}
	return f, c
}

func expireRecord(r *tokenRecord) { r.ExpiresAt = time.Now().Unix() - 1 }

// TestMain lets the test binary act as another gateway process, which prints its token.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "print-token" {
		os.Exit(m.Run())
	}
	f := &fixture{service: &config.Service{Dir: os.Args[2]}, resource: newProbedResource(os.Args[3])}
	c, _ := f.buildClient("")
	fmt.Print(fmt.Sprintln(c.GetToken(context.Background())))
}

func TestOneRefreshForAllCallersAndProcesses(t *testing.T) {
	f, c := newSignedInClient(t, expireRecord)
	// With the lock held for a while, all of them find the token expired.
	lock, err := c.lockFile(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(300*time.Millisecond, func() { lock.Close() })
	var callers sync.WaitGroup
	actual := make([]string, 12)
	for i := range actual {
		callers.Go(func() {
			if i >= 4 {
				actual[i] = fmt.Sprintln(c.GetToken(t.Context()))
				return
			}
			out, _ := exec.Command(os.Args[0], "print-token", f.service.Dir, f.Resource).Output()
			actual[i] = string(out)
		})
	}
	callers.Wait()
	r, _ := c.readFile()
	for _, token := range actual {
		if token != fmt.Sprintln(r.AccessToken, nil) || oauth.HasExpired(r) {
			t.Errorf("a caller actual %q, and the file has %q", token, r.AccessToken)
		}
	}
	if n := len(f.ListGrants("refresh_token")); n != 1 {
		t.Errorf("%d refreshes, expected 1", n)
	}
}

func TestRefreshOutlivesItsCaller(t *testing.T) {
	f, c := newSignedInClient(t, expireRecord)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, _ = c.GetToken(ctx)
	testenv.WaitUntil(t, "the refresh completes", func() bool { return c.cached.Load() != nil })
	if r, err := c.readFile(); err != nil || oauth.HasExpired(r) || len(f.ListGrants("refresh_token")) != 1 {
		t.Errorf("the file has %+v, %v", r, err)
	}
}

func TestRejectedTokenIsReplacedOnce(t *testing.T) {
	f, c := newSignedInClient(t, func(*tokenRecord) {})
	first, _ := c.GetToken(t.Context())
	for range 3 {
		if !c.ReplaceToken(t.Context(), first) {
			t.Error("no replacement")
		}
	}
	second, _ := c.GetToken(t.Context())
	if second == first || c.ReplaceToken(t.Context(), second) || len(f.ListGrants("refresh_token")) != 1 {
		t.Errorf("%q then %q, after %d refreshes", first, second, len(f.ListGrants("refresh_token")))
	}
}

func TestRevokedRefreshTokenRequiresLogin(t *testing.T) {
	f, c := newSignedInClient(t, expireRecord)
	f.RevokeTokens(true)
	for range 2 {
		c.cached.Store(nil)
		_, err := c.GetToken(t.Context())
		assertErrorContains(t, err, "harbor auth login --server docs")
		if apierror.GetKind(err) != apierror.SessionExpired || strings.Contains(err.Error(), "refresh-") {
			t.Errorf("error = %#v", err)
		}
	}
	if n := len(f.ListGrants("refresh_token")); n != 1 {
		t.Errorf("the revoked token was sent %d times", n)
	}
	mustSignIn(t, f.mustBuildClient(t, ""))
	c.cached.Store(nil)
	if _, err := c.GetToken(t.Context()); err != nil {
		t.Errorf("after a login elsewhere: %v", err)
	}
}

func TestValidTokenSurvivesIssuerOutage(t *testing.T) {
	f, c := newSignedInClient(t, func(r *tokenRecord) { r.ExpiresAt = time.Now().Unix() + 20 })
	hourAgo := time.Now().Add(-time.Hour)
	if err := os.Chtimes(c.GetTokenFile(), hourAgo, hourAgo); err != nil {
		t.Fatal(err)
	}
	f.Down = true
	old, err := c.GetToken(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	f.Down = false
	c.cached.Store(nil)
	if fresh, err := c.GetToken(t.Context()); err != nil || fresh == old {
		t.Errorf("it was not refreshed ahead of its expiry: %v", err)
	}
}

func TestInvalidTokenFileIsRejected(t *testing.T) {
	for expected, edit := range map[string]func(*tokenRecord){
		"from the issuer":  func(r *tokenRecord) { r.Issuer += "2" },
		"for the resource": func(r *tokenRecord) { r.Resource += "2" },
		`issuer ""`:        func(r *tokenRecord) { r.binding = binding{} },
		`type "DPoP"`:      func(r *tokenRecord) { r.TokenType = "DPoP" },
		"newer Harbor":     func(r *tokenRecord) { r.Version++ },
		"not a token file": func(r *tokenRecord) { r.AccessToken = "" },
	} {
		f, c := newSignedInClient(t, func(r *tokenRecord) { expireRecord(r); edit(r) })
		_, err := c.GetToken(t.Context())
		assertErrorContains(t, err, expected, "harbor auth login --server docs")
		if len(f.ListGrants("refresh_token")) > 0 {
			t.Errorf("%s: the refresh token was sent", expected)
		}
	}
	_, err := newFixture(t).mustBuildClient(t, "").GetToken(t.Context())
	assertErrorContains(t, err, "nobody has signed in", "harbor auth login --server docs")
}

func TestTokenFileMode(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	_, c := newSignedInClient(t, func(*tokenRecord) {})
	if err := os.Chmod(c.GetTokenFile(), 0o644); err != nil {
		t.Fatal(err)
	}
	_, err := c.GetToken(t.Context())
	assertErrorContains(t, err, "0644", "chmod 600 '"+c.GetTokenFile())
	mustSignIn(t, c)
	if info, _ := os.Stat(c.GetTokenFile()); info.Mode().Perm() != 0o600 {
		t.Errorf("after a new login the mode is %v", info.Mode())
	}
}

func TestTokenFileFromAnotherProgram(t *testing.T) {
	_, c := newSignedInClient(t, func(*tokenRecord) {})
	text, _ := os.ReadFile(c.GetTokenFile())
	text = regexp.MustCompile(`"version": 1,`).ReplaceAll(text, []byte(`"id_token": null,`))
	err := os.WriteFile(c.GetTokenFile(), []byte("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	if r, err := c.readFile(); err != nil || r.Version != 0 {
		t.Fatalf("read %+v, %v", r, err)
	}
	if _, err := c.RefreshToken(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestPlainAPIWithoutMetadata(t *testing.T) {
	f := newFixture(t)
	rawURL, _ := f.findDocument("resource")
	delete(f.Documents, rawURL)
	f.resource = Resource{URL: f.Resource}
	_, err := signIn(t, f.mustBuildClient(t, ""), nil)
	assertErrorContains(t, err, "publishes no OAuth metadata")
	if query := mustSignIn(t, f.mustBuildClient(t, `,"issuer":"`+f.Issuer+`"`)); query.Has("resource") {
		t.Errorf("query has %v", query)
	}
}
