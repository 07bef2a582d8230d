package testenv

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"
)

// Prometheus is a Prometheus server with no scrape targets.
type Prometheus struct {
	*Server
	// URL has no path. The API is at URL + "/api/v1".
	URL string
}

// StartPrometheus starts a Prometheus on a loopback port, and waits until it accepts queries.
func StartPrometheus(t testing.TB) *Prometheus {
	t.Helper()
	program, directory, addr := FindProgram(t, "prometheus"), t.TempDir(), FindFreeAddress(t)
	WriteFiles(t, directory, map[string]string{"prometheus.yml": "scrape_configs: []\n"})
	cmd := exec.Command(program, "--config.file", filepath.Join(directory, "prometheus.yml"),
		"--storage.tsdb.path", filepath.Join(directory, "data"), "--web.listen-address", addr)
	prometheus := &Prometheus{Server: startCommand(t, cmd, addr), URL: "http://" + addr}
	waitUntilReady(t, prometheus.URL+"/-/ready")
	return prometheus
}

// Meilisearch is a Meilisearch server with no indexes.
type Meilisearch struct {
	*Server
	// URL is the API's base URL, and MasterKey is its bearer token.
	URL, MasterKey string
}

// StartMeilisearch starts a Meilisearch on a loopback port, with analytics off.
func StartMeilisearch(t testing.TB) *Meilisearch {
	t.Helper()
	const masterKey = "test-master-key-0123456789-0123456789"
	addr := FindFreeAddress(t)
	cmd := exec.Command(FindProgram(t, "meilisearch"), "--no-analytics", "--http-addr", addr,
		"--master-key", masterKey, "--max-indexing-threads", "1", "--log-level", "WARN")
	cmd.Dir = t.TempDir() // Its database and dumps are relative to the working directory.
	meilisearch := &Meilisearch{Server: startCommand(t, cmd, addr), URL: "http://" + addr, MasterKey: masterKey}
	waitUntilReady(t, meilisearch.URL+"/health")
	return meilisearch
}

func waitUntilReady(t testing.TB, readinessURL string) {
	t.Helper()
	WaitUntil(t, readinessURL+" responds with 200", func() bool {
		request := MustValue(http.NewRequestWithContext(t.Context(), http.MethodGet, readinessURL, nil))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
}
