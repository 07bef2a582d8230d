package docs

import (
	"io/fs"
	"strings"
	"testing"

	"harbor/internal/testenv"
)

// notRun are the blocks that are not run, each by its page and first words, with the reason.
var notRun = []struct{ page, opening, reason string }{
	{"docs/architecture.md", "client → server", "a diagram"},
	{"docs/services.md", "services/campaigns/\n", "a directory layout"},
	{"docs/services.md", "services/campaigns/config.json:3", "an error message"},
	{"docs/skills.md", "services/campaigns/skills/", "a directory layout"},
	{"docs/observability.md", `{"time":`, "an audit record"},
	{"docs/policy.md", `{"status": "needs_approval"`, "a result, with parts left out"},
	{"docs/jobs.md", `{"error":`, "a failure, with parts left out"},
	{"docs/jobs.md", `{"status": "running"`, "a result"},
	{"docs/scripts.md", `{"error":`, "a failure, with parts left out"},
	{"CONTRIBUTING.md", `"sso": newSSO`, "one line of a table, which package credential's tests add"},
}

var runners = map[string]func(*testing.T, block){
	"json":     checkConfig,
	"yaml":     checkSpec,
	"markdown": checkSkill,
	"js":       runScript,
	"sh":       parseCommands,
	"go":       findTestedCopy,
}

func TestExamples(t *testing.T) {
	seen := map[int]bool{}
	for _, p := range readPages(t) {
	blocks:
		for _, b := range p.blocks {
			for i, listed := range notRun {
				if listed.page == b.page && strings.HasPrefix(b.text, listed.opening) {
					seen[i] = true
					continue blocks
				}
			}
			if run := runners[b.language]; run != nil {
				t.Run(b.String(), func(t *testing.T) { run(t, b) })
			} else {
				t.Errorf("%s: nothing runs a %q block; add it to notRun with the reason", b, b.language)
			}
		}
	}
	for i, listed := range notRun {
		if !seen[i] {
			t.Errorf("%s no longer has %s that begins %q; take it out of notRun", listed.page, listed.reason,
				listed.opening)
		}
	}
}

// findTestedCopy expects a Go example to equal a test file, which its package compiles and uses.
func findTestedCopy(t *testing.T, b block) {
	name, _, _ := strings.Cut(strings.TrimPrefix(b.text, "package "), "\n")
	for _, file := range testenv.MustValue(fs.Glob(repository, "internal/*/"+name+"/*_test.go")) {
		if strings.ReplaceAll(string(testenv.MustValue(fs.ReadFile(repository, file))), "\r\n", "\n") == b.text {
			return
		}
	}
	t.Errorf("no test file of package %s has this text", name)
}
