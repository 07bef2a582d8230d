package approvals

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"harbor/e2e/harness"
	"harbor/internal/invoke/grant"
)

func TestEveryToolsetAndUpstreamKind(t *testing.T) {
	u := newUpstream(t)
	workspace := u.newWorkspace(t, rules, "")
	behaviours := map[string]func(*testing.T, *client){
		"blocked":                testBlockedCall,
		"hidden":                 testHiddenOperation,
		"dry run":                testDryRun,
		"pause and resume":       testPauseAndResume,
		"calls waiting together": testConcurrentCalls,
		"one approval, one call": testApprovalCoversOneCall,
		"a failure is stored":    testFailureIsStored,
		"denied":                 func(t *testing.T, c *client) { testDeniedCall(t, c, workspace) },
		"rest of run":            func(_ *testing.T, c *client) { testRestOfRunApproval(c, workspace) },
	}
	for _, toolset := range []string{"scoped", "unified", "run-js"} {
		g := workspace.ServeGateway("--tools", toolset)
		for _, service := range []string{"shop", "tools"} {
			for name, behaviour := range behaviours {
				t.Run(toolset+"/"+service+"/"+name, func(t *testing.T) {
					behaviour(t, u.newClient(t, g, toolset, service))
				})
			}
		}
	}
}

func testBlockedCall(t *testing.T, c *client) {
	c.expectResult(c.buildScript(
		`const {error: e} = await call("eraseCustomer", "a"); return [e.code, e.retryable, e.status, e.rules]`),
		`["PERMISSION_DENIED",false,"blocked",[{"rule":"keep-customers","reason":"Customers are archived"},`+
			`{"rule":"no-destruction","reason":"Nothing is destroyed"}]]`)
	// A block rule takes precedence over an approval rule.
	c.expectResult(c.buildScript(`return (await call("refund", "b", {env: "prod"})).error.rules.map(r => r.rule)`),
		`["not-in-prod"]`)

	uncaught := fmt.Sprintf(`await %s.eraseCustomer({tag: "%s-c"})`, c.service, c.runTag)
	if c.toolset == "scoped" && c.service == "shop" {
		uncaught = fmt.Sprintf(`await api.request({method: "DELETE", path: "/customers/%s-c"})`, c.runTag)
	} else if c.toolset != "run-js" {
		uncaught = "" // a typed call never throws
	}
	if uncaught != "" {
		outcome := c.expectError(uncaught, "PERMISSION_DENIED")
		if outcome.Status != "blocked" || len(outcome.Rules) != 2 || outcome.Retryable {
			t.Errorf("unexpected result: %s", outcome.Text)
		}
	}
	c.expectSentSteps()
}

func testHiddenOperation(t *testing.T, c *client) {
	const query = "eraseCustomer refund"
	listings := map[string][][]string{
		"scoped": {
			{"discover_services", "query", query},
			{"search_code", "service", c.service, "code", "return spec.paths ?? spec.tools"},
			{"search_code", "service", c.service, "code", "return help('" + c.service + "')"},
		},
		"unified": {
			{"search", "query", query},
			{"execute", "code", "return help('" + c.service + "')"},
			{"execute", "code", "return Object.keys(harbor." + c.service + ")"},
		},
		"run-js": {
			{"run_js_help", "server", c.service},
			{"run_js", "code", "return help('" + c.service + "')"},
		},
	}
	for _, call := range listings[c.toolset] {
		actual := c.gateway.CallTool(call[0], call[1:]...)
		if actual.IsError || strings.Contains(actual.Text, "eraseCustomer") ||
			!strings.Contains(actual.Text, "refund") {
			t.Errorf("%q should show refund and not eraseCustomer: %s", call, actual.Text)
		}
	}
	if c.toolset != "scoped" {
		c.expectError("return help('"+c.service+"', 'eraseCustomer')", "UNKNOWN_OPERATION")
	}
}

func testDryRun(t *testing.T, c *client) {
	c.expectResult(c.buildScript(`const evaluate = async (name, args) => {
		const {pass, detail} = (await call(name, "a", args, {dryRun: true}))
			.data.preflight.find(c => c.check === "policy");
		return [pass, detail.split(":").slice(0, 2).join(":")];
	};
	return [await evaluate("addNote"), await evaluate("refund"), await evaluate("addNote", {env: "prod"})]`),
		`[[true,"allow"],[false,"needs approval: money"],[false,"blocked: not-in-prod"]]`)
	outcome := c.expectError(c.buildScript(`await call("addNote", "a", {}, {dryRun: true}); throw new Error("later")`),
		"SANDBOX_RUNTIME")
	if outcome.Progress.CompletedCalls != 0 || !strings.Contains(outcome.Progress.Calls[0].Endpoint, "dry run") {
		t.Errorf("progress reports a dry run as a write: %s", outcome.Text)
	}
	c.expectSentSteps()
}

