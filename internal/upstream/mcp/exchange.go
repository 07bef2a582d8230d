package mcp

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"harbor/internal/jsontree"
	"harbor/internal/upstream"
)

// maxMessageBytes bounds one message from a server.
const maxMessageBytes = 16 << 20

var errTooLarge = fmt.Errorf("it sent a message %w of %d MiB", upstream.ErrTooLarge, maxMessageBytes>>20)

// exchangeState follows one request through the SDK, in its context. The SDK does
// not say whether a request left, and its decoded results lose key order, large
// integers and unknown content, so the transport records both here.
type exchangeState struct {
	// ctx is the request's own; the cancellation notification has its values too.
	ctx context.Context
	rpcRequest
	// hasResponse is set once the caller has its response, and isTooLarge if that was too large.
	hasResponse, isTooLarge atomic.Bool

	mu sync.Mutex
	// sentCount counts the requests that the server may have acted on.
	sentCount int
	// received is the latest response, as one message or as a stream of events.
	received      []byte
	isEventStream bool
}

type exchangeKey struct{}

func newExchange(ctx context.Context, request rpcRequest) *exchangeState {
	x := &exchangeState{rpcRequest: request}
	x.ctx = context.WithValue(ctx, exchangeKey{}, x)
	return x
}

// getExchange returns the open exchange that ctx belongs to, or nil.
func getExchange(ctx context.Context) *exchangeState {
	if x, ok := ctx.Value(exchangeKey{}).(*exchangeState); ok && x.ctx.Err() == nil {
		return x
	}
	return nil
}

func (x *exchangeState) addSentCount(n int) {
	if x != nil {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.sentCount += n
	}
}

func (x *exchangeState) wasSent() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.sentCount > 0
}

func (x *exchangeState) recordResponse(text []byte, events bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.received, x.isEventStream = text, events
}

// getResponse returns the JSON-RPC response before redaction, or Missing if none came.
func (x *exchangeState) getResponse() jsontree.Value {
	x.mu.Lock()
	text, events := x.received, x.isEventStream
	x.mu.Unlock()
	for data := range iterateMessages(text, events) {
		message, _ := jsontree.ParseJSON(data) // Invalid JSON is not a response.
		if message.GetMember("result").GetKind() == jsontree.Object ||
			message.GetMember("error").GetKind() == jsontree.Object {
			x.hasResponse.Store(true)
			return message
		}
	}
	return jsontree.Value{}
}
