package service

import (
	"context"
	"slices"
	"time"

	"harbor/internal/catalog"
)

// StartTimeout is how long a listing waits for upstreams that are still
// starting, so that a slow one delays only its own calls.
const StartTimeout = 3 * time.Second

// IsServiceHidden reports whether policy blocks every call that the caller could make to the service.
// With no operation known, that holds only if it would block an operation of any name.
func (a Access) IsServiceHidden(ctx context.Context) bool {
	if !a.Policy.CanHideOperations() {
		return false
	}
	operations := a.GetCurrentCatalog().Operations
	if i := int(a.lastVisibleIndex.Load()); i < len(operations) && !a.IsOperationHidden(operations[i]) {
		return false
	}
	if a.Policy.BlocksAllOperations(a.Kind.GetFixedMethod(), a.Caller) {
		return true
	}
	if a.Config.API.AllowUndocumented && !a.Policy.BlocksUndocumented(a.Caller) {
		return false
	}
	if len(operations) == 0 {
		ctx, cancel := context.WithDeadline(ctx, a.StartDeadline)
		defer cancel()
		c, _ := a.Upstream.GetCatalog(ctx) // An upstream that is down has no operations.
		operations = c.Operations
	}
	i := slices.IndexFunc(operations, func(op *catalog.Operation) bool { return !a.IsOperationHidden(op) })
	if i >= 0 {
		a.lastVisibleIndex.Store(int64(i))
	}
	return i < 0 && len(operations) > 0
}
