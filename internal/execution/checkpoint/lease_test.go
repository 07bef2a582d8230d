package checkpoint_test

import (
	"context"
	"encoding/json/v2"
	"errors"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"harbor/internal/apierror"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/invoke/grant"
	"harbor/internal/storage/store"
	"harbor/internal/testenv"
)

// faultyStore is a store whose writes can be disconnected, or lose tsuccessor responses.
type faultyStore struct {
	store.Store
	disconnected, loseResponse atomic.Bool
	written                    atomic.Int64
}

func (f *faultyStore) ApplyChanges(ctx context.Context, changes ...store.Change) error {
	if f.disconnected.Load() {
		return errors.New("disconnected")
	}
	for _, c := range changes {
		f.written.Add(int64(len(c.New)))
	}
	err := f.Store.ApplyChanges(ctx, changes...)
	if f.loseResponse.Swap(false) {
		return errors.New("the response was lost")
	}
	return err
}

func TestOneOfManyResumersGetsTheRun(t *testing.T) {
	runOnEachStore(t, func(t *testing.T, openReplica func() store.Store) {
		options := checkpoint.Options{LeaseTimeout: 600 * time.Millisecond}
		id := suspendAndDecide(t, openFixture(openReplica(), options), grant.Approve, refund)
		var leaseCount atomic.Int32
		var group sync.WaitGroup
		for range 5 {
			approvals := openFixture(openReplica(), options)
			group.Go(func() {
				resumed := testenv.MustValue(approvals.ResumeRun(t.Context(), caller, id))
				if resumed.Lease == nil {
					if string(resumed.Result) != "done" {
						t.Errorf("a waiter actual %+v", resumed)
					}
					return
				}
				leaseCount.Add(1)
				time.Sleep(2 * options.LeaseTimeout) // only renewal keeps the lease this long
				if err := resumed.Lease.FinishRun(t.Context(), []byte("done")); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		if leaseCount.Load() != 1 {
			t.Errorf("actual %d leases", leaseCount.Load())
		}
	})
}

func TestExpiredLeaseIsReplacedAndFenced(t *testing.T) {
	runOnEachStore(t, func(t *testing.T, openReplica func() store.Store) {
		ctx, options := t.Context(), checkpoint.Options{LeaseTimeout: 100 * time.Millisecond}
		backend := &faultyStore{Store: openReplica()}
		approvals := openFixture(backend, options)
		id := suspendAndDecide(t, approvals, grant.Approve, refund, remove)
		old := acquireLease(t, approvals, id)
		old.Grants.ConsumeDecision(refund)
		testenv.RequireNoError(t, old.AppendJournal(ctx, []byte(", refund")))
		old.Grants.ConsumeDecision(remove) // never saved, so never sent; renewals must not record it
		time.Sleep(options.LeaseTimeout / 2)
		backend.disconnected.Store(true)

		successor := acquireLease(t, openFixture(openReplica(), options), id)
		if string(successor.Journal) != "start, refund" || successor.Grants.GetDecision(refund) != grant.Undecided ||
			successor.Grants.GetDecision(remove) != grant.Approved {
			t.Fatalf("the successor has %q, and should have only the removal left to send", successor.Journal)
		}
		backend.disconnected.Store(false)
		_, paused := old.SuspendRun(ctx, newSuspension("stale", refund))
		for _, err := range []error{paused, old.AppendJournal(ctx, []byte("stale")),
			old.FinishRun(ctx, []byte("stale"))} {
			if apierror.GetKind(err) != apierror.LeaseUnavailable {
				t.Errorf("the old lease actual %v", err)
			}
		}
		old.Close()
		testenv.RequireNoError(t, successor.FinishRun(ctx, []byte("done")))
	})
}

func TestLostStoreResponseKeepsTheLease(t *testing.T) {
	backend := &faultyStore{Store: openStore(t, getDatabasePath(t))}
	approvals := openFixture(backend, checkpoint.Options{LeaseTimeout: time.Hour})
	id := suspendAndDecide(t, approvals, grant.Approve, refund)
	lease := acquireLease(t, approvals, id)
	backend.loseResponse.Store(true)
	if lease.AppendJournal(t.Context(), []byte(", a")) == nil {
		t.Fatal("a save with no response must fail")
	}
	testenv.RequireNoError(t, lease.AppendJournal(t.Context(), []byte(", b")))
	lease.Close()
	if actual := acquireLease(t, approvals, id).Journal; string(actual) != "start, b" {
		t.Errorf("actual %q", actual)
	}
}

func TestAppendedJournalReadsBack(t *testing.T) {
	approvals := openFixture(openStore(t, getDatabasePath(t)), checkpoint.Options{LeaseTimeout: time.Hour})
	id := suspendAndDecide(t, approvals, grant.Approve, refund)
	rapid.Check(t, func(rt *rapid.T) {
		lease := acquireLease(t, approvals, id)
		journal := lease.Journal
		for range rapid.IntRange(1, 3).Draw(rt, "saves") {
			data := rapid.SliceOfN(rapid.Byte(), 0, 8).Draw(rt, "data")
			journal = append(journal, data...)
			testenv.RequireNoError(t, lease.AppendJournal(t.Context(), data))
		}
		lease.Close()
		lease = acquireLease(t, approvals, id)
		defer lease.Close()
		if string(lease.Journal) != string(journal) {
			rt.Fatalf("saved %q, actual %q", journal, lease.Journal)
		}
	})
}

func TestAppendWritesOnlyNewBytes(t *testing.T) {
	backend := &faultyStore{Store: openStore(t, getDatabasePath(t))}
	approvals := openFixture(backend, checkpoint.Options{LeaseTimeout: time.Hour})
	lease := acquireLease(t, approvals, suspendAndDecide(t, approvals, grant.Approve, refund))
	journal := make([]byte, 1<<20)
	testenv.RequireNoError(t, lease.AppendJournal(t.Context(), journal))
	backend.written.Store(0)
	testenv.RequireNoError(t, lease.AppendJournal(t.Context(), []byte("more")))
	if n := backend.written.Load(); n > 2<<10 {
		t.Errorf("four more bytes wrote %d", n)
	}
}

func TestLookupBacksOffAfterTimeout(t *testing.T) {
	silent := testenv.MustValue(net.Listen("tcp", "127.0.0.1:0")) // it connects, and never answers
	defer silent.Close()
	backend := &countingStore{Store: openStore(t, "redis://"+silent.Addr().String()+"?read_timeout=50ms")}
	approvals := openFixture(backend, checkpoint.Options{})
	for range 3 {
		if _, err := approvals.FindUnfinished(t.Context(), script); apierror.GetKind(err) != apierror.StoreUnavailable {
			t.Fatalf("actual %v", err)
		}
	}
	if backend.reads != 1 {
		t.Errorf("the store was asked %d times", backend.reads)
	}
	if _, err := approvals.SuspendRun(t.Context(), script, newSuspension("", refund)); err == nil ||
		!strings.Contains(err.Error(), "HARBOR_STORE") {
		t.Errorf("actual %v", err)
	}
}

type countingStore struct {
	store.Store
	reads int
}

func (c *countingStore) GetRecord(ctx context.Context, key string) ([]byte, error) {
	c.reads++
	return c.Store.GetRecord(ctx, key)
}

// The fixture is a store's keys and values as format 1 wrote them. Never write
// it again: a run paused before an upgrade must resume after it.
func TestFormat1StillOpens(t *testing.T) {
	var fixture map[string][]byte
	testenv.RequireNoError(t, json.Unmarshal(testenv.MustValue(os.ReadFile("testdata/format-1.json")), &fixture))
	s := openStore(t, getDatabasePath(t))
	for key, value := range fixture {
		testenv.RequireNoError(t, s.ApplyChanges(t.Context(), store.Change{Key: key, New: value, TTL: time.Hour}))
	}
	approvals := openFixture(s, checkpoint.Options{LeaseTimeout: 50 * time.Millisecond})

	all := testenv.MustValue(approvals.ListApprovals(t.Context()))
	if len(all) != 2 || !all[1].Finished ||
		string(testenv.MustValue(approvals.ResumeRun(t.Context(), caller, all[1].ID)).Result) != "done" {
		t.Fatalf("expected a run under way, then a finished one: %+v", all)
	}
	running := testenv.MustValue(approvals.FindUnfinished(t.Context(), script))
	if running == nil || !running.RestOfRun || string(running.Calls[0].Body) != string(refund.Body) ||
		running.Calls[0].Rules[0] != refund.Rules[0] || string(running.Progress) != `{"completedCalls":1}` {
		t.Fatalf("actual %+v", running)
	}
	lease := acquireLease(t, approvals, running.ID)
	another := refund
	another.Body = nil
	if lease.Script != script || string(lease.Journal) != "second, saved" {
		t.Errorf("actual %+v with %q", lease.Script, lease.Journal)
	}
	if lease.Grants.ConsumeDecision(remove) != grant.Denied || lease.Grants.ConsumeDecision(refund) != grant.Approved ||
		lease.Grants.ConsumeDecision(another) != grant.Approved {
		t.Error("expected the removal denied, and refunds approved for the rest of the run")
	}
}

func BenchmarkUnfinished(b *testing.B) {
	approvals := openFixture(openStore(b, getDatabasePath(b)), checkpoint.Options{})
	b.ReportAllocs()
	for b.Loop() {
		testenv.MustValue(approvals.FindUnfinished(b.Context(), script))
	}
}

func BenchmarkAppendToOneMegabyte(b *testing.B) {
	approvals := openFixture(openStore(b, getDatabasePath(b)), checkpoint.Options{})
	lease := acquireLease(b, approvals, suspendAndDecide(b, approvals, grant.Approve, refund))
	journal := make([]byte, 1<<20)
	testenv.RequireNoError(b, lease.AppendJournal(b.Context(), journal))
	for b.Loop() {
		testenv.RequireNoError(b, lease.AppendJournal(b.Context(), make([]byte, 200)))
	}
}
