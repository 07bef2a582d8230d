package clients_test

import (
	"bufio"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/auth/oauthclient/oauthtest"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

// connectWithConfig starts "harbor --config FILE", as a client's registry of stdio servers would.
func connectWithConfig(t testing.TB, workspace *harness.Workspace, config object, args ...string) harness.Session {
	return harness.ConnectSession(t,
		workspace.NewStdioTransport(append(
			[]string{"--config", workspace.WriteFile("gateway.json", jsontree.MustEncode(config))}, args...)...), "")
}

func TestRunJS(t *testing.T) {
	remote := httptest.NewServer(newFakeServerHandler())
	t.Cleanup(remote.Close)
	_, workspace := newSampleWorkspace(t)
	trace := filepath.Join(workspace.Dir, "trace.log")
	s := connectWithConfig(t, workspace, object{"runTimeoutMs": 30000, "traceLogPath": trace, "servers": []object{
		buildFakeServerConfig(t, "echo", []string{"echo"}),
		buildFakeServerConfig(t, "inspect", []string{"own_args", "find-parts", "inspect"},
			"--config", "/a b/$HOME *.json"),
		{"alias": "parts_docs", "transport": "http", "endpointUrl": remote.URL, "allowTools": []string{}},
		{"alias": "spare-parts", "transport": "http", "endpointUrl": remote.URL},
	}}, "--services", "services")
	run := newScriptRunner(s, "run_js")

	first := run("const response = await echo.echo({text: 'ahoy'});\nreturn response.structuredContent;")
	if actual := string(first.Structured); actual != `{"result":{"text":"ahoy"}}` {
		t.Errorf("structuredContent is %s", actual)
	}
	expectResults(t, run, [][2]string{
		{"const schema = help('echo', 'echo'); return {schema, response: await echo.echo({text: 'hi'})}",
			`{"schema":{"servers":["echo"],"tools":[{"server":"echo","name":"echo","description":"Answers for echo.",` +
				`"inputSchema":{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}}]},` +
				`"response":{"content":[{"type":"text","text":"{\"text\":\"hi\"}"}],` +
				`"structuredContent":{"text":"hi"},"isError":false}}`},
		{`const words = ["fore", "mid", "aft"], heard = [];
			for (const text of words) heard.push((await echo.echo({text})).structuredContent);
			return {count: heard.length, same: heard.every((response, i) => response.text === words[i])};`,
			`{"count":3,"same":true}`},
		{"(await Promise.all([echo.echo({text: 'a'}), echo.echo({text: 'b'}), " +
			"mcp.call('parts_docs', 'echo', {text: 'c'})])).map(r => r.structuredContent.text).join('')", "abc"},
		{`const own = await inspect.own_args({}), parts = await inspect["find-parts"]({});
			const inspection = await inspect.inspect({facts: {tide: "low"},
				ask: {sail: {when: {true: "go", false: "stay"}}}});
			return [own.structuredContent.args, parts.structuredContent.count,
				inspection.structuredContent.ask.sail.when.false];`, `[["--config","/a b/$HOME *.json"],2,"stay"]`},
		{"['echo', 'parts_docs', 'spare-parts'].map(server => help(server).tools.length)", "[1,5,5]"},
		{"help().servers", `["echo","inspect","lab","parts_docs","spare-parts"]`},
		{"(await spareParts.findParts()).structuredContent.count", "2"},
		{"(await globalThis['spare-parts']['find-parts']()).structuredContent.count", "2"},

		{"const {newest} = (await inspect.findParts()).structuredContent; return [typeof newest, (await " +
			"parts_docs.inspect({newest})).structuredContent, (await inspect.inspect({newest})).content[0].text]",
			`["bigint",{"newest":9007199254740993},"{\"newest\":9007199254740993}"]`},
		{"await lab.samples.get({id: 4})",
			`{"content":[{"type":"text","text":"{\"id\":4}"}],"structuredContent":{"id":4},"isError":false}`},
		{"help('lab', 'samples.mirror').tools[0].inputSchema",
			`{"type":"object","properties":{"id":{"type":"integer"},"batch":{"type":"integer"},` +
				`"parent":{"type":"integer"}},"required":["id"]}`},
		{"try { await parts_docs.fail() } catch (e) { return [e instanceof Error, e.category, " +
			"e.result.structuredContent.reason] }", `[true,"tool","out of paper"]`},
		{"try { await lab.samples.create({name: 'forbid'}) } catch (e) { return [e.category, e.status] }",
			`["tool",403]`},
	})
	expectImage(t, run("await lab.getPhoto()"), photoBase64)
	expectResult(t, "input", s.CallToolWithArguments("run_js",
		object{"code": "input.tags.length", "input": object{"tags": []string{"a", "marked input"}}}), "2")
	if actual := s.CallTool("run_js_help",
		"server", "echo"); !strings.Contains(string(actual.Structured), `"servers":["echo"]`) {
		t.Errorf("run_js_help gave %s", actual.Structured)
	}

	for _, test := range [][3]string{
		{"echo.inspect({})", "catalog", "!UNKNOWN_OPERATION"},
		{"mcp.call('echo', 'fail', {})", "catalog", "!UNKNOWN_OPERATION"},
		{"echo.echo({})", "catalog", `!INVALID_ARGUMENTS.*Promise<\{content, structuredContent`},
		{"ecko.echo({text: 'a'})", "javascript", `!Did you mean echo\?`},
		{"parts_docs.fail()", "downstream", "!out of paper"},
		{"'x'.repeat(2 ** 20 + 1)", "budget", "!the limit is 1048576"},
		{"for (let i = 0; i <= 500; i++) echo.echo({text: 'a'})", "budget", "!CALL_LIMIT_EXCEEDED"},
	} {
		actual := run(test[0])
		expectResult(t, test[0], actual, test[2])
		testenv.AssertContains(t, string(actual.Structured), `"error":{"category":"`+test[1]+`","message":"`)
	}

	run("// \x1b[2J")
	log := testenv.ReadFile(t, trace)
	testenv.AssertContains(t, log, "return response.structuredContent;", "marked input", "call 1 echo.echo",
		"arguments:", "raw:", "visible:", `{"text":"ahoy"}`, "outcome ok", "outcome error", `\x1b[2J`)
	heading := regexp.MustCompile(`^\d{4}-\S+Z trace=\w+ run run_js`)
	if !heading.MatchString(log) || strings.Contains(log, "\x1b") {
		t.Errorf("the trace log has no heading, or has a control byte:\n%.300s", log)
	}
	if info, err := os.Stat(trace); err != nil || runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("the trace log is %v, %v", info, err)
	}
}

