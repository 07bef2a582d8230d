package onboarding

import (
	"fmt"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
)

func TestSearchQueryIsTruncated(t *testing.T) {
	workspace := newWorkspace(t, unusedURL, "", "")
	workspace.WriteFile("services/s/entries.json",
		`[{"kind": "k", "name": "oolong"}, {"kind": "k", "name": "filler", "tags": [`+joinItems(96, `"w%d"`)+`]}]`)
	g := serveMonitored(t, workspace, "--tools", "unified")
	for query, found := range map[string]bool{
		padToSize("", 4*kib-len("oolong")) + "oolong": true,
		padToSize("", 4*kib) + "oolong":               false,
		joinItems(95, "w%d") + " oolong":              true,
		joinItems(96, "w%d") + " oolong":              false,
	} {
		r := g.CallTool("search", "query", query)
		if r.IsError || strings.Contains(r.Text, `"name":"oolong"`) != found {
			t.Errorf("a query of %d bytes gave %s", len(query), r.Text)
		}
	}
}

func TestDiscoveryResultLimits(t *testing.T) {
	workspace := harness.NewWorkspace(t, nil)
	for i := range 11 {
		workspace.WriteFile(fmt.Sprintf("services/s%d/spec.json", i), specPrefix+"}")
		workspace.WriteFile(fmt.Sprintf("services/s%d/entries.json", i),
			"["+joinItems(4, `{"kind": "tea", "name": "green %d"}`)+"]")
	}
	found := jsontree.MustParse(serveMonitored(t, workspace).CallTool("discover_services", "query", "green").Text)
	if found.CountElements() != 10 || found.GetByPointer("/0/matches").CountElements() != 3 {
		t.Errorf("unexpected result: %s", found.GetRaw())
	}
}
