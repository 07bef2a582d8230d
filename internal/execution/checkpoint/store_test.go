package checkpoint_test

import (
	"bytes"
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/execution/approval"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/invoke/grant"
	"harbor/internal/storage/store"
	"harbor/internal/testenv"
)

const caller = "agent-1"

var (
	script = checkpoint.Script{PrincipalID: caller, Tool: "api_execute", Service: "shop", Code: "await refund()",
		Input: `{"n":1}`}
	refund = grant.Call{
		Service: "shop", Operation: "refunds.create", Method: "POST", URL: "http://shop.test/refunds",
		Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(`{"amount":9007199254740993}`),
		Rules: []apierror.Rule{{Rule: "large", Reason: "It is large"}},
	}
	remove = grant.Call{Service: "shop", Operation: "orders.remove", Method: "DELETE", URL: "http://shop.test/orders/1"}
)

func getDatabasePath(t testing.TB) string { return filepath.Join(t.TempDir(), "harbor.db") }

func openStore(t testing.TB, location string) store.Store {
	s := testenv.MustValue(store.OpenStore(location, nil))
	t.Cleanup(func() { s.Close() })
	return s
}

// fixture is a checkpoint store, with the approval service on top of it.
type fixture struct {
	*checkpoint.Store
	approval.Service
}

func newFixture(checkpoints *checkpoint.Store) *fixture {
	return &fixture{checkpoints, approval.Service{Checkpoints: checkpoints}}
}

func openFixture(s store.Store, o checkpoint.Options) *fixture {
	o.Records = store.NewEncryptedStore(s, func() ([]byte, error) { return []byte("the secret of the tests"), nil })
	return newFixture(checkpoint.NewStore(o))
}

func newSuspension(journal string, calls ...grant.Call) checkpoint.Suspension {
	return checkpoint.Suspension{Reason: checkpoint.ReasonApproval, Calls: calls, UnsavedJournal: []byte(journal),
		Progress: []byte(`{"completedCalls":1}`)}
}

// suspendAndDecide pauses script on calls, decides, and returns the approval's id.
func suspendAndDecide(t testing.TB, approvals *fixture, choice grant.Choice, calls ...grant.Call) string {
	id := testenv.MustValue(approvals.SuspendRun(t.Context(), script, newSuspension("start", calls...))).ID
	testenv.MustValue(approvals.DecideApproval(t.Context(), id, choice))
	return id
}

func acquireLease(t testing.TB, approvals *fixture, id string) *checkpoint.Lease {
	t.Helper()
	resumed := testenv.MustValue(approvals.ResumeRun(t.Context(), caller, id))
	if resumed.Lease == nil {
		t.Fatalf("actual %+v, expected a lease", resumed)
	}
	t.Cleanup(resumed.Lease.Close)
	return resumed.Lease
}

// runOnEachStore gives test a function that opens one shared store as another process would.
func runOnEachStore(t *testing.T, test func(t *testing.T, openReplica func() store.Store)) {
	t.Run("sqlite", func(t *testing.T) {
		file := getDatabasePath(t)
		test(t, func() store.Store { return openStore(t, file) })
	})
	t.Run("postgres", func(t *testing.T) {
		url := testenv.StartPostgres(t)
		test(t, func() store.Store { return openStore(t, url) })
	})
	t.Run("redis", func(t *testing.T) {
		url := "redis://" + testenv.StartRedis(t).Addr
		test(t, func() store.Store { return openStore(t, url) })
	})
}

