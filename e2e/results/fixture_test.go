// Package results tests what tool results contain: structuredContent, hidden services and the output limit.
package results

import (
	"encoding/json/jsontext"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
)

const itemsSpec = `{"openapi":"3.1.0","info":{"title":"Items","version":"1"},"paths":{"/items/{id}":{
	"parameters":[{"name":"id","in":"path","required":true,"schema":{"type":"string"}}],
	"get":{"operationId":"getItem"},"put":{"operationId":"putItem"},"delete":{"operationId":"deleteItem"}}}}`

const approveDeletes = `"policy":{"rules":[{"name":"deletes","when":"destructive","effect":"approve"}]}`

// startUpstream starts an API that returns 404 for the id "missing", and returns its `api` config member.
func startUpstream(t *testing.T) string {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if strings.HasSuffix(r.URL.Path, "/missing") {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, `{"id":"item-1"}`)
	}))
	t.Cleanup(upstream.Close)
	return `"api":{"baseUrl":"` + upstream.URL + `"}`
}

func parseJSON[T string | jsontext.Value](t *testing.T, text T) jsontree.Value {
	t.Helper()
	if !jsontext.Value(text).IsValid() {
		t.Fatalf("expected valid JSON, actual %.500s", text)
	}
	return jsontree.MustParse(string(text))
}

func assertWithinLimit(t *testing.T, result harness.Result, limit int) {
	t.Helper()
	if size := len(result.Text) + len(result.Notes); size > limit || len(result.Structured) > limit {
		t.Errorf("the text blocks are %d bytes and structuredContent %d, expected at most %d each",
			size, len(result.Structured), limit)
	}
}
