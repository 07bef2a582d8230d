package results

import (
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

func TestStructuredContentHasNotesAndProgress(t *testing.T) {
	gateway := harness.NewWorkspace(t, map[string]string{
		"services/shop/spec.json":   itemsSpec,
		"services/shop/config.json": "{" + startUpstream(t) + "," + approveDeletes + "}",
	}).ServeGateway("--tools", "run-js")
	const prefix = `console.log("logged"); await shop.putItem({id: "a"}); ` +
		`await shop.getItem({id: "missing"}).catch(() => {});`
	for ending, expected := range map[string]string{
		`return 7`:                         `{"result":7,`,
		`throw new Error("stop")`:          `{"error":{"category":"javascript","message":"stop`,
		`return "x".repeat(2 ** 21)`:       `{"error":{"category":"budget",`,
		`await shop.deleteItem({id: "a"})`: `{"status":"needs_approval","approval":{"id":`,
	} {
		result := gateway.CallTool("run_js", "code", prefix+ending)
		content := parseJSON(t, result.Structured)
		testenv.AssertContains(t, content.GetRaw(), expected)
		testenv.AssertContains(t, content.GetMember("notes").GetText(), "calls failed", "logged", result.Notes)
		testenv.AssertContains(t, content.GetMember("progress").GetRaw(), `"method":"PUT"`, `"status":404`)
	}
	if actual := string(gateway.CallTool("run_js", "code", "7").Structured); actual != `{"result":7}` {
		t.Errorf("a result without notes has structuredContent %s", actual)
	}
}
