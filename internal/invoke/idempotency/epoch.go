package idempotency

import (
	"context"
	"errors"
	"time"

	"harbor/internal/storage/cache"
)

// writeEpoch is a sequence of one caller's writes to one service that all came from one script.
// A response is replayed only within its epoch, so a write from another script invalidates it.
type writeEpoch struct {
	Script cache.Key `json:"script"`
	// Number is counted rather than random, so that the parallel writes of one
	// script agree on it without a lock.
	Number int `json:"number"`
}

// unrecordedWrite is this process's record of a write that could not be stored in the cache.
type unrecordedWrite struct {
	Script cache.Key `json:"script"`
	At     time.Time `json:"at"`
}

func (w Write) getEpochKey() cache.Key { return cache.NewKey("turn", w.Caller, w.Service) }

// hashScript is hashed again because an epoch's key is easier to guess than a write's.
func (w Write) hashScript() cache.Key { return cache.NewKey("script", w.Script) }

// advanceEpoch records that w has just been sent.
func (g *Guard) advanceEpoch(ctx context.Context, w Write) (writeEpoch, error) {
	key, scriptHash := w.getEpochKey(), w.hashScript()
	var current writeEpoch
	err := g.cache.GetValue(ctx, key, &current)
	if err == nil || errors.Is(err, cache.ErrMiss) {
		if current.Script != scriptHash {
			current = writeEpoch{scriptHash, current.Number + 1}
		}
		err = g.cache.SetValue(ctx, key, current, g.ttl)
	}
	if err != nil {
		_ = g.local.SetValue(ctx, key.DeriveKey("missed"), unrecordedWrite{scriptHash, time.Now()}, g.ttl)
	}
	return current, err
}

// isInvalidated reports whether another script has written since existing received its
// response. A missing epoch counts as unchanged, so that a lost record repeats no write.
func (g *Guard) isInvalidated(ctx context.Context, w Write, existing *writeRecord) bool {
	key := w.getEpochKey()
	var missed unrecordedWrite
	if g.local.GetValue(ctx, key.DeriveKey("missed"), &missed) == nil && missed.Script != w.hashScript() &&
		missed.At.After(existing.CompletedAt) {
		return true
	}
	var current writeEpoch
	return g.cache.GetValue(ctx, key, &current) == nil && current != existing.Epoch
}
