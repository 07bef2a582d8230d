package cache

import (
	"context"
	"sync"
	"time"

	"harbor/internal/config"
)

const (
	maxMemoryBytes = 64 << 20
	// entryOverheadBytes is the approximate size of an entry without its value.
	entryOverheadBytes = 200
	// Values above smallBytes may fill only half of the capacity,
	// so that stored responses leave space for idempotency claims.
	maxSmallValueBytes = 1 << 10
)

// memoryBackend rejects a value when it is full, where an ordinary cache would evict:
// a rejected claim is reported, but an evicted one silently duplicates a write.
type memoryBackend struct {
	mu        sync.Mutex
	entries   map[string]memoryEntry
	usedBytes int
	nextSweep time.Time
}

type memoryEntry struct {
	value   []byte
	expires time.Time
}

func newMemory(config.Cache) (backend, error) { //nolint:unparam // the table sets the signature
	return &memoryBackend{entries: map[string]memoryEntry{}}, nil
}

func (m *memoryBackend) getBytes(_ context.Context, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if entry := m.entries[key]; time.Now().Before(entry.expires) {
		return entry.value, nil
	}
	return nil, ErrMiss
}

func (m *memoryBackend) setBytes(_ context.Context, key string, value []byte, ttl time.Duration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.writeEntry(key, value, ttl)
}

func (m *memoryBackend) addBytes(_ context.Context, key string, value []byte, ttl time.Duration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Now().Before(m.entries[key].expires) {
		return errExists
	}
	return m.writeEntry(key, value, ttl)
}

func (m *memoryBackend) deleteKey(_ context.Context, key string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.removeEntry(key)
	return nil
}

func (m *memoryBackend) Close() error { return nil }

func (m *memoryBackend) writeEntry(key string, value []byte, ttl time.Duration) error {
	now := time.Now()
	if now.After(m.nextSweep) {
		m.nextSweep = now.Add(5 * time.Second)
		for key, entry := range m.entries {
			if now.After(entry.expires) {
				m.removeEntry(key)
			}
		}
	}
	capacity := maxMemoryBytes
	if len(value) > maxSmallValueBytes {
		capacity /= 2
	}
	if m.usedBytes+len(value)+entryOverheadBytes > capacity {
		return ErrCapacityExceeded
	}
	m.removeEntry(key)
	m.entries[key] = memoryEntry{value, now.Add(ttl)}
	m.usedBytes += len(value) + entryOverheadBytes
	return nil
}

func (m *memoryBackend) removeEntry(key string) {
	if entry, ok := m.entries[key]; ok {
		m.usedBytes -= len(entry.value) + entryOverheadBytes
		delete(m.entries, key)
	}
}
