package openapi

import (
	"context"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v7"

	"harbor/internal/apierror"
	"harbor/internal/auth/credential"
	"harbor/internal/upstream"
)

const (
	initialBackoff = 100 * time.Millisecond
	maxBackoff     = 5 * time.Second
)

// SendRequest sends req. It retries a read after a transient failure, and a write only if no byte was written.
func (s *Upstream) SendRequest(
	ctx context.Context, req *upstream.Request, metadata upstream.RequestMetadata,
) (*upstream.Response, error) {
	var delays *backoff.ExponentialBackOff
	retries, renewed, wasSent := 0, false, false
	for {
		grant, err := s.credential.GetGrant(ctx, metadata.Caller)
		if err != nil {
			return nil, apierror.FromError(err, apierror.UpstreamFailure).WithUnsent(!wasSent)
		}
		response, failure := s.sendAttempt(ctx, req, metadata, s.additionalKeys.WrapGrant(s.secrets.WrapGrant(grant)))
		wasSent = wasSent || failure == nil || !failure.IsUnsent()
		// A rejected write still renews the token, for the script's next try.
		isUnauthorized := failure == nil && response.Status == http.StatusUnauthorized
		if isUnauthorized && !renewed && s.renewCredential(ctx, grant) && !req.Write {
			renewed = true
			continue
		}
		shouldRetry := failure != nil && failure.IsRetryable() ||
			failure == nil && !req.Write && upstream.IsTransientStatus(response.Status)
		if shouldRetry && retries < s.api.MaxRetries {
			if retries++; delays == nil {
				delays = backoff.NewExponentialBackOff()
				delays.InitialInterval, delays.MaxInterval, delays.Multiplier = initialBackoff, maxBackoff, 2
			}
			if s.waitBeforeRetry(ctx, max(delays.NextBackOff(), upstream.ParseRetryAfter(response))) {
				continue
			}
		}
		if failure != nil {
			return nil, failure.WithUnsent(!wasSent)
		}
		return response, nil
	}
}

func (s *Upstream) renewCredential(ctx context.Context, grant credential.Grant) bool {
	renewer, ok := s.credential.(credential.Renewer)
	return ok && renewer.HandleRejection(ctx, grant)
}

// waitBeforeRetry sleeps for delay. It returns false if ctx ends, or if delay leaves no time for another attempt.
func (s *Upstream) waitBeforeRetry(ctx context.Context, delay time.Duration) bool {
	deadline, hasDeadline := ctx.Deadline()
	exceedsDeadline := hasDeadline && time.Until(deadline) < delay+initialBackoff
	if exceedsDeadline || delay > max(s.api.GetRequestTimeout(), maxBackoff) {
		return false
	}
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}
