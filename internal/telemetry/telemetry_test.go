package telemetry

import (
	"context"
	"encoding/hex"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"harbor/internal/apierror"
	"harbor/internal/testenv"
)

const (
	inboundTraceID     = "4bf92f3577b34da6a3ce929d0e0e4736"
	inboundTraceparent = "00-" + inboundTraceID + "-00f067aa0ba902b7-01"
	marker             = "s3cret-marker"
)

func newTestTelemetry(t testing.TB, opts Options) *Telemetry {
	t.Helper()
	tel, err := NewTelemetry(opts)
	testenv.RequireNoError(t, err)
	return tel
}

func closeTelemetry(t *testing.T, tel *Telemetry) {
	t.Helper()
	testenv.RequireNoError(t, tel.Close())
}

// simulateRun makes a run with one successful and one denied call, with marker in each data field.
func simulateRun(ctx context.Context, tel *Telemetry) (*Run, http.Header) {
	run := tel.StartRun(ctx, RunInfo{
		Tool: "api_execute", Service: "shop", Caller: "ann", Code: "let a\n\x1b[2Jb", Input: marker,
	})
	call := run.StartCall(CallInfo{
		Index: 1, Service: "shop", Operation: "list", Method: "GET", Path: "/orders?key=" + marker, Args: marker,
	})
	header := http.Header{}
	call.InjectHeaders(header)
	call.EndCall(CallOutcome{Status: 200, Raw: "raw " + marker, Visible: "visible " + marker})
	blocked := apierror.New(apierror.PermissionDenied, "blocked").
		WithRules([]apierror.Rule{{Rule: "keep"}, {Rule: "also"}})
	run.StartCall(CallInfo{
		Index: 2, Service: "shop", Operation: "remove", Method: "DELETE", Path: "/a\"\n\xff", Write: true,
	}).EndCall(CallOutcome{Err: blocked})
	run.EndRun(RunOutcome{Status: StatusError, Err: blocked, Result: marker})
	return run, header
}

func scrapeMetrics(tel *Telemetry) string {
	w := httptest.NewRecorder()
	tel.GetMetricsHandler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return w.Body.String()
}

func TestAuditRecordsAreFlushedAfterDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out testenv.SyncBuffer
		tel := newTestTelemetry(t, Options{Audit: &out})
		defer closeTelemetry(t, tel)
		time.Sleep(time.Second)
		run, _ := simulateRun(t.Context(), tel)
		tel.RecordRejection("127.0.0.1:9", apierror.TokenInvalid)
		time.Sleep(2 * auditFlushDelay)

		const prefix = `{"time":"2000-01-01T00:00:01Z","level":"INFO","msg":"audit","v":1,"event":`
		runFields := `"run":"` + run.GetID() + `","caller":"ann","tool":"api_execute",`
		expected := prefix + `"call",` + runFields + `"i":1,"service":"shop","operation":"list","method":"GET",` +
			`"path":"/orders","outcome":"ok","status":200,"ms":0}` + "\n" +
			prefix + `"call",` + runFields + `"i":2,"service":"shop","operation":"remove","method":"DELETE",` +
			`"path":"/a\"\n` + "\ufffd" + `","write":true,"outcome":"error","code":"PERMISSION_DENIED",` +
			`"rules":["keep","also"],"ms":0}` + "\n" +
			prefix + `"run",` + runFields + `"service":"shop","outcome":"error","code":"PERMISSION_DENIED",` +
			`"calls":2,"ms":0}` + "\n" +
			prefix + `"refusal","peer":"127.0.0.1:9","code":"TOKEN_INVALID"}` + "\n"
		if diff := cmp.Diff(expected, out.String()); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAuditKeepsConcurrentRecords(t *testing.T) {
	var out testenv.SyncBuffer
	tel := newTestTelemetry(t, Options{Audit: &out})
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 500 {
				simulateRun(t.Context(), tel)
			}
		})
	}
	wg.Wait()
	closeTelemetry(t, tel)
	simulateRun(t.Context(), tel)

	lineCount := 0
	for line := range strings.Lines(out.String()) {
		if lineCount++; json.Unmarshal([]byte(line), new(map[string]any)) != nil {
			t.Fatalf("not JSON: %q", line)
		}
	}
	if expected := 3 * (8*500 + 1); lineCount != expected {
		t.Errorf("expected %d records, actual %d", expected, lineCount)
	}
}

func TestUpstreamHeaders(t *testing.T) {
	tel := newTestTelemetry(t, Options{})
	run, actual := simulateRun(WithParentTrace(t.Context(), inboundTraceparent, "a=b"), tel)
	expected := http.Header{}
	for name, value := range map[string]string{
		"X-Correlation-ID": run.GetID(), "X-Request-Source": "mcp-agent", "X-MCP-Tool": "api_execute",
		"X-MCP-Service": "shop", "traceparent": inboundTraceparent, "tracestate": "a=b",
	} {
		expected.Set(name, value)
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Error(diff)
	}

	run, actual = simulateRun(WithParentTrace(t.Context(), "nonsense", ""), tel)
	if !regexp.MustCompile("^00-" + run.GetID() + "-[0-9a-f]{16}-00$").MatchString(actual.Get("traceparent")) {
		t.Errorf("a new trace has traceparent %q", actual.Get("traceparent"))
	}
}