func TestRunTimeout(t *testing.T) {
	workspace := harness.NewWorkspace(t, nil)
	actual := connectWithConfig(t, workspace, object{"runTimeoutMs": 100, "servers": []object{}}).CallTool("run_js",
		"code", "while (true) {}")
	expectResult(t, "an endless loop", actual, "!deadline of 100ms")
	testenv.AssertContains(t, string(actual.Structured), `"category":"budget"`)
	for _, ms := range []int{0, 60001} {
		_, stderr, status := workspace.RunCommand("--config",
			workspace.WriteFile("wrong.json", jsontree.MustEncode(object{"runTimeoutMs": ms})))
		if status != 1 || !strings.Contains(stderr, "runTimeoutMs") {
			t.Errorf("runTimeoutMs %d: status %d, %s", ms, status, stderr)
		}
	}
}

func TestListingsReportUnavailableServers(t *testing.T) {
	_, workspace := newSampleWorkspace(t)
	config := workspace.WriteFile("gateway.json",
		jsontree.MustEncode(object{
			"servers": []object{{"alias": "gone", "command": filepath.Join(workspace.Dir, "missing")}},
		}))
	for tools, call := range map[string][]string{
		"scoped": {"discover_services"}, "unified": {"search", "query", "sample"}, "run-js": {"run_js_help"},
	} {
		expectResult(t, tools, workspace.ServeGateway("--tools", tools, "--config", config).CallTool(call[0],
			call[1:]...), `~"lab".*\nTools are missing: .*gone`)
	}
}

