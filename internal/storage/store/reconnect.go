package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// A server, a proxy or a firewall can close a pooled connection, and the client learns of it on the next use.

// isConnectionLost reports whether err means that an established connection was closed or reset.
func isConnectionLost(err error) bool {
	if netErr, ok := errors.AsType[*net.OpError](err); ok {
		return netErr.Op != "dial" && !netErr.Timeout()
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func isPostgresConnectionLost(err error) bool {
	if _, isConnectError := errors.AsType[*pgconn.ConnectError](err); isConnectError {
		return false
	}
	if serverErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return serverErr.SeverityUnlocalized == "FATAL" // it ends the session
	}
	return isConnectionLost(err) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, pgconn.ErrConnClosed)
}

// commitError is a failure of COMMIT. The transaction may have committed, so it must not be retried.
type commitError struct{ error }

func (e commitError) Unwrap() error { return e.error }

// retryKey marks the context of an operation that has lost one connection.
type retryKey struct{}

// shouldPingPostgres makes a retry skip the pool's other closed connections, and otherwise is pgx's default.
func shouldPingPostgres(ctx context.Context, params stdlib.ShouldPingParams) bool {
	return ctx.Value(retryKey{}) != nil || params.IdleDuration > time.Second
}

// isRetryable reports whether an operation that failed with err changed nothing, and may succeed on another connection.
func (d *dialect) isRetryable(err error) bool {
	_, isCommitError := errors.AsType[commitError](err)
	return !isCommitError && d.isConnectionLost != nil && d.isConnectionLost(err)
}

// runWithRetry repeats operation, which must be idempotent, if it loses its connection.
// Each failure discards one pooled connection, so the last attempt has a new one.
func (r redisStore) runWithRetry(operation func() error) error {
	err := operation()
	if isConnectionLost(err) {
		for range r.client.PoolStats().IdleConns + 1 {
			if err = operation(); !isConnectionLost(err) {
				break
			}
		}
	}
	return normalizeTimeout(err)
}
