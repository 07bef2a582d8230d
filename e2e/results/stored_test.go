package results

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

// scriptRunner runs code in the executing tool of one toolset.
type scriptRunner func(code string) harness.Result

// serveToolsets starts a gateway for each toolset. They share the workspace's store.
func serveToolsets(workspace *harness.Workspace) map[string]scriptRunner {
	scoped, unified := workspace.ServeGateway(), workspace.ServeGateway("--tools", "unified")
	runJS := workspace.ServeGateway("--tools", "run-js")
	return map[string]scriptRunner{
		"scoped": func(code string) harness.Result {
			return scoped.CallTool("api_execute", "service", "shop", "code", code)
		},
		"unified": func(code string) harness.Result { return unified.CallTool("execute", "code", code) },
		"run-js":  func(code string) harness.Result { return runJS.CallTool("run_js", "code", code) },
	}
}

func newShopWorkspace(t *testing.T, env ...string) *harness.Workspace {
	return harness.NewWorkspace(t, map[string]string{
		"services/shop/spec.json":   itemsSpec,
		"services/shop/config.json": "{" + startUpstream(t) + "," + approveDeletes + "}",
	}, env...)
}

const exportScript = `const lines = ["id,name"];
	for (let i = 0; i < 40000; i++) lines.push(i + ',"é😀 <b>""row""</b>"');
	return results.save("année.csv", lines.join("\r\n"))`

func buildExpectedCSV() string {
	var text strings.Builder
	text.WriteString("id,name")
	for i := range 40000 {
		fmt.Fprintf(&text, "\r\n%d,\"é😀 <b>\"\"row\"\"</b>\"", i)
	}
	return text.String()
}

func assertDownload(t *testing.T, source, expected, actual string) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: expected %d bytes, actual %d: %.200s", source, len(expected), len(actual), actual)
	}
}

func TestExportedCSVDownloadsIntact(t *testing.T) {
	workspace, expected := newShopWorkspace(t), buildExpectedCSV()
	if len(expected) < 1<<20 {
		t.Fatalf("the CSV has only %d bytes", len(expected))
	}
	for toolset, runScript := range serveToolsets(workspace) {
		saved := parseJSON(t, runScript(exportScript).Text)
		link, id := saved.GetMember("url").GetText(), saved.GetMember("id").GetText()
		for _, token := range []string{harness.Token, harness.AdminToken} {
			_, actual := harness.SendRequest(t, http.MethodGet, link, token, nil)
			assertDownload(t, toolset, expected, actual)
		}
		for _, token := range []string{"", "not-" + harness.Token} {
			status, _ := harness.SendRequest(t, http.MethodGet, link, token, nil)
			testenv.RequireEqual(t, http.StatusUnauthorized, status)
		}
		assertDownload(t, "results get", expected, workspace.MustRun("results", "get", id))
		workspace.MustRun("results", "get", id, "--url", link, "-o", "export.csv")
		assertDownload(t, "--url", expected, testenv.ReadFile(t, filepath.Join(workspace.Dir, "export.csv")))
	}
}

func TestBrowserDownloadsFromStdioGatewayAfterSignIn(t *testing.T) {
	session := harness.ConnectSession(t,
		newShopWorkspace(t).NewStdioTransport("serve", "--stdio", "--tools", "unified"), "")
	const content = "<script>alert(1)</script>"
	link := session.MustCallTool("execute", "code", `(await results.save("page.html", "`+content+`")).url`)
	browser := http.Client{Jar: testenv.MustValue(cookiejar.New(nil))}
	request := testenv.MustValue(http.NewRequestWithContext(t.Context(), http.MethodGet, link, nil))
	request.Header.Set("Accept", "text/html,*/*")
	form := testenv.MustValue(browser.Do(request))
	defer form.Body.Close()
	testenv.RequireEqual(t, http.StatusUnauthorized, form.StatusCode)
	next := form.Request.URL.Path
	testenv.AssertContains(t, string(testenv.MustValue(io.ReadAll(form.Body))), `value="`+next+`"`)

	response := testenv.MustValue(browser.PostForm("http://"+request.URL.Host+"/console/signin",
		url.Values{"token": {harness.AdminToken}, "next": {next}}))
	defer response.Body.Close()
	assertDownload(t, "browser", content, string(testenv.MustValue(io.ReadAll(response.Body))))
	for name, expected := range map[string]string{
		"Content-Type": "text/plain; charset=utf-8", "Content-Disposition": "attachment; filename=page.html",
		"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox; default-src 'none'",
	} {
		testenv.RequireEqual(t, expected, response.Header.Get(name))
	}
}

func TestResultBelongsToItsPrincipal(t *testing.T) {
	workspace := newShopWorkspace(t)
	id := strings.TrimSpace(workspace.MustRun("run", "-e", `(await results.save("a.txt", "private")).id`))
	gateway := workspace.ServeGateway("--tools", "unified")
	status, _ := gateway.FetchPath("/results/"+id, harness.Token)
	testenv.RequireEqual(t, http.StatusNotFound, status)
	testenv.RequireEqual(t, `["UNKNOWN_RESULT",false,[]]`, gateway.CallTool("execute", "code", fmt.Sprintf(
		`[await results.get(%[1]q).catch(e => e.code), await results.delete(%[1]q), await results.list()]`, id)).Text)
	testenv.RequireEqual(t, "private\n", workspace.MustRun("run", "-e", fmt.Sprintf("results.get(%q)", id)))
}

