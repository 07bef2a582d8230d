//go:build unix

package cache

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"harbor/internal/testenv"
)

// countingBackend counts the reads that reach a server.
type countingBackend struct {
	backend
	readCount atomic.Int32
}

func (c *countingBackend) getBytes(ctx context.Context, key string) ([]byte, error) {
	c.readCount.Add(1)
	return c.backend.getBytes(ctx, key)
}

func TestOutageFailsNoRequest(t *testing.T) {
	t.Parallel()
	for name, start := range servers {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
			t.Run(name+" "+signal.String(), func(t *testing.T) {
				t.Parallel()
				settings, server := start(t)
				ctx, c := t.Context(), openTestCache(t, settings, "")
				counted := &countingBackend{backend: c.backend}
				c.backend = counted
				key := NewKey("stored")
				testenv.RequireNoError(t, c.SetValue(ctx, key, 1, time.Hour))
				testenv.RequireNoError(t, server.Process.Signal(signal))
				testenv.WaitUntil(t, "the cache is unavailable", func() bool {
					return errors.Is(c.GetValue(ctx, key, new(int)), ErrUnavailable)
				})

				memo, before := &Memo[int]{Shared: c}, counted.readCount.Load()
				for i := range 200 {
					actual, err := memo.GetOrLoad(ctx, NewKey(strconv.Itoa(i)), time.Minute, newConstantLoader(i))
					if actual != i || err != nil {
						t.Fatal(actual, err)
					}
				}
				if readCount := counted.readCount.Load() - before; readCount != 0 {
					t.Fatalf("%d requests waited on a server known to be down", readCount)
				}
				if signal == syscall.SIGSTOP {
					testenv.RequireNoError(t, server.Process.Signal(syscall.SIGCONT))
					testenv.WaitUntil(t, "the cache recovers", func() bool {
						return c.GetValue(ctx, key, new(int)) == nil
					})
				}
			})
		}
	}
}
