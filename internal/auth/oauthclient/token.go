package oauthclient

import (
	"context"
	"errors"
	"fmt"
	"time"

	"harbor/internal/auth/oauth"
)

const (
	// reloadInterval bounds the delay until a login or refresh by another process is read.
	reloadInterval = time.Second
	// minReplaceInterval limits refreshes for an upstream that rejects every token.
	minReplaceInterval = 5 * time.Second
)

// loadResult is the result of one read of the token file.
type loadResult struct {
	record   *tokenRecord
	err      error
	loadedAt time.Time
}

func (r *loadResult) isFresh() bool {
	return r != nil && time.Since(r.loadedAt) < reloadInterval && (r.err != nil || !oauth.HasExpired(r.record))
}

// GetToken returns an access token, refreshed first if it is about to expire.
func (c *Client) GetToken(ctx context.Context) (string, error) {
	last := c.cached.Load()
	if !last.isFresh() {
		var err error
		if last, err = runDetached(ctx, c.reloadToken); err != nil {
			return "", err
		}
	}
	if last.err != nil {
		return "", last.err
	}
	return last.record.AccessToken, nil
}

func (c *Client) reloadToken(ctx context.Context) *loadResult {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := c.cached.Load(); last.isFresh() {
		return last
	}
	r, err := c.loadRecord(ctx)
	if err == nil && r.isRefreshDue() {
		// Processes share only the file, so isRefreshDue derives the next refresh time from it.
		r, _, err = oauth.RefreshToken(r, refreshMargin, func() (*tokenRecord, error) {
			return c.refreshUnderLock(ctx, r)
		})
	}
	return c.cacheResult(r, err)
}

// ReplaceToken refreshes a token that the upstream rejected, and reports whether a different one is available.
func (c *Client) ReplaceToken(ctx context.Context, rejected string) bool {
	replaced, _ := runDetached(ctx, func(ctx context.Context) bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		r, err := c.loadRecord(ctx)
		if err == nil && r.AccessToken == rejected {
			if time.Since(c.replacedAt) < minReplaceInterval {
				return false
			}
			r, err = c.refreshUnderLock(ctx, r)
			c.replacedAt = time.Now()
		}
		if err == nil {
			c.cacheResult(r, nil)
		}
		return err == nil
	})
	return replaced
}

// RefreshToken replaces the access token now. It returns the new one's expiry, which
// is zero if the issuer gave none.
func (c *Client) RefreshToken(ctx context.Context) (expiry time.Time, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, err := c.loadRecord(ctx)
	if err != nil {
		return expiry, err
	}
	if r, err = c.refreshUnderLock(context.WithoutCancel(ctx), r); err != nil {
		return expiry, err
	}
	c.cacheResult(r, nil)
	if c.unsaved != nil {
		return expiry, c.newLoginError("the new tokens could not be saved, and the old ones may be invalid: %w",
			c.unsaved.cause)
	}
	return r.GetExpiry(), nil
}

func (c *Client) cacheResult(r *tokenRecord, err error) *loadResult {
	last := &loadResult{r, err, time.Now()}
	c.cached.Store(last)
	return last
}

// loadRecord reads the token file, and rejects one for another issuer or resource.
func (c *Client) loadRecord(ctx context.Context) (*tokenRecord, error) {
	r, err := c.readLatestRecord()
	if err != nil || r.binding == c.verifiedBinding && r.Issuer != "" {
		return r, err
	}
	_, err = c.verifyBinding(ctx, r)
	return r, err
}

func (c *Client) verifyBinding(ctx context.Context, r *tokenRecord) (discoveredResource, error) {
	upstream, err := c.discoverResource(ctx)
	if err != nil {
		return upstream, err
	}
	c.verifiedBinding = binding{}
	switch path := c.settings.TokenFile; {
	case !isSameIdentifier(r.Issuer, upstream.Issuer):
		return upstream, c.newLoginError("the token in %s is from the issuer %q, not from %s",
			path, r.Issuer, upstream.Issuer)
	case !isSameIdentifier(r.Resource, upstream.Resource) && !isSameIdentifier(r.Resource, c.endpoint.String()):
		return upstream, c.newLoginError("the token in %s is for the resource %q, not for %s",
			path, r.Resource, upstream.Resource)
	}
	c.verifiedBinding = r.binding
	return upstream, nil
}

// refreshUnderLock replaces stale, unless another process does so first.
func (c *Client) refreshUnderLock(ctx context.Context, stale *tokenRecord) (*tokenRecord, error) {
	lock, err := c.lockFile(ctx)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	r, err := c.loadRecord(ctx)
	switch {
	case err != nil:
		return nil, err
	case r.AccessToken != stale.AccessToken && !oauth.HasExpired(r):
		return r, nil
	case r.RefreshToken == "":
		return nil, c.newLoginError("the access token cannot be renewed, as the issuer gave no refresh token; %s",
			offlineHint)
	case r.RefreshToken != c.revokedToken:
		if err := c.refreshRecord(ctx, r); !errors.Is(err, errGrantRevoked) {
			return r, err
		}
		c.revokedToken = r.RefreshToken
	}
	return nil, c.newLoginError("the refresh token has expired or was revoked")
}

func (c *Client) refreshRecord(ctx context.Context, r *tokenRecord) error {
	upstream, err := c.verifyBinding(ctx, r)
	if err != nil {
		return err
	}
	p, err := c.discoverProvider(ctx, upstream)
	if err != nil {
		return err
	}
	client := r.registration
	if client.ID == "" {
		if client, err = c.getConfiguredClient(); err != nil {
			return err
		}
	}
	// A refresh token may be single-use, so first check that the file can store its replacement.
	if err := c.writePadded(r, reservedBytes); err != nil {
		return fmt.Errorf("the token was not refreshed, since its file cannot be written: %w", err)
	}
	c.unsaved = nil
	issued, err := c.redeemGrant(ctx, p, client, oauth.NewRefreshGrant(r.RefreshToken))
	if err != nil {
		return err
	}
	old := r.getTokenPair()
	r.applyToken(issued)
	if err := c.writeFile(r); err != nil && c.overwriteFile(r) != nil {
		c.retainUnsaved(&unsavedRefresh{*r, old, err})
	}
	return nil
}
