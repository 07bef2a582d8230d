package service

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"harbor/internal/auth"
	"harbor/internal/catalog"
)

// BearerAuthenticator resolves a bearer to a principal for the services of one snapshot.
type BearerAuthenticator interface {
	AuthenticateBearer(ctx context.Context, bearer auth.Bearer) (*auth.Principal, error)
}

// LoadResult is the outcome of loading one enabled service. If both Service and Err are set, Service is
// the last version that loaded.
type LoadResult struct {
	Name    string
	Service *Service
	Err     error
}

// Snapshot is every service at one moment. It is immutable.
type Snapshot struct {
	// pinCount counts the requests that use the snapshot, plus one while it is current.
	pinCount atomic.Int64

	registry *Registry
	results  []LoadResult
	// services is sorted by name; byName has each under its name and its identifier.
	services           []*Service
	byName             map[string]*Service
	directory          BearerAuthenticator
	canRequireApproval bool
}

func newSnapshot(registry *Registry, results []LoadResult, directory BearerAuthenticator) *Snapshot {
	s := &Snapshot{registry: registry, results: results, directory: directory}
	s.byName = make(map[string]*Service, len(results))
	s.pinCount.Store(1)
	for _, result := range results {
		service := result.Service
		if service == nil {
			continue
		}
		service.snapshotCount.Add(1)
		s.services = append(s.services, service)
		s.byName[service.Config.Name] = service
		s.byName[catalog.ToIdentifier(service.Config.Name)] = service
		s.canRequireApproval = s.canRequireApproval || service.Policy.CanRequireApproval()
	}
	slices.SortFunc(s.services, func(a, b *Service) int { return cmp.Compare(a.Config.Name, b.Config.Name) })
	return s
}

// tryPin fails once the last pin has been released.
func (s *Snapshot) tryPin() bool {
	for {
		count := s.pinCount.Load()
		if count == 0 || s.pinCount.CompareAndSwap(count, count+1) {
			return count != 0
		}
	}
}

// Release unpins a snapshot that AcquireSnapshot returned. Call it once.
func (s *Snapshot) Release() {
	if s.pinCount.Add(-1) > 0 {
		return
	}
	for _, service := range s.services {
		if service.snapshotCount.Add(-1) == 0 {
			s.registry.RetireService(service)
		}
	}
}

// AuthenticateBearer returns the principal of bearer. It fails if no service of s accepts it.
func (s *Snapshot) AuthenticateBearer(ctx context.Context, bearer auth.Bearer) (*auth.Principal, error) {
	principal, err := s.directory.AuthenticateBearer(ctx, bearer)
	if err != nil {
		return nil, err
	}
	withBearer := *principal
	withBearer.GetBearer = func() auth.Bearer { return bearer }
	return &withBearer, nil
}

// HasSameServices reports whether no service differs between s and other.
func (s *Snapshot) HasSameServices(other *Snapshot) bool {
	return slices.Equal(s.services, other.services)
}
