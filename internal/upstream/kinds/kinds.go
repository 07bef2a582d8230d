// Package kinds is the table of upstream kinds.
package kinds

import (
	"slices"

	"harbor/internal/config"
	"harbor/internal/upstream"
	"harbor/internal/upstream/graphql"
	"harbor/internal/upstream/mcp"
	"harbor/internal/upstream/openapi"
)

// table is searched in order. OpenAPI is last because it matches every config.
var table = []upstream.Kind{
	mcp.Kind{},
	graphql.Kind{},
	openapi.Kind{},
}

// SelectKind returns the kind of service.
func SelectKind(service *config.Service) upstream.Kind {
	return table[slices.IndexFunc(table, func(kind upstream.Kind) bool { return kind.MatchesConfig(service) })]
}
