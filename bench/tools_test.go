package bench

import (
	"bufio"
	"encoding/json/v2"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"harbor/e2e/harness"
)

// toolCall is a call and a substring of its expected result.
type toolCall struct {
	name, toolset, tool string
	args                map[string]string
	expected            string
}

func newScriptCall(name, code, expected string) toolCall {
	return toolCall{name, "unified", "execute", map[string]string{"code": code}, expected}
}

var toolCalls = []toolCall{
	newScriptCall("empty", "return 6 * 7", "42"),
	newScriptCall("typed call", "(await harbor.notes.getNote({id: 1})).data.title", "one"),
	newScriptCall("typed call, Stripe form",
		"(await harbor.stripe.PostCustomers({name: 'a', address: {city: 'b'}, metadata: {c: 'd'}})).status", "200"),
	newScriptCall("1 MB response, filtered", "(await harbor.notes.listNotes()).data.filter(n => n.stars === 4).length",
		"1200"),
	newScriptCall("1 MB response, returned", "(await harbor.notes.listNotes()).data", "output truncated"),
	newScriptCall("1 MB body, validated",
		`const notes = Array.from({length: 6000}, (_, i) => ({title: 'x'.repeat(120) + i, stars: i, tags: ['a', 'b']}));
		(await harbor.notes.addNotes({notes})).status`, "200"),
	newScriptCall("TypeScript", "const r: {data: {title: string}} = await harbor.notes.getNote({id: 1}); r.data.title",
		"one"),
	newScriptCall("TypeScript, 50 KB",
		"let n: number = 0;"+strings.Repeat("n += ((a: number): number => a)(1);\n", 1400)+"n", "1400"),
	newScriptCall("URL", "new URL('http://example.com/?a=42').searchParams.get('a')", "42"),
	newScriptCall("localeCompare",
		"Array.from({length: 500}, (_, i) => 'Name ' + i * 7919 % 503).sort((a, b) => a.localeCompare(b))[0]",
		"Name 0"),
	newScriptCall("help, small", "help('notes', 'getNote')", "Get a note"),
	newScriptCall("help, Stripe", "help('stripe', 'PostCheckoutSessions')", "line_items"),
	{"search", "unified", "search", map[string]string{"query": "merge a pull request"}, "github.pulls.merge"},
	{"search_code, one schema", "scoped", "search_code",
		map[string]string{"service": "stripe", "code": "spec.components.schemas.charge"}, "amount"},
	{"search_code, whole spec", "scoped", "search_code", map[string]string{"service": "github", "code": "spec"},
		"output truncated"},
	{"run_js", "run-js", "run_js", map[string]string{"code": "(await notes.getNote({id: 1})).structuredContent.title"},
		"one"},
}

func newLargeWorkspace(b *testing.B) *harness.Workspace {
	baseURL := startUpstream(b, nil)
	return addSpecs(b, newSmallWorkspace(b, baseURL), baseURL, "github.json", "stripe.yaml", "kubernetes.json",
		"slack.json")
}

func BenchmarkHTTP(b *testing.B) {
	workspace, gateways := newLargeWorkspace(b), map[string]*harness.Gateway{}
	for _, c := range toolCalls {
		if gateways[c.toolset] == nil {
			gateways[c.toolset] = workspace.ServeGateway("--tools", c.toolset)
		}
		b.Run(c.name, func(b *testing.B) {
			measureAfterWarmUp(b, func() {
				result, err := gateways[c.toolset].TryTool(b.Context(), harness.Token, c.tool, c.args)
				if err != nil || result.IsError || !strings.Contains(result.Text, c.expected) {
					b.Fatalf("expected %q, actual %.300s, %v", c.expected, result.Text, err)
				}
			})
		})
	}
}

func measureAfterWarmUp(b *testing.B, call func()) {
	call()
	for b.Loop() {
		call()
	}
}

// stdioClient is an initialized MCP client on stdio.
type stdioClient struct {
	in  io.WriteCloser
	out *bufio.Reader
}

func connectStdio(b *testing.B, workspace *harness.Workspace, toolset string) (client *stdioClient, stop func()) {
	cmd := workspace.NewCommand("serve", "--stdio", "--tools", toolset)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	client = &stdioClient{in, bufio.NewReaderSize(out, 1<<20)}
	client.sendRequest(b, "initialize",
		`{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`, "harbor")
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return client, func() {
		_ = in.Close()
		_ = cmd.Wait()
	}
}

func (s *stdioClient) sendRequest(b *testing.B, method, params, expected string) {
	fmt.Fprintf(s.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", time.Now().UnixMicro(), method, params)
	line, err := s.out.ReadString('\n')
	// Only the result is searched: the id is a timestamp, which can contain any expected number.
	_, result, _ := strings.Cut(line, `"result":`)
	if err != nil || !strings.Contains(result, expected) || strings.Contains(result, `"isError":true`) {
		b.Fatalf("expected %q, actual %.300s, %v", expected, line, err)
	}
}

func (c toolCall) encodeParams() string {
	params, _ := json.Marshal(map[string]any{"name": c.tool, "arguments": c.args})
	return string(params)
}

func BenchmarkStdio(b *testing.B) {
	workspace, clients := newLargeWorkspace(b), map[string]*stdioClient{}
	for _, c := range toolCalls {
		if clients[c.toolset] == nil {
			client, stop := connectStdio(b, workspace, c.toolset)
			defer stop()
			clients[c.toolset] = client
		}
		b.Run(c.name, func(b *testing.B) {
			params := c.encodeParams()
			measureAfterWarmUp(b, func() { clients[c.toolset].sendRequest(b, "tools/call", params, c.expected) })
		})
	}
}

// BenchmarkLaunch times a stdio client from the launch, with the compiled engine cached.
func BenchmarkLaunch(b *testing.B) {
	baseURL := startUpstream(b, nil)
	for name, specs := range map[string][]string{"small": nil, "with GitHub": {"github.json"}} {
		b.Run(name, func(b *testing.B) {
			workspace := addSpecs(b, newSmallWorkspace(b, baseURL), baseURL, specs...)
			workspace.MustRun("run", "-e", "1")
			var listed, ran time.Duration
			for b.Loop() {
				start := time.Now()
				client, stop := connectStdio(b, workspace, "unified")
				client.sendRequest(b, "tools/list", "{}", "execute")
				listed += time.Since(start)
				client.sendRequest(b, "tools/call", toolCalls[1].encodeParams(), toolCalls[1].expected)
				ran += time.Since(start)
				stop()
			}
			b.ReportMetric(listed.Seconds()*1000/float64(b.N), "ms-to-list")
			b.ReportMetric(ran.Seconds()*1000/float64(b.N), "ms-to-result")
		})
	}
}
