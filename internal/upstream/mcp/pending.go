package mcp

import (
	"context"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// pendingRequests matches responses to exchanges, for a transport on which all responses share one stream.
type pendingRequests struct {
	// byID maps the id of a request to its pendingRequest.
	byID sync.Map
}

// pendingRequest is a request that awaits its response. It is removed when its context ends.
type pendingRequest struct {
	exchange *exchangeState
	stop     func() bool
}

// trackRequest returns the exchange of ctx if message is its request, and else nil.
func (p *pendingRequests) trackRequest(ctx context.Context, message jsonrpc.Message) *exchangeState {
	request, ok := message.(*jsonrpc.Request)
	exchange := getExchange(ctx)
	if !ok || !request.IsCall() || exchange == nil {
		return nil
	}
	p.byID.Store(request.ID, pendingRequest{exchange, context.AfterFunc(ctx, func() { p.byID.Delete(request.ID) })})
	return exchange
}

// takeExchange returns the exchange that message is the response of, or nil.
func (p *pendingRequests) takeExchange(message jsonrpc.Message) *exchangeState {
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		return nil
	}
	value, _ := p.byID.LoadAndDelete(response.ID)
	pending, ok := value.(pendingRequest)
	if ok {
		pending.stop()
	}
	return pending.exchange
}
