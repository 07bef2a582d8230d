package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/auth"
	"harbor/internal/server/httpapi"
	"harbor/internal/service"
	"harbor/internal/telemetry"
	"harbor/internal/toolset"
)

const (
	typeJSON   = "application/json"
	typeEvents = "text/event-stream"
)

// endpoint is /mcp.
type endpoint struct {
	*Server
	eventStreamHandler, jsonHandler http.Handler
	activeCalls                     callTracker
}

// NewHTTPHandler returns the Streamable HTTP endpoint. Its caller checks the Host and Origin headers.
func (s *Server) NewHTTPHandler() http.Handler {
	handler := func(plainJSON bool) http.Handler {
		getServer := func(*http.Request) *sdk.Server { return s.sdkServer }
		return sdk.NewStreamableHTTPHandler(getServer, &sdk.StreamableHTTPOptions{
			Stateless:                    true,
			JSONResponse:                 plainJSON,
			PropagateRequestCancellation: true,
			MaxRequestBodyBytes:          maxMessageBytes,
			// The SDK's check does not support HARBOR_ALLOWED_HOSTS, so package server checks the Host.
			DisableLocalhostProtection: true,
		})
	}
	return &endpoint{Server: s, eventStreamHandler: handler(false), jsonHandler: handler(true)}
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// With two headers, a reverse proxy and Harbor might each validate a different token.
	if len(r.Header["Authorization"]) > 1 {
		w.Header().Set("WWW-Authenticate", e.formatChallenge()+`, error="invalid_request"`)
		httpapi.WriteProblem(w, http.StatusBadRequest, httpapi.Problem{Reason: "Send one Authorization header."})
		return
	}
	bearer := auth.Bearer{Token: httpapi.GetBearerToken(r)}
	view, release, err := e.opts.Authenticator.authenticateBearer(r.Context(), bearer)
	if err != nil {
		e.rejectRequest(w, r, err)
		return
	}
	defer release()
	body, ok := readBody(w, r)
	if !ok {
		return
	}
	x := &exchange{endpoint: e, request: r, view: view, useEventStream: acceptsEvents(r.Header)}
	if !x.serveFastPath(w, body) {
		x.serveSDK(w, body)
	}
}

// exchange is one authenticated request to /mcp.
type exchange struct {
	endpoint *endpoint
	request  *http.Request
	view     *service.View
	// useEventStream selects an event stream as the response format, instead of JSON.
	useEventStream bool
}

type exchangeKey struct{}

func (x *exchange) serveSDK(w http.ResponseWriter, body []byte) {
	r := x.request.Clone(context.WithValue(x.request.Context(), exchangeKey{}, x))
	r.Body = io.NopCloser(bytes.NewReader(body))
	// The SDK rejects a request that does not accept both types.
	r.Header.Set("Accept", typeJSON+", "+typeEvents)
	if x.useEventStream {
		x.endpoint.eventStreamHandler.ServeHTTP(w, r)
	} else {
		x.endpoint.jsonHandler.ServeHTTP(w, r)
	}
}

// callTool runs a tool until the HTTP request ends: without a session, a later result could not be delivered. A
// trace context in the message takes precedence over the headers.
func (x *exchange) callTool(id jsonrpc.ID, tool string, args []byte, traceparent, tracestate string) *toolset.Result {
	r := x.request
	if traceparent == "" {
		traceparent, tracestate = r.Header.Get("Traceparent"), r.Header.Get("Tracestate")
	}
	ctx, done := x.endpoint.activeCalls.registerCall(r.Context(), x.getCallKey(id))
	defer done()
	ctx = x.endpoint.opts.Telemetry.WithRequest(ctx,
		telemetry.RequestInfo{ID: id.Raw(), ProtocolVersion: r.Header.Get("Mcp-Protocol-Version"), IsHTTP: true})
	return x.endpoint.callToolset(telemetry.WithParentTrace(ctx, traceparent, tracestate), x.view, tool, args)
}

func (x *exchange) getCallKey(id jsonrpc.ID) callKey {
	return callKey{principalID: x.view.Principal.ID, userAgent: x.request.UserAgent(), id: id}
}

// readBody writes the error response if it fails.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, bool) {
	var body bytes.Buffer
	var err error = &http.MaxBytesError{}
	if r.ContentLength <= maxMessageBytes {
		// Content-Length is untrusted, so it preallocates at most 64 KiB.
		body.Grow(int(min(r.ContentLength, 64<<10)) + bytes.MinRead)
		_, err = body.ReadFrom(http.MaxBytesReader(w, r.Body, maxMessageBytes))
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		httpapi.WriteProblem(w, http.StatusRequestEntityTooLarge, httpapi.Problem{Reason: errTooLarge.Error()})
	} else if err != nil {
		httpapi.WriteProblem(w, http.StatusBadRequest, httpapi.Problem{Reason: "The request's body is incomplete."})
	}
	return body.Bytes(), err == nil
}

var errTooLarge = fmt.Errorf("a message may be at most %d MiB; send less code or input", maxMessageBytes>>20)

// acceptsEvents ignores */*, because clients that send it seldom parse an event stream.
func acceptsEvents(h http.Header) bool {
	for _, value := range h.Values("Accept") {
		for item := range strings.SplitSeq(value, ",") {
			name, _, hasParameters := strings.Cut(item, ";")
			if !strings.EqualFold(strings.TrimSpace(name), typeEvents) {
				continue
			}
			if !hasParameters {
				return true
			}
			_, params, _ := mime.ParseMediaType(item)
			weight, err := strconv.ParseFloat(params["q"], 64)
			return err != nil || weight > 0
		}
	}
	return false
}
