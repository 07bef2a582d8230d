package clients_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

// notApplicable gives, by reason, the suite's server scenarios that a fixed set of tools cannot meet.
var notApplicable = map[string]string{
	"it calls the suite's own sample tools by name": `tools-call-* json-schema-2020-12 elicitation-* ` +
		`input-required-result-*`,
	"Harbor has no resources":                   `resources-* sep-2164-resource-not-found`,
	"Harbor has no prompts to list or complete": `prompts-* completion-complete`,
	"Harbor keeps no sessions": `server-session-lifecycle server-sse-polling ` +
		`server-sse-multiple-streams`,
	"no tool has an x-mcp-header argument": `http-custom-header-server-validation`,
	"Harbor does not offer this extension": `tasks-* sep-2640-skills-*`,
}

// unsupportedCheckPattern matches the checks, within scenarios that do apply, that need
// one of the suite's own tools (server-stateless), or prompts or resources (caching).
var unsupportedCheckPattern = regexp.MustCompile(
	`^Not testable: server does not list the diagnostic tool|^(prompts|resources)/[a-z/]+ returned JSON-RPC ` +
		`error -32601`)

func findSkipReason(scenario string) string {
	for reason, patterns := range notApplicable {
		if slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
			matched, _ := path.Match(pattern, scenario)
			return matched
		}) {
			return reason
		}
	}
	return ""
}

func TestServerConformance(t *testing.T) {
	t.Parallel()
	node, suite := testenv.FindNode(t), filepath.Join(testenv.GetNodeModules(t),
		"@modelcontextprotocol/conformance/dist/index.js")
	gateway, err := url.Parse(newWorkspace(t, nil).ServeGateway().URL)
	testenv.RequireNoError(t, err)
	// The suite cannot send a bearer. The proxy adds one, and leaves Host and Origin as they are.
	proxy := httputil.NewSingleHostReverseProxy(gateway)
	proxy.Transport = harness.BearerTransport(harness.Token)
	proxyServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise an early response closes the request body while the proxy is still reading it.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	}))
	defer proxyServer.Close()

	results := t.TempDir()
	cmd := exec.CommandContext(t.Context(), node, suite, "server", "--url", proxyServer.URL+"/mcp", "--suite", "all",
		"--output-dir", results)
	report, _ := cmd.CombinedOutput() // it fails for the scenarios that do not apply
	directories, err := os.ReadDir(results)
	if err != nil || len(directories) == 0 {
		t.Fatalf("the suite, which needs Node.js 26, gave no results: %v\n%s", err, report)
	}
	for _, directory := range directories {
		scenario := regexp.MustCompile(`^server-(.*)-\d{4}-\d\d-\d\dT`).FindStringSubmatch(directory.Name())[1]
		t.Run(scenario, func(t *testing.T) {
			if reason := findSkipReason(scenario); reason != "" {
				t.Skip(reason)
			}
			passed := 0
			for check := range jsontree.MustParse(
				testenv.ReadFile(t, filepath.Join(results, directory.Name(), "checks.json"))).IterateItems() {
				switch id, problem := check.GetMember("id").GetText(), check.GetMember("errorMessage").GetText(); {
				case check.GetMember("status").GetText() == "SUCCESS":
					passed++
				case check.GetMember("status").GetText() != "FAILURE", unsupportedCheckPattern.MatchString(problem):
					t.Logf("%s was not evaluated: %s", id, problem)
				default:
					t.Errorf("%s: %s", id, problem)
				}
			}
			if t.Logf("%d checks passed", passed); passed == 0 {
				t.Fail()
			}
		})
	}
}
