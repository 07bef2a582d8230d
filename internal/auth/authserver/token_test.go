package authserver

import (
	"errors"
	"sync"
	"testing"
	"time"

	"harbor/internal/testenv"
)

func TestCodeIsBoundAndSingleUse(t *testing.T) {
	f := newFixture(t)
	code := f.getCode()
	for _, name := range []string{"code", "code_verifier", "client_id", "redirect_uri"} {
		f.postCode(code, name, "other").assertStatus(400, "invalid_grant")
	}
	f.postCode(code, "resource", "https://other.example/mcp").assertStatus(400, "invalid_target")
	tokens := f.postCode(code).assertStatus(200)
	f.postCode(code).assertStatus(400, "used twice")
	f.postRefresh(tokens).assertStatus(400, "invalid_grant")
}

func TestOnlyAnUnexpiredAccessTokenDecodes(t *testing.T) {
	f := newFixture(t)
	tokens := f.signInUser()
	otherCodec := NewCodec(f.opts.SSO, "https://other.example/mcp", f.opts.Codec.getSecret)
	for token, expected := range map[string]error{
		tokens.getField("access_token"):        nil,
		tokens.getField("access_token") + "AA": ErrInvalid,
		tokens.getField("refresh_token"):       ErrInvalid,
		f.clientID:                             ErrInvalid,
		valuePrefix + "access_":                ErrInvalid,

		testenv.MustValue(otherCodec.encodeValue(accessTokenPurpose, accessToken{}, time.Hour)):      ErrInvalid,
		testenv.MustValue(f.opts.Codec.encodeValue(accessTokenPurpose, accessToken{}, -time.Second)): ErrExpired,
	} {
		if _, actual := f.opts.Codec.DecodeAccessToken(token); !errors.Is(actual, expected) {
			t.Errorf("%s: expected %v, actual %v", token, expected, actual)
		}
	}
}

func TestRefreshTokenGracePeriod(t *testing.T) {
	f := newFixture(t)
	first := f.signInUser()
	second := f.postRefresh(first).assertStatus(200)
	f.advanceTime(90 * time.Second)
	reused := f.postRefresh(first).assertStatus(200)
	f.postRefresh(second).assertStatus(200)
	latest := f.postRefresh(reused).assertStatus(200)
	f.advanceTime(40 * time.Second)
	f.postRefresh(first).assertStatus(400, "grace period")
	f.postRefresh(latest).assertStatus(400, "revoked")
}

func TestConcurrentRefreshesKeepTheGrant(t *testing.T) {
	f := newFixture(t)
	tokens := f.signInUser()
	var responses [8]response
	var group sync.WaitGroup
	for i := range responses {
		group.Go(func() { responses[i] = f.postRefresh(tokens) })
	}
	group.Wait()
	for _, refreshed := range responses {
		f.postRefresh(refreshed.assertStatus(200)).assertStatus(200)
	}
}

func TestRefreshChecksTheUser(t *testing.T) {
	f := newFixture(t)
	tokens, otherTokens := f.signInUser(), f.signInUser()
	f.idp.setClaim("groups", []string{"eng", "oncall"})
	tokens = f.postRefresh(tokens).assertStatus(200)
	testenv.RequireEqual(t, true, f.decodeIdentity(tokens).IsMemberOfAny([]string{"oncall"}))
	f.idp.setClaim("groups", []string{})
	f.postRefresh(tokens).assertStatus(400, "sso.allowedGroups")
	f.idp.setTokenFailure(400, "invalid_grant")
	f.postRefresh(otherTokens).assertStatus(400, "ended the user's session")
	testenv.RequireEqual(t, 0, len(f.listKeys("sso/grant/")))
}

func TestProviderOutageKeepsTheGrant(t *testing.T) {
	f := newFixture(t)
	tokens := f.signInUser()
	for status, code := range map[int]string{503: "", 429: "rate_limited", 401: "invalid_client", 404: ""} {
		f.idp.setTokenFailure(status, code)
		tokens = f.postRefresh(tokens).assertStatus(200)
	}
	f.advanceTime(outageTolerance)
	f.postRefresh(tokens).assertStatus(503, "temporarily_unavailable")
	f.idp.setTokenFailure(0, "")
	f.postRefresh(tokens).assertStatus(200)
}

func TestRevocation(t *testing.T) {
	f := newFixture(t)
	f.postForm(revokePath, "token", "unknown").assertStatus(200)
	for _, name := range []string{"access_token", "refresh_token"} {
		tokens := f.signInUser()
		f.postForm(revokePath, "token", tokens.getField(name)).assertStatus(200)
		f.postRefresh(tokens).assertStatus(400, "revoked")
	}
}
