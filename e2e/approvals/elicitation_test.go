package approvals

import (
	"context"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/e2e/harness"
)

func TestElicitationOffersApprovalURL(t *testing.T) {
	u := newUpstream(t)
	workspace := u.newWorkspace(t, approvalRule, "")
	g := workspace.ServeGateway("--tools", "unified")
	for _, test := range []struct {
		transport, revision, action string
		offered                     bool
	}{
		{"http", "2026-07-28", "accept", true},
		{"http", "2026-07-28", "decline", true},
		{"http", "2025-11-25", "accept", false},
		{"stdio", "2026-07-28", "cancel", true},
		{"stdio", "2025-11-25", "accept", true},
	} {
		t.Run(test.transport+"/"+test.revision+"/"+test.action, func(t *testing.T) {
			transport := g.NewTransport()
			if test.transport == "stdio" {
				cmd := workspace.NewCommand("serve", "--stdio", "--tools", "unified")
				cmd.Env = append(cmd.Environ(), "MCP_PORT=0")
				transport = &mcp.CommandTransport{Command: cmd}
			}
			offers := make(chan string, 10)
			session := harness.ConnectSessionWithOptions(t, transport, test.revision, &mcp.ClientOptions{
				Capabilities: &mcp.ClientCapabilities{
					Elicitation: &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}},
				},
				ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					offers <- req.Params.URL
					return &mcp.ElicitResult{Action: test.action}, nil
				},
			})
			executeScript := func(code string) toolResult {
				return parseResult(session.CallTool("execute", "code", code))
			}

			c := u.newClient(t, g, "unified", "shop")
			outcome := executeScript(c.buildScript(`await call("addNote", "a"); return (await call("refund", "b")).ok`))
			if !outcome.isPaused() || (len(offers) == 1) != test.offered {
				t.Fatalf("unexpected result after %d elicitations: %s", len(offers), outcome.Text)
			}
			approvalURL := outcome.Approval.URL
			if test.offered && <-offers != approvalURL || path.Base(approvalURL) != outcome.Approval.ID ||
				strings.Contains(outcome.Text, harness.AdminToken) {
				t.Errorf("the elicitation URL is not the approval URL in %s", outcome.Text)
			}
			_, adminPage := harness.SendRequest(t, http.MethodGet, approvalURL, harness.AdminToken, nil)
			_, clientPage := harness.SendRequest(t, http.MethodGet, approvalURL, harness.Token, nil)
			if tag := c.runTag + "-b"; !strings.Contains(adminPage, tag) || strings.Contains(clientPage, tag) {
				t.Errorf("%s must show the request to the admin alone", approvalURL)
			}
			if early := executeScript(outcome.Resume); !early.isPaused() || early.Approval.ID != outcome.Approval.ID {
				t.Errorf("the elicitation response decided the approval: %s", early.Text)
			}
			c.expectSentSteps("a")

			workspace.MustRun("approvals", "approve", outcome.Approval.ID)
			if resumed := executeScript(outcome.Resume); resumed.Text != "true" {
				t.Errorf("once approved: %s", resumed.Text)
			}
			c.expectSentSteps("a", "b")
		})
	}
}
