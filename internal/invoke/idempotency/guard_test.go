package idempotency

import (
	"errors"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
	"harbor/internal/upstream"
)

var inMemory = config.Cache{Type: "in-memory"}

// newReplicaGuard is a guard with connections of its own.
func newReplicaGuard(t testing.TB, cache config.Cache, secret string) *Guard {
	t.Helper()
	caches := NewCaches(&config.Settings{IdempotencyCache: cache, SecretKey: secret}, nil)
	t.Cleanup(func() { caches.Close() })
	service := config.NewService("s")
	service.Idempotency.Type = cache.Type
	g, err := NewGuard(service, caches)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func startRedisCache(t *testing.T) (config.Cache, *testenv.Server) {
	server := testenv.StartRedis(t)
	return config.Cache{Type: "redis", RedisURL: "redis://" + server.Addr}, server
}

func startMemcachedCache(t *testing.T) (config.Cache, *testenv.Server) {
	server := testenv.StartMemcached(t)
	host, port, _ := net.SplitHostPort(server.Addr)
	number, _ := strconv.Atoi(port)
	return config.Cache{Type: "memcache", Memcache: config.Memcache{Host: host, Port: number}}, server
}

var servers = map[string]func(*testing.T) (config.Cache, *testenv.Server){"redis": startRedisCache,
	"memcache": startMemcachedCache}

func newWrite(script string) Write {
	return Write{Caller: "c", Service: "s", Script: script,
		Request: &upstream.Request{Method: http.MethodPost, URL: "http://127.0.0.1/x", Body: []byte("{}")}}
}

const created = `{"id":9007199254740993}`

func respondWith(status int) func(string) (*upstream.Response, error) {
	return func(string) (*upstream.Response, error) {
		return &upstream.Response{Status: status, Data: jsontree.MustParse(created)}, nil
	}
}

// requireOutcome sends a write and checks its outcome, given as words.
func requireOutcome(t *testing.T, g *Guard, w Write, send func(string) (*upstream.Response, error),
	expected string) Result {
	t.Helper()
	var actual []string
	result, err := g.SendOnce(t.Context(), w, func(key string) (*upstream.Response, error) {
		actual = append(actual, "sent")
		return send(key)
	})
	if result.Replayed {
		actual = append(actual, "replayed")
	}
	if result.Unprotected {
		actual = append(actual, "unprotected")
	}
	if apierror.GetKind(err) == apierror.OutcomeUnknown {
		actual = append(actual, "unknown")
	}
	if strings.Join(actual, " ") != expected {
		t.Errorf("actual %v (%v), expected %s", actual, err, expected)
	}
	return result
}

func TestOnlyTheSameWriteIsReplayed(t *testing.T) {
	for name, change := range map[string]func(*Write){
		"caller":     func(w *Write) { w.Caller = "d" },
		"service":    func(w *Write) { w.Service = "t" },
		"occurrence": func(w *Write) { w.Occurrence = 1 },
		"method":     func(w *Write) { w.Request.Method = http.MethodPut },
		"url":        func(w *Write) { w.Request.URL += "?a" },
		"body":       func(w *Write) { w.Request.Body = nil },
		"header":     func(w *Write) { w.Request.Header = http.Header{"If-Match": {"1"}} },
	} {
		t.Run(name, func(t *testing.T) {
			g, other := newReplicaGuard(t, inMemory, ""), newWrite("a")
			change(&other)
			requireOutcome(t, g, newWrite("a"), respondWith(201), "sent")
			requireOutcome(t, g, other, respondWith(201), "sent")
			requireOutcome(t, g, other, nil, "replayed")
			if response := requireOutcome(t, g, newWrite("a"), nil, "replayed").Response; response.Status != 201 ||
				response.Data.GetRaw() != created {
				t.Fatalf("replayed %+v", response)
			}
		})
	}
}

func TestOnlyWritesWithoutEffectReleaseTheirRecord(t *testing.T) {
	fail := func(err error) func(string) (*upstream.Response, error) {
		return func(string) (*upstream.Response, error) { return nil, err }
	}
	for _, c := range []struct {
		first func(string) (*upstream.Response, error)
		then  string
	}{
		{respondWith(422), "sent"},
		{fail(apierror.New(apierror.UpstreamFailure, "").WithUnsent(true)), "sent"},
		{respondWith(502), "replayed"},
		{fail(errors.New("timeout")), "unknown"},
	} {
		g := newReplicaGuard(t, inMemory, "")
		requireOutcome(t, g, newWrite("a"), c.first, "sent")
		requireOutcome(t, g, newWrite("a"), respondWith(200), c.then)
	}
}

func TestWriteFromAnotherScriptInvalidatesRecords(t *testing.T) {
	g, keys := newReplicaGuard(t, inMemory, ""), map[string]bool{}
	send := func(key string) (*upstream.Response, error) {
		keys[key] = true
		return respondWith(200)(key)
	}
	for _, script := range []string{"pause", "unpause", "pause", "unpause", "pause"} {
		requireOutcome(t, g, newWrite(script), send, "sent")
		requireOutcome(t, g, newWrite(script), nil, "replayed")
	}
	if len(keys) != 5 {
		t.Fatalf("the upstream saw %d keys, and would drop the rest", len(keys))
	}
	requireOutcome(t, g, newWrite("rejected"), respondWith(400), "sent")
	requireOutcome(t, g, newWrite("pause"), nil, "replayed")

	// Another write of the first script does not bring its older responses back.
	second := newWrite("pause")
	second.Occurrence = 1
	requireOutcome(t, g, newWrite("unpause"), send, "sent")
	requireOutcome(t, g, second, send, "sent")
	requireOutcome(t, g, newWrite("pause"), send, "sent")
}

func TestRecordsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newReplicaGuard(t, inMemory, "")
		go requireOutcome(t, g, newWrite("a"), func(key string) (*upstream.Response, error) {
			time.Sleep(20 * time.Second)
			return respondWith(200)(key)
		}, "sent")
		synctest.Wait()
		requireOutcome(t, g, newWrite("a"), nil, "unknown")
		time.Sleep(9 * time.Minute)
		requireOutcome(t, g, newWrite("a"), nil, "replayed")
		time.Sleep(2 * time.Minute)
		requireOutcome(t, g, newWrite("a"), respondWith(200), "sent")
	})
}

