package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/urlutil"
)

// errRejectedByTransport has the code by which the SDK tells one failed write from a broken connection.
var errRejectedByTransport = &jsonrpc.Error{Code: -32005, Message: "rejected by transport"}

// sseConnection is a server on the HTTP+SSE transport of revision 2024-11-05: responses arrive on one GET stream,
// whose first event names the URL for POST requests.
type sseConnection struct {
	sdk.Connection
	transport       *httpTransport
	pendingRequests pendingRequests
	setMessageURL   sync.Once
}

// connectSSE opens the event stream, within the deadline of ctx.
func (e *httpTransport) connectSSE(ctx context.Context) (_ sdk.Connection, err error) {
	c := &sseConnection{transport: e}
	transport := &sdk.SSEClientTransport{
		Endpoint: e.currentURL.Load().String(), HTTPClient: &http.Client{Transport: c}, MaxEventSize: maxMessageBytes,
	}
	c.Connection, err = transport.Connect(ctx)
	return c, err
}

// RoundTrip implements http.RoundTripper.
func (c *sseConnection) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodPost {
		if urlutil.GetOrigin(req.URL) != urlutil.GetOrigin(c.transport.currentURL.Load()) {
			return nil, fmt.Errorf("its endpoint event names the origin %.200q, and Harbor sends messages only to "+
				"the origin of endpointUrl", urlutil.GetOrigin(req.URL))
		}
		c.setMessageURL.Do(func() { c.transport.currentURL.Store(req.URL) })
	}
	return c.transport.sendWithRetries(req, getExchange(req.Context()))
}

// Write implements sdk.Connection. A failed POST fails only its own call.
func (c *sseConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	c.pendingRequests.trackRequest(ctx, message)
	if err := c.Connection.Write(ctx, message); err != nil {
		return fmt.Errorf("%w: %w", errRejectedByTransport, err)
	}
	return nil
}

var errStreamEnded = errors.New("its event stream ended, or had a message that is invalid or over 16 MiB")

// Read implements sdk.Connection.
func (c *sseConnection) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	if err != nil {
		c.transport.session.cancel(errStreamEnded)
		return nil, errStreamEnded
	}
	if exchange := c.pendingRequests.takeExchange(message); exchange != nil {
		text, err := jsonrpc.EncodeMessage(message)
		if err != nil {
			return nil, err
		}
		exchange.recordResponse(text, false)
	}
	return message, nil
}
