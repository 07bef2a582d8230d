package clients_test

import (
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

// scopedToolCalls covers all five tools of the scoped toolset.
var scopedToolCalls = []struct {
	tool     string
	args     []string
	expected string
}{
	{"discover_services", nil, `[{"service":"lab","description":"Samples of a test laboratory."}]`},
	{"discover_services", []string{"query", "register a sample"},
		`~^\[\{"service":"lab",.*"matches":\[\{"id":"lab.samples.create"`},
	{"discover_skills", []string{"service", "lab", "code", "async () => skills.map(s => [s.id, s.filename, s.title])"},
		`[["intake","intake.md","Intake"]]`},
	{"get_skill_details", []string{"service", "lab", "skill_id", "intake"},
		"# Intake\n\nLabel a sample before you register it.\n"},
	{"search_code", []string{"service", "lab", "code", `spec.paths["/samples"].post["x-harbor-name"]`},
		"lab.samples.create"},
	{"api_execute", []string{"service", "lab", "code", `console.log("né"); (await harbor.lab.newest()).data`},
		`~^\{"id":9007199254740993\}\nné`},
	{"api_execute", []string{
		"service", "lab", "code", `(await api.request({method: "POST", path: "/samples", body: {name: "a"}})).status`,
	}, "201"},
	{"api_execute", []string{"service", "lap", "code", "1"}, `!"code":"UNKNOWN_SERVICE".*Did you mean lab\?`},
}

func TestGoClient(t *testing.T) {
	samples, workspace := newSampleWorkspace(t)
	gateway := workspace.ServeGateway()
	transports := map[string]func() mcp.Transport{
		"http":  func() mcp.Transport { return gateway.NewTransport() },
		"stdio": func() mcp.Transport { return workspace.NewStdioTransport("serve", "--stdio") },
	}
	for name, transport := range transports {
		for _, revision := range []string{"2026-07-28", "2025-06-18", "2024-11-05"} {
			t.Run(name+"/"+revision, func(t *testing.T) {
				s := harness.ConnectSession(t, transport(), revision)
				negotiated := s.InitializeResult()
				if negotiated.ProtocolVersion != revision || negotiated.ServerInfo.Name != "harbor" {
					t.Errorf("unexpected revision %s or server name %s", negotiated.ProtocolVersion,
						negotiated.ServerInfo.Name)
				}
				for _, step := range scopedToolCalls {
					expectResult(t, step.tool, s.CallTool(step.tool, step.args...), step.expected)
				}
				expectCancellation(t, samples, s)
			})
		}
	}
}

// expectCancellation cancels a run in the middle of a call. The run's deadline is far off.
func expectCancellation(t *testing.T, samples *sampleAPI, s harness.Session) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		<-samples.waitStarted
		cancel()
	}()
	writes := samples.writeCount.Load()
	code := `await harbor.lab.slowLane.wait(); await harbor.lab.samples.create({name: "too late"})`
	_, err := s.ClientSession.CallTool(ctx, &mcp.CallToolParams{
		Name: "api_execute", Arguments: map[string]string{"service": "lab", "code": code},
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("expected context.Canceled, actual %v", err)
	}
	waitForSignal(t, samples.waitCancelled, "the upstream call was not stopped")
	expectResult(t, "the next run",
		s.CallTool("api_execute", "service", "lab", "code", "(await harbor.lab.newest()).ok"), "true")
	if samples.writeCount.Load() != writes {
		t.Error("the script continued after it was cancelled")
	}
}