func TestRunJSWithOAuth(t *testing.T) {
	const secret = "client-secret-0123456789"
	for name, configure := range map[string]func(*oauthtest.Server, object){
		"public client with scopes": func(_ *oauthtest.Server, auth object) {
			auth["scopes"] = []string{"parts:read", "parts:write"}
		},
		"confidential client": func(s *oauthtest.Server, auth object) {
			s.Secret, auth["clientSecretEnv"] = secret, "PARTS_SECRET"
		},
		"metadata elsewhere, with two issuers": func(s *oauthtest.Server, auth object) {
			usual := strings.TrimSuffix(s.Resource, "/mcp") + "/.well-known/oauth-protected-resource/mcp"
			s.Documents[usual]["authorization_servers"] = []string{s.Issuer + "-other", s.Issuer}
			s.Documents[usual+"-moved"], auth["resourceMetadataUrl"], auth["issuer"] = s.Documents[usual],
				usual+"-moved", s.Issuer
			delete(s.Documents, usual)
		},
		"manual endpoints": func(s *oauthtest.Server, auth object) {
			clear(s.Documents)
			auth["issuer"], auth["authorizationEndpoint"], auth["tokenEndpoint"] = s.Issuer, s.Issuer+"/authorize",
				s.Issuer+"/token"
		},
	} {
		t.Run(name, func(t *testing.T) {
			protected, public := oauthtest.NewServer(t, newFakeServerHandler()),
				httptest.NewServer(newFakeServerHandler())
			t.Cleanup(public.Close)
			workspace := newWorkspace(t, nil, "PARTS_SECRET="+secret)
			auth := object{
				"type": "oauth", "tokenFile": filepath.Join(workspace.Dir, "token.json"), "clientId": "parts-client",
			}
			configure(protected, auth)
			config := object{"servers": []object{
				{"alias": "parts_public", "transport": "http", "endpointUrl": public.URL, "allowTools": []string{}},
				{
					"alias":       "parts",
					"transport":   "http",
					"endpointUrl": protected.Resource,
					"allowTools":  []string{},
					"auth":        auth,
				},
			}}
			serverFlags := []string{
				"--config", workspace.WriteFile("gateway.json", jsontree.MustEncode(config)), "--server", "parts",
			}

			printed := logIn(t, workspace, serverFlags) +
				workspace.MustRun(append([]string{"auth", "refresh"}, serverFlags...)...)
			if regexp.MustCompile(`(access|refresh)-[A-Z0-9]{20}|` + secret).MatchString(printed) {
				t.Errorf("a secret was printed:\n%s", printed)
			}
			run := newScriptRunner(connectWithConfig(t, workspace, config), "run_js")
			const both = "[(await parts.inspect({order: 'A-7'})).structuredContent, " +
				"(await parts_public.findParts({limit: 2})).structuredContent.count]"
			expectResult(t, "after login", run(both), `[{"order":"A-7"},2]`)
			protected.RevokeTokens(false)
			expectResult(t, "after the token ended", run(both), `[{"order":"A-7"},2]`)
			if n := len(protected.ListGrants("refresh_token")); n != 2 {
				t.Errorf("%d refreshes, expected the command's and the gateway's", n)
			}
			protected.RevokeTokens(true)
			expectResult(t, "after the login ended", run(both), "!harbor auth login --server parts")
		})
	}
}

// logIn visits the URL that "auth login" prints, and writes the redirect URL to its stdin.
func logIn(t *testing.T, workspace *harness.Workspace, args []string) (printed string) {
	cmd := workspace.NewCommand(append([]string{"auth", "login"}, args...)...)
	stdinPipe, err := cmd.StdinPipe()
	testenv.RequireNoError(t, err)
	stdoutPipe, err := cmd.StdoutPipe()
	testenv.RequireNoError(t, err)
	cmd.Stderr = cmd.Stdout
	testenv.RequireNoError(t, cmd.Start())
	for lines := bufio.NewScanner(stdoutPipe); lines.Scan(); {
		printed += lines.Text() + "\n"
		if printedURL := strings.TrimSpace(lines.Text()); strings.HasPrefix(printedURL, "http://127.0.0.1:") {
			redirect, err := oauthtest.VisitURL(printedURL)
			testenv.RequireNoError(t, err)
			testenv.AssertContains(t, redirect, "http://127.0.0.1/callback?")
			fmt.Fprintln(stdinPipe, redirect)
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	return printed
}