func TestRunWithTwoPauses(t *testing.T) {
	runOnEachStore(t, func(t *testing.T, openReplica func() store.Store) {
		ctx := t.Context()
		next := func() *fixture { return openFixture(openReplica(), checkpoint.Options{}) }
		first := testenv.MustValue(next().SuspendRun(ctx, script, newSuspension("one", refund)))
		if early := testenv.MustValue(next().ResumeRun(ctx, caller, first.ID)); early.Pending == nil ||
			early.Pending.ID != first.ID {
			t.Fatalf("resuming early: %+v", early)
		}
		testenv.MustValue(next().DecideApproval(ctx, first.ID, grant.Approve))
		if _, err := next().DecideApproval(ctx, first.ID, grant.Deny); !errors.Is(err, approval.ErrDecided) {
			t.Fatalf("deciding twice: %v", err)
		}

		lease := acquireLease(t, next(), first.ID)
		if lease.Script != script || string(lease.Journal) != "one" ||
			lease.Grants.ConsumeDecision(refund) != grant.Approved {
			t.Fatalf("the first lease has %+v and %q", lease.Script, lease.Journal)
		}
		second := testenv.MustValue(lease.SuspendRun(ctx, newSuspension(", two", remove)))
		if err := lease.AppendJournal(ctx, nil); apierror.GetKind(err) != apierror.LeaseUnavailable {
			t.Fatalf("saving after a pause: %v", err)
		}
		if _, err := next().DecideApproval(ctx, first.ID, grant.Approve); !errors.Is(err, approval.ErrDecided) {
			t.Fatalf("the first id must not decide the second approval: %v", err)
		}
		if testenv.MustValue(next().ResumeRun(ctx, caller, first.ID)).Pending.ID != second.ID ||
			testenv.MustValue(next().FindUnfinished(ctx, script)).ID != second.ID {
			t.Fatal("the first id and the script should both lead to the second approval")
		}

		testenv.MustValue(next().DecideApproval(ctx, second.ID, grant.Deny))
		lease = acquireLease(t, next(), first.ID)
		if string(lease.Journal) != "one, two" || lease.Grants.GetDecision(refund) != grant.Undecided ||
			lease.Grants.ConsumeDecision(remove) != grant.Denied {
			t.Fatal("the second lease should have the new journal, the refund spent and the removal denied")
		}
		testenv.RequireNoError(t, lease.FinishRun(ctx, []byte("done")))
		for _, id := range []string{first.ID, second.ID} {
			if actual := testenv.MustValue(next().ResumeRun(ctx, caller, id)); string(actual.Result) != "done" {
				t.Fatalf("resuming %s again: %+v", id, actual)
			}
		}

		if testenv.MustValue(next().FindUnfinished(ctx, script)) != nil {
			t.Fatal("the run has finished")
		}
		fresh := testenv.MustValue(next().SuspendRun(ctx, script, newSuspension("one", refund)))
		all := testenv.MustValue(next().ListApprovals(ctx))
		if len(all) != 2 || all[0].ID != fresh.ID || all[1].ID != second.ID || !all[1].Finished ||
			all[1].Decision != grant.Denied {
			t.Fatalf("expected the new run, then the finished one: %+v", all)
		}
	})
}

func TestEqualScriptsPauseOnce(t *testing.T) {
	runOnEachStore(t, func(t *testing.T, openReplica func() store.Store) {
		ids := make([]string, 6)
		var group sync.WaitGroup
		for i := range ids {
			approvals := openFixture(openReplica(), checkpoint.Options{})
			group.Go(func() {
				ids[i] = testenv.MustValue(approvals.SuspendRun(t.Context(), script, newSuspension("", refund))).ID
			})
		}
		group.Wait()
		approvals := openFixture(openReplica(), checkpoint.Options{})
		if all := testenv.MustValue(approvals.ListApprovals(t.Context())); len(all) != 1 ||
			strings.Join(ids, "") != strings.Repeat(all[0].ID, len(ids)) {
			t.Fatalf("actual %q, and %d stored runs", ids, len(all))
		}
		otherCaller, otherInput := script, script
		otherCaller.PrincipalID, otherInput.Input = "agent-2", "{}"
		if testenv.MustValue(approvals.FindUnfinished(t.Context(), otherCaller)) != nil ||
			testenv.MustValue(approvals.FindUnfinished(t.Context(), otherInput)) != nil {
			t.Error("another caller or input makes another script")
		}
	})
}

