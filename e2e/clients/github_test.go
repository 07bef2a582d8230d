package clients_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

// addGitHub serves the real spec as "github", before a mock of one repository with 130 open pull requests.
func addGitHub(t testing.TB, workspace *harness.Workspace) {
	const repo, open = " /repos/acme/web", 130
	mux := http.NewServeMux()
	addRoute := func(pattern string, status int, body func(*http.Request) any) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			fmt.Fprint(w, jsontree.MustEncode(body(r)))
		})
	}
	addRoute("GET"+repo+"/pulls", http.StatusOK, func(r *http.Request) any {
		page, _ := strconv.Atoi(r.FormValue("page"))
		size, err := strconv.Atoi(r.FormValue("per_page"))
		if err != nil {
			size = 30
		}
		var pulls []object
		for n := max(page-1, 0)*size + 1; n <= open && len(pulls) < size; n++ {
			pulls = append(pulls, object{"number": n, "draft": n%10 == 0})
		}
		return pulls
	})
	addRoute("PUT"+repo+"/pulls/7/merge", http.StatusOK, func(*http.Request) any { return object{"merged": true} })
	addRoute("POST"+repo+"/issues", http.StatusCreated, func(*http.Request) any { return object{"number": open + 1} })
	addRoute("GET"+repo+"/contents/docs/intro.md", http.StatusOK, func(*http.Request) any {
		return object{"content": "IyBX\nZWI=\n", "encoding": "base64"}
	})
	mock := httptest.NewServer(mux)
	t.Cleanup(mock.Close)
	workspace.WriteFile("services/github/spec.json",
		testenv.ReadFile(t, filepath.Join(testenv.GetSpecsDirectory(t), "github.json")))
	workspace.WriteFile("services/github/config.json", jsontree.MustEncode(object{"api": object{"baseUrl": mock.URL}}))
}

func TestLargeSpecs(t *testing.T) {
	workspace := newWorkspace(t, nil)
	addGitHub(t, workspace)
	workspace.WriteFile("services/stripe/spec.yaml",
		testenv.ReadFile(t, filepath.Join(testenv.GetSpecsDirectory(t), "stripe.yaml")))
	workspace.WriteFile("services/stripe/config.json",
		testenv.ReadFile(t, filepath.Join(workspace.Dir, "services/github/config.json")))
	g := workspace.ServeGateway()
	read := newScriptRunner(g, "search_code", "service", "github")
	expectResult(t, "the pull request operations",
		read(`Object.entries(spec.paths).filter(([path]) => path.includes("/pulls"))
		.flatMap(([, item]) => Object.values(item)).map(op => op["x-harbor-name"])`),
		`~"github.pulls.list","github.pulls.create".*"github.pulls.merge"`)
	expectResults(t, newScriptRunner(g, "api_execute", "service", "github"), [][2]string{
		{"(await harbor.github.pulls.list({owner: 'acme', repo: 'web', per_page: 1})).data",
			`[{"draft":false,"number":1}]`},
		{"(await api.request({method: 'PUT', path: '/repos/acme/web/pulls/7/merge'})).data", `{"merged":true}`},
	})

	const limit = 96 << 10
	for code, expected := range map[string]string{
		"return spec":       `~^\{"openapi":"3.0.3".*… \[output truncated\]\n.*help\(\) lists the operations`,
		"return spec.paths": `~^\{"/":\{"get":.*… \[output truncated\]\n.*help\(\) lists the operations`,
		"help()":            `~^1234 operations.* codeScanning .* pulls `,
	} {
		actual := read(code)
		if expectResult(t, code, actual, expected); len(actual.Text) > limit {
			t.Errorf("%s gave %d bytes", code, len(actual.Text))
		}
	}
	// Fully expanded, the first would be about twice the limit, and the second is recursive.
	for service, code := range map[string]string{
		"github": `spec.paths["/repos/{owner}/{repo}/pulls"]`,
		"stripe": `spec.components.schemas.customer`,
	} {
		actual := g.CallTool("search_code", "service", service, "code", code)
		if _, err := jsontree.ParseJSON([]byte(actual.Text)); err != nil || len(actual.Text) > limit {
			t.Errorf("%s gave %d bytes: %v", code, len(actual.Text), err)
		}
		expectResult(t, code, actual, `~"properties":.*"\$ref":"#/components/schemas/`)
	}
}
