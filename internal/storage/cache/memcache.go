package cache

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strconv"
	"time"

	"github.com/bradfitz/gomemcache/memcache"

	"harbor/internal/config"
)

// maxMemcacheValueBytes leaves space for the key within memcached's default 1 MiB item.
const maxMemcacheValueBytes = 1<<20 - 1<<10

type memcacheBackend struct{ client *memcache.Client }

func newMemcache(settings config.Cache) (backend, error) { //nolint:unparam // the table sets the signature
	s := settings.Memcache
	client := memcache.NewFromSelector(hostPort(net.JoinHostPort(s.Host, strconv.Itoa(s.Port))))
	client.Timeout = cmp.Or(s.Timeout, defaultTimeout)
	client.MaxIdleConns = 64
	return memcacheBackend{client}, nil
}

func (m memcacheBackend) getBytes(_ context.Context, key string) ([]byte, error) {
	item, err := m.client.Get(key)
	if err != nil {
		return nil, m.translateError(err)
	}
	return item.Value, nil
}

func (m memcacheBackend) setBytes(_ context.Context, key string, value []byte, ttl time.Duration) error {
	return m.writeItem(m.client.Set, key, value, ttl)
}

func (m memcacheBackend) addBytes(_ context.Context, key string, value []byte, ttl time.Duration) error {
	return m.writeItem(m.client.Add, key, value, ttl)
}

func (m memcacheBackend) deleteKey(_ context.Context, key string) error {
	if err := m.client.Delete(key); !errors.Is(err, memcache.ErrCacheMiss) {
		return m.translateError(err)
	}
	return nil
}

func (m memcacheBackend) Close() error { return m.client.Close() }

func (m memcacheBackend) writeItem(
	command func(*memcache.Item) error, key string, value []byte, ttl time.Duration,
) error {
	if len(value) > maxMemcacheValueBytes {
		return ErrCapacityExceeded
	}
	return m.translateError(command(&memcache.Item{Key: key, Value: value, Expiration: int32(encodeExpiry(ttl))}))
}

func (m memcacheBackend) translateError(err error) error {
	switch {
	case errors.Is(err, memcache.ErrCacheMiss):
		return ErrMiss
	case errors.Is(err, memcache.ErrNotStored):
		return errExists
	case err != nil:
		// This drops only idle connections, which would each fail in turn.
		_ = m.client.Close()
	}
	return err
}

// hostPort is one server, looked up at each dial. The client's own list
// resolves names once, at start-up.
type hostPort string

func (h hostPort) Network() string                     { return "tcp" }
func (h hostPort) String() string                      { return string(h) }
func (h hostPort) PickServer(string) (net.Addr, error) { return h, nil }
func (h hostPort) Each(f func(net.Addr) error) error   { return f(h) }
