// Package graphql is the upstream kind for a GraphQL server on HTTP. Each root field is an operation.
package graphql

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path/filepath"

	"harbor/internal/auth/oauthclient"
	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/upstream"
)

// SchemaFile is the name of the schema in a service's directory.
const SchemaFile = "schema.graphql"

// Kind is the upstream.Kind of a GraphQL server.
type Kind struct{}

// MatchesConfig accepts a service that has a "graphql" block.
func (Kind) MatchesConfig(service *config.Service) bool { return service.GraphQL != nil }

// DescribeEndpoint implements upstream.Kind.
func (Kind) DescribeEndpoint(service *config.Service) upstream.Endpoint {
	endpointURL := service.GraphQL.EndpointURL
	return upstream.Endpoint{URL: endpointURL, OAuthResource: oauthclient.Resource{
		URL: endpointURL, URLKey: "graphql.endpointUrl", ProbeBodies: []string{`{"query":"{__typename}"}`},
	}}
}

// GetDefinitionSource implements upstream.Kind. Introspection needs the credential, so the upstream runs it.
func (Kind) GetDefinitionSource(*config.Service) upstream.DefinitionSource {
	return upstream.SourceFile
}

// GetFixedMethod implements upstream.Kind.
func (Kind) GetFixedMethod() string { return catalog.CallMethod }

// ReadDefinition reads SchemaFile, if the service has one.
func (Kind) ReadDefinition(_ context.Context, service *config.Service) (upstream.Definition, error) {
	path := filepath.Join(service.Dir, SchemaFile)
	schema, err := ReadSchemaFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return schemaDefinition{service: service}, nil
	}
	if err != nil {
		return nil, err
	}
	revision := upstream.Revision{Files: []string{path}, Content: schema.Text}
	return schemaDefinition{service: service, schema: schema, revision: revision}, nil
}

// BuildSpecOutline returns {"query": {...}, "mutation": {...}, "types": {...}}, with root fields by name.
func (Kind) BuildSpecOutline(c *catalog.Service, operations iter.Seq[*catalog.Operation]) jsontree.Value {
	var queries, mutations jsontree.ObjectBuilder
	for operation := range operations {
		fields := &queries
		if operation.Write {
			fields = &mutations
		}
		fields.AddMember(getFieldName(operation), fmt.Sprintf(`{"$ref":%d,"x-harbor-name":%s}`,
			operation.Node.GetIndex(), upstream.FormatSpecName(c, operation)))
	}
	types := "{}"
	if node := c.Document.GetMember("types"); node.IsPresent() {
		types = fmt.Sprintf(`{"$ref":%d}`, node.GetIndex())
	}
	return jsontree.MustParse(fmt.Sprintf(`{"query":%s,"mutation":%s,"types":%s}`, queries, mutations, types))
}

// schemaDefinition is the upstream.Definition of a GraphQL service.
type schemaDefinition struct {
	service *config.Service
	// schema is nil if it comes from introspection.
	schema   *Schema
	revision upstream.Revision
}

func (d schemaDefinition) GetRevision() upstream.Revision { return d.revision }

func (schemaDefinition) GetDefaultURL() string { return "" }

func (d schemaDefinition) NewUpstream(build upstream.BuildOptions) (upstream.Upstream, error) {
	built, err := newUpstream(d.service, d.schema, build)
	if err != nil {
		return nil, err
	}
	return built, nil
}
