package toolset_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"harbor/internal/app/apptest"
	"harbor/internal/config"
)

const spec = `
openapi: 3.1.0
info: {description: A shop}
paths:
  /orders:
    get: {operationId: listOrders, summary: List orders}
  /refunds:
    post: {operationId: refund, requestBody: {content: {application/json: {schema: {type: object}}}}}
`

// resultCase has the expected blocks of one tool call. In them, "…" stands for any text.
type resultCase struct {
	tool                    string
	arguments               []string
	text, notes, structured string
	isError                 bool
}

func checkResults(t *testing.T, tools string, cases map[string]resultCase) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `[{"id":1}]`)
	}))
	defer upstream.Close()
	gateway := apptest.StartGateway(t, tools, map[string]string{
		"shop/spec.yaml":         spec,
		"shop/skills/returns.md": "# Returns\nInspect the parcel.\n",
		"shop/config.json": fmt.Sprintf(`{"api": {"baseUrl": %q}, "sandbox": {"maxApiCalls": 2}, "policy": {"rules":
			[{"name": "money", "reason": "It pays", "operations": ["refund"], "effect": "approve"}]}}`,
			upstream.URL),
	})
	for name, test := range cases {
		result := gateway.CallWithArguments(test.tool, test.arguments...)
		if result.IsError != test.isError {
			t.Errorf("%s: expected isError to be %t: %s", name, test.isError, result.Text)
		}
		for _, block := range [][2]string{
			{test.text, result.Text}, {test.notes, result.Notes}, {test.structured, string(result.Structured)},
		} {
			pattern := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(block[0]), "…", ".*") + "$"
			if !regexp.MustCompile(pattern).MatchString(block[1]) {
				t.Errorf("%s:\nexpected %s\nactual   %s", name, block[0], block[1])
			}
		}
	}
}

const (
	approvalText = `{"status":"needs_approval","approval":{"id":"…-1",` +
		`"url":"http://127.0.0.1:3333/console/approvals/…-1",` +
		`"expiresAt":"…Z","calls":[{"service":"shop","operation":"refund","method":"POST","url":"http://…/refunds",` +
		`"body":{"amount":9007199254740993}}],"rules":[{"rule":"money","reason":"It pays"}]},` +
		`"resume":"resume(\"…-1\")","progress":{"completedCalls":0,"calls":[]}`
	approvalNotes = "Give the user the approval's url…"
	readProgress  = `"progress":{"completedCalls":1,"calls":[{"i":1,"method":"GET","endpoint":"/orders","status":200,` +
		`"ok":true}]}`
	threeReads = `for (const _ of [1, 2, 3]) await harbor.shop.listOrders()`
)

func TestScopedResults(t *testing.T) {
	withCode := func(code string) []string { return []string{"service", "shop", "code", code} }
	checkResults(t, config.Scoped, map[string]resultCase{
		"services": {tool: "discover_services", text: `[{"service":"shop","description":"A shop"}]`},
		"ranked services": {
			tool: "discover_services", arguments: []string{"query", "list orders"},
			text: `[{"service":"shop",…"matches":[{…listOrders…}]}]`,
		},
		"skills": {tool: "discover_skills", arguments: withCode(`skills.map(s => s.id)`), text: `["returns"]`},
		"skill": {
			tool: "get_skill_details", arguments: []string{"service", "shop", "skill_id", "returns"},
			text: "# Returns\nInspect the parcel.\n",
		},
		"spec": {tool: "search_code", arguments: withCode(`Object.keys(spec.paths)`), text: `["/orders","/refunds"]`},
		"value and console": {
			tool: "api_execute", arguments: withCode(`console.log("x", 1); return "text"`), text: "text", notes: "x 1",
		},
		"failure with progress": {
			tool: "api_execute", arguments: withCode(`await harbor.shop.listOrders(); throw new Error("stop")`),
			isError: true, text: `{"error":"stop (line 1, …)","code":"SANDBOX_RUNTIME","retryable":false,` +
				readProgress + `}`,
		},
		"failed call": {
			tool: "api_execute", arguments: withCode(`await harbor.shop.missing(); return 1`),
			text: "1", notes: "1 of 1 calls failed:\n- 1 × UNKNOWN_OPERATION…",
		},
		"call limit": {
			tool: "api_execute", arguments: withCode(threeReads), isError: true,
			text: `{…"code":"CALL_LIMIT_EXCEEDED"…}`,
		},
		"approval": {
			tool: "api_execute", arguments: withCode(`await harbor.shop.refund({amount: 9007199254740993n})`),
			text: approvalText + "}", notes: approvalNotes,
		},
		"large approval body": {
			tool: "api_execute", arguments: withCode(`await harbor.shop.refund({note: "x".repeat(1014)})`),
			text: `{…/refunds","bodyBytes":1025}]…}`, notes: approvalNotes,
		},
		"missing argument": {
			tool: "api_execute", arguments: []string{"code", "1"}, isError: true,
			text: `{"error":"service is missing or empty","code":"INVALID_ARGUMENTS","retryable":false,"hint":"…"}`,
		},
	})
}

func TestUnifiedResults(t *testing.T) {
	checkResults(t, config.Unified, map[string]resultCase{
		"hits": {
			tool: "search", arguments: []string{"query", "list orders"},
			text: `[{…"id":"shop.listOrders"…Promise<{ok, data: …}]`,
		},
		"no hits": {tool: "search", arguments: []string{"query", "zebra"}, text: "[]", notes: "Nothing matches…"},
		"value": {
			tool: "execute", arguments: []string{"code", `(await harbor.shop.listOrders()).data`}, text: `[{"id":1}]`,
		},
		"truncated value": {
			tool: "execute", arguments: []string{"code", `"x".repeat(30000)`},
			text: "xxx…\n(30000 bytes in all; await results.get(\"res_…\")…) … [output truncated]",
		},
		"call limit": {
			tool: "execute", arguments: []string{"code", threeReads}, isError: true, text: `{…"code":"OP_CALL_LIMIT"…}`,
		},
	})
}

func TestRunJSResults(t *testing.T) {
	const tools = `{"servers":["shop"],"tools":[{"server":"shop","name":"listOrders",…` +
		`Promise<{content, structuredContent?: …}]}`
	checkResults(t, config.RunJS, map[string]resultCase{
		"help": {tool: "run_js_help", text: tools, structured: tools},
		"value": {
			tool: "run_js", arguments: []string{"code",
				`console.log("x"); (await shop.listOrders()).structuredContent`},
			text: `[{"id":1}]`, notes: "x", structured: `{"result":[{"id":1}],"notes":"x"}`,
		},
		"failure": {
			tool: "run_js", arguments: []string{"code", `await shop.listOrders(); throw new Error("stop")`},
			isError: true, text: `{"error":"stop…","code":"SANDBOX_RUNTIME"…}`,
			structured: `{"error":{"category":"javascript","message":"stop…"},"code":"SANDBOX_RUNTIME",…` +
				readProgress + `}`,
		},
		"invalid arguments": {
			tool: "run_js", arguments: []string{"code", `await shop.listOrders({x: 1}).catch(e => e.hint)`},
			text: "…Signature: () => Promise<{content, structuredContent?: …", notes: "1 of 1 calls failed…",
			structured: `{"result":…}`,
		},
		"approval": {
			tool: "run_js", arguments: []string{"code", `await shop.refund({amount: 9007199254740993n})`},
			text: approvalText + "}", notes: approvalNotes,
			structured: approvalText + `,"notes":"` + approvalNotes + `"}`,
		},
	})
}