var getExpressionPattern = regexp.MustCompile(`[\w.]*results\.get\("res_\w+"\)`)

func TestOutputPastTheLimitIsStored(t *testing.T) {
	for _, isolation := range []string{"SANDBOX_ISOLATION=", "SANDBOX_ISOLATION=process"} {
		for toolset, runScript := range serveToolsets(newShopWorkspace(t, isolation)) {
			result := runScript(`Array.from({length: 30000}, (_, i) => ({i, id: 9007199254740993n, name: "é"}))`)
			text := result.Text
			if toolset == "run-js" {
				failure := parseJSON(t, text)
				text = failure.GetMember("error").GetText() + failure.GetMember("hint").GetText()
			}
			testenv.AssertContains(t, text, "1368891 bytes", "Array(30000) of {i: number, id: number, name: string}")
			testenv.RequireEqual(t, `{"i":29999,"id":9007199254740993,"name":"é"}`,
				runScript("(await "+getExpressionPattern.FindString(text)+").at(-1)").Text)
		}
	}
}

func TestSavedValuesKeepTheirTypes(t *testing.T) {
	gateway := newShopWorkspace(t, "HARBOR_RESULT_QUOTA_MB=1", "HARBOR_PUBLIC_URL=http://localhost:1").
		ServeGateway("--tools", "unified")
	const prefix = `const roundTrip = async (value) => results.get((await results.save("a", value)).id);`
	for _, test := range [][2]string{
		{`[await roundTrip(""), await roundTrip("json:1\0")]`, `["","json:1\u0000"]`},
		{`[await roundTrip(null), await roundTrip({a: [2n ** 64n]})]`, `[null,{"a":[18446744073709551616]}]`},
		{`[...await roundTrip(new Uint8Array([1, 0, 255, 2]).subarray(1, 3))]`, `[0,255]`},
		{`[...await roundTrip(new Blob(["a"])), ...await roundTrip(new ArrayBuffer(0))]`, `[97]`},
		{`roundTrip(undefined).catch(e => e.name)`, "TypeError"},
		{`results.save("../a", 1).catch(e => e.code)`, "INVALID_ARGUMENTS"},
		{`new URL((await results.save("a", 1)).url).origin`, "http://localhost:1"},
		{`const { id } = await results.save("a", "x".repeat(600000));
			const code = await results.save("b", "x".repeat(600000)).catch(e => e.code);
			return [code, await results.delete(id), (await results.save("b", "x".repeat(600000))).size]`,
			`["QUOTA_EXCEEDED",true,600000]`},
		{`const results = [1]; return results`, "[1]"},
		{`help("results").includes("results.save(name, value)")`, "true"},
	} {
		code := prefix + test[0]
		if actual := gateway.CallTool("execute", "code", code).Text; actual != test[1] {
			t.Errorf("%s:\nexpected %s\nactual   %s", test[0], test[1], actual)
		}
	}
}

// approveRun approves the suspended run in result, and returns its resume script.
func approveRun(t *testing.T, workspace *harness.Workspace, result harness.Result) string {
	suspended := parseJSON(t, result.Text)
	workspace.MustRun("approvals", "approve", suspended.GetMember("approval", "id").GetText())
	return suspended.GetMember("resume").GetText()
}

func TestReplayNeitherSavesNorReadsAgain(t *testing.T) {
	workspace := newShopWorkspace(t)
	gateway := workspace.ServeGateway("--tools", "unified")
	suspended := gateway.CallTool("execute", "code", `const { id } = await results.save("a.txt", "first");
		const value = await results.get(id);
		await harbor.shop.deleteItem({id: "1"});
		return [value, await results.list()]`)
	testenv.RequireEqual(t, "true",
		gateway.CallTool("execute", "code", `results.delete((await results.list())[0].id)`).Text)
	testenv.RequireEqual(t, `["first",[]]`,
		gateway.CallTool("execute", "code", approveRun(t, workspace, suspended)).Text)
}

func TestServersNamedResultsAndScriptsKeepTheirGlobals(t *testing.T) {
	config := "{" + startUpstream(t) + "}"
	gateway := harness.NewWorkspace(t, map[string]string{
		"services/results/spec.json": itemsSpec, "services/results/config.json": config,
		"services/scripts/spec.json": itemsSpec, "services/scripts/config.json": config,
		"services/scripts/scripts/one.js": "return 1",
	}).ServeGateway("--tools", "run-js")
	testenv.RequireEqual(t, `["item-1","item-1",1]`, gateway.CallTool("run_js", "code",
		`[(await results.getItem({id: "1"})).structuredContent.id,
		(await scripts.getItem({id: "1"})).structuredContent.id,
		await mcp.scripts.run("scripts/one")]`).Text)
	hint := parseJSON(t, gateway.CallTool("run_js", "code", `"x".repeat(2e6)`).Text).GetMember("hint").GetText()
	testenv.RequireEqual(t, "2000000",
		gateway.CallTool("run_js", "code", "(await "+getExpressionPattern.FindString(hint)+").length").Text)
}
