package service

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"harbor/internal/config"
	"harbor/internal/testenv"
	"harbor/internal/upstream"
)

type closeCounter struct {
	upstream.Upstream
	closeCount int
}

func (c *closeCounter) Close() error {
	c.closeCount++
	return nil
}

func newCountedResult(name string) (LoadResult, *closeCounter) {
	counter := &closeCounter{}
	return LoadResult{Name: name, Service: &Service{Config: config.NewService(name), Upstream: counter}}, counter
}

func TestServiceIsClosedWithItsLastSnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		removed, removedCounter := newCountedResult("removed")
		retained, retainedCounter := newCountedResult("retained")
		assertCloseCounts := func(step string, expected [2]int) {
			synctest.Wait()
			if actual := [2]int{removedCounter.closeCount, retainedCounter.closeCount}; actual != expected {
				t.Errorf("after %s: close counts = %v, expected %v", step, actual, expected)
			}
		}
		registry := NewRegistry(nil)
		registry.PublishSnapshot([]LoadResult{removed, retained}, nil)
		pinned := testenv.MustValue(registry.AcquireSnapshot(t.Context()))
		registry.PublishSnapshot([]LoadResult{retained}, nil)
		assertCloseCounts("PublishSnapshot", [2]int{0, 0})
		pinned.Release()
		assertCloseCounts("Release", [2]int{1, 0})
		registry.Close()
		assertCloseCounts("Close", [2]int{1, 1})
	})
}

func TestAcquireSnapshotWaitsForFirstSnapshot(t *testing.T) {
	for expected, endWait := range map[error]func(*Registry, context.CancelFunc){
		nil:              func(r *Registry, _ context.CancelFunc) { r.PublishSnapshot(nil, nil) },
		ErrClosed:        func(r *Registry, _ context.CancelFunc) { r.Close() },
		context.Canceled: func(_ *Registry, cancel context.CancelFunc) { cancel() },
	} {
		synctest.Test(t, func(t *testing.T) {
			registry := NewRegistry(nil)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			errs := make(chan error)
			go func() {
				_, err := registry.AcquireSnapshot(ctx)
				errs <- err
			}()
			synctest.Wait()
			endWait(registry, cancel)
			if actual := <-errs; !errors.Is(actual, expected) {
				t.Errorf("error = %v, expected %v", actual, expected)
			}
		})
	}
}
