//go:build unix

package replicas

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

// executeScript runs a script. A failed run, or a failed call within it, is an error too.
func executeScript(ctx context.Context, g *harness.Gateway, bearer, service, code string) (harness.Result, error) {
	result, err := g.TryTool(ctx, bearer, "api_execute", object{"service": service, "code": code})
	if err == nil && result.IsError {
		err = fmt.Errorf("the run failed: %s", result.Text)
	}
	return result, err
}

// buildRequestScript is a script that returns the data of one call, and throws unless that succeeds.
func buildRequestScript(method, path string) string {
	return fmt.Sprintf(`const r = await api.request({method: %q, path: %q}); `+
		`if (!r.ok) throw new Error(JSON.stringify(r)); return r.data`, method, path)
}

// loadGenerator runs closed-loop clients. An error fails the test.
type loadGenerator struct {
	t       testing.TB
	stopped atomic.Bool
	clients sync.WaitGroup

	mu      sync.Mutex
	samples samples
}

// startLoad passes a unique sequence number to each call of send.
func startLoad(t testing.TB, clients int, send func(n int) error) *loadGenerator {
	l := &loadGenerator{t: t}
	var next atomic.Int64
	for range clients {
		l.clients.Go(func() {
			for !l.stopped.Load() {
				start := time.Now()
				if err := send(int(next.Add(1))); err != nil {
					if t.Context().Err() == nil {
						t.Error(err)
					}
					return
				}
				l.mu.Lock()
				l.samples = append(l.samples, sample{start, time.Since(start)})
				l.mu.Unlock()
			}
		})
	}
	t.Cleanup(func() { l.stopClients() })
	return l
}

func (l *loadGenerator) countResponses() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.samples)
}

// waitForResponses blocks until n more requests have completed.
func (l *loadGenerator) waitForResponses(n int) {
	l.t.Helper()
	expected := l.countResponses() + n
	testenv.WaitUntil(l.t, "more requests have completed", func() bool {
		return l.t.Failed() || l.countResponses() >= expected
	})
}

func (l *loadGenerator) stopClients() samples {
	l.stopped.Store(true)
	l.clients.Wait()
	return l.samples
}

type sample struct {
	start   time.Time
	latency time.Duration
}

type samples []sample

// filterByStart returns the samples that started within duration after from.
func (s samples) filterByStart(from time.Time, duration time.Duration) samples {
	return slices.DeleteFunc(slices.Clone(s), func(one sample) bool {
		return one.start.Before(from) || one.start.After(from.Add(duration))
	})
}

// getPercentile returns the pth percentile of latency, in milliseconds.
func (s samples) getPercentile(b *testing.B, p int) float64 {
	if len(s) == 0 {
		b.Fatal("no request began in the span being measured")
	}
	sorted := slices.SortedFunc(slices.Values(s), func(a, b sample) int { return int(a.latency - b.latency) })
	return toMilliseconds(sorted[(len(sorted)-1)*p/100].latency)
}

func toMilliseconds(fixture time.Duration) float64 { return fixture.Seconds() * 1000 }
