package idempotency

import (
	"errors"
	"log/slog"
	"sync"

	"harbor/internal/config"
	"harbor/internal/storage/cache"
)

// listCacheTypes says, for each type of "idempotency" block, whether it keeps anything.
func listCacheTypes() map[string]bool {
	all := map[string]bool{"noop": false}
	for kind := range cache.ListTypes() {
		all[kind] = true
	}
	return all
}

// Caches opens each kind of cache when a service first asks for it. One Caches
// serves the gateway's whole lifetime, so that records survive a reload.
type Caches struct {
	settings *config.Settings
	log      *slog.Logger

	mu   sync.Mutex
	open map[string]*cache.Cache
}

// NewCaches connects to nothing. log may be nil.
func NewCaches(settings *config.Settings, log *slog.Logger) *Caches {
	return &Caches{settings: settings, log: log, open: map[string]*cache.Cache{}}
}

// Close releases every connection.
func (c *Caches) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for _, opened := range c.open {
		errs = append(errs, opened.Close())
	}
	return errors.Join(errs...)
}

func (c *Caches) getCache(kind string) (*cache.Cache, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open[kind] == nil {
		settings := c.settings.IdempotencyCache
		settings.Type = kind
		opened, err := cache.OpenCache(cache.Options{Backend: settings, Secret: c.settings.SecretKey, Log: c.log})
		if err != nil {
			return nil, err
		}
		if c.log != nil && c.settings.SecretKey == "" && kind != cache.InMemory {
			c.log.Warn("give every replica the same HARBOR_SECRET_KEY; without it, someone who has access to the " +
				"idempotency cache and can reproduce a write can read or forge its stored response")
		}
		c.open[kind] = opened
	}
	return c.open[kind], nil
}

// NewGuard returns a service's guard, or nil if its idempotency is off.
func NewGuard(service *config.Service, caches *Caches) (*Guard, error) {
	settings := struct {
		TTL int `json:"idempotencyKeyTtlMs" range:"1,"`
	}{TTL: 600_000}
	on, err := config.SelectStrategy(service.Idempotency, listCacheTypes())
	if err != nil {
		return nil, err
	}
	if err := service.Idempotency.DecodeSettings(&settings); err != nil || !on {
		return nil, err
	}
	records, err := caches.getCache(service.Idempotency.Type)
	if err != nil {
		return nil, service.Idempotency.NewKeyError("type", "%v", err)
	}
	local, err := caches.getCache(cache.InMemory)
	if err != nil {
		return nil, err
	}
	return &Guard{cache: records, local: local, ttl: config.FromMilliseconds(settings.TTL),
		sendTimeout: service.GetRequestTimeout()}, nil
}
