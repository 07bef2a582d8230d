package cache

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"harbor/internal/config"
	"harbor/internal/storage/redisclient"
)

// redisBackend is Redis or Valkey.
type redisBackend struct {
	client  *redis.Client
	timeout time.Duration
}

func newRedis(settings config.Cache) (backend, error) {
	options, err := redisclient.ParseOptions("REDIS_URL", settings.RedisURL)
	if err != nil {
		return nil, err
	}
	timeout := defaultTimeout
	if options.ReadTimeout > 0 {
		timeout = options.ReadTimeout
	}
	return &redisBackend{redis.NewClient(options), timeout}, nil
}

func (r *redisBackend) getBytes(ctx context.Context, key string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	value, err := r.client.Get(ctx, key).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, ErrMiss
	}
	return value, err
}

func (r *redisBackend) setBytes(ctx context.Context, key string, value []byte, ttl time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	return r.client.Set(ctx, key, value, ttl).Err()
}

func (r *redisBackend) addBytes(ctx context.Context, key string, value []byte, ttl time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	added, err := r.client.SetNX(ctx, key, value, ttl).Result()
	if err == nil && !added {
		return errExists
	}
	return err
}

func (r *redisBackend) deleteKey(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	return r.client.Del(ctx, key).Err()
}

func (r *redisBackend) Close() error { return r.client.Close() }
