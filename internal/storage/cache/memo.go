package cache

import (
	"context"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"
)

const (
	maxMemoEntries = 10_000
	pollInterval   = 15 * time.Millisecond
)

// Entry is a cached value.
type Entry[T any] struct {
	Value T `json:"value"`
	// RefreshAt is when the value must be loaded again.
	RefreshAt time.Time `json:"fresh"`
	// Keep, if later, is until when the entry is passed to the next load.
	RetainUntil time.Time `json:"keep,omitzero"`
}

// LoadFunc produces a value. last is the stale entry, or nil. Its context
// is never cancelled, since other callers may share the result, so it sets its own timeout.
type LoadFunc[T any] func(ctx context.Context, last *Entry[T]) (*Entry[T], error)

// Memo loads each value once for all concurrent callers. It keeps the most used
// entries in this process, so those need no round trip to a server. The zero value is
// ready, and values must not be changed once loaded.
type Memo[T any] struct {
	// Shared, if not nil, extends the memo to other replicas.
	Shared *Cache

	once      sync.Once
	entries   *otter.Cache[Key, *Entry[T]]
	loadGroup singleflight.Group
}

// GetOrLoad returns key's value while it is fresh, and loads it otherwise. If another
// replica is loading it, it waits up to timeout for that. Errors are not cached.
func (m *Memo[T]) GetOrLoad(
	ctx context.Context, key Key, timeout time.Duration, load LoadFunc[T],
) (value T, err error) {
	if entry, _ := m.getLocalCache().GetIfPresent(key); entry.isFresh() {
		return entry.Value, nil
	}
	results := m.loadGroup.DoChan(string(key[:]), func() (any, error) {
		entry, err := m.loadEntry(context.WithoutCancel(ctx), key, timeout, load)
		if err == nil {
			m.getLocalCache().Set(key, entry)
		}
		return entry, err
	})
	select {
	case <-ctx.Done():
		return value, ctx.Err()
	case result := <-results:
		if result.Err != nil {
			return value, result.Err
		}
		return result.Val.(*Entry[T]).Value, nil
	}
}

// DeleteEntry drops this process's entry for key if shouldDelete accepts its value.
func (m *Memo[T]) DeleteEntry(key Key, shouldDelete func(T) bool) {
	m.getLocalCache().ComputeIfPresent(key, func(entry *Entry[T]) (*Entry[T], otter.ComputeOp) {
		if shouldDelete(entry.Value) {
			return nil, otter.InvalidateOp
		}
		return entry, otter.CancelOp
	})
}

func (m *Memo[T]) getLocalCache() *otter.Cache[Key, *Entry[T]] {
	m.once.Do(func() { m.entries = otter.Must(&otter.Options[Key, *Entry[T]]{MaximumSize: maxMemoEntries}) })
	return m.entries
}

func (m *Memo[T]) loadEntry(ctx context.Context, key Key, timeout time.Duration, load LoadFunc[T]) (*Entry[T], error) {
	last, _ := m.getLocalCache().GetIfPresent(key)
	if last.isFresh() {
		return last, nil
	}
	if m.Shared == nil {
		return load(ctx, last)
	}
	lockKey := key.DeriveKey("loading")
	for deadline := time.Now().Add(timeout); ; time.Sleep(pollInterval) {
		if last = m.readNewestEntry(ctx, key, last); last.isFresh() {
			return last, nil
		}
		isLocked, err := m.Shared.AddValue(ctx, lockKey, true, timeout)
		if isLocked {
			defer func() { _ = m.Shared.DeleteValue(ctx, lockKey) }()
			// The previous holder may have finished between the read and the lock.
			if last = m.readNewestEntry(ctx, key, last); last.isFresh() {
				return last, nil
			}
		}
		if isLocked || err != nil || time.Now().After(deadline) {
			break
		}
	}
	entry, err := load(ctx, last)
	if err != nil {
		return nil, err
	}
	if ttl := max(time.Until(entry.RefreshAt), time.Until(entry.RetainUntil)); ttl >= time.Millisecond {
		// If this fails, the other replicas load it for themselves.
		_ = m.Shared.SetValue(ctx, key, entry, ttl)
	}
	return entry, nil
}

// readNewestEntry returns the shared entry, unless known is as recent.
func (m *Memo[T]) readNewestEntry(ctx context.Context, key Key, known *Entry[T]) *Entry[T] {
	var shared Entry[T]
	if m.Shared.GetValue(ctx, key, &shared) == nil && (known == nil || shared.RefreshAt.After(known.RefreshAt)) {
		return &shared
	}
	return known
}

func (e *Entry[T]) isFresh() bool { return e != nil && time.Now().Before(e.RefreshAt) }
