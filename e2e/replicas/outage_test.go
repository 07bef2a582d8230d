//go:build unix

package replicas

import (
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

// outage is one way for a cache to fail.
type outage struct {
	name   string
	start  func(testing.TB) (*testenv.Server, []string)
	signal syscall.Signal
	// mayPause gives the service an approval rule, so that every run looks in the store too.
	mayPause bool
}

var outages = []outage{
	{"redis/killed", startRedisCache, syscall.SIGKILL, false},
	{"redis/frozen", startRedisCache, syscall.SIGSTOP, false},
	{"redis-as-store-too/killed", startRedisCache, syscall.SIGKILL, true},
	{"redis-as-store-too/frozen", startRedisCache, syscall.SIGSTOP, true},
	{"memcached/killed", startMemcachedCache, syscall.SIGKILL, false},
	{"memcached/frozen", startMemcachedCache, syscall.SIGSTOP, false},
}

func startRedisCache(t testing.TB) (*testenv.Server, []string) {
	server := testenv.StartRedis(t)
	url := "redis://" + server.Addr
	return server, []string{
		"REDIS_URL=" + url, "HARBOR_STORE=" + url, "TOKEN_CACHE_TYPE=redis", "IDEMPOTENCY_TYPE=redis",
	}
}

func startMemcachedCache(t testing.TB) (server *testenv.Server, env []string) {
	server = testenv.StartMemcached(t)
	host, port, _ := net.SplitHostPort(server.Addr)
	for _, use := range []string{"TOKEN_CACHE", "IDEMPOTENCY"} {
		env = append(env, use+"_TYPE=memcache", use+"_MEMCACHE_HOST="+host, use+"_MEMCACHE_PORT="+port)
	}
	return server, env
}

// outageFixture is a gateway under a load in which every request uses both caches:
// it has a new token and sends a write with an idempotency key.
type outageFixture struct {
	*loadGenerator
	cache *testenv.Server
	// protected and degraded count the writes by what their results said.
	protected, degraded atomic.Int64
}

func (o outage) startFixture(t testing.TB) *outageFixture {
	cache, env := o.start(t)
	config := object{"auth": newProvider(t).buildIntrospectionConfig()}
	if o.mayPause {
		config["policy"] = object{"rules": []object{{"name": "ask-first", "when": "destructive", "effect": "approve"}}}
	}
	api := newUpstream(t)
	g := harness.NewWorkspace(t, api.addService(nil, "shop", config), append(env, secretKey)...).
		ServeGateway()
	fixture := &outageFixture{cache: cache}
	fixture.loadGenerator = startLoad(t, 8, func(n int) error {
		result, err := sendOrder(t, g, fmt.Sprint(n))
		switch {
		case o.mayPause && result.IsError && strings.Contains(result.Text, "HARBOR_STORE"):
			// Without its store, a run that may pause cannot tell that it repeats a paused one.
			sentCount := api.countRequests(fmt.Sprint("/orders/", n))
			if sentCount != 0 || !strings.Contains(result.Text, `"code":"OVERLOADED","retryable":true`) {
				return fmt.Errorf("order %d: expected a retryable OVERLOADED and no request, actual %d requests and %s",
					n, sentCount, result.Text)
			}
			fixture.degraded.Add(1)
		case err != nil || result.Text != `{"count":1}`:
			return fmt.Errorf("order %d: unexpected result %s, %w", n, result.Text, err)
		case strings.Contains(result.Notes, "unprotected"):
			fixture.degraded.Add(1)
		default:
			fixture.protected.Add(1)
		}
		return nil
	})
	testenv.WaitUntil(t, "the cache is in use", func() bool { return fixture.protected.Load() >= 40 })
	return fixture
}

func TestCacheOutageFailsNoRequest(t *testing.T) {
	for _, o := range outages {
		t.Run(o.name, func(t *testing.T) {
			fixture := o.startFixture(t)
			expected := fixture.degraded.Load() + 60
			testenv.RequireNoError(t, fixture.cache.Process.Signal(o.signal))
			testenv.WaitUntil(t, "requests complete without the cache", func() bool {
				return t.Failed() || fixture.degraded.Load() >= expected
			})
			if o.signal == syscall.SIGSTOP {
				expected = fixture.protected.Load() + 20
				testenv.RequireNoError(t, fixture.cache.Process.Signal(syscall.SIGCONT))
				testenv.WaitUntil(t, "the cache is in use again", func() bool {
					return t.Failed() || fixture.protected.Load() >= expected
				})
			}
			fixture.stopClients()
		})
	}
}

// BenchmarkCacheOutage is for -benchtime=1x. recovery-ms is the time from the
// fault to the last response that took over twice as long as any before the
// fault; after/before-p99 compares the second and third seconds with before.
func BenchmarkCacheOutage(b *testing.B) {
	const duration = 2 * time.Second
	for _, o := range outages {
		b.Run(o.name, func(b *testing.B) {
			for b.Loop() {
				fixture := o.startFixture(b)
				time.Sleep(duration)
				fault := time.Now()
				testenv.RequireNoError(b, fixture.cache.Process.Signal(o.signal))
				time.Sleep(time.Second + duration)
				all := fixture.stopClients()

				// This leaves out the requests that the fault caught in flight.
				before := all.filterByStart(fault.Add(-duration), duration*3/4)
				limit := 2 * before.getPercentile(b, 100)
				var recovery time.Duration
				for _, s := range all {
					if toMilliseconds(s.latency) > limit {
						recovery = max(recovery, s.start.Add(s.latency).Sub(fault))
					}
				}
				b.ReportMetric(toMilliseconds(recovery), "recovery-ms")
				b.ReportMetric(before.getPercentile(b, 99), "before-p99-ms")
				b.ReportMetric(all.filterByStart(fault.Add(time.Second), duration).
					getPercentile(b, 99)/before.getPercentile(b, 99), "after/before-p99")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
