package store

import (
	"math"
	"time"
)

// NoExpiry is the TTL of a record that is kept until it is deleted.
const NoExpiry time.Duration = math.MaxInt64

// Change modifies one record. Values are compared whole, so a writer that needs a fencing token never
// writes the same value twice.
type Change struct {
	Op Op
	// Key is UTF-8 text without NUL. The prefix "history/" is reserved.
	Key string
	// Old is nil for a key that must have no value. New must not be empty if Op writes it.
	Old, New []byte
	// TTL is how long the value is kept, by the backend's clock.
	TTL time.Duration
}

// Op is the operation of a Change.
type Op int

const (
	// OpSwap writes New if the key holds Old.
	OpSwap Op = iota
	// OpPut writes New unconditionally.
	OpPut
	// OpExtend sets the TTL of the key's current value, if it has one.
	OpExtend
	// OpDelete deletes the key unconditionally.
	OpDelete
	// OpCompareAndDelete deletes the key if it holds Old. It conflicts if the key has no value.
	OpCompareAndDelete
)

// KeyQuery selects one page of keys.
type KeyQuery struct {
	// Prefix is matched literally.
	Prefix string
	// After is the last key of the previous page, or "" for the first page.
	After string
	// Limit is the page size, or 0 for all keys.
	Limit int
}
