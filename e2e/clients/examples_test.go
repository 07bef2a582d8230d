package clients_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"harbor/internal/jsontree"
	"harbor/internal/testenv"
	"harbor/internal/upstream/openapi/spec"
)

// Every example that search shows for the real specs runs in the sandbox, and reaches a mock.
func TestEveryExampleRuns(t *testing.T) {
	t.Parallel()
	const batchSize = 150
	specs := testenv.GetSpecsDirectory(t)
	var arrived atomic.Int32
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		arrived.Add(1)
		w.WriteHeader(http.StatusNoContent)
	}))
	defer mock.Close()

	for _, row := range testenv.ListRealSpecs(t) {
		file := row.File
		t.Run(filepath.Base(file), func(t *testing.T) {
			loaded, err := spec.LoadSpec(t.Context(), spec.Origin{Dir: specs, File: file})
			testenv.RequireNoError(t, err)
			// One bundled file, whose operations' own servers are the mock too.
			document := loaded.Document.GetRaw()
			moved := map[string]bool{"": true}
			for _, op := range loaded.Operations {
				if servers := op.Servers.GetRaw(); !moved[servers] {
					document, moved[servers] = strings.ReplaceAll(document, servers,
						jsontree.MustEncode([]object{{"url": mock.URL}})), true
				}
			}
			g := newWorkspace(t, map[string]string{
				"services/api/spec.json":   document,
				"services/api/config.json": jsontree.MustEncode(object{"api": object{"baseUrl": mock.URL}}),
			}, fmt.Sprint("SANDBOX_MAX_API_CALLS=", batchSize)).ServeGateway("--tools", "unified")

			arrived.Store(0)
			for batch := range slices.Chunk(loaded.Operations, batchSize) {
				var examples []string
				for _, op := range batch {
					hit := jsontree.MustParse(g.CallTool("search", "query", "api."+op.Name).Text).GetByPointer("/0")
					if hit.GetMember("id").GetText() != "api."+op.Name {
						t.Errorf("a search for %s first finds %s", op.Name, hit.GetMember("id").GetRaw())
					}
					examples = append(examples, hit.GetMember("example").GetText())
				}
				expectResult(t, "from "+batch[0].Name,
					g.CallTool("execute", "code", "return [\n"+strings.Join(examples, ",\n")+"\n].filter(r => !r.ok)"),
					"[]")
			}
			if t.Logf("%d examples arrived", arrived.Load()); int(arrived.Load()) != len(loaded.Operations) {
				t.Errorf("there are %d operations", len(loaded.Operations))
			}
		})
	}
}
