package cache

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"harbor/internal/config"
	"harbor/internal/testenv"
)

func openTestCache(t testing.TB, settings config.Cache, secret string) *Cache {
	t.Helper()
	c, err := OpenCache(Options{Backend: settings, Secret: secret})
	testenv.RequireNoError(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

// servers start a real server of each kind.
var servers = map[string]func(*testing.T) (config.Cache, *testenv.Server){
	"redis": func(t *testing.T) (config.Cache, *testenv.Server) {
		server := testenv.StartRedis(t)
		return config.Cache{Type: "redis", RedisURL: "redis://" + server.Addr}, server
	},
	"memcache": func(t *testing.T) (config.Cache, *testenv.Server) {
		server := testenv.StartMemcached(t)
		host, port, _ := net.SplitHostPort(server.Addr)
		number, _ := strconv.Atoi(port)
		return config.Cache{Type: "memcache", Memcache: config.Memcache{Host: host, Port: number}}, server
	},
}

func runOnEachBackend(t *testing.T, test func(*testing.T, *Cache)) {
	t.Run("in-memory", func(t *testing.T) { test(t, openTestCache(t, config.Cache{Type: InMemory}, "s")) })
	for name, start := range servers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			settings, _ := start(t)
			test(t, openTestCache(t, settings, "s"))
		})
	}
	t.Run("couchbase", func(t *testing.T) {
		getEnv := func(name string) string { return os.Getenv("HARBOR_TEST_CB_" + name) }
		if getEnv("HOST") == "" {
			t.Skip("HARBOR_TEST_CB_HOST is not set")
		}
		bucket := config.Couchbase{
			Host: getEnv("HOST"), Bucket: getEnv("BUCKET"), Username: getEnv("USERNAME"), Password: getEnv("PASSWORD"),
			Timeout: 10 * time.Second,
		}
		test(t, openTestCache(t, config.Cache{Type: "couchbase", Couchbase: bucket}, "s"))
	})
}

func newUniqueKey(t *testing.T) Key { return NewKey(t.Name(), time.Now().String()) }

func TestSetDeleteAndExpiry(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(t *testing.T, c *Cache) {
		ctx, key := t.Context(), newUniqueKey(t)
		var actual string
		testenv.RequireNoError(t, c.DeleteValue(ctx, key))
		testenv.RequireNoError(t, c.SetValue(ctx, key, "é\x00", time.Minute))
		if err := c.GetValue(ctx, key, &actual); err != nil || actual != "é\x00" {
			t.Fatalf("expected the stored value, actual %q, %v", actual, err)
		}
		testenv.RequireNoError(t, c.DeleteValue(ctx, key))
		if err := c.GetValue(ctx, key, &actual); !errors.Is(err, ErrMiss) {
			t.Fatalf("after a delete: expected ErrMiss, actual %v", err)
		}
		oversized := strings.Repeat("x", maxValueBytes)
		if err := c.SetValue(ctx, key, oversized, time.Minute); !errors.Is(err, ErrCapacityExceeded) {
			t.Fatalf("expected ErrCapacityExceeded, actual %v", err)
		}
		testenv.RequireNoError(t, c.SetValue(ctx, key, "expiring", 20*time.Millisecond))
		testenv.WaitUntil(t, "the value expires", func() bool {
			return errors.Is(c.GetValue(ctx, key, &actual), ErrMiss)
		})
	})
}

// Never regenerate these constants: replicas of different versions share a cache.
func TestFormat1ValueIsReadable(t *testing.T) {
	const (
		backendKey = "harbor:50326ddaaebbc112d7f65590ad6b794fac99a8aee6626751d318ce3e8336bcd7"
		ciphertext = "014d2a6fa0e5e8a724e97a1f3c4f9c1461822d61b3f667c17429e354d3dcb46459cc6059"
	)
	c := openTestCache(t, config.Cache{Type: InMemory}, "secret")
	value := testenv.MustValue(hex.DecodeString(ciphertext))
	testenv.RequireNoError(t, c.backend.setBytes(t.Context(), backendKey, value, time.Minute))
	var actual string
	if err := c.GetValue(t.Context(), NewKey("scope", "part"), &actual); err != nil || actual != "value" {
		t.Fatalf(`expected "value", actual %q, %v`, actual, err)
	}
}

func TestLongTTLsDoNotExpireEarly(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, c *Cache) {
		const day = 24 * time.Hour
		for _, ttl := range []time.Duration{30*day - time.Second, 30 * day, 40 * day, 100 * 365 * day} {
			key := newUniqueKey(t)
			testenv.RequireNoError(t, c.SetValue(t.Context(), key, 1, ttl))
			if err := c.GetValue(t.Context(), key, new(int)); err != nil {
				t.Errorf("TTL %s: %v", ttl, err)
			}
		}
	})
}

