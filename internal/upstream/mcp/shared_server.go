package mcp

import (
	"context"
	"sync"
	"sync/atomic"

	"harbor/internal/catalog"
)

// sharedServer is a running stdio server. Versions of a service that differ only in their skills or
// entries share one, since it may hold state or be slow to start.
type sharedServer struct {
	*Upstream
	referenceCount atomic.Int64
}

func (s *sharedServer) newReference(base *catalog.Service) *serverReference {
	s.referenceCount.Add(1)
	return &serverReference{sharedServer: s, base: base}
}

// serverReference is the upstream of one version of a service that uses a sharedServer.
type serverReference struct {
	*sharedServer
	// base has this version's skills and entries.
	base *catalog.Service

	mu sync.Mutex
	// merged is serverCatalog with the skills and entries of base.
	serverCatalog, merged *catalog.Service
}

func (r *serverReference) GetCatalog(ctx context.Context) (*catalog.Service, error) {
	current, err := r.sharedServer.GetCatalog(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.serverCatalog != current {
		r.serverCatalog = current
		r.merged = mergeLocalFiles(current, r.base)
	}
	return r.merged, err
}

// Close stops the server if r is its last reference.
func (r *serverReference) Close() error {
	if r.referenceCount.Add(-1) > 0 {
		return nil
	}
	return r.sharedServer.Close()
}
