// Package clients_test uses the real program as MCP clients and their models do.
package clients_test

import (
	"bytes"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == fakeServerArgument {
		serveFakeServer(os.Args[2:])
		return
	}
	m.Run()
}

// newWorkspace raises the default timeouts so that a loaded machine does not reach them. Per-service timeouts apply.
func newWorkspace(t testing.TB, files map[string]string, env ...string) *harness.Workspace {
	t.Helper()
	return harness.NewWorkspace(t, files,
		append([]string{"SANDBOX_EXECUTE_TIMEOUT_MS=120000", "SANDBOX_SEARCH_TIMEOUT_MS=120000"}, env...)...)
}

// toolCaller calls a tool with alternating argument names and values.
type toolCaller interface {
	CallTool(tool string, pairs ...string) harness.Result
}

// newScriptRunner returns a function that sends code to tool.
func newScriptRunner(c toolCaller, tool string, pairs ...string) func(code string) harness.Result {
	return func(code string) harness.Result { return c.CallTool(tool, append([]string{"code", code}, pairs...)...) }
}

// expectResult compares actual with expected, which is either the exact text of a successful result, or a prefix
// ("~" for success, "!" for an error) and a regular expression over the text and the notes.
func expectResult(t testing.TB, description string, actual harness.Result, expected string) {
	t.Helper()
	ok := actual.Text == expected && !actual.IsError
	if expected[0] == '~' || expected[0] == '!' {
		ok = actual.IsError == (expected[0] == '!') &&
			regexp.MustCompile("(?s)"+expected[1:]).MatchString(actual.Text+"\n"+actual.Notes)
	}
	if !ok {
		t.Errorf("%.300s\nexpected: %s\nactual:   %.1500s\nnotes:    %.500s", description, expected, actual.Text,
			actual.Notes)
	}
}

// expectResults runs {script, expected} pairs in order and checks each with expectResult.
func expectResults(t testing.TB, run func(string) harness.Result, scripts [][2]string) {
	t.Helper()
	for _, script := range scripts {
		expectResult(t, script[0], run(script[0]), script[1])
	}
}

// expectImage expects exactly one image block, whose base64 starts with data and is absent from the text.
func expectImage(t testing.TB, actual harness.Result, data string) {
	t.Helper()
	images := 0
	for _, block := range actual.Content {
		if bytes.Contains(block, []byte(`"type":"image"`)) {
			images++
			testenv.AssertContains(t, string(block), `"mimeType":"image/png"`, `"data":"`+data)
		}
	}
	if images != 1 || strings.Contains(actual.Text, data) {
		t.Errorf("expected one image, actual %d with the text %.300s", images, actual.Text)
	}
}

// waitTimeout limits a wait for an event that always occurs unless the product is faulty.
const waitTimeout = 45 * time.Second

func waitForSignal(t testing.TB, signal <-chan struct{}, failure string) {
	t.Helper()
	select {
	case <-signal:
	case <-time.After(waitTimeout):
		t.Fatal(failure)
	}
}
