package store_test

import (
	"database/sql"
	"flag"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"harbor/internal/storage/store"
	"harbor/internal/testenv"
)

var historyRowCount = flag.Int("history-rows", 100_000, "the number of events that BenchmarkSQL starts with")

// The events are 1 ms apart, and have 1,000 principals, 20 services, 500 operations and 1% errors.
const fillHistorySQL = `WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)
	INSERT INTO history SELECT 'run', n * 1000, 'id' || n, 9000000000000000, 'p' || (n %% 1000), 's' || (n %% 20),
		'o' || (n %% 500), CASE WHEN n %% 101 = 0 THEN 'error' ELSE 'ok' END, 'payload' FROM numbers`

func BenchmarkSQL(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { runSQLBenchmarks(b, "sqlite", filepath.Join(b.TempDir(), "harbor.db")) })
	b.Run("postgres", func(b *testing.B) { runSQLBenchmarks(b, "pgx", testenv.StartPostgres(b)) })
}

func runSQLBenchmarks(b *testing.B, driver, location string) {
	s := openStore(b, location)
	testenv.MustValue(s.GetRecord(b.Context(), "key")) // migrates
	b.Run("get", func(b *testing.B) {
		for b.Loop() {
			testenv.MustValue(s.GetRecord(b.Context(), "key"))
		}
	})
	db := testenv.MustValue(sql.Open(driver, location))
	defer db.Close()
	testenv.MustValue(db.Exec(fmt.Sprintf(fillHistorySQL, *historyRowCount)))
	if driver == "pgx" {
		testenv.MustValue(db.Exec(`ANALYZE history`)) // as autovacuum would
	}
	for name, query := range map[string]store.EventQuery{
		"newest":                {},
		"oldest":                {Until: time.UnixMilli(500)},
		"principal":             {Labels: store.Labels{Principal: "p7"}},
		"outcome":               {Labels: store.Labels{Outcome: "error"}},
		"principal and outcome": {Labels: store.Labels{Principal: "p7", Outcome: "error"}},
		"no match in service":   {Labels: store.Labels{Service: "s7", Outcome: "absent"}},
	} {
		query.Kind = "run"
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				page := testenv.MustValue(s.QueryEvents(b.Context(), query))
				if (len(page.Items) == 0) != (query.Outcome == "absent") {
					b.Fatalf("unexpected event count %d", len(page.Items))
				}
			}
		})
	}
	b.Run("append 50", func(b *testing.B) {
		events := make([]store.Event, 50)
		for b.Loop() {
			for i := range events {
				events[i] = store.Event{Time: time.Now(), ID: fmt.Sprint(i), Payload: make([]byte, 600)}
			}
			retention := store.Retention{MaxAge: 100 * 365 * 24 * time.Hour}
			testenv.RequireNoError(b, s.AppendEvents(b.Context(), "run", retention, events))
		}
	})
}