func TestMetricLabelsAreBounded(t *testing.T) {
	tel := newTestTelemetry(t, Options{})
	simulateRun(t.Context(), tel)
	run := tel.StartRun(t.Context(), RunInfo{Tool: "execute"})
	run.StartCall(CallInfo{}).EndCall(CallOutcome{Err: apierror.New(apierror.UnknownService, "")})
	for i := range maxServiceLabels + 9 {
		run.StartCall(CallInfo{Service: fmt.Sprint("s", i)}).EndCall(CallOutcome{Status: 500})
	}
	text := scrapeMetrics(tel)
	for _, expected := range []string{
		`harbor_runs_active 1`,
		`harbor_runs_total{outcome="PERMISSION_DENIED",tool="api_execute"} 1`,
		`harbor_calls_total{outcome="ok",service="shop"} 1`,
		`harbor_calls_total{outcome="UNKNOWN_SERVICE",service="(other)"} 1`,
		`harbor_calls_total{outcome="API_ERROR",service="(other)"} 10`,
	} {
		if !strings.Contains(text, expected+"\n") {
			t.Errorf("no line %s", expected)
		}
	}
	if strings.Contains(text, marker) {
		t.Error("the metrics contain request data")
	}
}

func TestRecentRunsAreBounded(t *testing.T) {
	tel := newTestTelemetry(t, Options{})
	for range maxRecentRuns + 5 {
		simulateRun(t.Context(), tel)
	}
	last := tel.StartRun(t.Context(), RunInfo{Code: "x" + strings.Repeat("é", maxCodeBytes)})
	for i := 300; i > 0; i-- {
		last.StartCall(CallInfo{Index: i}).EndCall(CallOutcome{})
	}
	last.EndRun(RunOutcome{Status: StatusOK})

	runs := tel.ListRecentRuns()
	actual := runs[0]
	if len(runs) != maxRecentRuns || actual.ID != last.GetID() {
		t.Fatalf("actual run count %d, first id %s", len(runs), actual.ID)
	}
	if actual.CallCount != 300 || len(actual.Calls) != maxRecordedCalls || actual.Calls[0].Index != 201 {
		t.Errorf("kept %d of %d calls, from number %d", len(actual.Calls), actual.CallCount, actual.Calls[0].Index)
	}
	if len(actual.Code) > maxCodeBytes || !strings.HasSuffix(actual.Code, "é…") {
		t.Errorf("kept %d bytes of code, ending %q", len(actual.Code), actual.Code[len(actual.Code)-8:])
	}
	if strings.Contains(fmt.Sprint(runs), marker) {
		t.Error("the records contain request data")
	}
}

func TestTraceLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.log")
	testenv.RequireNoError(t, os.WriteFile(path, []byte("earlier\n"), 0o644))
	tel := newTestTelemetry(t, Options{TraceLogPath: path})
	run, _ := simulateRun(t.Context(), tel)
	text, err := os.ReadFile(path) // Before Close, as tail would.
	closeTelemetry(t, tel)
	testenv.RequireNoError(t, err)
	for _, expected := range []string{
		"earlier\n",
		"Z trace=" + run.GetID() + " run api_execute shop caller=ann\n" +
			"  code:\n    let a\n    \\x1b[2Jb\n  input:\n    " + marker,
		"  raw:\n    raw " + marker + "\n  visible:\n    visible " + marker,
		"call 2 shop.remove DELETE /a\"\\n",
		"outcome error\n  result:\n    " + marker + "\n  error:\n    PERMISSION_DENIED: blocked\n",
	} {
		if !strings.Contains(string(text), expected) {
			t.Errorf("no %q in:\n%s", expected, text)
		}
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestSpansContinueTheInboundTrace(t *testing.T) {
	var exported testenv.SyncBuffer
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(&exported, r.Body)
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)

	tel := newTestTelemetry(t, Options{})
	_, header := simulateRun(WithParentTrace(t.Context(), inboundTraceparent, ""), tel)
	closeTelemetry(t, tel)

	sent := strings.Split(header.Get("traceparent"), "-")
	if sent[1] != inboundTraceID || header.Get("traceparent") == inboundTraceparent {
		t.Errorf("the upstream received traceparent %v", sent)
	}
	traceID, _ := hex.DecodeString(inboundTraceID)
	callSpan, _ := hex.DecodeString(sent[2])
	for part, expected := range map[string]int{
		string(traceID): 3, string(callSpan): 1, "tools/call api_execute": 1,
		"shop.list": 1, "shop.remove": 1, marker: 0,
	} {
		if actual := strings.Count(exported.String(), part); actual != expected {
			t.Errorf("the export has %q %d times, expected %d", part, actual, expected)
		}
	}

	t.Setenv("OTEL_SDK_DISABLED", "true")
	if newTestTelemetry(t, Options{}).spans != nil {
		t.Error("spans are on though the SDK is disabled")
	}
}

func BenchmarkRunWithOneCall(b *testing.B) {
	tel := newTestTelemetry(b, Options{Audit: io.Discard})
	header := http.Header{}
	b.ReportAllocs()
	for b.Loop() {
		run := tel.StartRun(b.Context(), RunInfo{Tool: "api_execute", Service: "shop", Caller: "ann", Code: "1"})
		call := run.StartCall(CallInfo{Index: 1, Service: "shop", Operation: "list", Method: "GET", Path: "/orders"})
		call.InjectHeaders(header)
		call.EndCall(CallOutcome{Status: 200})
		run.EndRun(RunOutcome{Status: StatusOK})
	}
}
