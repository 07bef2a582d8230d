package clients_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"harbor/e2e/harness"
)

func TestScriptForms(t *testing.T) {
	_, workspace := newSampleWorkspace(t)
	scoped := workspace.ServeGateway()
	for tool, run := range map[string]func(string) harness.Result{
		"api_execute":     newScriptRunner(scoped, "api_execute", "service", "lab"),
		"search_code":     newScriptRunner(scoped, "search_code", "service", "lab"),
		"discover_skills": newScriptRunner(scoped, "discover_skills", "service", "lab"),
		"execute":         newScriptRunner(workspace.ServeGateway("--tools", "unified"), "execute"),
		"run_js":          newScriptRunner(workspace.ServeGateway("--tools", "run-js"), "run_js"),
	} {
		t.Run(tool, func(t *testing.T) {
			expectResults(t, run, scriptForms)
			expectResults(t, run, failingScripts)
		})
	}
}

var scriptForms = [][2]string{
	{"```js\nreturn await 7\n```", "7"},
	{"```typescript\nasync (): Promise<number> => { const n: number = 7; return n }\n```", "7"},
	{"export default async () => { return 7 }", "7"},
	{"async function main() { return 7 }", "7"},
	{"async () => { return 7 };", "7"},
	{"(async () => { return 7 })()", "7"},
	{"async () => 7 // the answer", "7"},
	{"const n = 7\nn // the answer", "7"},
	{`return 'a "string"'`, `a "string"`},
	{"return {a: [1, undefined], m: new Map([['k', new Set([1])]]), e: new RangeError('far')}",
		`{"a":[1,null],"m":{"k":[1]},"e":{"name":"RangeError","message":"far"}}`},
	{"const nothing = 1", "null"},
	{`return {half: "\ud83d"}`, `{"half":"\ud83d"}`},
	{"globalThis.left = 1; Array.prototype.left = 1", "1"},
	{"[typeof left, typeof [].left, typeof process, typeof require]",
		`["undefined","undefined","undefined","undefined"]`},
	{"await new Promise(done => setTimeout(done, 1)); (1234.5).toLocaleString('en-US', {minimumFractionDigits: 2})",
		"1,234.50"},
}

var failingScripts = [][2]string{
	{"const a = 1\nconst b = null\nreturn b.c", `!\(line 3, column \d+\)","code":"SANDBOX_RUNTIME"`},
	{"interface A { c: number }\nconst b: A = null as any\nreturn b.c",
		`!\(line 3, column \d+\)","code":"SANDBOX_RUNTIME"`},
	{"const a = 1\nconst b = 2\nreturn a +* b", `!\(line 3, column \d+\)","code":"SANDBOX_SYNTAX"`},
	{`throw new Error("timeout")`, `!^\{"error":"timeout \(line 1.*"code":"SANDBOX_RUNTIME","retryable":false`},
	{`throw Object.assign(new Error("made up"), {code: "OVERLOADED"})`, `!"code":"SANDBOX_RUNTIME"`},
	{"fetch()", `!Outbound network access is disabled`},
	{"require('fs')", `!require is not defined.*"hint":"require is not available.*own global.*no modules`},
	{"(1).toLocaleString('de-DE')", `!de-DE.* is not supported`},
	{"try { Array.from({length: 500}, () => new Uint8Array(1 << 20)) } catch {}", `!64 MiB of memory.*SANDBOX_MEMORY`},
	{"const f = n => f(n + 1) + 1; try { f(0) } catch {}", `!512 KiB of stack.*SANDBOX_MEMORY`},
	{"await new Promise(() => {})", `!can never settle.*SANDBOX_RUNTIME`},
	{"1;" + strings.Repeat(" ", 256<<10), `!the limit is 262144.*SANDBOX_SYNTAX`},
	{"'healthy'", "healthy"},
}