func TestOneConcurrentAddSucceeds(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, c *Cache) {
		key := newUniqueKey(t)
		var addedCount atomic.Int32
		var group sync.WaitGroup
		for i := range 16 {
			group.Go(func() {
				if added, err := c.AddValue(t.Context(), key, i, time.Minute); err != nil {
					t.Error(err)
				} else if added {
					addedCount.Add(1)
				}
			})
		}
		if group.Wait(); addedCount.Load() != 1 {
			t.Fatalf("expected 1 successful add, actual %d", addedCount.Load())
		}
	})
}

func TestCorruptValueIsUnreadableAndBlocksAdd(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, c *Cache) {
		ctx, key := t.Context(), newUniqueKey(t)
		testenv.RequireNoError(t, c.SetValue(ctx, key, "MARKER", time.Minute))
		raw, err := c.backend.getBytes(ctx, key.formatBackendKey())
		if err != nil || bytes.Contains(raw, []byte("MARKER")) {
			t.Fatalf("stored %q, %v", raw, err)
		}
		moved, _ := c.encryptValue(key.DeriveKey("other"), "MARKER")
		foreign, _ := (&Cache{secret: []byte("another")}).encryptValue(key, "MARKER")
		altered := [][]byte{moved, foreign, raw[:5], []byte(`"MARKER"`)}
		for i := range raw {
			flipped := bytes.Clone(raw)
			flipped[i] ^= 1
			altered = append(altered, flipped)
		}
		for _, value := range altered {
			testenv.RequireNoError(t, c.backend.setBytes(ctx, key.formatBackendKey(), value, time.Minute))
			if err := c.GetValue(ctx, key, new(string)); !errors.Is(err, ErrUnreadable) {
				t.Fatalf("%q: %v", value, err)
			}
		}
		if added, err := c.AddValue(ctx, key, "", time.Minute); added || err != nil {
			t.Fatalf("added over it: %v, %v", added, err)
		}
	})
}

func TestKeyPartBoundariesAreUnambiguous(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.String().Draw(t, "a"), rapid.StringN(1, -1, -1).Draw(t, "b")
		if NewKey("s", a+b, "") == NewKey("s", a, b) || NewKey(a+b) == NewKey(a, b) {
			t.Fatal("two keys collide")
		}
	})
}

func TestFullMemoryRejectsWithoutEvicting(t *testing.T) {
	m, _ := newMemory(config.Cache{})
	ctx, large := t.Context(), make([]byte, 1<<20)
	stored := 0
	for stored < 100 && m.setBytes(ctx, strconv.Itoa(stored), large, time.Minute) == nil {
		stored++
	}
	if _, err := m.getBytes(ctx, "0"); err != nil || stored > 32 {
		t.Fatalf("stored %d MiB; the first: %v", stored, err)
	}
	if err := m.addBytes(ctx, "claim", []byte("small"), time.Minute); err != nil {
		t.Fatalf("no capacity for a small value: %v", err)
	}
}

func TestBadRedisURLIsNotQuoted(t *testing.T) {
	_, err := OpenCache(Options{Backend: config.Cache{Type: "redis", RedisURL: "redis://u:MARKER@127.0.0.1:port"}})
	if err == nil || strings.Contains(err.Error(), "MARKER") {
		t.Fatal(err)
	}
}

func TestMemoLoadsOnceAcrossReplicas(t *testing.T) {
	for name, start := range servers {
		t.Run(name, func(t *testing.T) {
			settings, _ := start(t)
			key := newUniqueKey(t)
			var loadCount atomic.Int32
			loadValue := func(context.Context, *Entry[int32]) (*Entry[int32], error) {
				time.Sleep(50 * time.Millisecond)
				return &Entry[int32]{Value: loadCount.Add(1), RefreshAt: time.Now().Add(time.Minute)}, nil
			}
			var group sync.WaitGroup
			for range 3 {
				memo := &Memo[int32]{Shared: openTestCache(t, settings, "")}
				for range 10 {
					group.Go(func() {
						actual, err := memo.GetOrLoad(t.Context(), key, time.Minute, loadValue)
						if actual != 1 || err != nil {
							t.Errorf("expected the result of load 1, actual %d, %v", actual, err)
						}
					})
				}
			}
			group.Wait()
		})
	}
}

func newConstantLoader(value int) LoadFunc[int] {
	return func(context.Context, *Entry[int]) (*Entry[int], error) {
		return &Entry[int]{Value: value, RefreshAt: time.Now().Add(time.Minute)}, nil
	}
}

func TestMemoLoadsAfterLockTimeout(t *testing.T) {
	memo, key := &Memo[int]{Shared: openTestCache(t, config.Cache{Type: InMemory}, "")}, newUniqueKey(t)
	testenv.RequireNoError(t, memo.Shared.SetValue(t.Context(), key.DeriveKey("loading"), true, time.Hour))
	actual, err := memo.GetOrLoad(t.Context(), key, 30*time.Millisecond, newConstantLoader(7))
	if actual != 7 || err != nil {
		t.Fatalf("expected 7, actual %d, %v", actual, err)
	}
}
