package execution_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"harbor/internal/execution/checkpoint"
	"harbor/internal/storage/store"
	"harbor/internal/testenv"
)

// faultyStore fails one of the transactions that append to a journal.
type faultyStore struct {
	store.Store
	// failingAppend is the number of that transaction, from 1.
	failingAppend int32
	// commitsFailedAppend simulates a lost response instead of a lost request.
	commitsFailedAppend bool
	appendCount         atomic.Int32
}

func (s *faultyStore) ApplyChanges(ctx context.Context, changes ...store.Change) error {
	isAppend := slices.ContainsFunc(changes, func(c store.Change) bool { return strings.HasPrefix(c.Key, "journal/") })
	if !isAppend || s.appendCount.Add(1) != s.failingAppend {
		return s.Store.ApplyChanges(ctx, changes...)
	}
	var err error
	if s.commitsFailedAppend {
		err = s.Store.ApplyChanges(ctx, changes...)
	}
	return errors.Join(err, errors.New("connection reset"))
}

// newGatewayWithStore returns a gateway that requires approval for refunds, and keeps its checkpoints in backend.
func newGatewayWithStore(t *testing.T, backend *faultyStore) *gateway {
	backend.Store = testenv.MustValue(store.OpenStore(filepath.Join(t.TempDir(), "harbor.db"), nil))
	t.Cleanup(func() { testenv.RequireNoError(t, backend.Close()) })
	records := store.NewEncryptedStore(backend, func() ([]byte, error) { return []byte("test secret key"), nil })
	g := newGateway(t, map[string]string{"shop": approveRefunds})
	// The executor has the same pointer.
	*g.Approvals.Checkpoints = *checkpoint.NewStore(checkpoint.Options{Records: records})
	return g
}

func TestNoWriteIsSentAfterUnacknowledgedSuspension(t *testing.T) {
	g := newGatewayWithStore(t, &faultyStore{failingAppend: 1, commitsFailedAppend: true})
	const script = `const results = [await harbor.shop.refund({n: 1}), await harbor.shop.note({n: 2})];
		return results.map(result => result.ok).join(" ")`
	if actual := g.ExecuteScript("shop", script).Text; actual != "false false" || g.requests.Load() != 0 {
		t.Fatalf("expected two failures and no request, actual %q after %d", actual, g.requests.Load())
	}
	// The checkpoint was committed, so resuming it sends both writes.
	actual := g.ExecuteScript("shop", g.approveResult(g.ExecuteScript("shop", script))).Text
	if actual != "true true" || g.requests.Load() != 2 {
		t.Errorf("expected two successes after 2 requests, actual %q after %d", actual, g.requests.Load())
	}
}

func TestUnsentWriteIsNotJournaledByLaterSave(t *testing.T) {
	// The appends are the suspension, the refund, and the note, which fails while the refund is in flight.
	g := newGatewayWithStore(t, &faultyStore{failingAppend: 3})
	const script = `await Promise.all([harbor.shop.refund({n: 1}), harbor.shop.note({n: 2})])`
	resume := g.approveResult(g.ExecuteScript("shop", script))
	testenv.AssertContains(t, g.ExecuteScript("shop", resume).Text, "the store is unavailable")

	actual := g.ExecuteScript("shop", resume).Text
	if !strings.Contains(actual, "POST /refunds was being sent") || g.requests.Load() != 1 {
		t.Errorf("expected an unknown outcome of the refund after 1 request, actual %s after %d",
			actual, g.requests.Load())
	}
}
