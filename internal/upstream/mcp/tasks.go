package mcp

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/catalog"
	"harbor/internal/jsontree"
	"harbor/internal/upstream"
)

const (
	minPollInterval     = 50 * time.Millisecond
	defaultPollInterval = 500 * time.Millisecond
)

// taskCapabilities declares the tasks extension, which replaces the tasks of revision 2025-11-25.
var taskCapabilities = stdjson.RawMessage(`{"extensions":{"io.modelcontextprotocol/tasks":{}}}`)

// declareTaskSupport lets the server run request, a call of tool, as a task.
func (s *session) declareTaskSupport(request *rpcRequest, tool *catalog.Operation) {
	if !s.usesInitialize() {
		request.meta[sdk.MetaKeyClientCapabilities] = taskCapabilities
	} else if tool.Node.GetMember("execution", "taskSupport").GetText() == "required" {
		request.params["task"] = "{}"
	}
}

// getCreatedTask returns the task that result announces in response to request, or Missing.
func getCreatedTask(request rpcRequest, result jsontree.Value) jsontree.Value {
	if result.GetMember("resultType").GetText() == "task" {
		return result
	}
	if request.params["task"] != "" && result.GetMember("task", "taskId").IsPresent() {
		return result.GetMember("task")
	}
	return jsontree.Value{}
}

// awaitTask returns the response of the call that created task. It cancels a task that it abandons.
func (s *session) awaitTask(ctx context.Context, task jsontree.Value, header http.Header) rpcOutcome {
	id := task.GetMember("taskId")
	if id.GetKind() != jsontree.String {
		return rpcOutcome{err: errInvalidResponse, wasSent: true, hasTask: true}
	}
	request := rpcRequest{
		method: methodGetTaskResult, params: rawParams{"taskId": id.GetRaw()},
		meta: newTraceMeta(header), header: http.Header{},
	}
	if !s.usesInitialize() {
		request.method = methodGetTask
		request.header.Set("Mcp-Name", id.GetText()) // Load balancers route by it.
	}
	outcome := s.pollTask(ctx, request, task)
	if outcome.err != nil || isInputRequired(outcome.getResult()) {
		request.method = methodCancelTask
		// It is awaited, since the process may exit as soon as the call returns.
		cancellationContext, cancel := context.WithTimeout(s.lifecycle, lingerTimeout)
		defer cancel()
		s.sendRPC(cancellationContext, request)
	}
	outcome.wasSent, outcome.hasTask = true, true
	return outcome
}

// pollTask repeats request until task has ended. tasks/result blocks until then, so it is repeated only on failure.
func (s *session) pollTask(ctx context.Context, request rpcRequest, task jsontree.Value) rpcOutcome {
	for {
		outcome := s.sendRPC(ctx, request)
		delay := getPollInterval(task)
		rejection, isRejected := errors.AsType[*statusError](outcome.err)
		switch {
		case isRejected && upstream.IsTransientStatus(rejection.status):
			delay = max(delay, rejection.retryAfter)
		case outcome.err != nil:
			if isRejected || s.lifecycle.Err() != nil || errors.Is(outcome.err, errTooLarge) {
				return outcome
			}
		case request.method == methodGetTaskResult:
			return outcome
		case outcome.getRPCError().IsPresent():
			// The poll failed, which says nothing about the task's effects.
			return rpcOutcome{err: errors.New("it rejected tasks/get: " + outcome.getRPCError().GetRaw())}
		default:
			if task = outcome.getResult(); task.GetMember("status").GetText() != "working" {
				return convertEndedTask(task)
			}
			delay = getPollInterval(task)
		}
		if !sleepContext(ctx, delay) {
			return rpcOutcome{err: context.Cause(ctx)}
		}
	}
}

func getPollInterval(task jsontree.Value) time.Duration {
	if interval, ok := parseMilliseconds(task.GetMember("pollIntervalMs")); ok {
		return max(interval, minPollInterval)
	}
	return defaultPollInterval
}

// parseMilliseconds reads a duration from a server, and clamps it to between 0 and a day.
func parseMilliseconds(value jsontree.Value) (time.Duration, bool) {
	const maxMilliseconds = 24 * 60 * 60 * 1000
	milliseconds, err := strconv.ParseFloat(value.GetRaw(), 64)
	return time.Duration(min(max(milliseconds, 0), maxMilliseconds)) * time.Millisecond, err == nil
}

// convertEndedTask returns the response that the call would have had without a task.
func convertEndedTask(task jsontree.Value) rpcOutcome {
	var response jsontree.ObjectBuilder
	switch status := task.GetMember("status").GetText(); {
	case status == "completed" && task.GetMember("result").GetKind() == jsontree.Object:
		response.AddMember("result", task.GetMember("result").GetRaw())
	case status == "failed" && task.GetMember("error").GetKind() == jsontree.Object:
		response.AddMember("error", task.GetMember("error").GetRaw())
	case status == "input_required" && task.GetMember("inputRequests").IsPresent():
		response.AddMember("result",
			`{"resultType":"input_required","inputRequests":`+task.GetMember("inputRequests").GetRaw()+"}")
	default:
		return rpcOutcome{err: errors.New("its task ended with the status " + strconv.Quote(status) +
			" and the message " + strconv.Quote(task.GetMember("statusMessage").GetText()))}
	}
	return rpcOutcome{response: jsontree.MustParse(response.String())}
}
