package onboarding

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

// newRewrittenWorkspace contains every file of testdata, transformed by rewrite.
func newRewrittenWorkspace(t *testing.T, rewrite func(path, text string) string) *harness.Workspace {
	t.Helper()
	files, samples := map[string]string{}, os.DirFS("testdata")
	err := fs.WalkDir(samples, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(samples, path)
		files[path] = rewrite(path, string(text))
		return err
	})
	testenv.RequireNoError(t, err)
	return harness.NewWorkspace(t, files, "CAFE_TOKEN=a-token-for-tests")
}

func TestEncodingAndWhitespaceDoNotChangeResults(t *testing.T) {
	// Together, these commands output content from every file.
	collectOutput := func(t *testing.T, rewrite func(text string) string) string {
		workspace := newRewrittenWorkspace(t, func(_, text string) string { return rewrite(text) })
		return workspace.MustRun("search", "order", "--json") +
			workspace.MustRun("run", "--config", "gateway.json", "-e", `[
			help(), help("cafe", "createOrder"), (await harbor.skill.read({id: "order"})).data.content.trim()
				.split(/\s+/),
			await harbor.cafe.createOrder({table: 1, cups: 12}, {dryRun: true}),
				await harbor.kiosk.order({}, {dryRun: true})]`)
	}
	expected := collectOutput(t, func(text string) string { return text })
	testenv.AssertContains(t, expected, "Orders of the café", "Trop de cafés", "Ask the maître",
		"Place an order at the café", "Order a crêpe",
		"How to take an order at the café", "Café crème")

	newReplacer := func(old, with string) func(string) string { return strings.NewReplacer(old, with).Replace }
	for name, rewrite := range map[string]func(string) string{
		"CRLF":             newReplacer("\n", "\r\n"),
		"CR":               newReplacer("\n", "\r"),
		"trailing spaces":  newReplacer("\n", "  \n"),
		"no last line end": strings.TrimSpace,
		"blank lines":      func(text string) string { return "\n\n" + text + "\n\n" },
		"byte-order mark":  func(text string) string { return "\ufeff" + text },
		"UTF-16": func(text string) string {
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return text
		},
	} {
		t.Run(name, func(t *testing.T) {
			if actual := collectOutput(t, rewrite); actual != expected {
				t.Errorf("expected:\n%s\nactual:\n%s", expected, actual)
			}
		})
	}
}

func TestInvalidFileReportsLineAndCause(t *testing.T) {
	for _, test := range []struct{ file, old, with, location, cause string }{
		{"config.json", `"enabled": true,`, `"enabled": true, // for now`, "line 3", "no comments"},
		{"config.json", `5000`, `"5000"`, "config.json:4", "whole number"},
		{"gateway.json", `["one"]`, `["one",]`, "line 5", "comma after a last item"},
		{"gateway.json", `"maxApiCalls"`, `"maxAPICalls"`, "gateway.json:3", "Did you mean maxApiCalls"},
		{"config.json", `args.cups >= 10`, `args.cups >=`, "config.json:6: policy.rules[0]", "Syntax error"},
		{"gateway.json", `"write"`, `"WRITE"`, "gateway.json:4: defaults.policy.rules[0]", "undeclared reference"},
		{"spec.yaml", "  title", "\ttitle", "line 3", "tab"},
		{"spec.yaml", "openapi: ", "openapi:\u00a0", "line 1", "no-break space"},
		{"spec.yaml", "openapi: ", "```yaml\nopenapi: ", "line 1", "fence"},
		{"spec.json", `"3.0.3"`, `“3.0.3”`, "line 2", "invalid character"},
		{"order.md", "Take an order", "Orders: taking one", "line 2", "front matter is ignored"},
		{"entries.json", `"name": "Green tea", `, "", "entries.json:3", `"name"`},
	} {
		workspace := newRewrittenWorkspace(t, func(path, text string) string {
			if strings.HasSuffix(path, test.file) {
				return strings.Replace(text, test.old, test.with, 1)
			}
			return text
		})
		stdout, stderr, status := workspace.RunCommand("check", "--config", "gateway.json")
		// Invalid front matter is only a warning.
		if isWarning := test.file == "order.md"; isWarning && status != 0 || !isWarning && status != 1 {
			t.Errorf("%s with %q: unexpected exit status %d", test.file, test.with, status)
		}
		testenv.AssertContains(t, stdout+stderr, test.file, test.location, test.cause)
	}
}
