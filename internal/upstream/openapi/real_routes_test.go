package openapi

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"harbor/internal/testenv"
	"harbor/internal/upstream/openapi/spec"
)

func TestEveryRealPathRoutesToItsOperation(t *testing.T) {
	for _, row := range testenv.ListRealSpecs(t) {
		file := row.File
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			loaded, err := spec.LoadSpec(t.Context(), spec.Origin{Dir: testenv.GetSpecsDirectory(t), File: file})
			if err != nil {
				t.Fatal(err)
			}
			checkRoutes(t, newRouteTable(loaded.Operations))
		})
	}
}

// checkRoutes asserts that each path resolves to its own operation, or to one with the same URL.
func checkRoutes(t *testing.T, routes *routeTable) {
	for _, e := range routes.byOperation {
		raw := rawRequest{method: e.op.Method}
		for _, s := range e.segments {
			raw.segments = append(raw.segments, strings.Join(s.literals, "v1x"))
		}
		found, _ := routes.findEndpoint(&raw)
		if found == nil || !slices.EqualFunc(found.segments, e.segments,
			func(a, b segment) bool { return slices.Equal(a.literals, b.literals) }) {
			t.Errorf("%s %s routes to %+v", e.op.Method, e.op.Path, found)
		}
	}
}
