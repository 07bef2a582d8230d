package testenv

import (
	_ "embed"
	"os"
	"path/filepath"
	"testing"
)

// GraphQLSchema is the schema that StartGraphQL serves.
//
//go:embed testdata/shop.graphql
var GraphQLSchema string

//go:embed testdata/shop-server.mjs
var graphQLServerScript string

// StartGraphQL starts a graphql-yoga server with GraphQLSchema, and returns its endpoint URL. It has the orders
// "1" to "5", whose totals are 10 to 50. Below the same origin, /no-introspection has introspection disabled.
func StartGraphQL(t testing.TB) (endpointURL string) {
	t.Helper()
	node, modules, directory := FindNode(t), GetNodeModules(t), t.TempDir()
	if _, err := os.Stat(filepath.Join(modules, "graphql-yoga")); err != nil {
		skipOrFail(t, "graphql-yoga is not in "+modules)
	}
	WriteFiles(t, directory, map[string]string{"server.mjs": graphQLServerScript, "shop.graphql": GraphQLSchema})
	return "http://" + startOnFreePort(t, node, filepath.Join(directory, "server.mjs"), modules).Addr + "/graphql"
}
