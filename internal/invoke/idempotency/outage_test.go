//go:build unix

package idempotency

import (
	"errors"
	"syscall"
	"testing"

	"harbor/internal/storage/cache"
	"harbor/internal/testenv"
)

func TestWritesContinueDuringCacheOutage(t *testing.T) {
	for name, start := range servers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			settings, server := start(t)
			g := newReplicaGuard(t, settings, "")
			signal := func(signal syscall.Signal, down bool) {
				if err := server.Process.Signal(signal); err != nil {
					t.Fatal(err)
				}
				testenv.WaitUntil(t, "the cache notices "+signal.String(), func() bool {
					return errors.Is(g.cache.GetValue(t.Context(), cache.Key{}, new(int)), cache.ErrUnavailable) == down
				})
			}
			requireOutcome(t, g, newWrite("pause"), respondWith(200), "sent")
			signal(syscall.SIGSTOP, true)
			requireOutcome(t, g, newWrite("unpause"), respondWith(200), "sent unprotected")
			signal(syscall.SIGCONT, false)
			requireOutcome(t, g, newWrite("pause"), respondWith(200), "sent")
			requireOutcome(t, g, newWrite("pause"), nil, "replayed")
			signal(syscall.SIGKILL, true)
			requireOutcome(t, g, newWrite("unpause"), respondWith(200), "sent unprotected")
		})
	}
}
