package onboarding

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

// startUpstream serves a countingHandler.
func startUpstream(t *testing.T) (url string, requests *atomic.Int64) {
	m := &countingHandler{}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	return server.URL, &m.requests
}

// countingHandler counts requests. The query parameters hops and size select redirects and the body size.
type countingHandler struct{ requests atomic.Int64 }

func (m *countingHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.requests.Add(1)
	_, _ = io.Copy(io.Discard, r.Body)
	query := r.URL.Query()
	if hops, _ := strconv.Atoi(query.Get("hops")); hops > 0 {
		http.Redirect(w, r, fmt.Sprint("/a?hops=", hops-1), http.StatusFound)
		return
	}
	size, _ := strconv.Atoi(query.Get("size"))
	w.Header().Set("Content-Type", cmp.Or(query.Get("type"), "text/plain"))
	fmt.Fprint(w, strings.Repeat("x", size))
}

func TestLimitsOnRuns(t *testing.T) {
	url, requests := startUpstream(t)
	// The timeout is raised so that a loaded machine does not end a run.
	workspace := newWorkspace(t, url, "", "", "SANDBOX_EXECUTE_TIMEOUT_MS=120000")
	scoped, unified, runJS := serveMonitored(t, workspace), serveMonitored(t, workspace, "--tools", "unified"),
		serveMonitored(t, workspace, "--tools", "run-js")
	tools := map[string]func(code string) harness.Result{
		"api_execute": func(code string) harness.Result {
			return scoped.CallTool("api_execute", "service", "s", "code", code)
		},
		"execute": func(code string) harness.Result { return unified.CallTool("execute", "code", code) },
		"run_js":  func(code string) harness.Result { return runJS.CallTool("run_js", "code", code) },
	}
	formatScript := func(format string) func(int) string { return func(n int) string { return fmt.Sprintf(format, n) } }
	buildGetScript := func(request string) func(int) string {
		return formatScript(`const r = await api.request({method: "GET", ` + request +
			`}); if (!r.ok) throw new Error("status " + r.status)`)
	}
	buildPostScript := func(contentType, body string) func(int) string {
		return formatScript(`(await api.request({method: "POST", path: "/b", headers: {"Content-Type": "` +
			contentType +
			`"}, body: ` + body + `})).status`)
	}
	for _, test := range []struct {
		name, tool    string
		limit         int
		code          func(n int) string
		expectedError string
	}{
		{"calls", "api_execute", 500, formatScript(`for (let i = 0; i < %d; i++) try { await harbor.s.a() } catch {}`),
			"CALL_LIMIT_EXCEEDED"},
		{"calls", "execute", 30, formatScript(`for (let i = 0; i < %d; i++) try { await harbor.s.a() } catch {}`),
			"OP_CALL_LIMIT"},
		{"calls", "run_js", 500, formatScript(`for (let i = 0; i < %d; i++) try { await s.a() } catch {}`),
			"CALL_LIMIT_EXCEEDED"},
		{"output", "api_execute", 96 * kib, formatScript(`"x".repeat(%d)`), "[output truncated]"},
		{"output", "execute", 24 * kib, formatScript(`"x".repeat(%d)`), "[output truncated]"},
		{"output", "run_js", mib, formatScript(`"x".repeat(%d)`), "budget"},
		{"code", "execute", 256 * kib, func(n int) string { return "1" + strings.Repeat(";", n-1) }, "262144"},
		{"heap, from 63 MiB to 65", "execute", 31, formatScript(`new Uint8Array((2 * %d + 1) << 20).length`),
			"SANDBOX_MEMORY"},
		{"timers", "execute", 10_000,
			formatScript(`await Promise.all(Array.from({length: %d}, () => new Promise(r => setTimeout(r, 1)))); 1`),
			"10000"},
		{"response", "api_execute", 16 * mib, buildGetScript(`path: "/a?size=%d"`), "maxResponseBytes"},
		{"redirects", "api_execute", 10, buildGetScript(`path: "/a?hops=%d"`), "status 302"},
		{"path segments", "api_execute", 64, buildGetScript(`path: "/b".repeat(%d)`), "segments"},
		{"query fields", "api_execute", 100_000, buildGetScript(`path: "/a", params: {a: Array(%d).fill(1)}`),
			"100000 query and form fields"},
		{"form fields", "api_execute", 100_000,
			buildPostScript("application/x-www-form-urlencoded", `{a: Array(%d).fill(1)}`),
			"100000 query and form fields"},
		{"multipart fields", "api_execute", 100_000, buildPostScript("multipart/form-data", `{a: Array(%d).fill(1)}`),
			"100000 query and form fields"},
		{"field name", "api_execute", 512,
			buildPostScript("application/x-www-form-urlencoded", `{["a".repeat(%d)]: 1}`),
			"up to 512 bytes"},
		{"arguments, from 31 MiB to 32", "api_execute", 31,
			buildPostScript("application/json", `Array(%d).fill("x".repeat(1 << 20))`), "the limit is 32 MiB"},
		{"localeCompare", "execute", 256 * kib, formatScript(`"a".repeat(%d - 1).localeCompare("b")`), "256 KiB"},
		{"console", "api_execute", 16 * kib, formatScript(`console.log("x".repeat(%d))`), "[output truncated]"},
		{"attachments, in MiB of base64", "api_execute", 16,
			formatScript(`Promise.all(Array.from({length: %d}, async (_, i) =>
			(await api.request({method: "GET", path: "/a",
				params: {size: (3 << 18) - 100 - i, type: "image/png"}})).data))`), `"attached":false`},
		{"stack, in thousands of calls", "execute", 1,
			formatScript(`(function f(n) { return n && 1 + f(n - 1) })(1000 ** %d)`),
			"SANDBOX_MEMORY"},
	} {
		t.Run(test.name+" in "+test.tool, func(t *testing.T) {
			requests.Store(0)
			if r := tools[test.tool](test.code(test.limit)); r.IsError ||
				strings.Contains(r.Text+r.Notes, test.expectedError) {
				t.Errorf("at the limit: %.500s", r.Text)
			}
			r := tools[test.tool](test.code(test.limit + 1))
			testenv.AssertContains(t, r.Text+r.Notes+string(r.Structured), test.expectedError)
			if sent := int(requests.Load()); test.name == "calls" && sent != 2*test.limit {
				t.Errorf("two runs sent %d requests", sent)
			}
		})
	}
}

