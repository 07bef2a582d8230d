package store_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"harbor/internal/storage/store"
	"harbor/internal/testenv"
)

func openDatabase(t *testing.T, driver, location string) *sql.DB {
	db := testenv.MustValue(sql.Open(driver, location))
	t.Cleanup(func() { db.Close() })
	return db
}

func countRows(t *testing.T, db *sql.DB, table string) (rowCount int) {
	testenv.RequireNoError(t, db.QueryRow(`SELECT count(*) FROM `+table).Scan(&rowCount))
	return rowCount
}

func requireUnsafeConfig(t *testing.T, err error, expected string) {
	t.Helper()
	if !errors.Is(err, store.ErrUnsafeConfig) || !strings.Contains(err.Error(), expected) {
		t.Fatalf("expected ErrUnsafeConfig with %q, actual %v", expected, err)
	}
}

func TestSQLiteRetriesFailedOpen(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "missing")
	s := openStore(t, filepath.Join(directory, "harbor.db"))
	if _, err := s.GetRecord(t.Context(), "key"); err == nil || !strings.Contains(err.Error(), directory) {
		t.Fatalf("expected an error that names the directory, actual %v", err)
	}
	testenv.RequireNoError(t, os.Mkdir(directory, 0o700))
	requireApplyResult(t, s, nil, newSwap("key", "", "value"))
	for _, name := range []string{"harbor.db", "harbor.db-wal"} {
		mode := testenv.MustValue(os.Stat(filepath.Join(directory, name))).Mode().Perm()
		if runtime.GOOS != "windows" && mode != 0o600 {
			t.Errorf("%s: expected mode 0600, actual %v", name, mode)
		}
	}
}

func TestUnversionedSQLiteFileKeepsItsRecords(t *testing.T) {
	path := filepath.Join(t.TempDir(), "harbor.db")
	fixture := testenv.MustValue(os.ReadFile("../../../e2e/upgrade/testdata/harbor.db"))
	testenv.RequireNoError(t, os.WriteFile(path, fixture, 0o600))
	db := openDatabase(t, "sqlite", path)
	testenv.MustValue(db.Exec(`UPDATE records_v1 SET expires = ?`, time.Now().Add(time.Hour).UnixMilli()))
	testenv.MustValue(db.Exec(`CREATE TABLE expected AS SELECT * FROM records_v1`))

	s := openStore(t, path)
	keys := testenv.MustValue(s.ListKeys(t.Context(), store.KeyQuery{}))
	if expected := countRows(t, db, "expected"); len(keys) != expected || expected == 0 {
		t.Fatalf("expected %d keys, actual %d", expected, len(keys))
	}
	for _, key := range keys {
		var expected string
		testenv.RequireNoError(t, db.QueryRow(`SELECT value FROM expected WHERE key = ?`, key).Scan(&expected))
		requireValue(t, s, key, expected)
	}
	requireEventIDs(t, s, "run")
}

func TestSQLiteSchema(t *testing.T) {
	path := filepath.Join(t.TempDir(), "harbor.db")
	db := openDatabase(t, "sqlite", path)
	testExpiredRowsAreDeleted(t, db, openStore(t, path))
	testNewerSchemaIsRejected(t, db, path)
}

func TestPostgresSchemaAndLocks(t *testing.T) {
	url := testenv.StartPostgres(t)
	db := openDatabase(t, "pgx", url)
	s := openStore(t, url)
	testenv.RequireNoError(t, s.CheckConfig(t.Context()))
	if tableCount := countRows(t, db, "pg_tables WHERE schemaname = 'public'"); tableCount != 0 {
		t.Fatalf("CheckConfig created %d tables", tableCount)
	}
	requireUnsafeConfig(t, openStore(t, url+"&synchronous_commit=off").CheckConfig(t.Context()), "synchronous_commit")
	testExpiredRowsAreDeleted(t, db, s)

	lockTx := testenv.MustValue(db.Begin())
	testenv.MustValue(lockTx.Exec(`LOCK TABLE records_v1`))
	shortTimeoutStore := openStore(t, url+"&timeout=200ms")
	requireApplyResult(t, shortTimeoutStore, os.ErrDeadlineExceeded, newSwap("blocked", "", "1"))
	testenv.RequireNoError(t, lockTx.Rollback())
	testenv.WaitUntil(t, "the store recovers", func() bool {
		_, err := shortTimeoutStore.GetRecord(t.Context(), "blocked")
		return err == nil
	})

	testNewerSchemaIsRejected(t, db, url)
	requireUnsafeConfig(t, s.CheckConfig(t.Context()), "upgrade Harbor")
}

func testExpiredRowsAreDeleted(t *testing.T, db *sql.DB, s store.Store) {
	requireApplyResult(t, s, nil, store.Change{Key: "expired", New: []byte("1"), TTL: time.Millisecond})
	time.Sleep(10 * time.Millisecond)
	requireApplyResult(t, s, nil, newSwap("current", "", "1"))
	events := []store.Event{{ID: "expired", Time: time.Now().Add(-2 * time.Hour)}, {ID: "current", Time: time.Now()}}
	testenv.RequireNoError(t, s.AppendEvents(t.Context(), "run", store.Retention{MaxAge: time.Hour}, events))
	for _, table := range []string{"records_v1", "history"} {
		if actual := countRows(t, db, table); actual != 1 {
			t.Errorf("%s: expected 1 row, actual %d", table, actual)
		}
	}
}

func testNewerSchemaIsRejected(t *testing.T, db *sql.DB, location string) {
	testenv.MustValue(db.Exec(`INSERT INTO harbor_migrations (version_id, is_applied) VALUES (999, true)`))
	_, err := openStore(t, location).GetRecord(t.Context(), "current")
	requireUnsafeConfig(t, err, "version 999")
}
