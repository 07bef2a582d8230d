// Package service holds the services being served, as immutable snapshots.
//
// A request pins the current Snapshot and sees it through a View. A service is closed when the last
// snapshot that contains it is released. Package loader builds the services and publishes them.
package service

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
)

// ErrClosed is the error for a request that arrives during shutdown.
var ErrClosed = errors.New("the gateway is shutting down")

// Registry holds the current snapshot. It is safe for concurrent use.
type Registry struct {
	log     *slog.Logger
	current atomic.Pointer[Snapshot]
	// ready is closed by the first PublishSnapshot or by Close.
	ready     chan struct{}
	markReady func()

	// retirements counts the upstreams being closed. retireMutex keeps a late Release from adding to it
	// while Close waits on it.
	retirements sync.WaitGroup
	retireMutex sync.Mutex
}

// NewRegistry returns a registry that has no snapshot yet. log may be nil.
func NewRegistry(log *slog.Logger) *Registry {
	r := &Registry{log: cmp.Or(log, slog.New(slog.DiscardHandler)), ready: make(chan struct{})}
	r.markReady = sync.OnceFunc(func() { close(r.ready) })
	return r
}

// PublishSnapshot replaces the current snapshot, and takes ownership of the services in results. Their
// identifiers must be distinct, and directory must have each one's authenticator. Do not call it after Close.
func (r *Registry) PublishSnapshot(results []LoadResult, directory BearerAuthenticator) {
	r.replaceSnapshot(newSnapshot(r, results, directory))
}

func (r *Registry) replaceSnapshot(next *Snapshot) {
	previous := r.current.Swap(next)
	r.markReady()
	if previous != nil {
		previous.Release()
	}
}

// IsReady reports whether there is a current snapshot.
func (r *Registry) IsReady() bool { return r.current.Load() != nil }

// AcquireSnapshot pins the current snapshot, waiting for the first one until ctx ends.
func (r *Registry) AcquireSnapshot(ctx context.Context) (*Snapshot, error) {
	if !r.IsReady() {
		select {
		case <-r.ready:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	for {
		snapshot := r.current.Load()
		if snapshot == nil {
			return nil, ErrClosed
		}
		if snapshot.tryPin() {
			return snapshot, nil
		}
	}
}

// RetireService closes a service that is in no snapshot. It does so in the background, so that no
// request waits for a subprocess to exit.
func (r *Registry) RetireService(service *Service) {
	r.retireMutex.Lock()
	defer r.retireMutex.Unlock()
	r.retirements.Go(func() {
		if err := service.Upstream.Close(); err != nil {
			r.log.Warn("service did not close cleanly", "service", service.Config.Name, "error", err)
		}
	})
}

// Close closes every service. One that is in a pinned snapshot is closed when that is released.
func (r *Registry) Close() {
	r.replaceSnapshot(nil)
	r.retireMutex.Lock()
	defer r.retireMutex.Unlock()
	r.retirements.Wait()
}
