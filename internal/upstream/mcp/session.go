package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/redact"
	"harbor/internal/urlutil"
)

// session is one MCP session with a server.
type session struct {
	transport serverTransport
	client    *sdk.ClientSession
	// listRequests is signalled when the server's lists may have changed.
	listRequests chan struct{}
	lists        serverLists
	// lacksTools is set if the server rejects tools/list.
	lacksTools atomic.Bool
	// hasAbandonedWrite is set while the server may still be executing a write whose caller has stopped waiting.
	hasAbandonedWrite atomic.Bool
	// lifecycle ends, with the cause, when no more calls should use the session.
	lifecycle context.Context
	cancel    context.CancelCauseFunc
}

// serverTransport is a subprocess or an HTTP endpoint. It fills in the exchange that
// comes with a request's context.
type serverTransport interface {
	sdk.Transport
	// getRedactor returns what removes the server's secrets from its messages.
	getRedactor() redact.Redactor
	// Close fails the calls in flight. It may be called more than once.
	Close() error
}

// openSession performs attempt, and builds the session's catalog.
func (s *Upstream) openSession(ctx context.Context, attempt *handshake) (*session, *catalog.Service, error) {
	current := &session{listRequests: make(chan struct{}, 1)}
	current.lifecycle, current.cancel = context.WithCancelCause(s.lifecycle)
	client, err := s.newClient(current, attempt)
	if err == nil && usesStdio(s.Config) {
		current.transport, err = startSubprocess(s.Config, s.Log, current.cancel)
	} else if err == nil {
		current.transport, err = newHTTPTransport(s, current, attempt.usesSSE)
	}
	if err != nil {
		current.cancel(err)
		return nil, nil, err
	}
	options := &sdk.ClientSessionOptions{ProtocolVersion: attempt.revision}
	if current.client, err = client.Connect(ctx, current.transport, options); err == nil {
		attempt.isComplete = true
		s.workers.Go(func() { current.cancel(cmp.Or(current.client.Wait(), sdk.ErrConnectionClosed)) })
		var tools *catalog.Service
		if tools, err = s.fetchCatalog(ctx, current); err == nil {
			return current, tools, nil
		}
	}
	if ctx.Err() != nil {
		err = s.newStartTimeoutError()
	}
	current.cancel(err)
	s.workers.Go(func() { current.drainAndClose(s.lifecycle) })
	return nil, nil, current.sanitizeError(err)
}

func (s *Upstream) newClient(current *session, attempt *handshake) (*sdk.Client, error) {
	client := sdk.NewClient(&sdk.Implementation{Name: "harbor", Version: "1"}, &sdk.ClientOptions{
		// Left unset, this would offer roots, and a server would replace its own with our empty list.
		Capabilities:               &sdk.ClientCapabilities{},
		MultiRoundTrip:             &sdk.MultiRoundTripOptions{Disabled: true},
		ToolListChangedHandler:     func(context.Context, *sdk.ToolListChangedRequest) { current.requestListing() },
		PromptListChangedHandler:   func(context.Context, *sdk.PromptListChangedRequest) { current.requestListing() },
		ResourceListChangedHandler: func(context.Context, *sdk.ResourceListChangedRequest) { current.requestListing() },
	})
	client.AddSendingMiddleware(s.newToolListMiddleware(current), attempt.limitDiscovery, applyExchange)
	return client, registerCustomMethods(client)
}

// usesInitialize reports whether the session's revision is one that begins with "initialize".
func (s *session) usesInitialize() bool {
	return s.client.InitializeResult().ProtocolVersion <= lastInitializeRevision
}

// newToolListMiddleware overrides two behaviours of the SDK on the newest revision: it caches
// lists, and it does not subscribe again when a subscription ends.
func (s *Upstream) newToolListMiddleware(current *session) sdk.Middleware {
	return func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			result, err := next(ctx, method, req)
			if page, ok := result.(*sdk.ListToolsResult); ok {
				page.TTLMs = 0
			}
			if method == methodListen {
				delay := s.timing.minBackoff
				for ctx.Err() == nil && sleepContext(current.lifecycle, delay) {
					delay = min(2*delay, s.timing.maxBackoff)
					current.requestListing()
					result, err = next(ctx, method, req)
				}
			}
			return result, err
		}
	}
}

func (s *session) requestListing() {
	select {
	case s.listRequests <- struct{}{}:
	default:
	}
}

// probeAfterTimeout requests the tool list, which shows whether the server still responds.
func (s *session) probeAfterTimeout(write bool) {
	if write {
		s.hasAbandonedWrite.Store(true)
	}
	s.requestListing()
}

// drainAndClose closes a session once its calls have completed, or immediately when ctx ends.
func (s *session) drainAndClose(ctx context.Context) {
	defer context.AfterFunc(ctx, func() { s.transport.Close() })()
	if s.client != nil {
		s.client.Close()
	}
	s.transport.Close()
}

// sanitizeError strips the SDK's wrapping, and any secret, from err.
func (s *session) sanitizeError(err error) error {
	if apiErr, ok := errors.AsType[*apierror.Error](err); ok {
		return apiErr
	}
	err = urlutil.GetErrorCause(err)
	if exit, ok := errors.AsType[*exitError](err); ok {
		err = exit
	}
	return &sanitizedError{fmt.Sprintf("%.1000s", s.transport.getRedactor().RedactString(err.Error())), err}
}

type sanitizedError struct {
	text  string
	cause error
}

func (e *sanitizedError) Error() string { return e.text }
func (e *sanitizedError) Unwrap() error { return e.cause }
