package openapi

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

const maxSuggestedRoutes = 5

// SuggestRoutes returns a hint that names the candidates nearest to the path of request.
// Each path template is compared with its variables replaced by the path's own segments.
func (s *Upstream) SuggestRoutes(request jsontree.Value, candidates []*catalog.Operation) string {
	raw, _ := parseRawRequest(request) // RouteRequest has validated request.
	byPath := map[string][]*catalog.Operation{}
	for _, op := range candidates {
		parts := strings.Split(strings.TrimPrefix(op.Path, "/"), "/")
		for i := range min(len(parts), len(raw.segments)) {
			if strings.HasPrefix(parts[i], "{") && raw.segments[i] != "" {
				parts[i] = schema.TruncateQuote(raw.segments[i])
			}
		}
		expanded := "/" + strings.Join(parts, "/")
		byPath[expanded] = append(byPath[expanded], op)
	}
	var suggestions []string
	for _, path := range apierror.FindNearestNames("/"+strings.Join(raw.segments, "/"), maps.Keys(byPath)) {
		ops := byPath[path]
		if i := slices.IndexFunc(ops, func(op *catalog.Operation) bool { return op.Method == raw.method }); i >= 0 {
			ops = ops[i : i+1]
		}
		for _, op := range ops {
			suggestions = append(suggestions, op.Method+" "+op.Path)
		}
	}
	hint := "Search the spec for its paths."
	if len(suggestions) > 0 {
		hint = "Did you mean " + strings.Join(suggestions[:min(len(suggestions), maxSuggestedRoutes)], ", ") + "?"
	}
	if raw.method == http.MethodGet {
		hint += " " + downloadHint
	}
	return hint
}
