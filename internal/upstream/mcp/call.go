package mcp

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/apierror"
	"harbor/internal/jsontree"
	"harbor/internal/upstream"
)

const (
	minRetryDelay = 100 * time.Millisecond
	// maxContinuations bounds how often one call is continued with the server's requestState.
	maxContinuations = 10
)

// SendRequest calls an operation. After a transient failure it retries once, on a new session if
// necessary, but never retries a write that the server may have seen.
func (s *Upstream) SendRequest(
	ctx context.Context, req *upstream.Request, metadata upstream.RequestMetadata,
) (*upstream.Response, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timing.requestTimeout, errRequestTimeout)
	defer cancel()
	for retried := false; ; retried = true {
		current, err := s.acquireSession(ctx)
		if err != nil {
			return nil, s.newUnavailableError(err)
		}
		outcome := current.callOperation(ctx, req, metadata.Header)
		mayRetry := !retried && !outcome.hasTask && (!outcome.wasSent || !req.Write)
		rejection, isRejected := errors.AsType[*statusError](outcome.err)
		switch err = outcome.err; {
		case err == nil || isRejected && !rejection.isSessionExpired && !outcome.hasTask:
			isSessionLost := !usesStdio(s.Config) && current.detectSessionLoss(ctx, outcome)
			if mayRetry && !req.Write && (isSessionLost || isRejected && waitBeforeRetry(ctx, rejection)) {
				continue
			}
			return s.buildResponse(current, req, outcome, isSessionLost)
		case errors.Is(err, errTooLarge):
			err = errTooLarge
		case ctx.Err() != nil:
			if err = context.Cause(ctx); usesStdio(s.Config) {
				current.probeAfterTimeout(outcome.wasSent && req.Write)
			}
		case !errors.Is(err, errInvalidResponse):
			// A session survives a failed connection, since the server may keep state in it.
			if errors.Is(err, sdk.ErrConnectionClosed) || !outcome.wasSent && current.client.ID() == "" {
				current.cancel(err)
			}
			if mayRetry {
				continue
			}
		}
		return nil, s.newCallError(req, outcome.wasSent, current.sanitizeError(err))
	}
}

// waitBeforeRetry sleeps for the delay that rejection requests. It returns false at once if the status is
// permanent, or if the delay leaves no time for another attempt.
func waitBeforeRetry(ctx context.Context, rejection *statusError) bool {
	delay := max(rejection.retryAfter, minRetryDelay)
	deadline, _ := ctx.Deadline()
	return upstream.IsTransientStatus(rejection.status) && time.Until(deadline) > delay+minRetryDelay &&
		sleepContext(ctx, delay)
}

// callOperation sends req, and follows continuations and tasks to its final response.
func (s *session) callOperation(ctx context.Context, req *upstream.Request, header http.Header) rpcOutcome {
	request := rpcRequest{
		method: methodCallTool, params: rawParams{}, meta: newTraceMeta(header), header: header, isWrite: req.Write,
	}
	if method, isBuiltin := builtinMethods[req.Operation]; isBuiltin {
		request.method = method
		for key, value := range jsontree.MustParse(string(req.Body)).IterateMembers() {
			request.params[key] = value.GetRaw()
		}
	} else {
		s.declareTaskSupport(&request, req.Operation)
	}
	for continuationCount := 0; ; continuationCount++ {
		outcome := s.sendOperationRequest(ctx, req, request)
		outcome.wasSent = outcome.wasSent || continuationCount > 0
		result := outcome.getResult()
		if task := getCreatedTask(request, result); task.IsPresent() {
			return s.awaitTask(ctx, task, header)
		}
		resultType := result.GetMember("resultType").GetText()
		if !s.usesInitialize() && resultType != "" && resultType != "complete" && !isInputRequired(result) {
			return rpcOutcome{err: errInvalidResponse, wasSent: true}
		}
		// A requestState without inputRequests asks the client to continue the same call.
		state := result.GetMember("requestState")
		if !isInputRequired(result) || result.GetMember("inputRequests").CountElements() > 0 ||
			state.GetKind() != jsontree.String || continuationCount == maxContinuations {
			return outcome
		}
		request.params["requestState"] = state.GetRaw()
	}
}

func (s *session) sendOperationRequest(ctx context.Context, req *upstream.Request, request rpcRequest) rpcOutcome {
	if request.method != methodCallTool {
		return s.sendRPC(ctx, request)
	}
	return recordExchange(ctx, request, func(ctx context.Context) error {
		_, err := s.client.CallTool(ctx, &sdk.CallToolParams{
			Meta: request.meta, Name: req.Operation.ID, Arguments: stdjson.RawMessage(req.Body),
		})
		return err
	})
}

// newTraceMeta copies the W3C trace context in header to a request's _meta, which stdio carries too.
func newTraceMeta(header http.Header) sdk.Meta {
	meta := sdk.Meta{}
	for _, name := range []string{"Traceparent", "Tracestate"} {
		if value := header.Get(name); value != "" {
			meta[strings.ToLower(name)] = value
		}
	}
	return meta
}

var errRequestTimeout = errors.New("the request timed out")

func (s *Upstream) newCallError(req *upstream.Request, sent bool, cause error) *apierror.Error {
	if errors.Is(cause, errRequestTimeout) {
		cause = fmt.Errorf("it did not respond within %s (mcp.requestTimeoutMs)", s.timing.requestTimeout)
	}
	switch {
	case !sent:
		return s.newUnavailableError(cause)
	case req.Write:
		return apierror.New(apierror.OutcomeUnknown, "the MCP server %q was sent %s but gave no result: %w",
			s.Config.Name, req.Operation.ID, cause).
			WithHint("It may have taken effect; check before calling it again")
	}
	return apierror.New(apierror.UpstreamFailure, "the MCP server %q gave no result for %s: %w",
		s.Config.Name, req.Operation.ID, cause).
		WithRetryable(true)
}
