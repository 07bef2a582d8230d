package onboarding

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
)

const (
	githubToken = "github-token-for-tests"
	stripeToken = "stripe-token-for-tests"
)

// serveAPI serves JSON on loopback to the holder of token.
func serveAPI(t *testing.T, token string, routes *http.ServeMux) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "bad credentials", http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server
}

// fakeGitHub has one repository, whose issues are numbered from 1.
type fakeGitHub struct {
	*httptest.Server
	mu          sync.Mutex
	closeCounts []int
}

func startFakeGitHub(t *testing.T, issues int) *fakeGitHub {
	g := &fakeGitHub{closeCounts: make([]int, issues)}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /repos/acme/app/issues", g.listIssues)
	routes.HandleFunc("PATCH /repos/acme/app/issues/{number}", g.updateIssue)
	g.Server = serveAPI(t, githubToken, routes)
	return g
}

func (g *fakeGitHub) listIssues(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var open []map[string]int
	for i, closeCount := range g.closeCounts {
		if closeCount == 0 {
			open = append(open, map[string]int{"number": i + 1})
		}
	}
	page, _ := strconv.Atoi(r.FormValue("page"))
	size, _ := strconv.Atoi(r.FormValue("per_page"))
	if page*size < len(open) {
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?page=%d>; rel="next"`, g.URL, r.URL.Path, page+1))
	}
	_ = json.MarshalWrite(w, open[min((page-1)*size, len(open)):min(page*size, len(open))])
}

func (g *fakeGitHub) updateIssue(w http.ResponseWriter, r *http.Request) {
	var change map[string]string
	number, _ := strconv.Atoi(r.PathValue("number"))
	if json.UnmarshalRead(r.Body, &change) != nil || len(change) != 1 || change["state"] != "closed" {
		http.Error(w, "only closing is simulated", http.StatusUnprocessableEntity)
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closeCounts[number-1]++
	fmt.Fprintf(w, `{"number": %d, "state": "closed"}`, number)
}

func (g *fakeGitHub) expectEachClosedOnce(t *testing.T) {
	t.Helper()
	g.mu.Lock()
	defer g.mu.Unlock()
	for i, closeCount := range g.closeCounts {
		if closeCount != 1 {
			t.Errorf("issue %d was closed %d times", i+1, closeCount)
		}
	}
}

type fakeStripe struct {
	*httptest.Server
	deletes atomic.Int32
}

func startFakeStripe(t *testing.T) *fakeStripe {
	s := &fakeStripe{}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/customers", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"id": "cus_1", "email": %q}`, r.PostFormValue("email"))
	})
	routes.HandleFunc("DELETE /v1/customers/cus_1", func(w http.ResponseWriter, _ *http.Request) {
		s.deletes.Add(1)
		fmt.Fprint(w, `{"id": "cus_1", "deleted": true}`)
	})
	s.Server = serveAPI(t, stripeToken, routes)
	return s
}
