package results

import (
	"context"
	"encoding/json/jsontext"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

const staleItemsScript = `/**
 * Finds the stale items of a warehouse.
 * @param {string} input.warehouse
 * @param {number} [input.days=30]
 * @returns {string[]}
 */
const { data } = await harbor.shop.getItem({id: input.warehouse});
return [data.id, input.days ?? 30];
`

const staleItemsSignature = "(input: {warehouse: string; days?: number /* (default 30) */}) => Promise<string[]>"

func TestSavedScriptsRunInEveryToolset(t *testing.T) {
	workspace := newShopWorkspace(t)
	for name, code := range map[string]string{
		"stale-items": staleItemsScript,
		"expression":  "input.n + 1 // the last statement",
		"exported":    "export default async function ({ n }) { return n + 1 }",
		"called":      "let count = 0;\nfunction main() { return ++count }\nexport default main;\nmain()",
		"nested":      `return scripts.run("shop/expression", {n: await scripts.run("shop/exported", input)})`,
		"throws":      "\n\nthrow new Error('stop')",
		"broken":      "const a = 1;\n\nconst b = ;",
		"bad-pattern": "return /(/",
		"endless":     `for (;;) await harbor.shop.getItem({id: "1"})`,
	} {
		workspace.WriteFile("services/shop/scripts/"+name+".js", code)
	}
	for toolset, runScript := range serveToolsets(workspace) {
		for code, expected := range map[string]string{
			`scripts.run("shop/stale-items", {warehouse: "a", days: 7})`: `["item-1",7]`,

			`[await scripts.run("shop/nested", {n: 1})]`: "[3]",
			`[await scripts.run("shop/called")]`:         "[1]",
			`scripts.run("shop/throws")`:                 "stop (shop/throws, line 3)",
			`scripts.run("shop/broken")`:                 "(line 3, column 11)",
			`scripts.run("shop/bad-pattern")`:            `"code":"SANDBOX_`,
			`scripts.run("shop/stale-item")`:             "shop/stale-items",
			`scripts.run("../shop/x")`:                   "not the name of a saved script",
			`scripts.run("other/x")`:                     "UNKNOWN_SERVICE",
			`scripts.run("shop/endless")`:                "CALL_LIMIT",
			`help("shop/stale-items")`:                   staleItemsSignature,
			`help("shop")`:                               "Finds the stale items",
		} {
			if actual := runScript(code).Text; !strings.Contains(actual, expected) {
				t.Errorf("%s: %s:\nexpected %s\nactual   %.600s", toolset, code, expected, actual)
			}
		}
	}
	testenv.RequireEqual(t, "[\"item-1\",9007199254740993]\n",
		workspace.MustRun("run", "shop/stale-items", "--input", `{"warehouse": "a", "days": 9007199254740993}`))
	report, _, status := workspace.RunCommand("check")
	testenv.RequireEqual(t, 1, status)
	testenv.AssertContains(t, report, `broken.js:3: Unexpected ";"`, "scripts/throws.js has no description")
}

func TestSavedScriptsAreFoundOnlyInVisibleServices(t *testing.T) {
	workspace := newShopWorkspace(t)
	workspace.WriteFile("services/shop/scripts/stale-items.js", staleItemsScript)
	workspace.WriteFile("services/payroll/scripts/stale-items.js", staleItemsScript)
	workspace.WriteFile("services/payroll/spec.json", itemsSpec)
	workspace.WriteFile("services/payroll/config.json",
		"{"+startUpstream(t)+`,"policy":{"rules":[{"name":"all","operations":["*"],"effect":"block"}]}}`)
	const query = "stale warehouse items"
	unified, runJS := workspace.ServeGateway("--tools", "unified"), workspace.ServeGateway("--tools", "run-js")
	hits := unified.CallTool("search", "query", query)
	for _, result := range []harness.Result{
		hits, workspace.ServeGateway().CallTool("discover_services", "query", query),
		runJS.CallTool("run_js_help"), runJS.CallTool("run_js_help", "tool", query),
	} {
		testenv.AssertContains(t, result.Text, "shop/stale-items", staleItemsSignature)
		if strings.Contains(result.Text, "payroll") {
			t.Errorf("a hidden service is listed: %s", result.Text)
		}
	}
	example := parseJSON(t, hits.Text).GetByPointer("/0/example").GetText()
	testenv.RequireEqual(t, `["item-1",30]`, unified.CallTool("execute", "code", example).Text)
	testenv.AssertContains(t, unified.CallTool("execute", "code", `scripts.run("payroll/stale-items")`).Text,
		"UNKNOWN_SERVICE")
}

func TestSuspendedRunKeepsItsScriptVersions(t *testing.T) {
	workspace := newShopWorkspace(t)
	gateway := workspace.ServeGateway("--tools", "unified")
	writeVersion := func(version string) {
		workspace.WriteFile("services/shop/scripts/purge.js",
			`await harbor.shop.deleteItem({id: "`+version+`"}); return ["`+version+
				`", await scripts.run("shop/inner")]`)
		workspace.WriteFile("services/shop/scripts/inner.js", `"`+version+`"`)
		workspace.WriteFile("services/shop/scripts/last.js", `"`+version+`"`)
		testenv.WaitUntil(t, "the scripts reload", func() bool {
			return gateway.CallTool("execute", "code", `scripts.run("shop/last")`).Text == version
		})
	}
	writeVersion("v1")
	suspended := gateway.CallTool("execute", "code",
		`[await scripts.run("shop/purge"), await scripts.run("shop/last")]`)
	writeVersion("v2")
	testenv.RequireEqual(t, `[["v1","v1"],"v1"]`,
		gateway.CallTool("execute", "code", approveRun(t, workspace, suspended)).Text)
}

func TestSavedScriptGetsTheSameToolDataInEveryToolset(t *testing.T) {
	server := sdk.NewServer(&sdk.Implementation{Name: "shop"}, nil)
	for name, structured := range map[string]any{"text": nil, "object": map[string]int{"n": 1}} {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: jsontext.Value(`{"type":"object"}`)},
			func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				content := []sdk.Content{&sdk.TextContent{Text: "a"}, &sdk.TextContent{Text: "b"}}
				return &sdk.CallToolResult{Content: content, StructuredContent: structured}, nil
			})
	}
	upstream := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server },
		&sdk.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(upstream.Close)
	workspace := harness.NewWorkspace(t, map[string]string{
		"services/shop/config.json":     `{"mcp":{"endpointUrl":"` + upstream.URL + `"}}`,
		"services/shop/scripts/both.js": `[(await harbor.shop.text()).data, (await harbor.shop.object()).data]`,
	})
	for _, runScript := range serveToolsets(workspace) {
		testenv.RequireEqual(t, `["a\nb",{"n":1}]`, runScript(`scripts.run("shop/both")`).Text)
	}
}