func TestReplicasSendConcurrentDuplicatesOnce(t *testing.T) {
	for name, start := range servers {
		t.Run(name, func(t *testing.T) {
			cache, _ := start(t)
			replicas := []*Guard{newReplicaGuard(t, cache, ""), newReplicaGuard(t, cache, ""),
				newReplicaGuard(t, cache, "")}
			// From the third round on, the duplicates race to replace an invalidated record.
			for round := range 12 {
				var sends atomic.Int32
				var all sync.WaitGroup
				for i := range 18 {
					all.Go(func() {
						w := newWrite(strconv.Itoa(round % 2))
						w.Occurrence = i % 2
						result, err := replicas[i%3].SendOnce(t.Context(), w,
							func(key string) (*upstream.Response, error) {
								sends.Add(1)
								time.Sleep(5 * time.Millisecond)
								return respondWith(201)(key)
							})
						if err != nil || result.Response.Data.GetRaw() != created {
							t.Errorf("actual %+v, %v", result, err)
						}
					})
				}
				if all.Wait(); sends.Load() != 2 {
					t.Fatalf("round %d: %d sends of 2 writes", round, sends.Load())
				}
			}
		})
	}
}

func TestUnreadableRecordIsNotSentAgain(t *testing.T) {
	cache, _ := startRedisCache(t)
	requireOutcome(t, newReplicaGuard(t, cache, "old key"), newWrite("a"), respondWith(200), "sent")
	requireOutcome(t, newReplicaGuard(t, cache, "new key"), newWrite("a"), nil, "unknown")
}

func TestLargeResponses(t *testing.T) {
	large := func(string) (*upstream.Response, error) {
		return &upstream.Response{Status: 201, Bytes: make([]byte, 1<<20)}, nil
	}
	for name, then := range map[string]string{"redis": "replayed", "memcache": "unknown"} {
		cache, _ := servers[name](t)
		g := newReplicaGuard(t, cache, "")
		if response := requireOutcome(t, g, newWrite("a"), large, "sent").Response; len(response.Bytes) != 1<<20 {
			t.Fatal("the first run lost its response")
		}
		requireOutcome(t, g, newWrite("a"), nil, then)
	}
}

func BenchmarkFirstWrite(b *testing.B) {
	g, send := newReplicaGuard(b, inMemory, ""), respondWith(200)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		_, _ = g.SendOnce(b.Context(), newWrite(strconv.Itoa(i)), send)
	}
}
