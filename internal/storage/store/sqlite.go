package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the database/sql driver
)

const (
	// A transaction takes the write lock when it begins, and is on disk when it commits.
	sqliteOptions = "_txlock=immediate&_pragma=busy_timeout(5000)&_pragma=synchronous(FULL)"
	// sqliteMaxConnections bounds the descriptors and page caches that a burst of readers can use.
	sqliteMaxConnections = 4
	sqliteLockTimeout    = 30 * time.Second
)

// newSQLiteStore returns a Store in one file, which all processes on the machine may share.
func newSQLiteStore(getPath func() (string, error)) Store {
	sqlite := &dialect{
		name: goose.DialectSQLite3,
		macros: strings.NewReplacer("{text}", "TEXT", "{blob}", "BLOB", "{skip locked}", "",
			"{now}", "CAST(unixepoch('subsec') * 1000 AS INTEGER)"),
		hasSingleWriter: true,
		needsIndexHint:  true,
	}
	sqlite.openDatabase = func(ctx context.Context) (*sql.DB, error) {
		path, err := getPath()
		if err != nil {
			return nil, err
		}
		db, err := openSQLite(ctx, sqlite, path)
		if err != nil {
			return nil, fmt.Errorf("open %s: %w", path, err)
		}
		return db, nil
	}
	return newSQLStore(sqlite)
}

func openSQLite(ctx context.Context, sqlite *dialect, path string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// The schema lock also covers the switch to WAL mode, for which SQLite ignores busy_timeout.
	lock := flock.New(path + ".lock")
	lockCtx, cancel := context.WithTimeout(ctx, sqliteLockTimeout)
	defer cancel()
	if _, err := lock.TryLockContext(lockCtx, 5*time.Millisecond); err != nil {
		return nil, err
	}
	defer lock.Close()
	// SQLite would create the file world-readable. An existing file must not be opened here, since closing
	// it would release this process's POSIX locks on it.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	}

	urlPath := "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	fileURL := url.URL{Scheme: "file", Path: urlPath, RawQuery: sqliteOptions}
	db, err := sql.Open("sqlite", fileURL.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(sqliteMaxConnections)
	db.SetMaxIdleConns(sqliteMaxConnections)
	if _, err := db.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if err := sqlite.migrateSchema(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}