func TestScopedToolsHaveSeparateGlobals(t *testing.T) {
	samples, workspace := newSampleWorkspace(t)
	samples.addService(t, workspace, "other", "", "")
	g := workspace.ServeGateway()
	const globals = "['skills', 'spec', 'api', 'harbor', 'mcp'].filter(name => name in globalThis).join()"
	for tool, expected := range map[string]string{
		"discover_skills": "skills", "search_code": "spec", "api_execute": "api,harbor",
	} {
		expectResult(t, tool, g.CallTool(tool, "service", "lab", "code", globals), expected)
	}
	expectResults(t, newScriptRunner(g, "api_execute", "service", "lab"), [][2]string{
		{"(await harbor.other.newest()).error.code", "UNKNOWN_SERVICE"},
		{"(await harbor.skill.read({id: 'other/intake'})).error.code", "UNKNOWN_SERVICE"},
		{"help('other', 'newest')", "!UNKNOWN_SERVICE"},
		{"Object.keys(harbor)", `["lab"]`},
		{"lab.newest()", `!Did you mean harbor.lab\?`},
		{"spec.paths", "!spec is in search_code"},
	})
	expectResults(t, newScriptRunner(g, "search_code", "service", "lab"), [][2]string{
		{"const s = spec.components.schemas.Sample; s.properties.parent.properties.parent.properties.id.type",
			"integer"},
		{"spec.components.schemas.Sample",
			`{"type":"object","properties":{"id":{"type":"integer"},"parent":{"$ref":"#/components/schemas/Sample"}}}`},
		{"help()", "~^harbor.lab.samples.create: Register a sample\n"},
		{"api.request({})", "!calls are made in api_execute"},
	})
	expectResult(t, "a near skill", g.CallTool("get_skill_details", "service", "lab", "skill_id", "intak"),
		`!UNKNOWN_SKILL.*Did you mean intake\?`)
	expectResult(t, "no service", g.CallTool("search_code", "code", "1"),
		`!service is missing.*INVALID_ARGUMENTS.*\{service, code\}`)
	if n := samples.requestCount.Load(); n != 0 {
		t.Errorf("%d requests were sent", n)
	}
}

func TestLimits(t *testing.T) {
	samples, workspace := newSampleWorkspace(t)
	samples.addService(t, workspace, "brief", "", `, "sandbox": {"executeTimeoutMs": 1000}`)
	scoped := workspace.ServeGateway()
	const calls = "for (let i = 0; i < %d; i++) try { await harbor.lab.newest() } catch {}; return budget().callsLeft"
	for _, test := range []struct {
		run           func(string) harness.Result
		calls, output int
		code          string
	}{
		{newScriptRunner(scoped, "api_execute", "service", "lab"), 500, 96 << 10, "CALL_LIMIT_EXCEEDED"},
		{newScriptRunner(workspace.ServeGateway("--tools", "unified"), "execute"), 30, 24 << 10, "OP_CALL_LIMIT"},
	} {
		t.Run(test.code, func(t *testing.T) {
			before := samples.requestCount.Load()
			expectResults(t, test.run, [][2]string{
				{fmt.Sprintf(calls, test.calls), "0"},
				{fmt.Sprintf(calls, test.calls+1),
					fmt.Sprintf(`!"code":"%s".*"completedCalls":%d,`, test.code, test.calls)},
				{fmt.Sprintf("'x'.repeat(%d)", test.output), strings.Repeat("x", test.output)},
			})
			if sent := int(samples.requestCount.Load() - before); sent != 2*test.calls {
				t.Errorf("%d requests were sent", sent)
			}
			for shift := range 3 {
				truncated := test.run(fmt.Sprintf("'x'.repeat(%d) + '€'.repeat(100000)", shift))
				expectResult(t, "long output", truncated,
					fmt.Sprintf(`~^x*€+\n\(%d bytes in all.*… \[output truncated\]\n$`, 300000+shift))
				if len(truncated.Text) > test.output || !utf8.ValidString(truncated.Text) {
					t.Errorf("the truncated text has %d bytes", len(truncated.Text))
				}
			}
		})
	}

	expectResults(t, newScriptRunner(scoped, "api_execute", "service", "brief"), [][2]string{
		{`await Promise.all([harbor.brief.samples.create({name: "a"}), harbor.brief.slowLane.wait()])`,
			`!"code":"SANDBOX_TIMEOUT","retryable":false.*"completedCalls":1,"calls":\[` +
				`\{"i":1,"method":"POST","endpoint":"/samples","status":201,"ok":true,"ids":\{"id":1\}\},` +
				`\{"i":2,"method":"GET","endpoint":"/wait".*"aborted":true`},
		{"for (;;) try { for (;;) {} } catch {}", "!SANDBOX_TIMEOUT"},
	})
}

func TestBusyLoopsDoNotStarveOtherRuns(t *testing.T) {
	const spinners = 4
	samples, workspace := newSampleWorkspace(t, "GOMAXPROCS=2")
	g := workspace.ServeGateway()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	for range spinners {
		running.Go(func() {
			code := "await Promise.race([harbor.lab.slowLane.wait(), new Promise(go => setTimeout(go, 1))]); " +
				"for (;;) {}"
			result, err := g.TryTool(ctx, harness.Token, "api_execute",
				map[string]string{"service": "lab", "code": code})
			if !errors.Is(err, context.Canceled) {
				t.Errorf("a busy loop ended before it was cancelled: %s, %v", result.Text, err)
			}
		})
		waitForSignal(t, samples.waitStarted, "a script did not start while others were spinning")
	}
	for range 10 {
		expectResult(t, "beside them",
			g.CallTool("api_execute", "service", "lab", "code", "(await harbor.lab.newest()).ok"), "true")
	}
}
