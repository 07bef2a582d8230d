package store_test

import (
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"harbor/internal/storage/store"
	"harbor/internal/testenv"
)

func newSwap(key, oldValue, newValue string) store.Change {
	change := store.Change{Key: key, New: []byte(newValue), TTL: time.Hour}
	if oldValue != "" {
		change.Old = []byte(oldValue)
	}
	return change
}

func requireApplyResult(t *testing.T, s store.Store, expected error, changes ...store.Change) {
	t.Helper()
	if actual := s.ApplyChanges(t.Context(), changes...); !errors.Is(actual, expected) {
		t.Fatalf("ApplyChanges: expected %v, actual %v", expected, actual)
	}
}

// requireValue takes "" for an absent key.
func requireValue(t *testing.T, s store.Store, key, expected string) {
	t.Helper()
	actual, err := s.GetRecord(t.Context(), key)
	if err != nil || string(actual) != expected || (actual == nil) != (expected == "") {
		t.Fatalf("GetRecord(%q): expected %q, actual %q, %v", key, expected, actual, err)
	}
}

// testConcurrentFirstUse races the migrations, and then the increments of a counter.
func testConcurrentFirstUse(t *testing.T, location string) {
	const writerCount, incrementsPerWriter = 6, 10
	var group sync.WaitGroup
	for range writerCount {
		s := openStore(t, location)
		group.Go(func() {
			for incrementCount := 0; incrementCount < incrementsPerWriter; {
				old, err := s.GetRecord(t.Context(), "counter")
				if err == nil {
					count, _ := strconv.Atoi(string(old))
					err = s.ApplyChanges(t.Context(), newSwap("counter", string(old), strconv.Itoa(count+1)))
				}
				if err == nil {
					incrementCount++
				} else if !errors.Is(err, store.ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	requireValue(t, openStore(t, location), "counter", strconv.Itoa(writerCount*incrementsPerWriter))
}

func testSwapComparesOldValue(t *testing.T, s store.Store) {
	requireValue(t, s, "one", "")
	requireValue(t, s, "invalid\x00\xff", "")
	requireApplyResult(t, s, store.ErrConflict, newSwap("one", "x", "y"))
	requireApplyResult(t, s, nil, newSwap("one", "", "\x00\xff"))
	requireApplyResult(t, s, store.ErrConflict, newSwap("one", "", "y"))
	requireApplyResult(t, s, store.ErrConflict, newSwap("one", "\x00", "y"))
	requireApplyResult(t, s, nil, newSwap("one", "\x00\xff", "y"))
	requireValue(t, s, "one", "y")
}

func testChangesAreAtomic(t *testing.T, s store.Store) {
	requireApplyResult(t, s, store.ErrConflict, newSwap("first", "", "1"), newSwap("second", "x", "2"))
	requireValue(t, s, "first", "")
	requireApplyResult(t, s, nil, newSwap("first", "", "1"), newSwap("second", "", "2"))
	requireValue(t, s, "first", "1")
	requireValue(t, s, "second", "2")
}

func testOppositeKeyOrderDoesNotDeadlock(t *testing.T, s store.Store) {
	var group sync.WaitGroup
	for _, keys := range [][]string{{"left", "right"}, {"right", "left"}} {
		group.Go(func() {
			changes := []store.Change{newSwap(keys[0], "", keys[0]), newSwap(keys[1], "", keys[0])}
			changes[0].Op, changes[1].Op = store.OpPut, store.OpPut
			for range 30 {
				if err := s.ApplyChanges(t.Context(), changes...); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	requireValue(t, s, "right", string(testenv.MustValue(s.GetRecord(t.Context(), "left"))))
}

func testPutAndExtend(t *testing.T, s store.Store) {
	requireApplyResult(t, s, nil, newSwap("put", "", "1"), newSwap("shortened", "", "1"))
	requireApplyResult(t, s, nil,
		store.Change{Op: store.OpPut, Key: "put", New: []byte("2"), TTL: time.Minute},
		store.Change{Op: store.OpPut, Key: "permanent", New: []byte("3"), TTL: store.NoExpiry},
		store.Change{Op: store.OpExtend, Key: "put", TTL: store.NoExpiry},
		store.Change{Op: store.OpExtend, Key: "shortened", TTL: time.Millisecond},
		store.Change{Op: store.OpExtend, Key: "absent", TTL: time.Hour})
	time.Sleep(10 * time.Millisecond)
	for key, expected := range map[string]string{"put": "2", "permanent": "3", "shortened": "", "absent": ""} {
		requireValue(t, s, key, expected)
	}
}

func testDelete(t *testing.T, s store.Store) {
	deleteFirst := store.Change{Op: store.OpDelete, Key: "delete/1"}
	newCompareAndDelete := func(old string) store.Change {
		return store.Change{Op: store.OpCompareAndDelete, Key: "delete/2", Old: []byte(old)}
	}
	requireApplyResult(t, s, nil, newSwap("delete/1", "", "1"), newSwap("delete/2", "", "2"))
	requireApplyResult(t, s, store.ErrConflict, deleteFirst, newCompareAndDelete("x"))
	requireValue(t, s, "delete/1", "1")
	requireApplyResult(t, s, nil, deleteFirst, newCompareAndDelete("2"))
	requireValue(t, s, "delete/1", "")
	requireValue(t, s, "delete/2", "")
	requireApplyResult(t, s, nil, deleteFirst)
	requireApplyResult(t, s, store.ErrConflict, newCompareAndDelete("2"))
	requireApplyResult(t, s, store.ErrConflict, newCompareAndDelete(""))
}

func testExpiredKeyIsAbsent(t *testing.T, s store.Store) {
	requireApplyResult(t, s, nil, store.Change{Key: "expiring", New: []byte("1"), TTL: 100 * time.Millisecond})
	time.Sleep(120 * time.Millisecond)
	requireValue(t, s, "expiring", "")
	if keys := testenv.MustValue(s.ListKeys(t.Context(), store.KeyQuery{Prefix: "expiring"})); len(keys) > 0 {
		t.Fatalf("expected no keys, actual %q", keys)
	}
	requireApplyResult(t, s, store.ErrConflict, newSwap("expiring", "1", "2"))
	requireApplyResult(t, s, nil, store.Change{Op: store.OpExtend, Key: "expiring", TTL: time.Hour})
	requireApplyResult(t, s, nil, newSwap("expiring", "", "2"))
}

func testKeyPages(t *testing.T, s store.Store) {
	expected := []string{"k*/", "k*/B", "k*/_", "k*/a", "k*/é"}
	for _, key := range append([]string{"k*", "k*0", "kk/c"}, expected...) {
		requireApplyResult(t, s, nil, newSwap(key, "", "1"))
	}
	query := store.KeyQuery{Prefix: "k*/"}
	if actual := testenv.MustValue(s.ListKeys(t.Context(), query)); !slices.Equal(actual, expected) {
		t.Fatalf("expected %q, actual %q", expected, actual)
	}
	query.Limit = 2
	for page := range slices.Chunk(expected, query.Limit) {
		if actual := testenv.MustValue(s.ListKeys(t.Context(), query)); !slices.Equal(actual, page) {
			t.Fatalf("after %q: expected %q, actual %q", query.After, page, actual)
		}
		query.After = page[len(page)-1]
	}
}
