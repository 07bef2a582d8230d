package telemetry

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"harbor/internal/apierror/wire"
)

// WithParentTrace makes runs under ctx continue a W3C trace. An empty or invalid one is ignored.
func WithParentTrace(ctx context.Context, traceparent, tracestate string) context.Context {
	if traceparent == "" {
		return ctx
	}
	carrier := propagation.MapCarrier{"traceparent": traceparent, "tracestate": tracestate}
	return propagation.TraceContext{}.Extract(ctx, carrier)
}

// newSpanContext starts a trace that Harbor does not export.
func newSpanContext() trace.SpanContext {
	var ids trace.SpanContextConfig
	binary.BigEndian.PutUint64(ids.TraceID[:8], rand.Uint64())
	binary.BigEndian.PutUint64(ids.TraceID[8:], rand.Uint64())
	binary.BigEndian.PutUint64(ids.SpanID[:], rand.Uint64())
	return trace.NewSpanContext(ids)
}

func formatTraceparent(c trace.SpanContext) string {
	traceID, spanID := c.TraceID(), c.SpanID()
	b := append(make([]byte, 0, 55), "00-"...)
	b = append(hex.AppendEncode(b, traceID[:]), '-')
	b = append(hex.AppendEncode(b, spanID[:]), '-')
	return string(hex.AppendEncode(b, []byte{byte(c.TraceFlags())}))
}

type spanExporter struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
}

// newSpanExporter returns nil unless the environment enables span export.
func newSpanExporter(version string, env otelEnvironment) (*spanExporter, error) {
	if !env.isExportEnabled() {
		return nil, nil
	}
	otel.SetLogger(logr.FromSlogHandler(sdkLogHandler(env)))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { env.log.Warn("exporting spans", "error", err) }))
	exporter, err := otlptracehttp.New(context.Background(), env.readExporterOptions()...)
	if err != nil {
		return nil, fmt.Errorf("setting up the span exporter: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(resourceProcessor{
		sdktrace.NewBatchSpanProcessor(exporter, env.readBatchOptions()...), env.readResource(version),
	}))
	return &spanExporter{provider, provider.Tracer("harbor")}, nil
}

func (s *spanExporter) startRun(ctx context.Context, r *RunRecord) trace.Span {
	_, span := s.tracer.Start(ctx, toolCallMethod+" "+r.Tool, trace.WithSpanKind(trace.SpanKindServer),
		trace.WithAttributes(listToolAttributes(r.Tool)...),
		trace.WithAttributes(listRequestAttributes(ctx)...),
		trace.WithAttributes(
			attribute.String("harbor.run", r.ID),
			attribute.String("harbor.tool", r.Tool),
			attribute.String("harbor.service", r.Service),
			attribute.String("harbor.caller", r.Caller)))
	return span
}

func (s *spanExporter) startCall(run trace.Span, c *CallRecord, tool ToolInfo) trace.Span {
	name := c.Service + "." + c.Operation
	attributes := []attribute.KeyValue{
		attribute.String("harbor.service", c.Service),
		attribute.String("harbor.operation", c.Operation),
		attribute.Bool("harbor.write", c.Write),
	}
	if toolName := cloneTruncated(tool.Name, maxNameBytes); toolName != "" {
		name = toolCallMethod + " " + toolName
		attributes = slices.Concat(attributes, listToolAttributes(toolName), listServerAttributes(tool.EndpointURL))
	} else {
		attributes = append(attributes,
			attribute.String("http.request.method", c.Method), attribute.String("url.path", c.Path))
	}
	_, span := s.tracer.Start(trace.ContextWithSpan(context.Background(), run), name,
		trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(attributes...))
	return span
}

func endRunSpan(span trace.Span, r *RunRecord) {
	span.SetAttributes(attribute.String("harbor.outcome", r.Status), attribute.Int("harbor.calls", r.CallCount))
	endSpan(span, r.ErrorCode, toolErrorType)
}

func endCallSpan(span trace.Span, c *CallRecord, isToolCall bool) {
	span.SetAttributes(attribute.Bool("harbor.replayed", c.Replayed))
	errorType := string(c.ErrorCode)
	switch {
	case isToolCall && c.Status == http.StatusOK:
		errorType = toolErrorType
	case !isToolCall && c.Status != 0:
		span.SetAttributes(attribute.Int("http.response.status_code", c.Status))
	}
	endSpan(span, c.ErrorCode, errorType)
}

// endSpan records errorType only if code is set.
func endSpan(span trace.Span, code wire.Code, errorType string) {
	if code != "" {
		span.SetAttributes(attribute.String("error.type", errorType), attribute.String("harbor.code", string(code)))
		span.SetStatus(codes.Error, string(code))
	}
	span.End()
}
