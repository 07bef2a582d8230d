package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/catalog"
)

// lastInitializeRevision is the newest revision that begins with "initialize".
const lastInitializeRevision = "2025-11-25"

// handshake is one attempt to start a session.
type handshake struct {
	// revision is the protocol revision to begin with, or "" for the newest.
	revision string
	usesSSE  bool
	// discoverTimeout is how long to wait for server/discover before initialize is tried; 0 is no limit.
	discoverTimeout time.Duration

	// These are set by the attempt.
	hasDiscoverTimedOut, isComplete bool
}

// connectToServer starts a session and builds its catalog.
func (s *Upstream) connectToServer() (*session, *catalog.Service, error) {
	ctx, cancel := context.WithTimeout(s.lifecycle, s.timing.connectTimeout)
	defer cancel()
	// Old servers on stdio hang or crash on the newer server/discover, whereas
	// new ones respond to initialize, if only with an error.
	first := &handshake{revision: lastInitializeRevision, usesSSE: s.Config.MCP.Transport == "sse"}
	if s.Config.MCP.Transport == "http" {
		first = &handshake{discoverTimeout: s.timing.connectTimeout / 4}
	}
	current, tools, err := s.openSession(ctx, first)
	if err == nil || first.isComplete || ctx.Err() != nil {
		return current, tools, err
	}
	fallback := s.selectFallback(first, err)
	if fallback == nil {
		return nil, nil, err
	}
	current, tools, fallbackErr := s.openSession(ctx, fallback)
	if fallbackErr != nil && fallback.usesSSE && !fallback.isComplete {
		return nil, nil, err // The first error describes the configured transport.
	}
	return current, tools, fallbackErr
}

// selectFallback returns the handshake to try after first has failed with err, or nil.
func (s *Upstream) selectFallback(first *handshake, err error) *handshake {
	isClosed := errors.Is(err, sdk.ErrConnectionClosed)
	rejection, isRejected := errors.AsType[*statusError](err)
	_, isRPCError := errors.AsType[*jsonrpc.Error](err)
	sseStatuses := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}
	switch {
	case first.usesSSE:
		return nil
	case usesStdio(s.Config) && (isClosed || !isRPCError):
		return nil
	case usesStdio(s.Config), first.hasDiscoverTimedOut: // It may have only the newest revision.
		return &handshake{}
	case isRejected && slices.Contains(sseStatuses, rejection.status):
		return &handshake{revision: lastInitializeRevision, usesSSE: true}
	case isClosed: // An invalid response to server/discover makes the SDK close the connection.
		return &handshake{revision: lastInitializeRevision}
	}
	return nil
}

// limitDiscovery is SDK middleware that applies discoverTimeout. The SDK follows any failure with initialize.
func (h *handshake) limitDiscovery(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		if method != methodDiscover || h.discoverTimeout == 0 {
			return next(ctx, method, req)
		}
		ctx, cancel := context.WithTimeout(ctx, h.discoverTimeout)
		defer cancel()
		result, err := next(ctx, method, req)
		h.hasDiscoverTimedOut = err != nil && ctx.Err() != nil
		return result, err
	}
}

func (s *Upstream) newStartTimeoutError() error {
	return fmt.Errorf("it did not start and list its tools within %s (mcp.startTimeoutMs)", s.timing.connectTimeout)
}
