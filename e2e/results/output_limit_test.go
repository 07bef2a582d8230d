package results

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

func TestLargeSkillIsTruncatedAndResumable(t *testing.T) {
	content := "# Guide\n" + strings.Repeat("é😀 text\n", 650_000)
	gateway := harness.NewWorkspace(t, map[string]string{
		"services/shop/spec.json": itemsSpec,
		"services/shop/config.json": "{" + startUpstream(t) +
			`,"sandbox":{"maxOutputBytes":5000,"searchTimeoutMs":30000}}`,
		"services/shop/skills/guide.md": content,
	}).ServeGateway()
	first := gateway.CallTool("get_skill_details", "service", "shop", "skill_id", "guide")
	assertWithinLimit(t, first, 5000)
	match := regexp.MustCompile(`(?s)^(.*)\n\(\d+ bytes in all; .*: (skills.*)\) … \[output truncated\]$`).
		FindStringSubmatch(first.Text)
	if match == nil {
		t.Fatalf("the skill has no truncation suffix: %.6000s", first.Text)
	}
	second := gateway.CallTool("discover_skills", "service", "shop", "code", match[2]+".split('\\n', 10).join('\\n')")
	if second.Text == "" || !strings.HasPrefix(content, match[1]+second.Text) {
		t.Errorf("the script %s does not continue the skill: %s", match[2], second.Text)
	}
}

func TestListingsAreWithinTheLimit(t *testing.T) {
	const serviceCount, limit = 200, 4096
	api := startUpstream(t)
	workspace := harness.NewWorkspace(t, nil)
	workspace.WriteFile("gateway.json", fmt.Sprintf(`{"defaults":{"sandbox":{"maxOutputBytes":%d}}}`, limit))
	for i := range serviceCount {
		directory := fmt.Sprintf("services/shop%03d", i)
		workspace.WriteFile(directory+"/spec.json", itemsSpec)
		workspace.WriteFile(directory+"/config.json", `{"description":"`+strings.Repeat("item ", 40)+`",`+api+"}")
		workspace.WriteFile(directory+"/entries.json",
			`[{"kind":"note","name":"guide","example":"`+strings.Repeat(`\"é`, 3000)+`"}]`)
	}
	scoped := workspace.ServeGateway("--config", "gateway.json", "--services", "services")
	listedCount := 0
	for cursor := ""; ; {
		page := scoped.CallTool("discover_services", "cursor", cursor)
		assertWithinLimit(t, page, limit)
		for summary := range parseJSON(t, page.Text).IterateItems() {
			testenv.AssertContains(t, summary.GetMember("service").GetText(), fmt.Sprintf("shop%03d", listedCount))
			listedCount++
		}
		match := regexp.MustCompile(`"cursor":"(\w+)"`).FindStringSubmatch(page.Notes)
		if match == nil {
			break
		}
		cursor = match[1]
	}
	if listedCount != serviceCount {
		t.Errorf("the pages list %d services, expected %d", listedCount, serviceCount)
	}
	for _, result := range []harness.Result{
		scoped.CallTool("discover_services", "query", "guide"),
		workspace.ServeGateway("--config", "gateway.json", "--services", "services", "--tools", "unified").
			CallTool("search", "query", "guide"),
		workspace.ServeGateway("--config", "gateway.json", "--services", "services", "--tools", "run-js").
			CallTool("run_js_help"),
	} {
		assertWithinLimit(t, result, limit)
		testenv.AssertContains(t, parseJSON(t, result.Text).GetRaw(), "shop0")
		testenv.AssertContains(t, result.Notes, "Output truncated")
	}
}

func TestRunResultsAreWithinTheLimit(t *testing.T) {
	const limit = 4096
	gateway := harness.NewWorkspace(t, map[string]string{
		"gateway.json":              fmt.Sprintf(`{"defaults":{"sandbox":{"maxOutputBytes":%d}}}`, limit),
		"services/shop/spec.json":   itemsSpec,
		"services/shop/config.json": "{" + startUpstream(t) + "," + approveDeletes + "}",
	}).ServeGateway("--config", "gateway.json", "--services", "services", "--tools", "run-js")
	const prefix = `console.log("x".repeat(9000)); const ids = Array.from({length: 100}, (_, i) => ({id: "i" + i}));
		for (const id of ids) await shop.putItem(id);`
	for ending, expected := range map[string]string{
		`throw new Error("\u0001".repeat(9000))`:                `"code":"SANDBOX_RUNTIME"`,
		`await Promise.all(ids.map(id => shop.deleteItem(id)))`: `"resume":"resume(`,
	} {
		result := gateway.CallTool("run_js", "code", prefix+ending)
		assertWithinLimit(t, result, limit)
		testenv.AssertContains(t, parseJSON(t, result.Text).GetRaw(), expected, `"truncated":true`, `"method":"PUT"`)
		testenv.AssertContains(t, parseJSON(t, result.Structured).GetRaw(), expected, "Output truncated")
		testenv.AssertContains(t, result.Notes, "calls has the first", "may have been sent")
	}
}
