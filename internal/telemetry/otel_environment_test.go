package telemetry

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"harbor/internal/apierror"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

// captureExport calls report under the NAME=VALUE variables, and returns the collector's input and the log.
func captureExport(t *testing.T, report func(*Telemetry), variables ...string) (exported, logged string) {
	t.Helper()
	var body, log testenv.SyncBuffer
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(&body, r.Body)
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	tel := newTestTelemetry(t, Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	report(tel)
	closeTelemetry(t, tel)
	return body.String(), log.String()
}

func TestOTELVariablesFollowTheSpecification(t *testing.T) {
	const spanName = "tools/call api_execute"
	for _, c := range []struct{ variable, expectedExport, expectedWarning string }{
		{"OTEL_TRACES_EXPORTER=OTLP", spanName, ""},
		{"OTEL_TRACES_EXPORTER=None", "", ""},
		{"OTEL_TRACES_EXPORTER=console, otlp", spanName, "console"},
		{"OTEL_TRACES_EXPORTER=zipkin", spanName, "zipkin"},
		{"OTEL_SDK_DISABLED=TRUE", "", ""},
		{"OTEL_SDK_DISABLED=1", spanName, "OTEL_SDK_DISABLED"},
		{"OTEL_EXPORTER_OTLP_PROTOCOL=grpc", spanName, "http/protobuf"},
		{"OTEL_EXPORTER_OTLP_PROTOCOL=HTTP/JSON", `"resourceSpans"`, ""},
		{"OTEL_EXPORTER_OTLP_TIMEOUT=-1", spanName, "OTEL_EXPORTER_OTLP_TIMEOUT"},
		{"OTEL_EXPORTER_OTLP_HEADERS=discarded", spanName, "OpenTelemetry SDK"},
		{"OTEL_BSP_MAX_QUEUE_SIZE=-1", spanName, "OTEL_BSP_MAX_QUEUE_SIZE"},
		{"OTEL_TRACES_SAMPLER=ALWAYS_OFF", "", ""},
		{"OTEL_TRACES_SAMPLER=unknown", spanName, "sampler"},
		{"OTEL_RESOURCE_ATTRIBUTES=team=a%2Cb,", "a,b", ""},
		{"OTEL_RESOURCE_ATTRIBUTES=team=discarded,broken", spanName, "OTEL_RESOURCE_ATTRIBUTES"},
		{"OTEL_SERVICE_NAME=edge-gateway", "edge-gateway", ""},
	} {
		t.Run(c.variable, func(t *testing.T) {
			exported, logged := captureExport(t, func(tel *Telemetry) { simulateRun(t.Context(), tel) }, c.variable)
			if !strings.Contains(exported, c.expectedExport) || c.expectedExport == "" && exported != "" {
				t.Errorf("exported %q, expected %q", exported, c.expectedExport)
			}
			if !strings.Contains(logged, c.expectedWarning) || strings.Contains(exported+logged, "discarded") {
				t.Errorf("logged %q and exported %q, expected a warning with %q", logged, exported, c.expectedWarning)
			}
		})
	}
}

func TestPropagatorsNoneDisablesTraceContext(t *testing.T) {
	t.Setenv("OTEL_PROPAGATORS", "NONE")
	_, header := simulateRun(WithParentTrace(t.Context(), inboundTraceparent, ""), newTestTelemetry(t, Options{}))
	if header.Get("Traceparent") != "" || header.Get("X-Correlation-Id") == "" {
		t.Errorf("the upstream received %v", header)
	}
}

func TestSpansFollowTheMCPConventions(t *testing.T) {
	exported, _ := captureExport(t, func(tel *Telemetry) {
		failure := apierror.New(apierror.UpstreamFailure, "failed")
		ctx := tel.WithRequest(t.Context(), RequestInfo{ID: 7, ProtocolVersion: "2025-11-25"})
		run := tel.StartRun(ctx, RunInfo{Tool: "run_js"})
		tool := ToolInfo{Name: "list-issues", EndpointURL: "https://mcp.test/secret-path"}
		run.StartCall(CallInfo{Method: "CALL", Tool: tool}).EndCall(CallOutcome{Status: http.StatusOK, Err: failure})
		run.EndRun(RunOutcome{Status: StatusError, Err: failure})
	}, "OTEL_EXPORTER_OTLP_PROTOCOL=http/json")

	actual := map[string]string{}
	for span := range jsontree.MustParse(exported).GetByPointer("/resourceSpans/0/scopeSpans/0/spans").IterateItems() {
		for pair := range span.GetMember("attributes").IterateItems() {
			for _, value := range pair.GetMember("value").IterateMembers() {
				actual[span.GetMember("name").GetText()+": "+pair.GetMember("key").GetText()] = value.GetText()
			}
		}
	}
	for key, expected := range map[string]string{
		"tools/call run_js: mcp.method.name":          "tools/call",
		"tools/call run_js: gen_ai.operation.name":    "execute_tool",
		"tools/call run_js: jsonrpc.request.id":       "7",
		"tools/call run_js: mcp.protocol.version":     "2025-11-25",
		"tools/call run_js: network.transport":        "pipe",
		"tools/call run_js: error.type":               "tool_error",
		"tools/call run_js: harbor.code":              "API_ERROR",
		"tools/call list-issues: gen_ai.tool.name":    "list-issues",
		"tools/call list-issues: server.address":      "mcp.test",
		"tools/call list-issues: server.port":         "443",
		"tools/call list-issues: error.type":          "tool_error",
		"tools/call list-issues: http.request.method": "",
	} {
		if actual[key] != expected {
			t.Errorf("%s is %q, expected %q", key, actual[key], expected)
		}
	}
}
