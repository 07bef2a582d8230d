package execution_test

import (
	"os"
	"path/filepath"
	"testing"

	"harbor/internal/execution/checkpoint"
	"harbor/internal/invoke/grant"
)

// Each directory of testdata/format-1 is a run as it was once paused: its script,
// its journal, and the body of the refund that waited, which holds all that the
// script had seen. Such runs outlive upgrades, so never change these files. If
// this test fails, the journal or a prelude's messages need a new format.
func TestStoredRunsStillResume(t *testing.T) {
	g := newGateway(t, map[string]string{"shop": approveRefunds})
	for _, tool := range []string{"api_execute", "execute", "run_js"} {
		t.Run(tool, func(t *testing.T) {
			read := func(name string) []byte {
				content, err := os.ReadFile(filepath.Join("testdata", "format-1", tool, name))
				if err != nil {
					t.Fatal(err)
				}
				return content
			}
			script := checkpoint.Script{PrincipalID: "local", Tool: tool, Service: "shop",
				Code: string(read("script.js"))}
			stop := checkpoint.Suspension{Reason: checkpoint.ReasonApproval, UnsavedJournal: read("journal.jsonl"),
				Calls: []grant.Call{{Service: "shop", Operation: "refund"}}}
			waiting, err := g.Approvals.Checkpoints.SuspendRun(t.Context(), script, stop)
			if err == nil {
				// The upstream's port is not the one that was stored, so the request itself cannot be approved.
				_, err = g.Approvals.DecideApproval(t.Context(), waiting.ID, grant.ApproveRest)
			}
			if err != nil {
				t.Fatal(err)
			}
			g.requests.Store(0)
			if result := g.ExecuteScript("shop", checkpoint.FormatResumeScript(waiting.ID)); result.Text != "done" ||
				g.requests.Load() != 1 {
				t.Fatalf("after %d requests: %s", g.requests.Load(), result.Text)
			}
			if actual, expected := *g.lastBody.Load(), string(read("refund.json")); actual != expected {
				t.Errorf("sent %s\nwant %s", actual, expected)
			}
		})
	}
}
