package oauth

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

type fakeToken struct{ expiresAt time.Time }

func (f *fakeToken) GetExpiry() time.Time { return f.expiresAt }

func TestRefreshToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		newToken := func(lifetime time.Duration) *fakeToken { return &fakeToken{time.Now().Add(lifetime)} }
		longLived, shortLived, expired := newToken(time.Hour), newToken(10*time.Second), newToken(0)
		for name, test := range map[string]struct {
			current, fetched, expected *fakeToken
			expectedDelay              time.Duration
		}{
			"margin before expiry":     {expired, longLived, longLived, 59 * time.Minute},
			"half of a short lifetime": {nil, shortLived, shortLived, 5 * time.Second},
			"failure keeps the token":  {longLived, nil, longLived, refreshRetryDelay},
			"retry at expiry":          {shortLived, nil, shortLived, 10 * time.Second},
			"failure after expiry":     {current: expired},
			"failure without a token":  {},
		} {
			actual, refreshAt, err := RefreshToken(test.current, time.Minute, func() (*fakeToken, error) {
				if test.fetched == nil {
					return nil, errors.New("unavailable")
				}
				return test.fetched, nil
			})
			if actual != test.expected || (err != nil) != (test.expected == nil) {
				t.Errorf("%s: token = %v, error = %v, expected %v", name, actual, err, test.expected)
			}
			if delay := time.Until(refreshAt); err == nil && delay != test.expectedDelay {
				t.Errorf("%s: delay = %v, expected %v", name, delay, test.expectedDelay)
			}
		}
	})
}
