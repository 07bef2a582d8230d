package onboarding

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

// unusedURL is the base URL of services that are loaded and never called.
const unusedURL = "http://127.0.0.1:9"

func TestAddImportsEveryOperationOfRealSpecs(t *testing.T) {
	specs := testenv.GetSpecsDirectory(t)
	workspace := harness.NewWorkspace(t, nil)
	variablePattern := regexp.MustCompile(`Set (\w+) to`)
	rows := testenv.ListRealSpecs(t)
	for i, row := range rows {
		output := workspace.MustRun("add", fmt.Sprintf("api%02d", i), filepath.Join(specs, row.File), "--base-url",
			unusedURL)
		for _, match := range variablePattern.FindAllStringSubmatch(output, -1) {
			workspace.Env = append(workspace.Env, match[1]+"=a-value-for-tests")
		}
	}
	report := jsontree.MustParse(workspace.MustRun("check", "--json"))
	if report.CountElements() != len(rows) {
		t.Fatalf("%d specs became %d services", len(rows), report.CountElements())
	}
	for service := range report.IterateItems() {
		row := rows[0]
		rows = rows[1:]
		if service.GetMember("operations").GetRaw() != row.Operations {
			t.Errorf("%s has %s operations, but gave %s", row.File, row.Operations, service.GetRaw())
		}
		if strings.Contains(service.GetRaw(), "not followed") {
			t.Errorf("%s lost some of its files: %s", row.File, service.GetRaw())
		}
	}
}
