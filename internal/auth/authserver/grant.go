package authserver

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"harbor/internal/storage/store"
)

const (
	// grantIdleLifetime is how long a grant lasts without a refresh.
	grantIdleLifetime = 30 * 24 * time.Hour
	// outageTolerance is how long after the last successful check a grant works without the provider.
	outageTolerance = 24 * time.Hour
	// leaseDuration exceeds the requestTimeout of the check that the lease covers.
	leaseDuration     = requestTimeout + 4*time.Second
	leasePollInterval = 50 * time.Millisecond
	updateTimeout     = 2*leaseDuration + requestTimeout
)

// grant is the stored record of one user's authorization of one client, or of a console session.
type grant struct {
	// ClientHash is empty for a console session.
	ClientHash string          `json:"clientHash"`
	ClientName string          `json:"clientName"`
	CreatedAt  time.Time       `json:"createdAt"`
	Session    providerSession `json:"session"`
	// Generation numbers the current refresh token. It is 0 until the code is redeemed.
	Generation int `json:"generation"`
	// RotationTimes has when each of the latest generations was replaced, oldest first.
	RotationTimes []time.Time `json:"rotationTimes"`
	// AttemptedAt is when the last check at the provider ended, and VerifiedAt when the last one succeeded.
	AttemptedAt time.Time `json:"attemptedAt"`
	VerifiedAt  time.Time `json:"verifiedAt"`
	// LeaseExpiry is set while one replica uses the provider's refresh token, which may be single-use.
	LeaseExpiry time.Time `json:"leaseExpiry,omitzero"`

	key        string
	ciphertext []byte
}

func (g *grant) isConsoleSession() bool { return g.ClientHash == "" }

func newInvalidGrantError(reason string) error {
	return newProtocolError("invalid_grant", "%s Sign in again.", reason)
}

// createGrant redeems the provider's response in r, and returns the key of the new record.
func (s *Server) createGrant(r *http.Request, pending pendingSignIn, ttl time.Duration) (string, error) {
	session, err := s.provider.redeemResponse(r.Context(), r.URL.Query(), pending)
	if err != nil {
		s.opts.Log.Warn("a sign-in failed at the provider", "error", err)
		return "", err
	}
	now, principalID := time.Now(), session.Identity.GetPrincipalID()
	g := &grant{
		ClientHash: pending.Request.ClientHash, ClientName: pending.Request.ClientName, Session: session,
		CreatedAt: now, AttemptedAt: now, VerifiedAt: now,
	}
	if err := checkAccess(s.opts.SSO, session.Identity, g.isConsoleSession()); err != nil {
		s.opts.Log.Info("rejected a sign-in", "principal", principalID, "reason", err)
		return "", err
	}
	principalHash, err := s.opts.Records.HashName([]byte(principalID))
	if err != nil {
		return "", err
	}
	g.key = "sso/grant/" + principalHash[:24] + "/" + rand.Text()
	if err := s.writeGrant(r.Context(), g, ttl); err != nil {
		return "", err
	}
	s.opts.Log.Info("a user signed in", "principal", principalID, "client", g.ClientName)
	return g.key, nil
}

func (s *Server) readGrant(ctx context.Context, key string) (*grant, error) {
	g := &grant{}
	ciphertext, err := s.opts.Records.ReadValue(ctx, key, g)
	if err == nil && ciphertext == nil {
		err = newInvalidGrantError("The grant has expired or was revoked.")
	}
	g.key, g.ciphertext = key, ciphertext
	return g, err
}

// writeGrant fails with store.ErrConflict if the record has changed since it was read.
func (s *Server) writeGrant(ctx context.Context, g *grant, ttl time.Duration) error {
	change, err := s.opts.Records.EncryptChange(g.key, g.ciphertext, g, ttl)
	if err != nil {
		return err
	}
	changes := []store.Change{change}
	if g.Generation > 0 {
		changes = append(changes, store.Change{
			Op: store.OpPut, Key: formatClientKey(g.ClientHash), New: []byte{1}, TTL: usedClientLifetime,
		})
	}
	if err := s.opts.Records.ApplyChanges(ctx, changes...); err != nil {
		return err
	}
	g.ciphertext = change.New
	return nil
}

// revokeGrant returns invalid_grant with reason, or the store's error.
func (s *Server) revokeGrant(ctx context.Context, g *grant, reason string) error {
	if err := s.deleteGrant(ctx, g.key); err != nil {
		return err
	}
	s.opts.Log.Warn("revoked a grant",
		"principal", g.Session.Identity.GetPrincipalID(), "client", g.ClientName, "reason", reason)
	return newInvalidGrantError(reason)
}

func (s *Server) deleteGrant(ctx context.Context, key string) error {
	return s.opts.Records.ApplyChanges(ctx, store.Change{Op: store.OpDelete, Key: key})
}

// renewGrant checks the user of g at the provider, applies update, and stores the result. Concurrent
// renewals, on any replica, share one check.
func (s *Server) renewGrant(ctx context.Context, g *grant, ttl time.Duration, update func(*grant)) (*grant, error) {
	// A client that disconnects must not cancel the write of a refresh token that the provider has rotated.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), updateTimeout)
	defer cancel()
	for previousAttempt := g.AttemptedAt; ; {
		err := s.tryRenewal(ctx, g, g.AttemptedAt.Equal(previousAttempt), ttl, update)
		if !errors.Is(err, store.ErrConflict) {
			return g, err
		}
		time.Sleep(leasePollInterval)
		if g, err = s.readGrant(ctx, g.key); err != nil {
			return nil, err
		}
	}
}

// tryRenewal returns store.ErrConflict if another request has the lease or has changed the record.
func (s *Server) tryRenewal(
	ctx context.Context, g *grant, needsCheck bool, ttl time.Duration, update func(*grant),
) error {
	if time.Now().Before(g.LeaseExpiry) {
		return store.ErrConflict
	}
	if needsCheck {
		if err := s.verifyUser(ctx, g, ttl); err != nil {
			return err
		}
	}
	if err := checkAccess(s.opts.SSO, g.Session.Identity, g.isConsoleSession()); err != nil {
		return s.revokeGrant(ctx, g, err.Error())
	}
	isVerified := time.Since(g.VerifiedAt) < outageTolerance
	if isVerified {
		update(g)
	}
	if err := s.writeGrant(ctx, g, ttl); err != nil || isVerified {
		return err
	}
	return newProtocolError("temporarily_unavailable", "The identity provider is unavailable. Retry later.")
}

// verifyUser takes the lease, and updates g in memory. Only a rejection by the provider revokes the grant.
func (s *Server) verifyUser(ctx context.Context, g *grant, ttl time.Duration) error {
	g.LeaseExpiry = time.Now().Add(leaseDuration)
	if err := s.writeGrant(ctx, g, ttl); err != nil {
		return err
	}
	err := s.provider.refreshSession(ctx, &g.Session)
	g.LeaseExpiry, g.AttemptedAt = time.Time{}, time.Now()
	switch {
	case errors.Is(err, errSessionEnded):
		return s.revokeGrant(ctx, g, "The identity provider has ended the user's session.")
	case err != nil:
		s.opts.Log.Warn("could not check a user at the identity provider", "error", err)
	default:
		g.VerifiedAt = g.AttemptedAt
	}
	return nil
}
