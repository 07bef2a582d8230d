package results

import (
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

func TestRouteSuggestionsOmitHiddenOperations(t *testing.T) {
	const policy = `"policy":{"rules":[{"operations":["listRoles"],"effect":"block"}]}`
	workspace := harness.NewWorkspace(t, nil)
	workspace.WriteFile("services/staff/config.json", "{"+startUpstream(t)+","+policy+"}")
	workspace.WriteFile("services/staff/spec.json", `{"openapi":"3.1.0","paths":{
		"/roles":{"get":{"operationId":"listRoles"}},"/rules":{"get":{"operationId":"listRules"}}}}`)
	const code = "api.request({method: 'GET', path: '/riles'})"
	result := workspace.ServeGateway().CallTool("api_execute", "service", "staff", "code", code)
	testenv.AssertContains(t, result.Text, "Did you mean GET /rules?")
	if strings.Contains(result.Text, "/roles") {
		t.Errorf("the error names a hidden operation: %s", result.Text)
	}
}
