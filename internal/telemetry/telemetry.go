// Package telemetry reports what the gateway does: the log, the audit log,
// metrics, spans, the trace log and the console's list of recent runs.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"time"
)

// exportTimeout bounds how long an unreachable span collector can delay exit.
const exportTimeout = 3 * time.Second

// Options says where reports go. The zero value keeps only metrics and recent runs.
type Options struct {
	// Audit receives the audit log, in whole lines. Nil turns it off.
	Audit io.Writer
	// TraceLogPath is a file that receives code, arguments and results in full.
	TraceLogPath string
	// AgentName is the X-Request-Source of upstream requests; "mcp-agent" if empty.
	AgentName string
	// Version labels metrics and spans.
	Version string
	// Log receives telemetry's own failures.
	Log *slog.Logger
}

// Telemetry is safe for concurrent use, as are its runs.
type Telemetry struct {
	agentName  string
	audit      *auditLog     // nil when off
	traceLog   *traceLog     // nil when off
	spans      *spanExporter // nil when off
	metrics    *metrics
	recentRuns runRingBuffer
	// propagatesTrace is false if OTEL_PROPAGATORS excludes W3C trace context.
	propagatesTrace bool
}

// NewTelemetry opens the outputs. Spans are exported only if the OTEL variables enable it.
func NewTelemetry(opts Options) (*Telemetry, error) {
	log := cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	t := &Telemetry{agentName: cmp.Or(opts.AgentName, "mcp-agent"), metrics: newMetrics(opts.Version)}
	if opts.Audit != nil {
		t.audit = newAuditLog(opts.Audit)
	}
	var err error
	if opts.TraceLogPath != "" {
		if t.traceLog, err = openTraceLog(opts.TraceLogPath, log); err != nil {
			return nil, err
		}
	}
	env := otelEnvironment{log}
	t.propagatesTrace = env.isPropagationEnabled()
	if t.spans, err = newSpanExporter(opts.Version, env); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// IsTracing reports whether anything reads a call's Args, Raw and Visible.
func (t *Telemetry) IsTracing() bool { return t.traceLog != nil }

// Close writes out whatever is still buffered.
func (t *Telemetry) Close() error {
	var errs []error
	if t.audit != nil {
		errs = append(errs, t.audit.Close())
	}
	if t.traceLog != nil {
		errs = append(errs, t.traceLog.Close())
	}
	if t.spans != nil {
		ctx, cancel := context.WithTimeout(context.Background(), exportTimeout)
		defer cancel()
		errs = append(errs, t.spans.provider.Shutdown(ctx))
	}
	return errors.Join(errs...)
}
