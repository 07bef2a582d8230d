package onboarding

import (
	"compress/gzip"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

func compressGzip(text string) string {
	var out strings.Builder
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func TestLimitsOnFiles(t *testing.T) {
	buildNestedArrays := func(n int) string { return strings.Repeat("[", n-1) + strings.Repeat("]", n-1) }
	for _, test := range []struct {
		name, file    string
		limit         int
		text          func(n int) string
		expectedError string
	}{
		{"config size", "config.json", 8 * mib, func(n int) string { return padToSize("{}", n) }, "limit of 8 MiB"},
		{"entries size", "entries.json", 8 * mib, func(n int) string { return padToSize("[]", n) }, "limit of 8 MiB"},
		{"skill size", "skills/a.md", 8 * mib, func(n int) string { return padToSize("# A", n) }, "limit of 8 MiB"},
		{"front matter", "skills/a.md", 16 * kib, func(n int) string {
			return "---\n" + padToSize("title: A", n-1) + "\n---\n"
		}, "over 16 KiB"},
		{"keys above a value", "config.json", 256, func(n int) string {
			return `{"api": {"headers": {"` + strings.Repeat("k", n-len("/api/headers")) + `": "v"}}}`
		}, "too long a key"},
		{"name", "config.json", 100, func(n int) string {
			return `{"name": "` + strings.Repeat("é", n) + `"}`
		}, "up to 100"},
		{"spec size", "spec.json", 64 * mib, func(n int) string {
			return padToSize(specPrefix+"}", n)
		}, "larger than 64 MiB"},
		{"spec size after gunzip", "spec.json.gz", 64 * mib, func(n int) string {
			return compressGzip(padToSize(specPrefix+"}", n))
		}, "larger than 64 MiB"},
		{"YAML aliases, in MiB", "spec.yaml", 16, func(n int) string {
			return "openapi: 3.0.0\nx: &a " + strings.Repeat("a", mib-100) + "\ny: [" + strings.Repeat("*a,", n) + "]"
		}, "more than 16 MiB; use $ref"},
		{"parts", "spec.json", 1_000_000, func(n int) string {
			return `{"openapi": "3.0.0", "paths": {"/a": {"get": {"tags": [` + strings.Repeat(`"",`, n-2) + `""]}}}}`
		}, "split it into services"},
		{"YAML marks", "spec.yaml", 4_000_000, func(n int) string {
			return "openapi: 3.0.0\n#" + strings.Repeat(",", n-1)
		}, "to JSON"},
		{"YAML nesting", "spec.yaml", 1000, func(n int) string {
			return "openapi: 3.0.0\nx: " + buildNestedArrays(n)
		}, "1000 levels"},
		{"JSON nesting", "spec.json", 1000, func(n int) string {
			return specPrefix + `, "x": ` + buildNestedArrays(n) + "}"
		}, "1000 levels"},
	} {
		t.Run(test.name, func(t *testing.T) {
			workspace := harness.NewWorkspace(t, map[string]string{
				"services/s/config.json": `{"api": {"baseUrl": "` + unusedURL + `"}}`,
			})
			if !strings.HasPrefix(test.file, "spec.") {
				workspace.WriteFile("services/s/spec.json", specPrefix+"}")
			}
			workspace.WriteFile("services/s/"+test.file, test.text(test.limit))
			if report, status := runMonitored(t, workspace, "", "check"); status != 0 ||
				strings.Contains(report, test.expectedError) {
				t.Errorf("at the limit: %s", report)
			}
			workspace.WriteFile("services/s/"+test.file, test.text(test.limit+1))
			// Oversized front matter is ignored with a warning; every other limit fails the service.
			expectedStatus := 1
			if test.name == "front matter" {
				expectedStatus = 0
			}
			report := expectStatus(t, workspace, expectedStatus, []string{"check"})
			testenv.AssertContains(t, report, test.file, test.expectedError)
		})
	}
}

func TestLimitsOnSettings(t *testing.T) {
	workspace := harness.NewWorkspace(t, map[string]string{"services/s/spec.json": specPrefix + "}"})
	for ms, status := range map[int]int{0: 1, 1: 0, 60_000: 0, 60_001: 1} {
		file := workspace.WriteFile("gateway.json", fmt.Sprintf(`{"runTimeoutMs": %d}`, ms))
		_, stderr, actual := workspace.RunCommand("check", "--config", file)
		if actual != status || status == 1 && !strings.Contains(stderr, "runTimeoutMs") {
			t.Errorf("runTimeoutMs %d gave status %d: %s", ms, actual, stderr)
		}
	}
	entries := ""
	for i := range 9 {
		entries += fmt.Sprintf(`,{"kind": "tea", "name": "green %d"}`, i)
	}
	workspace.WriteFile("services/s/entries.json", "["+entries[1:]+"]")
	if hits := jsontree.MustParse(workspace.MustRun("search", "green", "--json")); hits.CountElements() != 8 {
		t.Errorf("9 matches gave %d results", hits.CountElements())
	}
}

func TestLimitsOnSpecsOfManyFiles(t *testing.T) {
	workspace := newWorkspace(t, unusedURL, "", "")
	buildReferencingSpec := func(files int) string {
		return specPrefix + `, "x": [` + joinItems(files, `{"$ref": "%d.json"}`) + "]}"
	}
	for i := range 10_000 {
		workspace.WriteFile(fmt.Sprintf("services/s/%d.json", i), "{}")
	}
	workspace.WriteFile("services/s/spec.json", buildReferencingSpec(9999))
	expectSuccess(t, workspace, "check")
	workspace.WriteFile("services/s/spec.json", buildReferencingSpec(10_000))
	testenv.AssertContains(t, expectFailure(t, workspace, "check"), "more than 10000 files; bundle it")

	// The document that joins them is a little longer than the files.
	workspace.WriteFile("services/s/spec.json", padToSize(buildReferencingSpec(1), 32*mib))
	workspace.WriteFile("services/s/0.json", `"`+strings.Repeat("x", 32*mib-kib)+`"`)
	expectSuccess(t, workspace, "check")
	workspace.WriteFile("services/s/0.json", padToSize("{}", 32*mib+1))
	testenv.AssertContains(t, expectFailure(t, workspace, "check"), "0.json", "larger than 64 MiB")
}

func TestOverlongPathIsSkipped(t *testing.T) {
	workspace := newWorkspace(t, unusedURL,
		`{"openapi": "3.0.0", "paths": {"/`+strings.Repeat("a", 4095)+`": {"get": {}}, "/`+strings.Repeat("b", 4096)+
			`": {"get": {}}}}`, "")
	testenv.AssertContains(t, expectSuccess(t, workspace, "check"), "1 operation",
		"bbb…: skipped: the path is over 4096 bytes")
}

func TestImportBracketLimit(t *testing.T) {
	workspace := harness.NewWorkspace(t, nil)
	writeClientConfig := func(brackets int) string {
		return workspace.WriteFile("client.json",
			`{"mcpServers": {"a": {"command": "a"}}, "x": [`+strings.Repeat("[],", brackets-5)+"[]]}")
	}
	testenv.AssertContains(t, expectFailure(t, workspace, "import", writeClientConfig(100_001)), "100000")
	expectSuccess(t, workspace, "import", writeClientConfig(100_000))
	config := testenv.ReadFile(t, filepath.Join(workspace.Dir, "services", "a", "config.json"))
	testenv.RequireEqual(t, "a", jsontree.MustParse(config).GetMember("mcp", "command").GetText())
}
