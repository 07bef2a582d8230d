package store

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
)

// ErrInvalidCursor means that the Cursor of an EventQuery did not come from a Page.
var ErrInvalidCursor = errors.New("the page cursor is invalid")

// Labels are the attributes by which events are filtered.
type Labels struct{ Principal, Service, Operation, Outcome string }

// labelNames holds the column name of each label, most selective first, in the order of listValues.
var labelNames = [...]string{"principal", "operation", "service", "outcome"}

func (l Labels) listValues() [len(labelNames)]string {
	return [...]string{l.Principal, l.Operation, l.Service, l.Outcome}
}

// Event is one entry of the history.
type Event struct {
	// Time is stored in microseconds. ID orders the events of equal Time, and is UTF-8 text without NUL.
	Time time.Time
	ID   string
	Labels
	Payload []byte
}

// Retention bounds the history of one kind.
type Retention struct {
	// MaxAge is how long after its Time an event expires, or 0 for no limit.
	MaxAge time.Duration
	// MaxCount is how many events are kept, or 0 for no limit other than the backend's.
	MaxCount int
}

// getExpiry returns the Unix time in microseconds at which an event of eventTime expires.
func (r Retention) getExpiry(eventTime time.Time) int64 {
	return eventTime.Add(cmp.Or(r.MaxAge, NoExpiry)).UnixMicro()
}

// EventQuery selects events of one Kind. Any other field that is empty matches all events.
type EventQuery struct {
	Kind string
	Labels
	// Since is inclusive, and Until exclusive.
	Since, Until time.Time
	// Cursor is the NextCursor of the previous page.
	Cursor string
	// Limit is the page size: 100 by default, and at most 1,000.
	Limit int
}

// Page is part of a query's result.
type Page[T any] struct {
	Items []T
	// NextCursor is empty on the last page.
	NextCursor string
}

// position is the sort key of an event.
type position struct {
	unixMicro int64
	id        string
}

func (e Event) getPosition() position { return position{e.Time.UnixMicro(), e.ID} }

func comparePositions(a, b position) int {
	return cmp.Or(cmp.Compare(a.unixMicro, b.unixMicro), cmp.Compare(a.id, b.id))
}

// getUpperBound returns the position that every event of the page precedes.
func (q EventQuery) getUpperBound() (position, error) {
	bound := position{unixMicro: math.MaxInt64}
	if !q.Until.IsZero() {
		bound.unixMicro = q.Until.UnixMicro()
	}
	if q.Cursor == "" {
		return bound, nil
	}
	digits, id, hasSeparator := strings.Cut(q.Cursor, "-")
	unixMicro, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || !hasSeparator || !isValidText(id) {
		return bound, fmt.Errorf("%w: %.64q; query again without it", ErrInvalidCursor, q.Cursor)
	}
	if cursor := (position{unixMicro, id}); comparePositions(cursor, bound) < 0 {
		return cursor, nil
	}
	return bound, nil
}

func (q EventQuery) getPageSize() int {
	if q.Limit <= 0 {
		return defaultPageSize
	}
	return min(q.Limit, maxPageSize)
}

// newPage takes events in descending order. An event beyond pageSize shows that another page follows.
func newPage(events []Event, pageSize int) Page[Event] {
	if len(events) <= pageSize {
		return Page[Event]{Items: events}
	}
	last := events[pageSize-1].getPosition()
	return Page[Event]{Items: events[:pageSize], NextCursor: fmt.Sprintf("%d-%s", last.unixMicro, last.id)}
}
