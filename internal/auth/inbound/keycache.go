package inbound

import (
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/time/rate"

	"harbor/internal/urlutil"
)

const (
	jwksTimeout = 5 * time.Second
	minRSABits  = 2048
	// keysMaxAge bounds how long a revoked key is trusted.
	keysMaxAge = 5 * time.Minute
	// Tokens that match no key cause at most fetchBurst fetches, then one every fetchInterval.
	fetchBurst    = 3
	fetchInterval = 5 * time.Second
	// retryInterval replaces fetchInterval while the provider is failing.
	retryInterval = 500 * time.Millisecond
)

// keySnapshot is the result of one fetch of a provider's signing keys.
type keySnapshot struct {
	trust      jwtTrustSettings
	publicKeys []jose.JSONWebKey
	version    string
	fetchedAt  time.Time
}

// verifySignature accepts a nil k, which has no keys.
func (k *keySnapshot) verifySignature(signed *jose.JSONWebSignature) (payload []byte, ok bool) {
	if k == nil {
		return nil, false
	}
	header := signed.Signatures[0].Protected
	for _, key := range k.publicKeys {
		matchesID := header.KeyID == "" || key.KeyID == header.KeyID
		if matchesID && (key.Algorithm == "" || key.Algorithm == header.Algorithm) {
			if payload, err := signed.Verify(key); err == nil {
				return payload, true
			}
		}
	}
	return nil, false
}

// hasKeyID reports whether k has the key ID in the token's header.
func (k *keySnapshot) hasKeyID(signed *jose.JSONWebSignature) bool {
	id := signed.Signatures[0].Protected.KeyID
	return k != nil && id != "" && slices.ContainsFunc(k.publicKeys, func(key jose.JSONWebKey) bool {
		return key.KeyID == id
	})
}

// keyCache refreshes a provider's keys, and keeps the last snapshot during an outage.
type keyCache struct {
	validators   *Validators
	issuer       string
	resolveTrust trustResolver
	current      atomic.Pointer[keySnapshot]

	mu      sync.Mutex
	limiter *rate.Limiter
	// fetchDone is closed when the running fetch ends. It is nil if none is running.
	fetchDone chan struct{}
	// failedAt is when the last fetch failed, and zero if it did not.
	failedAt time.Time
}

func newKeyCache(v *Validators, issuer string, resolveTrust trustResolver) *keyCache {
	return &keyCache{
		validators:   v,
		issuer:       issuer,
		resolveTrust: resolveTrust,
		limiter:      rate.NewLimiter(rate.Every(fetchInterval), fetchBurst),
	}
}

// getVersion identifies the current keys, and starts a background fetch if they are older than keysMaxAge.
func (s *keyCache) getVersion() string {
	current := s.current.Load()
	if current == nil {
		return ""
	}
	if time.Since(current.fetchedAt) > keysMaxAge {
		s.startFetch(current)
	}
	return current.version
}

// refreshKeys fetches keys if the rate limit allows, and returns the latest. An outage is an error unless
// current has the token's key ID.
func (s *keyCache) refreshKeys(ctx context.Context, current *keySnapshot, hasKeyID bool) (*keySnapshot, error) {
	if done := s.startFetch(current); done != nil {
		select {
		case <-done:
		case <-ctx.Done():
			return nil, newUnavailableError()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.failedAt.IsZero() && !hasKeyID {
		return nil, newUnavailableError()
	}
	return s.current.Load(), nil
}

// startFetch returns the fetch to wait for, or nil if none is needed or allowed.
func (s *keyCache) startFetch(current *keySnapshot) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.current.Load() != current:
		return nil
	case s.fetchDone != nil:
		return s.fetchDone
	case s.failedAt.IsZero() && !s.limiter.Allow(), time.Since(s.failedAt) < retryInterval:
		return nil
	}
	s.fetchDone = make(chan struct{})
	go func() {
		fetched, err := s.fetchKeys(context.Background())
		s.mu.Lock()
		defer s.mu.Unlock()
		if err == nil {
			s.failedAt = time.Time{}
			s.current.Store(fetched)
		} else {
			s.failedAt = time.Now()
			s.validators.log.Warn("could not fetch the identity provider's keys", "issuer", s.issuer, "error", err)
		}
		close(s.fetchDone)
		s.fetchDone = nil
	}()
	return s.fetchDone
}

func (s *keyCache) fetchKeys(ctx context.Context) (*keySnapshot, error) {
	trust, err := s.resolveTrust(ctx)
	if err != nil {
		return nil, err
	}
	status, document, err := s.validators.sendRequest(ctx, providerRequest{
		method: http.MethodGet, url: trust.JWKSURI, timeout: jwksTimeout,
		requiresPublicAddress: trust.requiresPublicAddress,
	})
	if errors.Is(err, urlutil.ErrNotPublic) {
		return nil, fmt.Errorf(`the metadata's jwks_uri %q: %w; to trust it, set "jwksUri"`, trust.JWKSURI, err)
	}
	if err != nil {
		return nil, err
	}
	fetched := &keySnapshot{trust: trust, version: hashToken(document.GetRaw()), fetchedAt: time.Now()}
	for item := range document.GetMember("keys").IterateItems() {
		// A key of an unknown type must not invalidate the others.
		var key jose.JSONWebKey
		if key.UnmarshalJSON([]byte(item.GetRaw())) != nil || !key.IsPublic() || key.Use == "enc" {
			continue
		}
		if public, ok := key.Key.(*rsa.PublicKey); ok && public.N.BitLen() < minRSABits {
			s.validators.log.Warn("an RSA key of the identity provider is too short to trust",
				"issuer", s.issuer, "kid", key.KeyID, "bits", public.N.BitLen())
			continue
		}
		fetched.publicKeys = append(fetched.publicKeys, key)
	}
	if status != http.StatusOK || !document.GetMember("keys").IsPresent() {
		return nil, fmt.Errorf("the response from jwksUri has status %d and no key set", status)
	}
	return fetched, nil
}
