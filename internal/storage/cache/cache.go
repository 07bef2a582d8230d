// Package cache keeps values that may be lost, in memory or on a server that
// replicas share. Values are encrypted, and requests bypass a failed server until it recovers.
package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"harbor/internal/config"
)

// The errors of a Cache. A server's own errors are only logged.
var (
	ErrMiss = errors.New("the cache has no such entry")
	// ErrUnreadable is an ErrMiss for an entry that exists, but was altered or
	// has another format or key.
	ErrUnreadable       = fmt.Errorf("%w that can be decrypted", ErrMiss)
	ErrCapacityExceeded = errors.New("the value exceeds the cache's capacity")
	ErrUnavailable      = errors.New("the cache is unavailable")

	errExists = errors.New("the entry exists")
)

const (
	// A request may wait on both the token cache and the idempotency cache, and still take under a second.
	defaultTimeout = 400 * time.Millisecond
	probeInterval  = 100 * time.Millisecond
	maxValueBytes  = 8 << 20
)

// backend stores bytes. It connects on first use, bounds each call by its own
// timeout, and keeps an entry for at least its ttl unless it loses it.
type backend interface {
	// getBytes returns ErrMiss for an absent key.
	getBytes(ctx context.Context, key string) ([]byte, error)
	setBytes(ctx context.Context, key string, value []byte, ttl time.Duration) error
	// addBytes is atomic, and returns errExists for a key that is present.
	addBytes(ctx context.Context, key string, value []byte, ttl time.Duration) error
	deleteKey(ctx context.Context, key string) error
	Close() error
}

// InMemory is the type of the cache that no other process sees.
const InMemory = "in-memory"

var backends = map[string]func(config.Cache) (backend, error){
	InMemory:    newMemory,
	"redis":     newRedis,
	"memcache":  newMemcache,
	"couchbase": newCouchbase,
}

// ListTypes returns the types that OpenCache accepts.
func ListTypes() iter.Seq[string] { return maps.Keys(backends) }

// Cache holds values as encrypted JSON. It is safe for concurrent use. No method is cancelled by its
// context, since an interrupted AddValue would leave an entry that no caller owns.
type Cache struct {
	backend backend
	secret  []byte
	log     *slog.Logger

	isUnavailable atomic.Bool
	closed        chan struct{}
	closeOnce     sync.Once
}

// Options configure a Cache.
type Options struct {
	// Backend selects the type of cache and its server.
	Backend config.Cache
	// Secret is HARBOR_SECRET_KEY as given, possibly empty. Other replicas would not know a generated one.
	Secret string
	// Log may be nil.
	Log *slog.Logger
}

// OpenCache returns a cache without connecting to it.
func OpenCache(options Options) (*Cache, error) {
	newBackend, ok := backends[options.Backend.Type]
	if !ok {
		return nil, fmt.Errorf("there is no cache of type %q", options.Backend.Type)
	}
	backend, err := newBackend(options.Backend)
	if err != nil {
		return nil, err
	}
	log := cmp.Or(options.Log, slog.New(slog.DiscardHandler)).With("cache", options.Backend.Type)
	return &Cache{backend: backend, secret: []byte(options.Secret), log: log, closed: make(chan struct{})}, nil
}

// GetValue decodes an entry into a pointer.
func (c *Cache) GetValue(ctx context.Context, key Key, target any) error {
	var ciphertext []byte
	err := c.callBackend(ctx, func(ctx context.Context) (err error) {
		ciphertext, err = c.backend.getBytes(ctx, key.formatBackendKey())
		return err
	})
	if err != nil {
		return err
	}
	return c.decryptValue(key, ciphertext, target)
}

// SetValue stores a value for at least ttl, which is positive. Servers round it up,
// so a value that needs an exact expiry contains it.
func (c *Cache) SetValue(ctx context.Context, key Key, value any, ttl time.Duration) error {
	return c.writeValue(ctx, c.backend.setBytes, key, value, ttl)
}

// AddValue is SetValue for a key that has no entry, readable or not. Of several callers
// on any replicas, one gets true.
func (c *Cache) AddValue(ctx context.Context, key Key, value any, ttl time.Duration) (bool, error) {
	err := c.writeValue(ctx, c.backend.addBytes, key, value, ttl)
	if errors.Is(err, errExists) {
		return false, nil
	}
	return err == nil, err
}

// DeleteValue removes an entry, if there is one.
func (c *Cache) DeleteValue(ctx context.Context, key Key) error {
	return c.callBackend(ctx, func(ctx context.Context) error {
		return c.backend.deleteKey(ctx, key.formatBackendKey())
	})
}

// Close releases the cache's connections.
func (c *Cache) Close() (err error) {
	c.closeOnce.Do(func() {
		c.isUnavailable.Store(true)
		close(c.closed)
		err = c.backend.Close()
	})
	return err
}

// writeFunc is a backend's setBytes or addBytes.
type writeFunc func(ctx context.Context, key string, value []byte, ttl time.Duration) error

func (c *Cache) writeValue(ctx context.Context, write writeFunc, key Key, value any, ttl time.Duration) error {
	ciphertext, err := c.encryptValue(key, value)
	if err != nil {
		return err
	}
	if len(ciphertext) > maxValueBytes {
		return ErrCapacityExceeded
	}
	return c.callBackend(ctx, func(ctx context.Context) error {
		return write(ctx, key.formatBackendKey(), ciphertext, ttl)
	})
}

// callBackend makes one call to the backend. After a failure only the probe calls it,
// so a frozen server delays just the requests that were already waiting on it.
func (c *Cache) callBackend(ctx context.Context, call func(context.Context) error) error {
	if c.isUnavailable.Load() {
		return ErrUnavailable
	}
	err := call(context.WithoutCancel(ctx))
	if err == nil || errors.Is(err, ErrMiss) || errors.Is(err, errExists) || errors.Is(err, ErrCapacityExceeded) {
		return err
	}
	if c.isUnavailable.CompareAndSwap(false, true) {
		c.log.Warn("the cache failed and is bypassed until it recovers", "error", err)
		go c.probeUntilAvailable()
	}
	return ErrUnavailable
}

// probeUntilAvailable writes, because a server that is full or read-only still serves reads.
func (c *Cache) probeUntilAvailable() {
	for {
		select {
		case <-c.closed:
			return
		case <-time.After(probeInterval):
		}
		probeKey := NewKey("probe").formatBackendKey()
		if c.backend.setBytes(context.Background(), probeKey, []byte{valueFormat}, time.Second) == nil {
			c.isUnavailable.Store(false)
			c.log.Info("the cache has recovered")
			return
		}
	}
}

// encodeExpiry returns ttl as memcached and Couchbase take it: rounded up, for a clock that
// ticks once a second, and as a Unix time if it is over 30 days.
func encodeExpiry(ttl time.Duration) uint32 {
	seconds := int64(math.Ceil(ttl.Seconds())) + 1
	if seconds > 30*24*60*60 {
		seconds = min(time.Now().Unix()+seconds, math.MaxInt32)
	}
	return uint32(seconds)
}