func TestOversizedResponsesDoNotOpenCircuit(t *testing.T) {
	url, _ := startUpstream(t)
	g := serveMonitored(t, newWorkspace(t, url, "", ""))
	r := g.CallTool("api_execute", "service", "s",
		"code", `const get = (size) => api.request({method: "GET", path: "/a", params: {size}});
		for (let i = 0; i < 6; i++) await get(17 << 20).catch(() => {});
		return (await get(2)).data`)
	if r.Text != "xx" || !strings.HasPrefix(r.Notes, "6 of 7 calls failed") {
		t.Errorf("unexpected result: %s\n%s", r.Text, r.Notes)
	}
}

func TestConcurrentCallLimit(t *testing.T) {
	var arrived, completed atomic.Int64
	limitReached := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		n := arrived.Add(1)
		if open := n - completed.Load(); open > 5 {
			t.Errorf("%d calls are in flight", open)
		}
		if n == 5 {
			// A sixth concurrent call would arrive within this delay.
			time.AfterFunc(100*time.Millisecond, func() { close(limitReached) })
		}
		select {
		case <-limitReached:
		case <-r.Context().Done():
		}
		completed.Add(1)
	}))
	defer server.Close()
	workspace := newWorkspace(t, server.URL, "", "")
	testenv.RequireEqual(t, "12\n",
		workspace.MustRun("run", "--service", "s",
			"-e", `(await Promise.all(Array.from({length: 12}, () => harbor.s.a()))).filter(r => r.ok).length`))
}

func TestProgressKeepsEveryWriteAndTheLast20Reads(t *testing.T) {
	url, _ := startUpstream(t)
	g := serveMonitored(t, newWorkspace(t, url, "", ""))
	for reads, listed := range map[int]int{20: 50, 21: 50} {
		r := g.CallTool("api_execute", "service", "s", "code", fmt.Sprintf(
			`for (let i = 0; i < 30 + %d; i++) `+
				`await api.request({method: i < 30 ? "POST" : "GET", path: "/a"}); throw 1`, reads))
		if actual := jsontree.MustParse(r.Text).GetMember("progress", "calls").CountElements(); actual != listed {
			t.Errorf("30 writes and %d reads are listed as %d calls", reads, actual)
		}
	}
}

func TestRunsOverGatewayLimitsAreOverloaded(t *testing.T) {
	for setting, code := range map[string]string{
		"SANDBOX_MAX_RUNS=4":          `await harbor.s.a()`,
		"SANDBOX_TOTAL_MEMORY_MB=128": `const held = new Uint8Array(28 << 20); await harbor.s.a(); return held.length`,
	} {
		arrived, release := make(chan struct{}, 4), make(chan struct{})
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			arrived <- struct{}{}
			<-release
		}))
		g := serveMonitored(t, newWorkspace(t, server.URL, "", "", setting))
		// Runs that are large, or that wait on one service, may have three quarters.
		results := make(chan harness.Result, 4)
		for i := range 4 {
			go func() {
				r, _ := g.TryTool(t.Context(), harness.Token, "api_execute",
					map[string]string{"service": "s", "code": code})
				results <- r
			}()
			select {
			case <-arrived:
				if i == 3 {
					t.Errorf("%s: a fourth run was admitted", setting)
				}
			case r := <-results:
				if testenv.AssertContains(t, r.Text, "OVERLOADED"); i < 3 {
					t.Errorf("%s: run %d was rejected", setting, i+1)
				}
			}
		}
		close(release)
		server.Close()
	}
}

func TestLimitsOnPolicy(t *testing.T) {
	url, _ := startUpstream(t)
	g := serveMonitored(t, newWorkspace(t, url,
		`{"openapi": "3.0.0", `+
			`"paths": {"/a": {"post": {"operationId": "a", "requestBody": {"content": {"application/json": {}}}}}}}`,
		`"policy": {"rules": [
			{"name": "pairs", "when": "has(args.list) && args.list.exists(a, args.list.exists(b, a != b))",
				"effect": "block"},
			{"name": "texts", "when": "has(args.text)", "effect": "approve"}]}`))
	callOperation := func(args string, n int) string {
		return g.CallTool("api_execute", "service", "s", "code", fmt.Sprintf("harbor.s.a("+args+")", n)).Text
	}
	// The condition takes several steps for each pair of items.
	testenv.AssertContains(t, callOperation(`{list: Array(%d).fill(1)}`, 300), `"ok":true`)
	testenv.AssertContains(t, callOperation(`{list: Array(%d).fill(1)}`, 1000), "PERMISSION_DENIED", "cost limit")

	const text = `{text: "x".repeat(%d - '{"text":""}'.length)}`
	testenv.AssertContains(t, callOperation(text, kib), "needs_approval", "xxx")
	actual := callOperation(text, kib+1)
	if strings.Contains(actual, "xxx") || !strings.Contains(actual, `"bodyBytes":1025`) {
		t.Errorf("a body of 1,025 bytes is shown as %s", actual)
	}
}