func TestInvalidIDsGiveTheSameError(t *testing.T) {
	s := openStore(t, getDatabasePath(t))
	approvals := openFixture(s, checkpoint.Options{})
	expired := testenv.MustValue(openFixture(s, checkpoint.Options{TTL: time.Nanosecond}).SuspendRun(t.Context(),
		script, newSuspension("", refund))).ID
	if testenv.MustValue(approvals.FindUnfinished(t.Context(), script)) != nil {
		t.Error("an expired run should not hold its script back")
	}
	live := suspendAndDecide(t, approvals, grant.Approve, refund)

	_, expected := approvals.ResumeRun(t.Context(), "agent-2", live)
	if apierror.GetKind(expected) != apierror.UnknownCheckpoint {
		t.Fatalf("another caller's id: %v", expected)
	}
	for _, id := range []string{expired, "", "nonsense", strings.Repeat("a", 20) + "-1", live + "0"} {
		_, resuming := approvals.ResumeRun(t.Context(), caller, id)
		_, deciding := approvals.DecideApproval(t.Context(), id, grant.Approve)
		if resuming == nil || deciding == nil || resuming.Error() != expected.Error() ||
			deciding.Error() != expected.Error() {
			t.Errorf("%q: actual %v and %v", id, resuming, deciding)
		}
	}
}

func TestDecisionScope(t *testing.T) {
	variants := map[string]func(*grant.Call){
		"method": func(c *grant.Call) { c.Method = "PUT" },
		"URL":    func(c *grant.Call) { c.URL += "?all=1" },
		"header": func(c *grant.Call) { c.Header = http.Header{"Content-Type": {"application/json", "x"}} },
		"body":   func(c *grant.Call) { c.Body = []byte(`{"amount":9007199254740992}`) },
	}
	undocumented := grant.Call{Service: "shop", Method: "POST", URL: "http://shop.test/a"}
	for choice, later := range map[grant.Choice]grant.Decision{grant.Approve: grant.Undecided,
		grant.ApproveRest: grant.Approved} {
		approvals := openFixture(openStore(t, getDatabasePath(t)), checkpoint.Options{})
		lease := acquireLease(t, approvals, suspendAndDecide(t, approvals, choice, refund, refund, undocumented))
		for name, vary := range variants {
			call := refund
			if vary(&call); lease.Grants.ConsumeDecision(call) != later {
				t.Errorf("%s, with another %s: expected %q", choice, name, later)
			}
		}
		if first, second, third := lease.Grants.ConsumeDecision(refund), lease.Grants.ConsumeDecision(
			refund), lease.Grants.ConsumeDecision(refund); first != grant.Approved || second != grant.Approved ||
			third != later {
			t.Errorf("%s: a call listed twice goes twice, and then is %q", choice, later)
		}
		elsewhere := refund
		elsewhere.Service = "bank"
		undocumented := undocumented
		undocumented.URL += "b"
		if lease.Grants.ConsumeDecision(remove) != grant.Undecided || lease.Grants.ConsumeDecision(
			elsewhere) != grant.Undecided || lease.Grants.ConsumeDecision(undocumented) != grant.Undecided {
			t.Errorf("%s should cover no other operation", choice)
		}
	}
}

func TestStoreHoldsNoPlaintext(t *testing.T) {
	s := openStore(t, getDatabasePath(t))
	approvals := openFixture(s, checkpoint.Options{})
	testenv.RequireNoError(t, acquireLease(t, approvals,
		suspendAndDecide(t, approvals, grant.ApproveRest, refund)).FinishRun(t.Context(), []byte("done")))
	keys := testenv.MustValue(s.ListKeys(t.Context(), store.KeyQuery{}))
	if len(keys) == 0 {
		t.Fatal("nothing was stored")
	}
	for _, key := range keys {
		stored := append(testenv.MustValue(s.GetRecord(t.Context(), key)), key...)
		for _, word := range []string{caller, "refund", "shop.test"} {
			if bytes.Contains(stored, []byte(word)) {
				t.Errorf("%s shows %q", key, word)
			}
		}
	}
}

func TestInputEncodingDoesNotChangeTheScript(t *testing.T) {
	f := openFixture(openStore(t, getDatabasePath(t)), checkpoint.Options{})
	sent := script
	sent.Input = `{"a": 1, "b": 9007199254740993}`
	id := testenv.MustValue(f.SuspendRun(t.Context(), sent, newSuspension("", refund))).ID
	for input, expectedMatch := range map[string]bool{
		sent.Input:                     true,
		`{"b":9007199254740993,"a":1}`: true,
		`{"a":1,"b":9007199254740992}`: false,
	} {
		sent.Input = input
		found := testenv.MustValue(f.FindUnfinished(t.Context(), sent))
		if actual := found != nil && found.ID == id; actual != expectedMatch {
			t.Errorf("input %s: expected a match to be %t, actual %t", input, expectedMatch, actual)
		}
	}
}