func TestTypeScriptClient(t *testing.T) {
	node, modules := testenv.FindNode(t), testenv.GetNodeModules(t)
	script, err := filepath.Abs("testdata/client.mjs")
	testenv.RequireNoError(t, err)
	_, workspace := newSampleWorkspace(t)
	var calls []any
	for _, step := range scopedToolCalls {
		calls = append(calls, map[string]any{"name": step.tool, "arguments": harness.BuildArguments(step.args)})
	}
	for name, job := range map[string]map[string]any{
		"http":  {"url": workspace.ServeGateway().URL + "/mcp", "token": harness.Token},
		"stdio": {"command": harness.GetBinaryPath(t), "args": []string{"serve", "--stdio"}},
	} {
		t.Run(name, func(t *testing.T) {
			job["modules"], job["calls"] = modules, calls
			cmd := exec.CommandContext(t.Context(), node, script, jsontree.MustEncode(job))
			cmd.Dir, cmd.Env, cmd.Stderr = workspace.Dir, workspace.Env, t.Output()
			out, err := cmd.Output()
			testenv.RequireNoError(t, err)
			var report struct {
				Server  string           `json:"server"`
				Tools   int              `json:"tools"`
				Results []harness.Result `json:"results"`
			}
			testenv.RequireNoError(t, json.Unmarshal(out, &report))
			if report.Server != "harbor" || report.Tools != 5 || len(report.Results) != len(scopedToolCalls) {
				t.Fatalf("unexpected client report: %s", out)
			}
			for i, step := range scopedToolCalls {
				expectResult(t, step.tool, report.Results[i], step.expected)
			}
		})
	}
}

func TestToolLists(t *testing.T) {
	const maxBytes = 4000
	for name, expected := range map[string]struct {
		reading, executing string
		limits             []string
	}{
		"scoped": {"discover_services discover_skills get_skill_details search_code", "api_execute",
			[]string{"Limits: 3 s, 64 MiB heap", "Limits: 30 s, 500 calls (5 at once), 64 MiB heap", "96 KiB output"}},
		"unified": {"search", "execute", []string{"Limits: 10 s, 30 calls (5 at once)", "24 KiB output"}},
		"run-js":  {"run_js_help", "run_js", []string{"Limits: 30 s, 500 calls (5 at once)", "1024 KiB output"}},
	} {
		t.Run(name, func(t *testing.T) {
			workspace := harness.NewWorkspace(t, nil)
			startSampleAPI(t).addService(t, workspace, "lab", "", "")
			gateway := workspace.ServeGateway("--tools", name)
			toolList := fetchRawToolList(t, gateway)
			t.Logf("%d bytes", len(toolList))
			if len(toolList) > maxBytes {
				t.Errorf("tools/list is %d bytes", len(toolList))
			}
			testenv.AssertContains(t, toolList, expected.limits...)
			expectTools(t, harness.ConnectSession(t, gateway.NewTransport(), ""), expected.reading, expected.executing)

			workspace.Env = append(workspace.Env, "HARBOR_MCP_EXECUTION_ENABLED=no")
			searchOnly := harness.ConnectSession(t, workspace.NewStdioTransport("serve", "--stdio", "--tools", name),
				"")
			expectTools(t, searchOnly, expected.reading, "")
			testenv.AssertContains(t, searchOnly.InitializeResult().Instructions, "execution is disabled")
			_, err := searchOnly.ClientSession.CallTool(t.Context(), &mcp.CallToolParams{
				Name: expected.executing, Arguments: map[string]string{"code": "1"},
			})
			if err == nil {
				t.Errorf("%s is still callable", expected.executing)
			}
		})
	}
}

// fetchRawToolList returns the tools/list response, including its JSON-RPC and SSE framing.
func fetchRawToolList(t *testing.T, g *harness.Gateway) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, g.URL+"/mcp",
		strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
	testenv.RequireNoError(t, err)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}
	response, err := harness.BearerTransport(harness.Token).RoundTrip(request)
	testenv.RequireNoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testenv.RequireNoError(t, err)
	return string(body)
}

func expectTools(t *testing.T, s harness.Session, readOnlyTools, executionTools string) {
	t.Helper()
	byHint := map[bool][]string{}
	for tool, err := range s.Tools(t.Context(), nil) {
		testenv.RequireNoError(t, err)
		readOnly := tool.Annotations != nil && tool.Annotations.ReadOnlyHint
		byHint[readOnly] = append(byHint[readOnly], tool.Name)
	}
	if !slices.Equal(byHint[true], strings.Fields(readOnlyTools)) ||
		!slices.Equal(byHint[false], strings.Fields(executionTools)) {
		t.Errorf("the tools by readOnlyHint are %v", byHint)
	}
}
