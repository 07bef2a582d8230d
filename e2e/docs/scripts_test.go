package docs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/cli/demo"
	"harbor/internal/testenv"
)

// runScript expects a script to return a value with no failed call. It provides the demo's services
// and the MCP server "files"; the examples of requests.md get two mock APIs instead.
func runScript(t *testing.T, b block) {
	f, service := newFixture(t), "shop"
	if b.page == "docs/requests.md" {
		service = "github"
		for _, name := range []string{"github", "shop"} {
			f.WriteFile("services/"+name+"/spec.yaml", string(testenv.MustValue(os.ReadFile("testdata/"+name+".yaml"))))
			f.WriteFile("services/"+name+"/config.json", fmt.Sprintf(`{"api": {"baseUrl": %q}}`, f.host))
		}
	} else {
		defer testenv.MustValue(demo.StartDemo(filepath.Join(f.Dir, "services"))).Close()
		f.WriteFile("services/files/config.json",
			fmt.Sprintf(`{"mcp": {"command": %q, "args": [%q]}}`, testenv.MustValue(os.Executable()),
				fakeServerArgument))
	}
	switch {
	case strings.HasPrefix(b.text, "/**"):
		f.WriteFile("services/shop/scripts/example.js", b.text)
		expectResult(t, runCommand(f, `scripts.run("shop/example")`))
	case strings.Contains(b.text, "api.request"):
		expectResult(t, runCommand(f, b.text, "--service", service))
	case strings.Contains(b.text, "harbor."):
		expectResult(t, runCommand(f, b.text))
	// The other tools have no command.
	case strings.Contains(b.text, "spec."):
		expectResult(t, f.ServeGateway().CallTool("search_code", "service", service, "code", b.text))
	default:
		expectResult(t, f.ServeGateway("--tools", "run-js").CallTool("run_js", "code", b.text))
	}
}

func runCommand(f *fixture, code string, flags ...string) harness.Result {
	stdout, stderr, status := f.RunCommand(append([]string{"run", "-e", code}, flags...)...)
	return harness.Result{Text: strings.TrimSpace(stdout), Notes: stderr, IsError: status != 0}
}

func expectResult(t *testing.T, r harness.Result) {
	if r.IsError || slices.Contains([]string{"", "null", "[]", "{}"}, r.Text) ||
		strings.Contains(r.Notes, "calls failed") {
		t.Errorf("unexpected result: %s\n%s", r.Text, r.Notes)
	}
}
