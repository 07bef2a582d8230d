// Package idempotency keeps a script that is run again from repeating its writes.
package idempotency

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/storage/cache"
	"harbor/internal/upstream"
)

const (
	// duplicateWaitTimeout is how long a duplicate waits for the response to a write in flight.
	duplicateWaitTimeout = 5 * time.Second
	pollInterval         = 15 * time.Millisecond
)

// Guard protects one service's writes. It is safe for concurrent use, on any number of replicas.
type Guard struct {
	cache, local     *cache.Cache
	ttl, sendTimeout time.Duration
}

// writeRecord is the record of one sending of a write.
type writeRecord struct {
	// ID is the upstream's Idempotency-Key. It is random: one derived from the
	// write would make the upstream swallow a repeat that is meant.
	ID        string    `json:"id"`
	ExpiresAt time.Time `json:"expires"`
	// CompletedAt is zero while the write is in flight.
	CompletedAt time.Time `json:"settled,omitzero"`
	// Status is zero if no response came. Response is also nil if it was too large.
	Status   int                `json:"status,omitzero"`
	Response *upstream.Response `json:"response,omitzero"`
	Epoch    writeEpoch         `json:"turn,omitzero"`
}

// SendOnce calls send at most once, with the value for the idempotency headers, or
// answers from an earlier run. An error of send is returned as it is.
func (g *Guard) SendOnce(ctx context.Context, w Write, send func(key string) (*upstream.Response, error)) (Result,
	error) {
	key := w.getCacheKey()
	record := &writeRecord{ID: rand.Text()}
	earlier, err := g.acquireRecord(ctx, w, key, record)
	if earlier != nil {
		return earlier.replayResponse()
	}
	acquired := err == nil

	response, err := send(record.ID)
	if hasNoEffect(response, err) {
		if acquired {
			// A record that outlives this is an OUTCOME_UNKNOWN, which is safe.
			_ = g.cache.DeleteValue(ctx, key)
		}
		return Result{Response: response, Unprotected: !acquired && err == nil}, err
	}
	if err == nil {
		record.Status, record.Response = response.Status, response
	}
	recorded := g.recordOutcome(ctx, w, key, record) == nil
	return Result{Response: response, Unprotected: !acquired || !recorded}, err
}

// acquireRecord stores record and returns nil, or returns the record that prevents it. An error means that the cache
// is unavailable and returned no such record.
func (g *Guard) acquireRecord(ctx context.Context, w Write, key cache.Key, record *writeRecord) (*writeRecord, error) {
	wait := duplicateWaitTimeout
	if deadline, ok := ctx.Deadline(); ok {
		// Leave the script the time to see the error.
		wait = min(wait, time.Until(deadline)/2)
	}
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	lease := g.sendTimeout + g.ttl
	// awaitedID is the write that was in flight at the last poll. Its response
	// is this call's too, whatever was written meanwhile.
	var awaitedID string
	for contested := false; ; contested = true {
		record.ExpiresAt = time.Now().Add(lease)
		added, err := g.cache.AddValue(ctx, key, record, lease)
		if added {
			return nil, nil
		}
		if errors.Is(err, cache.ErrUnavailable) && !contested {
			return nil, err
		}
		full := errors.Is(err, cache.ErrCapacityExceeded)

		existing := new(writeRecord)
		switch err := g.cache.GetValue(ctx, key, existing); {
		case err != nil && full:
			return nil, err
		case errors.Is(err, cache.ErrUnreadable), errors.Is(err, cache.ErrUnavailable):
			return new(writeRecord), nil
		case err != nil:
			// The record was deleted after AddValue saw it.
			awaitedID = ""
		case time.Now().After(existing.ExpiresAt),
			existing.Status != 0 && existing.ID != awaitedID && g.isInvalidated(ctx, w, existing):
			// Only one of the callers that find this record invalid may replace it.
			replaced, err := g.cache.AddValue(ctx, key.DeriveKey(existing.ID), true, duplicateWaitTimeout)
			if err != nil {
				return nil, err
			}
			if replaced {
				return nil, g.cache.SetValue(ctx, key, record, lease)
			}
		case !existing.CompletedAt.IsZero():
			return existing, nil
		default:
			awaitedID = existing.ID
		}
		select {
		case <-waiting.Done():
			return new(writeRecord), nil
		case <-time.After(pollInterval):
		}
	}
}

// recordOutcome records the outcome of a write that may have changed something.
func (g *Guard) recordOutcome(ctx context.Context, w Write, key cache.Key, record *writeRecord) (err error) {
	if record.Epoch, err = g.advanceEpoch(ctx, w); err != nil {
		return err
	}
	record.CompletedAt = time.Now()
	record.ExpiresAt = record.CompletedAt.Add(g.ttl)
	if err = g.cache.SetValue(ctx, key, record, g.ttl); errors.Is(err, cache.ErrCapacityExceeded) {
		record.Response = nil
		err = g.cache.SetValue(ctx, key, record, g.ttl)
	}
	return err
}

func (c *writeRecord) replayResponse() (Result, error) {
	switch {
	case c.Response != nil:
		return Result{Response: c.Response, Replayed: true}, nil
	case c.Status != 0:
		return Result{}, apierror.New(apierror.OutcomeUnknown, "an earlier run of this script sent this write and "+
			"received status %d, with a response too large to keep; it was not sent again", c.Status).
			WithHint("Read the result from the service instead")
	}
	return Result{}, apierror.New(apierror.OutcomeUnknown,
		"an earlier run of this script sent this write, and no response to it is known; it was not sent again").
		WithHint("Check with a read whether it took effect, and if not, send it from a changed script")
}

func hasNoEffect(response *upstream.Response, err error) bool {
	if err != nil {
		failure, ok := errors.AsType[*apierror.Error](err)
		return ok && failure.IsUnsent()
	}
	return response.Status/100 == 4
}
