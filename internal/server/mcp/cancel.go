package mcp

import (
	"context"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// callKey identifies a request without a session, where JSON-RPC ids alone are ambiguous.
type callKey struct {
	principalID, userAgent string
	id                     jsonrpc.ID
}

// callTracker tracks the calls in flight, because a client before 2026-07-28 cancels in a separate request.
type callTracker struct {
	mu    sync.Mutex
	calls map[callKey][]*context.CancelFunc
}

func (r *callTracker) registerCall(ctx context.Context, key callKey) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls == nil {
		r.calls = map[callKey][]*context.CancelFunc{}
	}
	r.calls[key] = append(r.calls[key], &cancel)
	return ctx, func() {
		cancel()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.calls[key] = slices.DeleteFunc(r.calls[key], func(c *context.CancelFunc) bool { return c == &cancel })
		if len(r.calls[key]) == 0 {
			delete(r.calls, key)
		}
	}
}

// cancelCall does nothing if several calls have key, as when clients share a token and an id: it could cancel
// another client's run.
func (r *callTracker) cancelCall(key callKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if calls := r.calls[key]; len(calls) == 1 {
		(*calls[0])()
	}
}