func testPauseAndResume(t *testing.T, c *client) {
	script := c.buildScript(`const stock = await call("getStock", "a"), note = await call("addNote", "b");
		const refund = await call("refund", "c", {value: String(Math.random())});
		await call("addNote", "d");
		return [stock.data.id, note.data.id, refund.data.id]`)
	first := c.expectPause(script, 1)
	expires, err := time.Parse(time.RFC3339, first.Approval.ExpiresAt)
	if err != nil || time.Until(expires).Round(time.Hour) != time.Hour ||
		first.Resume != `resume("`+first.Approval.ID+`")` ||
		first.Approval.URL != c.gateway.URL+"/console/approvals/"+first.Approval.ID ||
		!slices.Equal(first.Approval.Rules, []rule{{"money", "It moves money"}}) ||
		first.Progress.CompletedCalls != 2 ||
		first.Progress.Calls[1].IDs.ID != c.upstream.listRequests(c.runTag)[1].ID {
		t.Errorf("unexpected result: %s", first.Text)
	}
	c.expectResult(first.Resume, first.Text)
	c.expectResult(script, first.Text)
	c.expectSentSteps("a", "b")

	result := c.runScript(c.approveRun(first))
	c.expectSentSteps("a", "b", "c", "d")
	actual := c.upstream.listRequests(c.runTag)
	expected := fmt.Sprintf("[%d,%d,%d]", actual[0].ID, actual[1].ID, actual[2].ID)
	if result.Text != expected || actual[2].Value != first.Approval.Calls[0].Body.Value {
		t.Errorf("expected %s, actual %s; sent %q under %s", expected, result.Text, actual[2].Value, first.Text)
	}
	if repeated := c.expectResult(first.Resume, result.Text); string(repeated.Structured) != string(result.Structured) {
		t.Errorf("the stored result has %s, and had %s", repeated.Structured, result.Structured)
	}
	c.expectSentSteps("a", "b", "c", "d")

	if next := c.expectPause(script, 1); next.Approval.ID == first.Approval.ID {
		t.Error("the script did not start a new run")
	}
	c.expectSentSteps("a", "b", "c", "d", "a", "b")
}

func testConcurrentCalls(t *testing.T, c *client) {
	outcome := c.expectPause(c.buildScript(
		`return (await Promise.all([call("addNote", "a"), call("refund", "b"), call("addNote", "c"), `+
			`call("payout", "d")])).map(r => r.ok)`), 2)
	c.expectSentSteps("a")
	if outcome.Progress.CompletedCalls != 1 || !outcome.Progress.Calls[0].OK {
		t.Errorf("the call in flight did not finish: %s", outcome.Text)
	}
	c.expectResult(c.approveRun(outcome), "[true,true,true,true]")
	c.expectSentSteps("a", "b", "c", "d")
}

func testApprovalCoversOneCall(_ *testing.T, c *client) {
	// The second call is equal to the first, and the script does not wait for it.
	first := c.expectPause(c.buildScript(`await call("refund", "a"); call("refund", "a"); return "done"`), 1)
	second := c.expectPause(c.approveRun(first), 1)
	c.expectResult(first.Resume, second.Text)
	c.expectSentSteps("a")
	c.expectResult(c.approveRun(second), "done")
	c.expectSentSteps("a", "a")
}

func testFailureIsStored(t *testing.T, c *client) {
	resume := c.approveRun(c.expectPause(
		c.buildScript(`await call("addNote", "a"); await call("refund", "b"); throw new Error("late")`), 1))
	first, repeated := c.expectError(resume, "SANDBOX_RUNTIME"), c.expectError(resume, "SANDBOX_RUNTIME")
	if first.Retryable || first.Progress.CompletedCalls != 2 || repeated.Text != first.Text {
		t.Errorf("unexpected results:\n%s\nthen %s", first.Text, repeated.Text)
	}
	c.expectSentSteps("a", "b")
}

func testDeniedCall(t *testing.T, c *client, workspace *harness.Workspace) {
	outcome := c.expectPause(c.buildScript(`await call("refund", "a"); const {error: e} = await call("refund", "a");
		await call("addNote", "b"); return [e.code, e.retryable, e.status, e.rules[0].rule]`), 1)
	workspace.MustRun("approvals", "deny", outcome.Approval.ID)
	if decideApproval(t.Context(), c.gateway, outcome.Approval.ID, grant.Approve) == nil {
		t.Error("a denial was turned into an approval")
	}
	actual := c.expectResult(outcome.Resume, `["PERMISSION_DENIED",false,"blocked","money"]`)
	if !strings.HasPrefix(actual.Notes, "2 of 3 calls failed") {
		t.Errorf("the notes are %q", actual.Notes)
	}
	c.expectSentSteps("b")
}

func testRestOfRunApproval(c *client, workspace *harness.Workspace) {
	script := c.buildScript(`await call("refund", "a"); await call("refund", "b");
		const {ok} = await call("refund", "c", {env: "prod"}); await call("payout", "d"); return ok`)
	outcome := c.expectPause(script, 1)
	workspace.MustRun("approvals", "approve", outcome.Approval.ID, "--rest-of-run")
	payout := c.expectPause(outcome.Resume, 1)
	c.expectSentSteps("a", "b")
	c.expectResult(c.approveRun(payout), "false")
	c.expectPause(script, 1)
	c.expectSentSteps("a", "b", "d")
}
