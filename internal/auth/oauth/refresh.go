package oauth

import (
	"net/url"
	"time"
)

// refreshRetryDelay follows a failed refresh, unless the token expires sooner.
const refreshRetryDelay = 30 * time.Second

// Token is an access token in its holder's format. The zero value means no token.
type Token interface {
	comparable
	// GetExpiry returns the zero time if the issuer gave no expiry.
	GetExpiry() time.Time
}

// HasExpired reports whether token has an expiry that has passed.
func HasExpired[T Token](token T) bool {
	expiresAt := token.GetExpiry()
	return !expiresAt.IsZero() && !time.Now().Before(expiresAt)
}

// GetRefreshTime returns the time that is margin before expiresAt. A short-lived token is used for
// half of its lifetime first, or every call would refresh it.
func GetRefreshTime(issuedAt, expiresAt time.Time, margin time.Duration) time.Time {
	return expiresAt.Add(-max(0, min(margin, expiresAt.Sub(issuedAt)/2)))
}

// RefreshToken calls fetch, and returns the token to use and the time of its next refresh, which is zero
// for a new token without an expiry. If fetch fails, current stays in use until it expires.
// The caller serializes refreshes and stores the result, because a refresh token may be single-use.
func RefreshToken[T Token](current T, margin time.Duration, fetch func() (T, error)) (T, time.Time, error) {
	next, err := fetch()
	now := time.Now()
	if err == nil {
		return next, GetRefreshTime(now, next.GetExpiry(), margin), nil
	}
	var zero T
	if current == zero || HasExpired(current) {
		return zero, time.Time{}, err
	}
	retryAt := now.Add(refreshRetryDelay)
	if expiresAt := current.GetExpiry(); !expiresAt.IsZero() && expiresAt.Before(retryAt) {
		retryAt = expiresAt
	}
	return current, retryAt, nil
}

// NewRefreshGrant returns the form of a refresh request (RFC 6749, section 6).
func NewRefreshGrant(refreshToken string) url.Values {
	return url.Values{"grant_type": {"refresh_token"}, "refresh_token": {refreshToken}}
}
