package invoke

import (
	"context"
	"net/http"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/invoke/idempotency"
	"harbor/internal/upstream"
)

const (
	firstRateLimitDelay = time.Second
	maxRateLimitDelay   = time.Minute
)

// sendUntilAccepted repeats a call that its upstream rejects with 429, or a read with 503 and Retry-After,
// if the run waits out rate limits. Such a response means that the request had no effect.
func (inv *Invoker) sendUntilAccepted(ctx context.Context, call *Call, header http.Header) (idempotency.Result, error) {
	for backoff := firstRateLimitDelay; ; backoff = min(2*backoff, maxRateLimitDelay) {
		sent, err := inv.sendOnce(ctx, call, header)
		if err != nil || !inv.options.WaitsOutRateLimits {
			return sent, err
		}
		delay, status := upstream.ParseRetryAfter(sent.Response), sent.Response.Status
		isUnavailable := status == http.StatusServiceUnavailable && delay > 0 && !call.IsWrite
		if status != http.StatusTooManyRequests && !isUnavailable {
			return sent, nil
		}
		if delay <= 0 {
			delay = backoff
		}
		select {
		case <-time.After(delay):
			continue
		case <-ctx.Done():
		case <-inv.options.Interrupted:
		}
		return idempotency.Result{}, apierror.New(apierror.UpstreamFailure,
			"the run ended while waiting to repeat a call after status %d", status).WithUnsent(true)
	}
}
