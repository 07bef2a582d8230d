package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/pressly/goose/v3"
	"golang.org/x/sync/singleflight"
)

const (
	// openTimeout bounds connecting, waiting for the schema lock and migrating.
	openTimeout = 10 * time.Minute
	// purgeBatchSize bounds the expired rows that one write deletes, beyond as many as it inserts.
	purgeBatchSize = 1000
)

// dialect is all that differs between SQL databases.
type dialect struct {
	name goose.Dialect
	// macros expands {text} (ordered by bytes), {blob}, {now} (Unix milliseconds) and {skip locked}.
	macros *strings.Replacer
	// openDatabase connects, and calls migrateSchema under a lock that excludes other processes.
	openDatabase func(ctx context.Context) (*sql.DB, error)
	// checkConfig is nil for a database that has no server.
	checkConfig func(ctx context.Context) error
	// isConnectionLost is nil for a database that has no server.
	isConnectionLost func(err error) bool
	// timeout bounds each operation. It is 0 for an embedded database, whose operations are not cancelled.
	timeout time.Duration
	// transactionSetup, if not empty, is the first statement of each transaction.
	transactionSetup string
	// hasSingleWriter queues this process's transactions, which would otherwise poll for the write lock.
	hasSingleWriter bool
	// needsIndexHint is set if the planner has no statistics, and would scan the history by its primary key.
	needsIndexHint bool
}

// sqlStore is a Store in an SQL database.
type sqlStore struct {
	dialect         *dialect
	lifecycleCtx    context.Context
	cancelLifecycle context.CancelFunc

	database  atomic.Pointer[database]
	openGroup singleflight.Group
	openMu    sync.Mutex // makes Close wait for an open in progress
	writeMu   sync.Mutex
}

// database is a connection pool whose schema is current.
type database struct {
	*sql.DB
	selectValue *sql.Stmt
}

func newSQLStore(dialect *dialect) *sqlStore {
	ctx, cancel := context.WithCancel(context.Background())
	return &sqlStore{dialect: dialect, lifecycleCtx: ctx, cancelLifecycle: cancel}
}

// runOperation calls operation with the open database, within the dialect's timeout.
// It calls operation a second time if the first lost its connection before a commit.
func (s *sqlStore) runOperation(ctx context.Context, operation func(context.Context, *database) error) error {
	operationCtx := context.Background() // watching a context would cost two goroutines for each query
	if s.dialect.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.dialect.timeout)
		defer cancel()
		operationCtx = ctx
	}
	db, err := s.getDatabase(ctx)
	if err == nil {
		err = operation(operationCtx, db)
		if err != nil && operationCtx.Err() == nil && s.dialect.isRetryable(err) {
			err = operation(context.WithValue(operationCtx, retryKey{}, true), db)
		}
	}
	if err != nil && operationCtx.Err() != nil && !errors.Is(err, operationCtx.Err()) {
		// database/sql reports an expired context as a finished transaction or a bad connection.
		err = fmt.Errorf("%w: %w", operationCtx.Err(), err)
	}
	return normalizeTimeout(err)
}

// transaction expands the dialect's macros in each statement.
type transaction struct {
	ctx    context.Context
	tx     *sql.Tx
	macros *strings.Replacer
}

func (t transaction) execStatement(statement string, args ...any) (rowCount int64, _ error) {
	result, err := t.tx.ExecContext(t.ctx, t.macros.Replace(statement), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// runTransaction commits if body succeeds.
func (s *sqlStore) runTransaction(ctx context.Context, body func(transaction) error) error {
	return s.runOperation(ctx, func(operationCtx context.Context, db *database) error {
		if s.dialect.hasSingleWriter {
			s.writeMu.Lock()
			defer s.writeMu.Unlock()
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		tx, err := db.BeginTx(operationCtx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }() // a no-op after Commit
		if s.dialect.transactionSetup != "" {
			if _, err := tx.ExecContext(operationCtx, s.dialect.transactionSetup); err != nil {
				return err
			}
		}
		if err := body(transaction{operationCtx, tx, s.dialect.macros}); err != nil {
			return err
		}
		if err := tx.Commit(); err != nil {
			return commitError{err}
		}
		return nil
	})
}

// queryRows returns one item for each row of statement.
func (s *sqlStore) queryRows[T any](
	ctx context.Context, statement string, args []any, scanRow func(*sql.Rows, *T) error,
) (items []T, _ error) {
	err := s.runOperation(ctx, func(ctx context.Context, db *database) error {
		items = nil // a failed attempt may have read some rows
		rows, err := db.QueryContext(ctx, s.dialect.macros.Replace(statement), args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var item T
			if err := scanRow(rows, &item); err != nil {
				return err
			}
			items = append(items, item)
		}
		return rows.Err()
	})
	return items, err
}

// getDatabase opens the database on first use. A migration continues after its callers have timed out.
func (s *sqlStore) getDatabase(ctx context.Context) (*database, error) {
	if db := s.database.Load(); db != nil {
		return db, nil
	}
	select {
	case result := <-s.openGroup.DoChan("", func() (any, error) { return s.initializeDatabase() }):
		return result.Val.(*database), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *sqlStore) initializeDatabase() (*database, error) {
	s.openMu.Lock()
	defer s.openMu.Unlock()
	if s.lifecycleCtx.Err() != nil {
		return nil, errors.New("the store is closed")
	}
	if db := s.database.Load(); db != nil {
		return db, nil
	}
	ctx, cancel := context.WithTimeout(s.lifecycleCtx, openTimeout)
	defer cancel()
	pool, err := s.dialect.openDatabase(ctx)
	if err != nil {
		return nil, err
	}
	selectValue, err := pool.PrepareContext(ctx, s.dialect.macros.Replace(selectValueSQL))
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	db := &database{pool, selectValue}
	s.database.Store(db)
	return db, nil
}

func (s *sqlStore) CheckConfig(ctx context.Context) error {
	if s.dialect.checkConfig == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, s.dialect.timeout)
	defer cancel()
	return normalizeTimeout(s.dialect.checkConfig(ctx))
}

func (s *sqlStore) Close() error {
	s.cancelLifecycle()
	s.openMu.Lock()
	defer s.openMu.Unlock()
	if db := s.database.Swap(nil); db != nil {
		return db.Close()
	}
	return nil
}

// isValidText reports whether every SQL database accepts text as a parameter.
func isValidText(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }
