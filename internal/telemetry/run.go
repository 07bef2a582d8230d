package telemetry

import (
	"context"
	"encoding/hex"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"harbor/internal/apierror"
	"harbor/internal/apierror/wire"
)

// The final statuses of a run.
const (
	StatusOK            = "ok"
	StatusError         = "error"
	StatusNeedsApproval = "needs_approval"
)

// RunInfo describes a tool call. Input reaches only the trace log.
type RunInfo struct {
	Tool, Service, Caller string
	Code, Input           string
}

// RunOutcome is how a run ended. Result reaches only the trace log.
type RunOutcome struct {
	Status string
	Err    *apierror.Error
	Result string
}

// Run reports one tool call and the upstream calls that it makes.
type Run struct {
	telemetry *Telemetry
	// spanContext is propagated to upstreams when no spans are exported.
	spanContext trace.SpanContext
	span        trace.Span // nil unless spans are exported

	mu     sync.Mutex // guards the parts of record that change: the outcome and the calls
	record RunRecord
}

// StartRun begins a run, in the trace that WithParentTrace put in ctx if there is one.
func (t *Telemetry) StartRun(ctx context.Context, info RunInfo) *Run {
	if !t.propagatesTrace {
		ctx = trace.ContextWithSpanContext(ctx, trace.SpanContext{})
	}
	newContext := newSpanContext()
	id := newContext.TraceID()
	r := &Run{telemetry: t, spanContext: trace.SpanContextFromContext(ctx), record: RunRecord{
		ID:      hex.EncodeToString(id[:]),
		Tool:    info.Tool,
		Service: cloneTruncated(info.Service, maxNameBytes),
		Caller:  info.Caller,
		Code:    cloneTruncated(info.Code, maxCodeBytes),
		Start:   time.Now(),
	}}
	switch {
	case t.spans != nil:
		r.span = t.spans.startRun(ctx, &r.record)
		r.spanContext = r.span.SpanContext()
	case !r.spanContext.IsValid():
		r.spanContext = newContext
	}
	t.metrics.activeRuns.Inc()
	if t.traceLog != nil {
		t.traceLog.startRun(r, info)
	}
	return r
}

// GetID names the run in every report, and to upstreams as X-Correlation-ID.
func (r *Run) GetID() string { return r.record.ID }

// EndRun reports the outcome. Call it once.
func (r *Run) EndRun(outcome RunOutcome) {
	now := time.Now()
	r.mu.Lock()
	r.record.Duration = now.Sub(r.record.Start)
	r.record.Status = outcome.Status
	if outcome.Err != nil {
		r.record.ErrorCode = wire.GetCode(outcome.Err.GetKind())
		r.record.Error = cloneTruncated(outcome.Err.GetMessage(), maxMessageBytes)
	}
	record := r.record
	r.mu.Unlock()

	t := r.telemetry
	t.recentRuns.addRun(r)
	t.metrics.endRun(&record)
	if t.audit != nil {
		t.audit.recordRun(now, &record)
	}
	if r.span != nil {
		endRunSpan(r.span, &record)
	}
	if t.traceLog != nil {
		t.traceLog.endRun(r, outcome)
	}
}

// RecordRejection reports a request that was rejected before it could start a run.
// Its sender is unauthenticated, so the peer's IP address is recorded instead of a principal.
func (t *Telemetry) RecordRejection(peer string, kind apierror.Kind) {
	code := wire.GetCode(kind)
	t.metrics.rejections.WithLabelValues(string(code)).Inc()
	if t.audit != nil {
		t.audit.recordRejection(time.Now(), peer, code)
	}
}
