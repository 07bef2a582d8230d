// Package sandbox defines the interface between untrusted JavaScript and its host. A script communicates only
// through messages to its Host, so the same engine (quickjs) runs in this process or in a child (worker).
// Package pool chooses between them.
package sandbox

import (
	"context"

	"harbor/internal/jsontree"
)

// Job is one script to run from a clean heap.
type Job struct {
	// Prelude is a function expression that defines a tool's globals; js/kit.d.ts
	// describes its argument. A heap image is cached for each prelude, so there must be few of them.
	Prelude string `json:"prelude"`
	// Setup goes to the function that the prelude returns, before the script starts.
	Setup jsontree.Value `json:"setup,omitzero"`
	// Code is the script as it was sent, in any of its forms.
	Code string `json:"code"`
	// Seed determines Math.random and crypto.randomUUID.
	Seed        [32]byte `json:"seed"`
	MemoryBytes int      `json:"memoryBytes"`
	// OutputBytes limits the result and the console output, each separately.
	OutputBytes int      `json:"outputBytes"`
	Document    Document `json:"document,omitzero"`
}

// Document is data that enters the heap only as the script reads it, with its
// references resolved. Top is what the script sees. Within Top, a "$ref" that
// is a number is the Index of a value in Base.
type Document struct {
	Top  jsontree.Value `json:"top,omitzero"`
	Base jsontree.Value `json:"base,omitzero"`
}

// Message is a request from a script. The prelude and the Host define Topic, Name
// and Body, except for TopicTimer and TopicClearTimer.
type Message struct {
	// ID is not zero when the script expects an Event with that ID later.
	ID    uint32 `json:"id,omitzero"`
	Topic string `json:"topic"`
	Name  string `json:"name,omitzero"`
	Body  string `json:"body,omitzero"`
}

// The topics of setTimeout, whose Body is milliseconds, and of clearTimeout,
// whose Body is the timer's ID.
const (
	TopicTimer      = "timer"
	TopicClearTimer = "clearTimer"
)

// Event settles the Message with the same ID. The script gets Head, and Data or Bytes.
type Event struct {
	ID    uint32         `json:"id"`
	Head  jsontree.Value `json:"head,omitzero"`
	Data  jsontree.Value `json:"data,omitzero"`
	Bytes []byte         `json:"bytes,omitzero"`
}

// Host is all that a script can observe or affect. Its methods are called one
// at a time. An error from any of them ends the run with that error, and the
// script cannot catch it.
type Host interface {
	// HandleMessage handles a message and returns its synchronous result, if it has one.
	HandleMessage(Message) (jsontree.Value, error)
	// WaitForEvent returns the next event, or the zero Event if none is pending.
	WaitForEvent(ctx context.Context, hasReturned bool) (Event, error)
	// GetTime returns the script's clock, in Unix milliseconds.
	GetTime() int64
}

// Output is what a script returned and printed. Each is truncated to Job.OutputBytes.
type Output struct {
	Result Text `json:"result"`
	// WholeResult is set if Result was truncated, and its size is within MaxResultBytes.
	WholeResult []byte `json:"wholeResult,omitzero"`
	// IsString distinguishes a returned string from the JSON of any other value.
	IsString bool `json:"isString,omitzero"`
	Console  Text `json:"console"`
}

// Text is a prefix of a text, and the size of the whole in bytes.
type Text struct {
	Head string `json:"head"`
	Size int    `json:"size"`
	// AtLeast is set if Size is only a lower bound.
	AtLeast bool `json:"atLeast,omitzero"`
}
