package cli

import (
	"bytes"
	"strings"
	"testing"

	"harbor/internal/apierror"
	"harbor/internal/app"
	"harbor/internal/config"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/invoke/grant"
	"harbor/internal/testenv"
)

func TestApprovalsInStateDirectory(t *testing.T) {
	stateDir := t.TempDir()
	harbor := func(expectedStatus int, args ...string) string {
		t.Helper()
		var out bytes.Buffer
		e := &environment{stdout: &out, stderr: &out, lookupEnv: func(name string) (string, bool) {
			value, ok := map[string]string{"HARBOR_STATE_DIR": stateDir}[name]
			return value, ok
		}}
		if status := e.executeCommand(t.Context(), append([]string{"approvals"}, args...)); status != expectedStatus {
			t.Fatalf("%v: actual status %d: %s", args, status, &out)
		}
		return out.String()
	}
	if actual := harbor(exitOK, "list", "--json"); actual != "[]\n" {
		t.Errorf("with none: %q", actual)
	}

	settings := &config.Settings{StateDir: stateDir}
	storage := testenv.MustValue(app.OpenStorage(settings, app.OpenStateDirectory(settings), nil))
	defer storage.Close()
	approvals := storage.Approvals.Checkpoints
	paused, err := approvals.SuspendRun(t.Context(), checkpoint.Script{PrincipalID: "agent\nforged"},
		checkpoint.Suspension{Reason: checkpoint.ReasonApproval, Calls: []grant.Call{{
			Service: "shop", Operation: "refund", Method: "POST", URL: "http://shop.test/\x1b[2J",
			Body: []byte("a\rb\nforged\u009b"), Rules: []apierror.Rule{{Rule: "large", Reason: "It is large"}},
		}}})
	if err != nil {
		t.Fatal(err)
	}

	listed := harbor(exitOK, "list")
	for _, expected := range []string{paused.ID, `POST http://shop.test/\x1b[2J`, "It is large", `| a\rb`} {
		if !strings.Contains(listed, expected) {
			t.Errorf("the list lacks %q: %s", expected, listed)
		}
	}
	if strings.ContainsAny(listed, "\x1b\r\u009b") || strings.Contains(listed, "\nforged") {
		t.Errorf("a script's text controls the terminal: %q", listed)
	}

	harbor(exitUsage, "approve")
	harbor(exitUsage, "list", "--url", "nonsense")
	harbor(exitFailure, "approve", "nonsense")
	harbor(exitOK, "approve", paused.ID, "--rest-of-run")
	if record, err := approvals.GetCheckpoint(t.Context(), paused.ID); err != nil ||
		record.Decision != grant.Approved || !record.RestOfRun {
		t.Errorf("actual %+v, %v", record, err)
	}
	if actual := harbor(exitFailure, "deny", paused.ID); !strings.Contains(actual, "it was approved") {
		t.Errorf("deciding twice: %s", actual)
	}
	if actual := harbor(exitOK, "list"); !strings.Contains(actual, "Nothing is waiting") {
		t.Errorf("after deciding: %s", actual)
	}
}
