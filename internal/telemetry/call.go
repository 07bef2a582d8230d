package telemetry

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"

	"harbor/internal/apierror"
	"harbor/internal/apierror/wire"
)

// CallInfo describes one upstream call. Args, and any query in Path, reach only the trace log.
type CallInfo struct {
	Index              int
	Service, Operation string
	Method, Path       string
	// Caller is the run's caller if empty.
	Caller string
	Write  bool
	Args   string
	// Tool is set for a call to an MCP tool.
	Tool ToolInfo
}

// CallOutcome is how a call ended. Raw and Visible reach only the trace log.
type CallOutcome struct {
	// Status is the upstream's HTTP status, or 0 if there was none.
	Status   int
	Err      *apierror.Error
	Replayed bool
	// Raw is the response as the upstream sent it, and Visible as the script saw it.
	Raw, Visible string
}

// Call reports one upstream call, whether it is sent or rejected.
type Call struct {
	run        *Run
	span       trace.Span // nil unless spans are exported
	caller     string
	record     CallRecord
	isToolCall bool
}

// StartCall begins a call.
func (r *Run) StartCall(info CallInfo) *Call {
	path, _, _ := strings.Cut(info.Path, "?")
	c := &Call{run: r, caller: cmp.Or(info.Caller, r.record.Caller), record: CallRecord{
		Index:     info.Index,
		Service:   cloneTruncated(info.Service, maxNameBytes),
		Operation: cloneTruncated(info.Operation, maxNameBytes),
		Method:    cloneTruncated(info.Method, maxNameBytes),
		Path:      cloneTruncated(path, maxMessageBytes),
		Write:     info.Write,
		Offset:    time.Since(r.record.Start),
	}}
	if r.span != nil {
		c.span, c.isToolCall = r.telemetry.spans.startCall(r.span, &c.record, info.Tool), info.Tool.Name != ""
	}
	if r.telemetry.traceLog != nil {
		r.telemetry.traceLog.startCall(r, info)
	}
	return c
}

// InjectHeaders adds the headers that tie an upstream request to its run.
func (c *Call) InjectHeaders(h http.Header) {
	r := c.run
	parent := r.spanContext
	if c.span != nil {
		parent = c.span.SpanContext()
	}
	// One array backs all the values, and the keys are already canonical.
	values := []string{r.record.ID, r.telemetry.agentName, r.record.Tool, c.record.Service, formatTraceparent(parent)}
	keys := [...]string{"X-Correlation-Id", "X-Request-Source", "X-Mcp-Tool", "X-Mcp-Service", "Traceparent"}
	for i, key := range keys {
		h[key] = values[i : i+1 : i+1]
	}
	if !r.telemetry.propagatesTrace {
		delete(h, "Traceparent")
	} else if state := parent.TraceState(); state.Len() > 0 {
		h.Set("Tracestate", state.String())
	}
}

// EndCall reports the outcome. Call it once.
func (c *Call) EndCall(outcome CallOutcome) {
	r, record := c.run, &c.record
	now := time.Now()
	record.Duration = now.Sub(r.record.Start) - record.Offset
	record.Status = outcome.Status
	record.Replayed = outcome.Replayed
	var rules []apierror.Rule
	switch {
	case outcome.Err != nil:
		record.ErrorCode, rules = wire.GetCode(outcome.Err.GetKind()), outcome.Err.GetRules()
	case outcome.Status >= http.StatusBadRequest:
		record.ErrorCode = wire.GetCode(apierror.UpstreamFailure)
	}

	r.mu.Lock()
	r.record.CallCount++
	if len(r.record.Calls) < maxRecordedCalls {
		r.record.Calls = append(r.record.Calls, *record)
	}
	r.mu.Unlock()

	t := r.telemetry
	t.metrics.endCall(record)
	if t.audit != nil {
		t.audit.recordCall(now, c, rules)
	}
	if c.span != nil {
		endCallSpan(c.span, record, c.isToolCall)
	}
	if t.traceLog != nil {
		t.traceLog.endCall(r, record, outcome)
	}
}
