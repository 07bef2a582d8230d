package store_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"harbor/internal/storage/store"
	"harbor/internal/testenv"
)

func queryAllPages(t *testing.T, s store.Store, query store.EventQuery) (events []store.Event) {
	t.Helper()
	for {
		page, err := s.QueryEvents(t.Context(), query)
		testenv.RequireNoError(t, err)
		events = append(events, page.Items...)
		if page.NextCursor == "" {
			return events
		}
		if len(page.Items) != query.Limit {
			t.Fatalf("expected a page of %d events, actual %d", query.Limit, len(page.Items))
		}
		query.Cursor = page.NextCursor
	}
}

func requireEventIDs(t *testing.T, s store.Store, kind string, expected ...string) {
	t.Helper()
	var actual []string
	for _, event := range queryAllPages(t, s, store.EventQuery{Kind: kind, Limit: 10}) {
		actual = append(actual, event.ID)
	}
	if !slices.Equal(actual, expected) {
		t.Fatalf("expected the events %q, actual %q", expected, actual)
	}
}

// testQueriesMatchModel appends events out of order, with equal times and a repeated batch.
func testQueriesMatchModel(t *testing.T, s store.Store) {
	random, start := rand.New(rand.NewPCG(1, 2)), time.Now().Add(-time.Hour).Truncate(time.Second)
	pickLabel := func() string { return []string{"", "", "a", "b"}[random.IntN(4)] }
	pickLabels := func() store.Labels {
		return store.Labels{Principal: pickLabel(), Service: pickLabel(), Operation: pickLabel(), Outcome: pickLabel()}
	}
	offsetTime := func(step int) time.Time { return start.Add(time.Duration(step) * 400 * time.Microsecond) }
	model := make([]store.Event, 700)
	for i := range model {
		model[i] = store.Event{
			Time: offsetTime(i + random.IntN(80)), ID: fmt.Sprint("id-", i),
			Labels: pickLabels(), Payload: []byte{0, 0xff, byte(i)},
		}
	}
	for batch := range slices.Chunk(append(slices.Clone(model), model[600:]...), 60) {
		testenv.RequireNoError(t, s.AppendEvents(t.Context(), "model", store.Retention{}, batch))
	}
	testenv.RequireNoError(t, s.AppendEvents(t.Context(), "other", store.Retention{}, []store.Event{{Time: start}}))
	slices.SortFunc(model, func(a, b store.Event) int {
		return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.ID, a.ID))
	})

	queries := []store.EventQuery{{Kind: "model", Limit: 100}}
	for range 25 {
		queries = append(queries, store.EventQuery{
			Kind: "model", Labels: pickLabels(), Limit: 10 + random.IntN(50),
			Since: offsetTime(random.IntN(300)), Until: offsetTime(300 + random.IntN(500)),
		})
	}
	for _, query := range queries {
		var expected []store.Event
		for _, event := range model {
			filter := store.Labels{
				Principal: cmp.Or(query.Principal, event.Principal), Service: cmp.Or(query.Service, event.Service),
				Operation: cmp.Or(query.Operation, event.Operation), Outcome: cmp.Or(query.Outcome, event.Outcome),
			}
			isInRange := !event.Time.Before(query.Since) && (query.Until.IsZero() || event.Time.Before(query.Until))
			if filter == event.Labels && isInRange {
				expected = append(expected, event)
			}
		}
		if diff := gocmp.Diff(expected, queryAllPages(t, s, query)); diff != "" {
			t.Fatalf("%+v (-expected +actual):\n%s", query, diff)
		}
	}
	for _, cursor := range []string{"1", "x-1", "1-\x00"} {
		_, err := s.QueryEvents(t.Context(), store.EventQuery{Kind: "model", Cursor: cursor})
		if !errors.Is(err, store.ErrInvalidCursor) {
			t.Errorf("cursor %q: expected ErrInvalidCursor, actual %v", cursor, err)
		}
	}
}

func testRetention(t *testing.T, s store.Store) {
	now := time.Now()
	appendEvent := func(kind string, retention store.Retention, id string, age time.Duration) {
		event := store.Event{ID: id, Time: now.Add(-age)}
		testenv.RequireNoError(t, s.AppendEvents(t.Context(), kind, retention, []store.Event{event}))
	}
	appendEvent("aged", store.Retention{MaxAge: time.Hour}, "expired", 61*time.Minute)
	appendEvent("aged", store.Retention{MaxAge: time.Hour}, "current", 50*time.Minute)
	for _, id := range []string{"1", "2", "3", "4"} {
		appendEvent("counted", store.Retention{MaxCount: 2}, id, 0)
	}
	requireEventIDs(t, s, "counted", "4", "3")
	requireEventIDs(t, s, "aged", "current")

	now = time.Now()
	appendEvent("idle", store.Retention{MaxAge: time.Hour}, "expiring", time.Hour-100*time.Millisecond)
	time.Sleep(120 * time.Millisecond)
	requireEventIDs(t, s, "idle")
}
