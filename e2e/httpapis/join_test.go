package httpapis

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

const (
	// indexScript has a write to an API with no spec, which the generated policy asks about.
	indexScript = `(await api.request({service: "search", method: "POST", path: "/indexes/runbooks/documents",
		params: {primaryKey: "id"},
		body: [{id: 1, title: "Replace a broken lamp", orderId: "3"}, {id: 2, title: "Refund", orderId: "5"}]})).status`
	taskScript = `(await api.request({service: "search", method: "GET", path: "/tasks/0"})).data.status`

	issueScript = `
		await harbor.gitea.createCurrentUserRepo({name: "support", private: true});
		const repository = {owner: "tester", repo: "support"};
		await harbor.gitea.issueCreateIssue({...repository, title: "broken lamp"});
		const attached = await harbor.gitea.issueCreateIssueAttachment({...repository, index: 1,
			attachment: new File(["serial 42"], "report.txt")});
		return attached.status ?? attached`

	// Each call takes a value from an earlier response.
	joinScript = `
		const [issue] = (await harbor.gitea.issueListIssues({owner: "tester", repo: "support"})).data;
		const report = await api.request({service: "gitea", method: "GET", path: issue.assets[0].browser_download_url});
		const found = await api.request({service: "search", method: "POST", path: "/indexes/runbooks/search",
			body: {q: issue.title}});
		const order = await harbor.shop.query.order({id: found.data.hits[0].orderId}, {select: "total"});
		const metric = await api.request({service: "metrics", method: "GET", path: "/query",
			params: {query: "vector(" + order.data.total + ") * 2"}});
		const sum = await harbor.everything.getSum({a: Number(metric.data.data.result[0].value[1]), b: issue.number});
		return [report.data, found.data.hits[0].title, sum.data]`
)

func TestOneScriptJoinsFiveRealServers(t *testing.T) {
	gitea, prometheus, meilisearch := testenv.StartGitea(t), testenv.StartPrometheus(t), testenv.StartMeilisearch(t)
	everything := filepath.Join(testenv.GetNodeModules(t), "@modelcontextprotocol/server-everything/dist/index.js")
	workspace := harness.NewWorkspace(t, nil,
		"GITEA_API_KEY=token "+gitea.CreateUser(t, "tester").Token, "SEARCH_KEY="+meilisearch.MasterKey)
	workspace.MustRun("add", "gitea", gitea.URL+"/swagger.v1.json", "--base-url", gitea.URL+"/api/v1")
	workspace.MustRun("add", "metrics", "--base-url", prometheus.URL+"/api/v1")
	workspace.MustRun("add", "search", "--base-url", meilisearch.URL, "--bearer-env", "SEARCH_KEY")
	workspace.MustRun("add", "shop", "--graphql", testenv.StartGraphQL(t))
	workspace.MustRun("add", "everything", "--", testenv.FindNode(t), everything)
	addAPISetting := func(service, key, item string) {
		path := "services/" + service + "/config.json"
		workspace.WriteFile(path, strings.Replace(testenv.ReadFile(t, filepath.Join(workspace.Dir, path)),
			`"api": {`, fmt.Sprintf(`"api": {%q: [%q],`, key, item), 1))
	}
	addAPISetting("search", "readOperations", "POST /indexes/*/search")
	addAPISetting("gitea", "downloadPaths", "/attachments/*")

	session := harness.ConnectSession(t, workspace.NewStdioTransport("serve", "--stdio", "--tools", "unified"), "")
	executeScript := func(code string) string { return session.MustCallTool("execute", "code", code) }
	paused := jsontree.MustParse(executeScript(indexScript))
	workspace.MustRun("approvals", "approve", paused.GetMember("approval", "id").GetText())
	testenv.RequireEqual(t, "202", executeScript(paused.GetMember("resume").GetText()))
	testenv.RequireEqual(t, "201", executeScript(issueScript))
	testenv.WaitUntil(t, "the documents are indexed", func() bool {
		return strings.Contains(executeScript(taskScript), "succeeded")
	})

	testenv.RequireEqual(t, `["serial 42","Replace a broken lamp","The sum of 60 and 1 is 61."]`,
		executeScript(joinScript))
	testenv.AssertContains(t, executeScript(`harbor.gitea.repoTransfer({owner: "tester", repo: "support",
		new_owner: "tester"})`), `"status":"needs_approval"`)
}
