//go:build unix

package replicas

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/redact"
	"harbor/internal/testenv"
)

func TestRedactedValueCannotBeWrittenBack(t *testing.T) {
	const token = "k3x9Qm7ZtR2vLw41"
	writtenBodies := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			writtenBodies <- string(testenv.MustValue(io.ReadAll(r.Body)))
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"owner":"marketing@acme.test","hook":"https://h.test/?t=%s"}`, token)
	}))
	defer server.Close()
	workspace := harness.NewWorkspace(t, map[string]string{
		"services/crm/spec.yaml": `{openapi: 3.0.3,
  paths: {/record: {get: {operationId: read}, put: {operationId: write,
  parameters: [{name: q, in: query}, {name: note, in: header}],
  requestBody: {content: {application/json: {}, application/x-www-form-urlencoded: {}}}}}}}`,
		"services/crm/config.json": jsontree.MustEncode(object{
			"api":         object{"baseUrl": server.URL, "headers": object{"X-Project-Key": "marketing"}},
			"credentials": object{"type": "bearer", "token": token},
		}),
	})
	// The first run's output is an argument in a later run.
	record := strings.TrimSpace(workspace.MustRun("run", "-e", "(await harbor.crm.read()).data"))
	if !strings.Contains(record, "marketing@acme.test") || !strings.Contains(record, "?t="+redact.Marker) {
		t.Fatalf("record = %s", record)
	}
	codes := workspace.MustRun("run", "-e", `const record = `+record+`;
		const results = [
			await harbor.crm.write({requestBody: record}),
			await harbor.crm.write({requestBody: record}, {contentType: "application/x-www-form-urlencoded"}),
			await harbor.crm.write({q: record.hook, requestBody: {}}),
			await harbor.crm.write({note: record.hook, requestBody: {}}),
			await harbor.crm.write({requestBody: {content: btoa(record.hook)}}),
			await harbor.crm.write({requestBody: {text: "[redacted]"}}),
		];
		return results.map(result => result.ok ? "sent" :
			result.error.message.includes("secret") && result.error.code).join(" ")`)
	if expected := strings.Repeat("INVALID_ARGUMENTS ", 5) + "sent"; !strings.Contains(codes, expected) {
		t.Fatalf("actual %s, expected %s", codes, expected)
	}
	if actual := <-writtenBodies; actual != `{"text":"[redacted]"}` || len(writtenBodies) > 0 {
		t.Errorf("the upstream received %s and %d more writes", actual, len(writtenBodies))
	}
}
