package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

const notesSpec = `{"openapi":"3.0.3","info":{"title":"Notes","version":"1"},"paths":{
	"/notes/{id}":{"parameters":[{"name":"id","in":"path","required":true,"schema":{"type":"integer"}}],
		"get":{"operationId":"getNote","summary":"Get a note"},
			"delete":{"operationId":"deleteNote","summary":"Delete a note"}},
	"/notes":{"get":{"operationId":"listNotes","summary":"List notes"},
		"post":{"operationId":"addNotes","summary":"Add notes","requestBody":{"content":{"application/json":{"schema":{
			"type":"object","required":["notes"],
				"properties":{"notes":{"type":"array","items":{"type":"object","required":["title"],
			"properties":{"title":{"type":"string"},"stars":{"type":"integer"},
				"tags":{"type":"array","items":{"type":"string"}}}}}}}}}}}}}}`

// manyNotes is about 1 MB.
var manyNotes = func() string {
	notes := make([]string, 6000)
	for i := range notes {
		notes[i] = fmt.Sprintf(
			`{"id":%d,"title":"Überschrift %[1]d","stars":%d,"tags":["a","b"],"author":{"login":"u%[1]d",`+
				`"site":"https://example.com/u%[1]d"},"body":"line one\nline two of this note"}`, i, i%5)
	}
	return "[" + strings.Join(notes, ",") + "]"
}()

// startUpstream accepts any request and returns its URL. before, if not nil, runs ahead of each response.
func startUpstream(b *testing.B, before func(*http.Request)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if before != nil {
			before(r)
		}
		w.Header().Set("Content-Type", "application/json")
		if r.Method == http.MethodGet && r.URL.Path == "/notes" {
			fmt.Fprint(w, manyNotes)
		} else {
			fmt.Fprint(w, `{"id":1,"title":"one"}`)
		}
	}))
	b.Cleanup(server.Close)
	return server.URL
}

func formatServiceConfig(baseURL, extraMembers string) string {
	return fmt.Sprintf(`{"api":{"baseUrl":%q},"credentials":{"type":"none"}%s}`, baseURL, extraMembers)
}

// newSmallWorkspace returns a workspace with only the notes service.
func newSmallWorkspace(b *testing.B, baseURL string, env ...string) *harness.Workspace {
	return harness.NewWorkspace(b, map[string]string{
		"services/notes/spec.json":   notesSpec,
		"services/notes/config.json": formatServiceConfig(baseURL, ""),
	}, env...)
}

// addSpecs adds real specs, each as the service that its file is named for.
func addSpecs(b *testing.B, workspace *harness.Workspace, baseURL string, paths ...string) *harness.Workspace {
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(testenv.GetSpecsDirectory(b), path)
		}
		dir := "services/" + strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		workspace.WriteFile(dir+"/spec"+filepath.Ext(path), testenv.ReadFile(b, path))
		workspace.WriteFile(dir+"/config.json", formatServiceConfig(baseURL, ""))
	}
	return workspace
}

// readMemoryMiB reads VmRSS or VmHWM of a process, in MiB.
func readMemoryMiB(b *testing.B, process *os.Process, field string) float64 {
	byteCount, ok := harness.ReadMemoryBytes(process, field)
	if !ok {
		b.Skip("needs Linux's /proc")
	}
	return float64(byteCount) / (1 << 20)
}
