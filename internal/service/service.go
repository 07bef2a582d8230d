package service

import (
	"context"
	"sync/atomic"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/invoke/breaker"
	"harbor/internal/invoke/idempotency"
	"harbor/internal/invoke/policy"
	"harbor/internal/upstream"
)

// Service is one version of a service: its upstream, and the state of each invoker stage for it.
type Service struct {
	Config   *config.Service
	Kind     upstream.Kind
	Upstream upstream.Upstream
	Policy   *policy.Policy
	Breaker  breaker.Breaker
	// Idempotency is nil when it is off.
	Idempotency *idempotency.Guard

	// Scripts are the saved scripts, with those that cannot run. The catalog has an entry for each other one.
	Scripts []*catalog.Script
	// Warnings are about the config and skills; the catalog has the upstream's.
	Warnings []string
	// StartDeadline is until when IsServiceHidden waits for the upstream's first catalog.
	StartDeadline time.Time

	// snapshotCount is the number of unreleased snapshots that contain the service.
	snapshotCount atomic.Int64
	runCount      atomic.Int64
	// lastVisibleIndex is the operation that IsServiceHidden tries first.
	lastVisibleIndex atomic.Int64
}

// AcquireRunSlot counts a run as using the service until it calls release, if fewer than limit runs do.
func (s *Service) AcquireRunSlot(limit int) (release func(), err error) {
	release = func() { s.runCount.Add(-1) }
	if s.runCount.Add(1) > int64(limit) {
		release()
		return nil, apierror.New(apierror.CapacityExceeded, "%d scripts are already waiting on %s",
			limit, s.Config.Name).
			WithHint("Try again in a moment.").WithRetryable(true)
	}
	return release, nil
}

var canceledContext = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// GetCurrentCatalog returns the catalog without waiting for an upstream that is still starting.
func (s *Service) GetCurrentCatalog() *catalog.Service {
	current, _ := s.Upstream.GetCatalog(canceledContext)
	return current
}
