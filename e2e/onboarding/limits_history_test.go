package onboarding

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

const idempotencyConfig = `"idempotency": {"type": "in-memory"}`

// buildWriteScript returns a script that sends a write whose response has size bytes.
func buildWriteScript(size int) string {
	return fmt.Sprintf(`const r = await api.request({method: "POST", path: "/a?size=%d"}); return r.data.length`, size)
}

func TestStoredResponseSizeLimit(t *testing.T) {
	url, requests := startUpstream(t)
	g := serveMonitored(t, newWorkspace(t, url, "", idempotencyConfig))
	for _, test := range []struct {
		size          int
		repeatOutcome string
	}{{8*mib - kib, "writes were replayed"}, {8 * mib, "OUTCOME_UNKNOWN"}} {
		testenv.RequireEqual(t, fmt.Sprint(test.size),
			g.CallTool("api_execute", "service", "s", "code", buildWriteScript(test.size)).Text)
		r := g.CallTool("api_execute", "service", "s", "code", buildWriteScript(test.size))
		testenv.AssertContains(t, r.Text+r.Notes, test.repeatOutcome)
	}
	if requests.Load() != 2 {
		t.Errorf("two writes were sent %d times", requests.Load())
	}
}

func TestLargeResponsesUseAtMostHalfOfMemoryCache(t *testing.T) {
	url, requests := startUpstream(t)
	g := serveMonitored(t, newWorkspace(t, url, "", idempotencyConfig))
	writeTwice := func(size int) string {
		g.CallTool("api_execute", "service", "s", "code", buildWriteScript(size))
		r := g.CallTool("api_execute", "service", "s", "code", buildWriteScript(size))
		return r.Text + r.Notes
	}
	for i := range 8 {
		testenv.AssertContains(t, writeTwice(4*mib-2*kib+i), "writes were replayed")
	}
	testenv.AssertContains(t, writeTwice(mib), "OUTCOME_UNKNOWN")
	testenv.AssertContains(t, writeTwice(10), "writes were replayed")
	if requests.Load() != 10 {
		t.Errorf("ten writes were sent %d times", requests.Load())
	}
}

var runLinkPattern = regexp.MustCompile(`/console/runs/[^"]+`)

func fetchConsolePage(g *harness.Gateway, path string) string {
	_, page := g.FetchPath(path, harness.AdminToken)
	return page
}

func TestConsoleRunCountLimit(t *testing.T) {
	g := serveMonitored(t, newWorkspace(t, unusedURL, "", ""))
	for i := 1; i <= 201; i++ {
		g.CallTool("api_execute", "service", "s", "code", fmt.Sprintf("run%dx", i))
		if i < 200 {
			continue
		}
		page := fetchConsolePage(g, "/console/runs")
		shown := len(runLinkPattern.FindAllString(page, -1))
		if shown != 200 || strings.Contains(page, "run1x") != (i == 200) {
			t.Errorf("of %d runs it shows %d, or not the last", i, shown)
		}
	}
}

func TestConsoleCallCountAndCodeSizeLimits(t *testing.T) {
	url, _ := startUpstream(t)
	g := serveMonitored(t, newWorkspace(t, url, "", ""))
	for over := range 2 {
		code := padToSize(fmt.Sprintf("for (let i = 0; i < %d; i++) await harbor.s.a() //", 100+over),
			16*kib+over-len("final")) + "final"
		g.CallTool("api_execute", "service", "s", "code", code)
		page := fetchConsolePage(g, runLinkPattern.FindString(fetchConsolePage(g, "/console/runs")))
		testenv.AssertContains(t, page,
			[][]string{
				{"100 calls</h2>", " final</pre>"}, {"101 calls, of which 100 are shown", " f…</pre>"},
			}[over]...)
	}
}

func TestStdioGatewaySharedRunLimit(t *testing.T) {
	for runs, shown := range map[int]int{50: 50, 51: 50} {
		workspace := newWorkspace(t, unusedURL, "", "")
		calls := joinItems(runs,
			`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"execute","arguments":{"code":"1"}}}`+"\n")
		exchangeOverStdio(t, workspace, "unified", strings.ReplaceAll(calls, "\n,", "\n"))
		actual := len(runLinkPattern.FindAllString(fetchConsolePage(serveMonitored(t, workspace), "/console/runs"),
			-1))
		if actual != shown {
			t.Errorf("of %d runs, another console shows %d", runs, actual)
		}
	}
}
