package gitea

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

const issueCount = 420

// runJob starts code as a job and polls it to its end, on whichever gateway is current.
func runJob(t *testing.T, gateway *atomic.Pointer[harness.Gateway], restart func(), code string) jsontree.Value {
	t.Helper()
	arguments := map[string]any{"code": code, "background": true}
	for range 200 {
		result, err := gateway.Load().TryTool(t.Context(), harness.Token, "execute", arguments)
		if err != nil {
			restart()
			continue
		}
		value := testenv.MustValue(jsontree.ParseJSON([]byte(result.Text)))
		if value.GetMember("status").GetText() != "running" {
			if result.IsError {
				t.Fatalf("the job failed: %s", result.Text)
			}
			return value
		}
		arguments = map[string]any{"code": value.GetMember("resume").GetText()}
	}
	t.Fatal("the job did not end")
	return jsontree.Value{}
}

func TestJobCommentsOnEveryIssueThroughThreeKills(t *testing.T) {
	gitea := testenv.StartGitea(t)
	user := gitea.CreateUser(t, "tester")
	var gateway atomic.Pointer[harness.Gateway]
	var commentCount, killCount atomic.Int32
	forward := httputil.NewSingleHostReverseProxy(testenv.MustValue(url.Parse(gitea.URL)))
	forward.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {} // the gateway has been killed
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && path.Base(r.URL.Path) == "comments" && commentCount.Add(1)%110 == 0 {
			gateway.Load().KillProcess()
			killCount.Add(1)
		}
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	workspace := harness.NewWorkspace(t, nil, "GITEA_API_KEY=token "+user.Token)
	workspace.MustRun("add", "gitea", gitea.URL+"/swagger.v1.json", "--base-url", proxy.URL+"/api/v1")
	restart := func() { gateway.Store(workspace.ServeGateway("--tools", "unified")) }
	restart()

	prefix := fmt.Sprintf(`const repository = {owner: "tester", repo: "tracker"}, count = %d;`, issueCount)
	runJob(t, &gateway, restart, prefix+`await harbor.gitea.createCurrentUserRepo({name: "tracker"});
		for (let i = 1; i <= count; i++) await harbor.gitea.issueCreateIssue({...repository, title: "Issue " + i});`)
	unknown := runJob(t, &gateway, restart, prefix+`const unknown = [];
		for (let index = 1; index <= count; index++) {
			const r = await harbor.gitea.issueCreateComment({...repository, index, body: "Triaged"});
			if (!r.ok) unknown.push(index + " " + r.error.code);
		}
		return unknown`)

	checkedCount := 0
	for page := 1; page <= issueCount/50+1; page++ {
		var issues []map[string]any
		gitea.GetJSON(t, user, fmt.Sprintf("/repos/tester/tracker/issues?limit=50&page=%d", page), &issues)
		for _, issue := range issues {
			checkedCount++
			isReported := strings.Contains(unknown.GetRaw(), fmt.Sprintf(`"%v OUTCOME_UNKNOWN"`, issue["number"]))
			if comments := issue["comments"].(float64); comments > 1 || comments == 0 && !isReported {
				t.Errorf("issue %v has %v comments; the job reported %s", issue["number"], comments, unknown.GetRaw())
			}
		}
	}
	actual := []int{checkedCount, int(killCount.Load()), unknown.CountElements()}
	if !slices.Equal(actual, []int{issueCount, 3, 3}) {
		t.Errorf("expected %d issues, 3 kills and 3 unknown outcomes, actual %v", issueCount, actual)
	}
}
