package telemetry

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// otelEnvironment reads the OTEL variables that the SDK does not read as OpenTelemetry's specification says: an
// enum is case-insensitive, and an invalid value is logged and treated as unset. Like the SDK, it reads the
// process's own environment.
type otelEnvironment struct{ log *slog.Logger }

func readVariable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func (e otelEnvironment) warnIgnored(name, value, expected string) {
	e.log.Warn("ignoring an invalid or unsupported value", "variable", name, "value", value, "expected", expected)
}

// readEnums returns the supported values of a comma-separated list, in lower case.
func (e otelEnvironment) readEnums(name string, supported ...string) (values []string) {
	for item := range strings.SplitSeq(readVariable(name), ",") {
		if value := strings.ToLower(strings.TrimSpace(item)); slices.Contains(supported, value) {
			values = append(values, value)
		} else if value != "" {
			e.warnIgnored(name, item, strings.Join(supported, " or "))
		}
	}
	return values
}

func (e otelEnvironment) readEnum(name string, supported ...string) string {
	return cmp.Or(e.readEnums(name, supported...)...)
}

func (e otelEnvironment) readInteger(name string, minimum, fallback int) int {
	text := readVariable(name)
	if value, err := strconv.ParseInt(text, 10, 32); err == nil && int(value) >= minimum {
		return int(value)
	}
	if text != "" {
		e.warnIgnored(name, text, "an integer of at least "+strconv.Itoa(minimum))
	}
	return fallback
}

func (e otelEnvironment) readDuration(name string, minimumMS, fallbackMS int) time.Duration {
	return time.Duration(e.readInteger(name, minimumMS, fallbackMS)) * time.Millisecond
}

func (e otelEnvironment) isExportEnabled() bool {
	if e.readEnum("OTEL_SDK_DISABLED", "true", "false") == "true" {
		return false
	}
	if exporters := e.readEnums("OTEL_TRACES_EXPORTER", "otlp", "none"); exporters != nil {
		return slices.Contains(exporters, "otlp")
	}
	return readVariable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") != "" || readVariable("OTEL_EXPORTER_OTLP_ENDPOINT") != ""
}

func (e otelEnvironment) isPropagationEnabled() bool {
	propagators := e.readEnums("OTEL_PROPAGATORS", "tracecontext", "baggage", "none")
	return propagators == nil || slices.Contains(propagators, "tracecontext")
}

func (e otelEnvironment) readExporterOptions() []otlptracehttp.Option {
	const defaultTimeoutMS = 10_000
	protocols := []string{"http/protobuf", "http/json"}
	encoding := otlptracehttp.EncodingProtobuf
	if cmp.Or(e.readEnum("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", protocols...),
		e.readEnum("OTEL_EXPORTER_OTLP_PROTOCOL", protocols...)) == "http/json" {
		encoding = otlptracehttp.EncodingJSON
	}
	timeout := e.readDuration("OTEL_EXPORTER_OTLP_TRACES_TIMEOUT", 0,
		e.readInteger("OTEL_EXPORTER_OTLP_TIMEOUT", 0, defaultTimeoutMS))
	return []otlptracehttp.Option{otlptracehttp.WithEncoding(encoding), otlptracehttp.WithTimeout(timeout)}
}

// readBatchOptions overrides the SDK's own parsing, which panics on a negative size.
func (e otelEnvironment) readBatchOptions() []sdktrace.BatchSpanProcessorOption {
	queueSize := e.readInteger("OTEL_BSP_MAX_QUEUE_SIZE", 1, sdktrace.DefaultMaxQueueSize)
	batchSize := e.readInteger("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 1, sdktrace.DefaultMaxExportBatchSize)
	return []sdktrace.BatchSpanProcessorOption{
		sdktrace.WithMaxQueueSize(queueSize),
		sdktrace.WithMaxExportBatchSize(min(batchSize, queueSize)),
		sdktrace.WithBatchTimeout(e.readDuration("OTEL_BSP_SCHEDULE_DELAY", 1, sdktrace.DefaultScheduleDelay)),
		sdktrace.WithExportTimeout(e.readDuration("OTEL_BSP_EXPORT_TIMEOUT", 0, sdktrace.DefaultExportTimeout)),
	}
}

// readResource discards all of OTEL_RESOURCE_ATTRIBUTES if any of its pairs is malformed.
func (e otelEnvironment) readResource(version string) *resource.Resource {
	attributes, isValid := parseResourceAttributes(readVariable("OTEL_RESOURCE_ATTRIBUTES"))
	if !isValid {
		e.log.Warn("ignoring a malformed value", "variable", "OTEL_RESOURCE_ATTRIBUTES",
			"expected", "percent-encoded key=value pairs, separated by commas")
	}
	if name := readVariable("OTEL_SERVICE_NAME"); name != "" {
		attributes = append(attributes, attribute.String("service.name", name))
	}
	defaults := []attribute.KeyValue{
		attribute.String("service.name", "harbor"), attribute.String("service.version", version),
	}
	return resource.NewSchemaless(slices.Concat(defaults, attributes)...) // The last value of a key is kept.
}

func parseResourceAttributes(text string) (attributes []attribute.KeyValue, isValid bool) {
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		encodedKey, encodedValue, hasValue := strings.Cut(pair, "=")
		key, keyErr := url.PathUnescape(strings.TrimSpace(encodedKey))
		value, valueErr := url.PathUnescape(strings.TrimSpace(encodedValue))
		if !hasValue || key == "" || keyErr != nil || valueErr != nil {
			return nil, false
		}
		attributes = append(attributes, attribute.String(key, value))
	}
	return attributes, true
}

// resourceProcessor sets the resource of each span. The SDK's own option merges in the parsable part of a
// malformed OTEL_RESOURCE_ATTRIBUTES.
type resourceProcessor struct {
	sdktrace.SpanProcessor
	resource *resource.Resource
}

func (p resourceProcessor) OnEnd(span sdktrace.ReadOnlySpan) {
	p.SpanProcessor.OnEnd(spanWithResource{span, p.resource})
}

type spanWithResource struct {
	sdktrace.ReadOnlySpan
	resource *resource.Resource
}

func (s spanWithResource) Resource() *resource.Resource { return s.resource }

// sdkLogHandler writes the SDK's warnings and errors to Harbor's log. It drops their attributes, which can quote
// OTEL_EXPORTER_OTLP_HEADERS.
type sdkLogHandler struct{ log *slog.Logger }

// sdkWarningLevel is logr's verbosity 1, at which the SDK logs warnings.
const sdkWarningLevel = slog.Level(-1)

func (sdkLogHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= sdkWarningLevel
}

func (h sdkLogHandler) Handle(ctx context.Context, record slog.Record) error {
	h.log.WarnContext(ctx, "OpenTelemetry SDK", "message", record.Message)
	return nil
}

func (h sdkLogHandler) WithAttrs([]slog.Attr) slog.Handler { return h }

func (h sdkLogHandler) WithGroup(string) slog.Handler { return h }
