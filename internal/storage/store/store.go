// Package store keeps data that must not be lost, and that several processes share: records, which are
// changed by compare-and-swap, and history, which is only appended to.
package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
)

// Store is a backend. It is safe for concurrent use, from any number of processes. A server that does not
// respond in time gives an error that matches os.ErrDeadlineExceeded.
type Store interface {
	// GetRecord returns the value of key, or nil if it has none.
	GetRecord(ctx context.Context, key string) ([]byte, error)
	// ListKeys returns the keys that match query, in ascending byte order.
	ListKeys(ctx context.Context, query KeyQuery) ([]string, error)
	// ApplyChanges commits all of the changes durably, or none of them. It returns ErrConflict if a
	// comparison fails. After any other error the changes may or may not have been committed.
	ApplyChanges(ctx context.Context, changes ...Change) error

	// AppendEvents adds events to the history of kind, and deletes those that retention no longer covers.
	// An event with the Time and ID of a stored one is a duplicate, so a failed call can be retried.
	AppendEvents(ctx context.Context, kind string, retention Retention, events []Event) error
	// QueryEvents returns one page of the events that match query, newest first.
	QueryEvents(ctx context.Context, query EventQuery) (Page[Event], error)

	// CheckConfig returns ErrUnsafeConfig if the server would lose records or has a newer schema.
	// It writes nothing.
	CheckConfig(ctx context.Context) error
	// Close releases the file or the connections.
	Close() error
}

var (
	// ErrUnsafeConfig means that the backend cannot meet the guarantees of a Store.
	ErrUnsafeConfig = errors.New("HARBOR_STORE cannot be used")
	// ErrConflict means that a key did not hold the Old value of its Change.
	ErrConflict = errors.New("the record was changed by another process")
)

// backends holds the constructor for each URL scheme.
var backends = map[string]func(url string) (Store, error){
	"postgres": newPostgresStore, "postgresql": newPostgresStore,
	"redis": newRedisStore, "rediss": newRedisStore,
}

// OpenStore returns the store at location: a server's URL, the path of an SQLite file, or "" for the file
// in the state directory. It connects on first use, and retries a failed connection on the next.
func OpenStore(location string, getStatePath func(name string) (string, error)) (Store, error) {
	scheme, _, isURL := strings.Cut(location, "://")
	switch {
	case location == "":
		return newSQLiteStore(func() (string, error) { return getStatePath("harbor.db") }), nil
	case !isURL:
		return newSQLiteStore(func() (string, error) { return location, nil }), nil
	case backends[scheme] == nil:
		return nil, fmt.Errorf("HARBOR_STORE must be the path of an SQLite file, or a URL with one of the schemes %s",
			strings.Join(slices.Sorted(maps.Keys(backends)), ", "))
	}
	return backends[scheme](location)
}

// normalizeTimeout makes any timeout match os.ErrDeadlineExceeded, whichever layer of a driver reported it.
func normalizeTimeout(err error) error {
	netErr, ok := errors.AsType[net.Error](err)
	isTimeout := ok && netErr.Timeout() || errors.Is(err, context.DeadlineExceeded)
	if isTimeout && !errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("%w: %w", os.ErrDeadlineExceeded, err)
	}
	return err
}
