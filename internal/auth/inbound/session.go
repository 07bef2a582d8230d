package inbound

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"harbor/internal/auth/oauth"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/storage/cache"
)

const (
	// sessionRetention is how long a session stays cached after its token expires.
	sessionRetention = 10 * time.Minute
	// refreshWaitTimeout bounds the wait for a refresh while the current token is valid.
	refreshWaitTimeout = time.Second
)

// session has the token to forward for an introspected bearer, and its refresh token.
type session struct {
	Access string `json:"access"`
	// Refresh is empty without a refreshPath.
	Refresh string `json:"refresh,omitzero"`
	// Expires is zero if the provider gave no expiry.
	Expires time.Time `json:"expires,omitzero"`
}

func (s session) isRefreshable() bool { return s.Refresh != "" && !s.Expires.IsZero() }

// GetExpiry implements oauth.Token.
func (s session) GetExpiry() time.Time { return s.Expires }

// parseSession reads a response. A token that document omits keeps its value from previous.
func (e *endpointSettings) parseSession(document jsontree.Value, previous session) session {
	mapping := e.ResponseMapping
	accessToken := findFirstClaim(document, mapping.AccessToken, "token", "access_token")
	s := session{Access: cmp.Or(accessToken.GetText(), previous.Access)}
	if e.RefreshPath != "" {
		refreshToken := findFirstClaim(document, mapping.RefreshToken, "refresh_token", "refreshToken")
		s.Refresh = cmp.Or(refreshToken.GetText(), previous.Refresh)
	}
	if lifetime, ok := parseSeconds(findFirstClaim(document, mapping.ExpiresIn, "expiresIn", "expires_in")); ok {
		s.Expires = time.Now().Add(lifetime)
	}
	expires, ok := parseUnixTime(document.GetMember("exp"))
	if ok && (s.Expires.IsZero() || expires.Before(s.Expires)) {
		s.Expires = expires
	}
	return s
}

func (e *endpointSettings) getRefreshMargin() time.Duration {
	return time.Duration(e.RefreshBufferSec) * time.Second
}

// getAccessToken returns the token to forward. initial is the session from the introspection of bearer.
func (i *introspector) getAccessToken(ctx context.Context, bearer string, initial session) (string, error) {
	if !initial.isRefreshable() || time.Until(initial.Expires) > i.getRefreshMargin() {
		return initial.Access, nil
	}
	if !oauth.HasExpired(initial) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, min(refreshWaitTimeout, time.Until(initial.Expires)/2))
		defer cancel()
	}
	// A refresh token may be single-use, so one replica refreshes and the others read its result.
	key := cache.NewKey("session", i.name, bearer, initial.Refresh)
	load := func(ctx context.Context, last *cache.Entry[session]) (*cache.Entry[session], error) {
		if last != nil {
			return i.refreshSession(ctx, last.Value), nil
		}
		return i.refreshSession(ctx, initial), nil
	}
	refreshed, err := i.validators.sessionCache.GetOrLoad(ctx, key, config.FromMilliseconds(i.TimeoutMS), load)
	switch {
	case err == nil && !oauth.HasExpired(refreshed):
		return refreshed.Access, nil
	case !oauth.HasExpired(initial):
		return initial.Access, nil
	}
	return "", newSessionExpiredError()
}

// refreshSession keeps an expired session after a failure too, because a retry needs its refresh token.
func (i *introspector) refreshSession(ctx context.Context, current session) *cache.Entry[session] {
	margin := i.getRefreshMargin()
	next, refreshAt, err := oauth.RefreshToken(current, margin, func() (session, error) {
		return i.fetchSession(ctx, current)
	})
	switch {
	case err != nil:
		next, refreshAt = current, time.Now().Add(rejectionTTL)
	case refreshAt.IsZero():
		refreshAt = time.Now().Add(i.validators.options.TokenCacheTTL)
	}
	return &cache.Entry[session]{
		Value: next, RefreshAt: refreshAt, RetainUntil: refreshAt.Add(margin + sessionRetention),
	}
}

func (i *introspector) fetchSession(ctx context.Context, current session) (session, error) {
	status, document, err := i.validators.sendRequest(ctx, i.buildRefreshRequest(current))
	next := i.parseSession(document, session{Refresh: current.Refresh})
	if err == nil && (status != http.StatusOK || next.Access == "" || oauth.HasExpired(next)) {
		err = fmt.Errorf("the response from refreshPath has status %d and no valid token", status)
	}
	if err != nil {
		i.validators.log.Warn("could not refresh a token", "endpoint", i.getIntrospectionURL(), "error", err)
	}
	return next, err
}
