package onboarding

import (
	"encoding/json/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

// Closing an issue takes it off the list of open ones, so the script reads every page first.
const closeIssuesScript = `
const repo = {owner: "acme", repo: "app"}, open = [];
for (let page = 1; ; page++) {
  const r = await harbor.github.issues.listForRepo({...repo, state: "open", per_page: 100, page});
  open.push(...r.data.map(issue => issue.number));
  if (!r.headers.link?.includes('rel="next"')) break;
}
const responses = await Promise.all(open.map(n =>
	harbor.github.issues.update({...repo, issue_number: n, state: "closed"})));
return responses.filter(r => r.ok).length;`

func TestFirstServicesFromAddToApproval(t *testing.T) {
	specs, node := testenv.GetSpecsDirectory(t), testenv.FindNode(t)
	filesystem := filepath.Join(testenv.GetNodeModules(t), "@modelcontextprotocol", "server-filesystem", "dist",
		"index.js")
	github, stripe := startFakeGitHub(t, 300), startFakeStripe(t)
	workspace := harness.NewWorkspace(t, map[string]string{"notes/todo.txt": "close the old issues"})
	// A new user has set none of Harbor's tokens.
	workspace.Env = append(workspace.Env, "HARBOR_TOKEN=", "HARBOR_ADMIN_TOKEN=")

	testenv.AssertContains(t, workspace.MustRun("add", "github", filepath.Join(specs, "github.json"), "--base-url",
		github.URL, "--bearer-env", "GITHUB_TOKEN"), "Set GITHUB_TOKEN")
	testenv.AssertContains(t, workspace.MustRun("add", "stripe", filepath.Join(specs, "stripe.yaml"), "--base-url",
		stripe.URL), "Set STRIPE_TOKEN")
	workspace.MustRun("add", "files", "--", node, filesystem, "notes")

	report, _, status := workspace.RunCommand("check")
	testenv.AssertContains(t, report, "GITHUB_TOKEN is not set", "STRIPE_TOKEN is not set", "ok    files")
	if status != 1 {
		t.Errorf("check without the tokens gave status %d", status)
	}
	workspace.Env = append(workspace.Env, "GITHUB_TOKEN="+githubToken, "STRIPE_TOKEN="+stripeToken)
	testenv.AssertContains(t, workspace.MustRun("check"), "github: 1234 operations", "stripe: 468 operations",
		"3 services, 0 failed")

	call := connectAsEditor(t, workspace)
	testenv.AssertContains(t, call("discover_services", "query", "update an issue"), "github.issues.update")
	if actual := call("api_execute", "service", "github", "code", closeIssuesScript); actual != "300" {
		t.Fatalf("the script gave %s", actual)
	}
	github.expectEachClosedOnce(t)
	testenv.AssertContains(t, call("api_execute", "service", "files",
		"code", `harbor.files.read_text_file({path: "todo.txt"})`), "close the old issues")
	testenv.AssertContains(t, call("api_execute", "service", "stripe",
		"code", `harbor.stripe.PostCustomers({email: "a@example.com"})`), `"email":"a@example.com"`)

	// The policy that "add" wrote pauses a delete until the user approves it in a terminal.
	paused := jsontree.MustParse(call("api_execute", "service", "stripe",
		"code", `harbor.stripe.DeleteCustomersCustomer({customer: "cus_1"})`))
	if paused.GetMember("status").GetText() != "needs_approval" || stripe.deletes.Load() != 0 {
		t.Fatalf("%d deletes were sent, and the result is %s", stripe.deletes.Load(), paused.GetRaw())
	}
	testenv.AssertContains(t, workspace.MustRun("approvals", "list"), "/v1/customers/cus_1")
	workspace.MustRun("approvals", "approve", paused.GetMember("approval", "id").GetText())
	testenv.AssertContains(t, call("api_execute", "service", "stripe", "code", paused.GetMember("resume").GetText()),
		`"deleted":true`)
	if n := stripe.deletes.Load(); n != 1 {
		t.Errorf("%d deletes were sent", n)
	}
}

// connectAsEditor starts the gateway from the output of "harbor connect", as a client does:
// in a separate directory, with only the environment variables that the output names.
func connectAsEditor(t *testing.T, workspace *harness.Workspace) (call func(tool string, pairs ...string) string) {
	t.Helper()
	var setup struct {
		Servers map[string]struct {
			Command string            `json:"command"`
			Args    []string          `json:"args"`
			Env     map[string]string `json:"env"`
		} `json:"mcpServers"`
	}
	if err := json.Unmarshal([]byte(workspace.MustRun("connect", "cursor")), &setup); err != nil {
		t.Fatal(err)
	}
	shell := map[string]string{}
	for _, entry := range workspace.Env {
		name, value, _ := strings.Cut(entry, "=")
		shell["env:"+name] = value
	}
	server := setup.Servers["harbor"]
	cmd := exec.Command(server.Command, server.Args...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{}
	for name, value := range server.Env {
		cmd.Env = append(cmd.Env, name+"="+os.Expand(value, func(name string) string { return shell[name] }))
	}
	return harness.ConnectSession(t, &mcp.CommandTransport{Command: cmd}, "").MustCallTool
}
