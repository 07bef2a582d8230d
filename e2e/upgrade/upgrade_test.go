// Package upgrade opens stores that a released version wrote, and resumes their paused runs.
package upgrade

import (
	"encoding/json/v2"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

// storedRun is an item of testdata/runs.json.
type storedRun struct {
	Toolset    string `json:"toolset"`
	Tool       string `json:"tool"`
	State      string `json:"state"`
	ApprovalID string `json:"approvalId"`
	// PendingURL is that of the DELETE at which the run last paused.
	PendingURL string `json:"pendingUrl"`
	// Arguments are those of the tool call that started the run.
	Arguments map[string]any `json:"arguments"`
}

func (r storedRun) isUndecided() bool { return r.State == "undecided" || r.State == "second-round" }

func TestSQLiteStore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "harbor.db")
	testenv.RequireNoError(t, os.WriteFile(path, readFixture(t, "harbor.db"), 0o600))
	resumeStoredRuns(t, "sqlite", path)
}

func TestRedisStore(t *testing.T) {
	var values map[string][]byte
	testenv.RequireNoError(t, json.Unmarshal(readFixture(t, "redis.json"), &values))
	server := testenv.StartRedis(t)
	client := redis.NewClient(&redis.Options{Addr: server.Addr})
	defer client.Close()
	for key, value := range values {
		testenv.RequireNoError(t, client.Set(t.Context(), key, value, time.Hour).Err())
	}
	resumeStoredRuns(t, "redis", "redis://"+server.Addr)
}

func resumeStoredRuns(t *testing.T, backend, store string) {
	var runsByBackend map[string][]storedRun
	testenv.RequireNoError(t, json.Unmarshal(readFixture(t, "runs.json"), &runsByBackend))
	runs := runsByBackend[backend]
	testenv.RequireEqual(t, 15, len(runs))
	upstream := startUpstream(t)
	workspace := harness.NewWorkspace(t, nil, "HARBOR_STORE="+store, "HTTP_PROXY="+upstream.URL,
		"HARBOR_SECRET_KEY="+string(readFixture(t, "secret-key.txt")))
	testenv.RequireNoError(t, os.CopyFS(filepath.Join(workspace.Dir, "services"), os.DirFS("testdata/services")))

	listing := workspace.MustRun("approvals", "list")
	gateways := map[string]*harness.Gateway{}
	for _, run := range runs {
		if gateways[run.Toolset] == nil {
			gateways[run.Toolset] = workspace.ServeGateway("--tools", run.Toolset)
		}
		t.Run(run.Toolset+"/"+run.State, func(t *testing.T) {
			isListed := strings.Contains(listing, run.ApprovalID) && strings.Contains(listing, run.PendingURL)
			testenv.RequireEqual(t, run.isUndecided(), isListed)
			resumeRun(t, workspace, gateways[run.Toolset], run, upstream)
		})
	}
	testenv.RequireEqual(t, "Nothing is waiting for approval.\n", workspace.MustRun("approvals", "list"))
}

func resumeRun(
	t *testing.T, workspace *harness.Workspace, gateway *harness.Gateway, run storedRun, upstream *mockUpstream,
) {
	callTool := func(arguments map[string]any) string {
		result, err := gateway.TryTool(t.Context(), harness.Token, run.Tool, arguments)
		testenv.RequireNoError(t, err)
		return result.Text
	}
	resume := map[string]any{"code": `resume("` + run.ApprovalID + `")`}
	if service, ok := run.Arguments["service"]; ok {
		resume["service"] = service
	}
	if run.isUndecided() {
		// Sending the script again must find its paused run, and not start another.
		for _, arguments := range []map[string]any{resume, run.Arguments} {
			testenv.RequireEqual(t, run.ApprovalID,
				jsontree.MustParse(callTool(arguments)).GetMember("approval", "id").GetText())
		}
		testenv.RequireEqual(t, nil, upstream.takeRequests())
		workspace.MustRun("approvals", "approve", run.ApprovalID)
	}

	// Each call's outcome is "recorded" if it comes from the journal, and "live" if from this test's upstream.
	expectedResult := "recorded,recorded,live,live"
	expectedRequests := []string{
		"DELETE " + run.PendingURL, "POST http://shop.harbor.test/items/" + run.Toolset + "-" + run.State + "-last",
	}
	switch run.State {
	case "denied":
		expectedResult, expectedRequests = "recorded,recorded,PERMISSION_DENIED,live", expectedRequests[1:]
	case "second-round":
		expectedResult = "recorded,recorded,recorded,live,live"
	case "finished":
		expectedResult, expectedRequests = "recorded,recorded,recorded,recorded", nil
	}
	for range 2 {
		testenv.RequireEqual(t, expectedResult, callTool(resume))
	}
	testenv.RequireEqual(t, expectedRequests, upstream.takeRequests())
}

// mockUpstream is an HTTP proxy that responds to every request itself. An approval is bound to
// its URL, which in this way has a fixed host name and no port.
type mockUpstream struct {
	*httptest.Server
	mu       sync.Mutex
	requests []string
}

func startUpstream(t *testing.T) *mockUpstream {
	upstream := &mockUpstream{}
	upstream.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		upstream.mu.Lock()
		defer upstream.mu.Unlock()
		upstream.requests = append(upstream.requests, r.Method+" "+r.RequestURI)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"source":"live"}`)
	}))
	t.Cleanup(upstream.Close)
	return upstream
}

// takeRequests returns the requests received since it was last called.
func (u *mockUpstream) takeRequests() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	requests := slices.Clone(u.requests)
	u.requests = nil
	return requests
}

func readFixture(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	testenv.RequireNoError(t, err)
	return content
}
