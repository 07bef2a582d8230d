// Package gitea runs Harbor's main job against a real Gitea, through the MCP SDK's client.
package gitea

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

const createScript = `
	const repository = await harbor.gitea.createCurrentUserRepo({name: "tracker", private: true});
	if (!repository.ok) return repository;
	const numbers = [];
	for (const title of ["bug: crash", "spam: offer", "bug: typo", "idea: themes"]) {
		const issue = await harbor.gitea.issueCreateIssue({owner: "tester", repo: "tracker", title,
			body: "About " + title});
		if (!issue.ok) return issue;
		numbers.push(issue.data.number);
	}
	return numbers`

const filterScript = `
	const issues = await harbor.gitea.issueListIssues({owner: "tester", repo: "tracker", state: "open"});
	return issues.data.filter(issue => issue.title.startsWith("bug")).map(issue => issue.number).sort()`

const deleteScript = `
	const repository = {owner: "tester", repo: "tracker"};
	const spam = (await harbor.gitea.issueListIssues(repository)).data.find(issue => issue.title.startsWith("spam"));
	const before = await harbor.gitea.issueCreateComment({...repository, index: 1, body: "before"});
	const deleted = await harbor.gitea.issueDelete({...repository, index: spam.number});
	const after = await harbor.gitea.issueCreateComment({...repository, index: 1, body: "after"});
	return [before, deleted, after].map(response => response.status ?? response.error)`

func TestSearchCreateFilterApproveAndResume(t *testing.T) {
	gitea := testenv.StartGitea(t)
	user := gitea.CreateUser(t, "tester")
	proxy := startRecordingProxy(t, gitea.URL)
	workspace := harness.NewWorkspace(t, nil, "GITEA_API_KEY=token "+user.Token)
	added := workspace.MustRun("add", "gitea", gitea.URL+"/swagger.v1.json", "--base-url", proxy.URL+"/api/v1")
	testenv.AssertContains(t, added, "Set GITEA_API_KEY to the whole value of the Authorization header")
	workspace.MustRun("check")

	session := harness.ConnectSession(t, workspace.NewStdioTransport("serve", "--stdio", "--tools", "unified"), "")
	executeScript := func(code string) string { return session.MustCallTool("execute", "code", code) }
	// listField returns one field of each item that Gitea itself lists at path, sorted.
	listField := func(path, field string) (values []string) {
		var items []map[string]any
		gitea.GetJSON(t, user, path, &items)
		for _, item := range items {
			values = append(values, item[field].(string))
		}
		slices.Sort(values)
		return values
	}
	const issuesPath = "/repos/tester/tracker/issues"
	allTitles := []string{"bug: crash", "bug: typo", "idea: themes", "spam: offer"}

	for query, operation := range map[string]string{
		"create a repository": "createCurrentUserRepo", "create an issue": "issueCreateIssue",
		"list a repository's issues": "issueListIssues", "delete an issue": "issueDelete",
	} {
		testenv.AssertContains(t, session.MustCallTool("search", "query", query), `"id":"gitea.`+operation+`"`)
	}
	testenv.RequireEqual(t, "[1,2,3,4]", executeScript(createScript))
	testenv.RequireEqual(t, []string{"tracker"}, listField("/user/repos", "name"))
	testenv.RequireEqual(t, "[1,3]", executeScript(filterScript))

	paused := jsontree.MustParse(executeScript(deleteScript))
	testenv.AssertContains(t, paused.GetRaw(), `"status":"needs_approval"`)
	resume := paused.GetMember("resume").GetText()
	testenv.AssertContains(t, executeScript(resume), `"status":"needs_approval"`)
	testenv.RequireEqual(t, allTitles, listField(issuesPath, "title"))
	testenv.RequireEqual(t, []string{"before"}, listField(issuesPath+"/1/comments", "body"))

	testenv.AssertContains(t, workspace.MustRun("approvals", "list"), "DELETE "+proxy.URL+"/api/v1"+issuesPath+"/2")
	workspace.MustRun("approvals", "approve", paused.GetMember("approval", "id").GetText())
	for range 2 {
		testenv.RequireEqual(t, "[201,204,201]", executeScript(resume))
	}
	testenv.RequireEqual(t, allTitles[:3], listField(issuesPath, "title"))
	testenv.RequireEqual(t, []string{"after", "before"}, listField(issuesPath+"/1/comments", "body"))
	// Gitea's state cannot show a repeated DELETE or repository creation, so the requests are counted too.
	proxy.mu.Lock()
	defer proxy.mu.Unlock()
	testenv.RequireEqual(t, map[string]int{
		"POST /user/repos": 1, "POST " + issuesPath: 4, "POST " + issuesPath + "/1/comments": 2,
		"DELETE " + issuesPath + "/2": 1,
	}, proxy.writeCounts)
}

// recordingProxy counts the writes that it forwards, by method and URI below /api/v1.
type recordingProxy struct {
	*httptest.Server
	mu          sync.Mutex
	writeCounts map[string]int
}

func startRecordingProxy(t *testing.T, targetURL string) *recordingProxy {
	target, err := url.Parse(targetURL)
	testenv.RequireNoError(t, err)
	proxy := &recordingProxy{writeCounts: map[string]int{}}
	proxy.Server = httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		if r.In.Method != http.MethodGet {
			proxy.mu.Lock()
			defer proxy.mu.Unlock()
			proxy.writeCounts[r.In.Method+" "+strings.TrimPrefix(r.In.RequestURI, "/api/v1")]++
		}
	}})
	t.Cleanup(proxy.Close)
	return proxy
}
