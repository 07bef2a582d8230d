package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"harbor/internal/storage/redisclient"
)

const (
	redisPrefix  = "harbor:store:v1:"
	redisTimeout = time.Second
)

// applyChangesScript takes an Op, an old value, a new value and a TTL for each key. It returns 0 on a conflict.
const applyChangesScript = `
local swap, extend, delete, compareAndDelete = '0', '2', '3', '4'
for i, key in ipairs(KEYS) do
	local op, old = ARGV[4*i-3], ARGV[4*i-2]
	if op == swap and (redis.call('GET', key) or '') ~= old then return 0 end
	if op == compareAndDelete and redis.call('GET', key) ~= old then return 0 end
end
for i, key in ipairs(KEYS) do
	local op = ARGV[4*i-3]
	if op == extend then
		redis.call('PEXPIRE', key, ARGV[4*i])
	elseif op == delete or op == compareAndDelete then
		redis.call('DEL', key)
	else
		redis.call('SET', key, ARGV[4*i-1], 'PX', ARGV[4*i])
	end
end
return 1`

// redisStore is a Store in Redis or Valkey, for replicas.
type redisStore struct{ client *redis.Client }

func newRedisStore(url string) (Store, error) {
	options, err := redisclient.ParseOptions("HARBOR_STORE", url)
	if err != nil {
		return nil, err
	}
	options.DialTimeout = cmp.Or(options.DialTimeout, redisTimeout)
	options.ReadTimeout = cmp.Or(options.ReadTimeout, redisTimeout)
	return redisStore{redis.NewClient(options)}, nil
}

func (r redisStore) GetRecord(ctx context.Context, key string) ([]byte, error) {
	var value []byte
	err := r.runWithRetry(func() (err error) {
		value, err = r.client.Get(ctx, redisPrefix+key).Bytes()
		return err
	})
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return value, err
}

// ListKeys scans the whole keyspace for each page, since Redis does not order its keys.
func (r redisStore) ListKeys(ctx context.Context, query KeyQuery) ([]string, error) {
	globEscaper := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
	var keys []string
	err := r.runWithRetry(func() error {
		scan := r.client.Scan(ctx, 0, globEscaper.Replace(redisPrefix+query.Prefix)+"*", 1000).Iterator()
		for key := range scan.Vals(ctx) {
			if key > redisPrefix+query.After && !strings.HasPrefix(key, redisHistoryPrefix) {
				keys = append(keys, strings.TrimPrefix(key, redisPrefix))
			}
		}
		return scan.Err()
	})
	slices.Sort(keys)
	keys = slices.Compact(keys) // a scan may repeat a key
	if query.Limit > 0 {
		keys = keys[:min(len(keys), query.Limit)]
	}
	return keys, err
}

func (r redisStore) ApplyChanges(ctx context.Context, changes ...Change) error {
	var keys []string
	var args []any
	for _, change := range changes {
		keys = append(keys, redisPrefix+change.Key)
		args = append(args, int(change.Op), change.Old, change.New, max(change.TTL.Milliseconds(), 1))
	}
	var result *redis.Cmd
	err := r.runWithRetry(func() error {
		conn := r.client.Conn()
		defer conn.Close()
		// The eviction policy can be changed while Harbor runs. The check also shows that conn is open.
		if err := checkRedisConfig(ctx, conn.Pipeline()); err != nil {
			return err
		}
		result = conn.Eval(ctx, applyChangesScript, keys, args...)
		return nil // the script may have run, so it is not retried
	})
	if err != nil {
		return err
	}
	swapped, err := result.Bool()
	if err == nil && !swapped {
		return ErrConflict
	}
	return normalizeTimeout(err)
}

func (r redisStore) CheckConfig(ctx context.Context) error {
	return r.runWithRetry(func() error { return checkRedisConfig(ctx, r.client.Pipeline()) })
}

// checkRedisConfig reads INFO, since managed services disable CONFIG.
func checkRedisConfig(ctx context.Context, pipeline redis.Pipeliner) error {
	memory, cluster := redis.NewInfoCmd(ctx, "info", "memory"), redis.NewInfoCmd(ctx, "info", "cluster")
	_ = pipeline.BatchProcess(ctx, memory, cluster) // queuing cannot fail
	_, err := pipeline.Exec(ctx)
	if redis.IsPermissionError(err) {
		return fmt.Errorf("%w: its Redis user may not run INFO, which reports the eviction policy; "+
			"add +info to its ACL", ErrUnsafeConfig)
	}
	if err != nil {
		return err
	}
	if cluster.Item("Cluster", "cluster_enabled") == "1" {
		return fmt.Errorf("%w: it is a Redis Cluster, which cannot update a run's keys atomically; "+
			"use a Redis with cluster-enabled no", ErrUnsafeConfig)
	}
	if policy := memory.Item("Memory", "maxmemory_policy"); policy != "" && policy != "noeviction" {
		return fmt.Errorf("%w: its Redis has maxmemory-policy %s, which evicts paused runs; "+
			"set maxmemory-policy noeviction", ErrUnsafeConfig, policy)
	}
	return nil
}

func (r redisStore) Close() error { return r.client.Close() }
