package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

const (
	postgresDefaultTimeout = 3 * time.Second
	postgresMaxConnections = 8
	// The key of the schema lock is "harbor" in ASCII.
	postgresLockSchemaSQL = `SELECT pg_advisory_xact_lock(x'686172626f72'::bigint)`
	// The server ends the transaction of a frozen replica, whose row locks would block a lease takeover.
	// A stricter default isolation level would turn a conflict into a serialization failure.
	postgresTransactionSetup = `SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
		SET LOCAL idle_in_transaction_session_timeout = %d`
)

// postgres opens a PostgreSQL database, which replicas share.
type postgres struct {
	dialect *dialect
	config  *pgx.ConnConfig
}

func newPostgresStore(url string) (Store, error) {
	config, timeout, err := parsePostgresURL(url)
	if err != nil {
		return nil, err
	}
	p := &postgres{config: config}
	p.dialect = &dialect{
		name: goose.DialectPostgres,
		macros: strings.NewReplacer("{text}", `TEXT COLLATE "C"`, "{blob}", "BYTEA",
			"{skip locked}", "FOR UPDATE SKIP LOCKED",
			"{now}", "floor(extract(epoch FROM statement_timestamp()) * 1000)::bigint"),
		openDatabase:     p.openDatabase,
		checkConfig:      p.checkConfig,
		isConnectionLost: isPostgresConnectionLost,
		timeout:          timeout,
		transactionSetup: fmt.Sprintf(postgresTransactionSetup, timeout.Milliseconds()),
	}
	return newSQLStore(p.dialect), nil
}

// parsePostgresURL accepts libpq's parameters, and timeout, which bounds each operation.
func parsePostgresURL(url string) (_ *pgx.ConnConfig, timeout time.Duration, _ error) {
	config, err := pgx.ParseConfig(url)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, 0, fmt.Errorf("HARBOR_STORE names a file that cannot be read: %w", pathErr)
	}
	if err != nil { // the parser's error may quote the password
		return nil, 0, errors.New("HARBOR_STORE is not a valid PostgreSQL URL; " +
			"write postgres://user[:password]@host[:port]/database[?sslmode=verify-full]")
	}
	timeout = postgresDefaultTimeout
	if text, ok := config.RuntimeParams["timeout"]; ok {
		if timeout, err = time.ParseDuration(text); err != nil || timeout < time.Millisecond {
			return nil, 0, fmt.Errorf("HARBOR_STORE has timeout=%q; write a duration of at least 1ms, such as 5s", text)
		}
		delete(config.RuntimeParams, "timeout")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, timeout)
	return config, timeout, nil
}

func (p *postgres) openDatabase(ctx context.Context) (*sql.DB, error) {
	db := stdlib.OpenDB(*p.config, stdlib.OptionShouldPing(shouldPingPostgres))
	db.SetMaxOpenConns(postgresMaxConnections)
	db.SetMaxIdleConns(postgresMaxConnections)
	if err := p.migrateUnderLock(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (p *postgres) migrateUnderLock(ctx context.Context, db *sql.DB) error {
	checkCtx, cancel := context.WithTimeout(ctx, p.dialect.timeout)
	defer cancel()
	if err := db.PingContext(checkCtx); err != nil {
		return err
	}
	if isCurrent, err := checkSchema(checkCtx, db); isCurrent || err != nil {
		return err
	}
	// The session locker of goose would not cover the creation of the version table.
	lockTx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = lockTx.Rollback() }() // releases the lock
	if _, err := lockTx.ExecContext(ctx, postgresLockSchemaSQL); err != nil {
		return err
	}
	return p.dialect.migrateSchema(ctx, db)
}

func (p *postgres) checkConfig(ctx context.Context) error {
	db := stdlib.OpenDB(*p.config)
	defer db.Close()
	var synchronousCommit string
	if err := db.QueryRowContext(ctx, `SHOW synchronous_commit`).Scan(&synchronousCommit); err != nil {
		return err
	}
	if synchronousCommit == "off" {
		return fmt.Errorf("%w: its PostgreSQL has synchronous_commit off, which loses recent writes in a crash; "+
			"add synchronous_commit=on to the URL's parameters", ErrUnsafeConfig)
	}
	_, err := checkSchema(ctx, db)
	return err
}
