package paging_test

import (
	"fmt"
	"testing"

	"harbor/internal/app/apptest"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

func TestGitea(t *testing.T) {
	gitea := testenv.StartGitea(t)
	user := gitea.CreateUser(t, "owner")
	gateway := apptest.StartGateway(t, "scoped", map[string]string{"gitea/config.json": jsontree.MustEncode(object{
		"api":         object{"baseUrl": gitea.URL + "/api/v1"},
		"spec":        object{"url": gitea.URL + "/swagger.v1.json"},
		"credentials": object{"type": "bearer", "token": user.Token},
		"sandbox":     object{"maxApiCalls": 500, "executeTimeoutMs": 120_000},
	})})
	const repository = `const repo = {owner: "owner", repo: "list"};`
	testenv.RequireEqual(t, "true", gateway.ExecuteScript("gitea", repository+`
		let ok = (await harbor.gitea.createCurrentUserRepo({name: "list"})).ok;
		for (let i = 0; i < 65; i++) {
			ok &&= (await harbor.gitea.issueCreateIssue({...repo, title: "issue " + i})).ok;
			ok &&= (await harbor.gitea.issueCreateLabel({...repo, name: "label " + i, color: "#112233"})).ok;
		}
		return ok`).Text)
	// Gitea caps limit at 50. Its issues have a Link header, and its labels only X-Total-Count.
	// Without a page number, it returns all labels at once.
	for call, expected := range map[string]string{
		"issueListIssues({...repo, limit: 1000}":          "65 65",
		"issueListIssues(repo":                            "65 65",
		"issueListIssues({...repo, state: 'closed'}":      "0 0",
		"issueSearchIssues({limit: 7}":                    "65 65",
		"issueListLabels(repo":                            "65 65",
		"issueListLabels({...repo, page: 1, limit: 1000}": "65 65",
		"repoSearch({}":                                   "1 1",
		"userCurrentListRepos({}":                         "1 1",
	} {
		result := gateway.ExecuteScript("gitea", repository+`const r = await harbor.gitea.`+call+`, {allPages: true});
			return r.ok ? r.data.length + " " + new Set(r.data.map((item) => item.id)).size : r.error`)
		if result.Text != expected {
			t.Errorf("%s: expected %q, actual %q", call, expected, result.Text)
		}
	}
	firstPage := gateway.ExecuteScript("gitea",
		repository+"return (await harbor.gitea.issueListIssues({...repo, limit: 1000})).data.length")
	testenv.RequireEqual(t, "50", firstPage.Text)
	testenv.AssertContains(t, firstPage.Notes, "allPages")
}

func TestMeilisearch(t *testing.T) {
	meilisearch := testenv.StartMeilisearch(t)
	gateway := apptest.StartGateway(t, "scoped", map[string]string{
		"search/spec.json": `{"openapi": "3.1.0", "paths": {"/health": {"get": {}}}}`,
		"search/config.json": jsontree.MustEncode(object{
			"api":         object{"baseUrl": meilisearch.URL, "allowUndocumented": true},
			"credentials": object{"type": "bearer", "token": meilisearch.MasterKey},
		}),
	})
	testenv.RequireEqual(t, "true", gateway.ExecuteScript("search", `return (await api.request({method: "POST",
		path: "/indexes/books/documents", body: Array.from({length: 95}, (_, id) => ({id, title: "book"}))})).ok`).Text)
	testenv.WaitUntil(t, "the documents are indexed", func() bool {
		script := `return (await api.request({method: "GET", path: "/tasks/0"})).data.status`
		return gateway.ExecuteScript("search", script).Text == "succeeded"
	})
	for _, request := range []string{
		`method: "GET", path: "/indexes/books/documents?offset=0"`,
		`method: "POST", path: "/indexes/books/documents/fetch", body: {offset: 0, limit: 30}`,
		`method: "POST", path: "/indexes/books/search", body: {q: "book", offset: 0}`,
		`method: "POST", path: "/indexes/books/search", body: {q: "book", page: 1}`,
	} {
		result := gateway.ExecuteScript("search", fmt.Sprintf(`const r = await api.request({%s}, {allPages: true});
			return r.data.length + " " + new Set(r.data.map((item) => item.id)).size`, request))
		if result.Text != "95 95" {
			t.Errorf("%s: expected 95 distinct documents, actual %q", request, result.Text)
		}
	}
}
