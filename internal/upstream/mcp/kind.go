package mcp

import (
	"context"
	"iter"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/upstream"
)

// Kind is the upstream.Kind of an MCP server.
type Kind struct{}

// MatchesConfig accepts a service that has an "mcp" block.
func (Kind) MatchesConfig(service *config.Service) bool { return service.MCP != nil }

// DescribeEndpoint implements upstream.Kind.
func (Kind) DescribeEndpoint(service *config.Service) upstream.Endpoint {
	return upstream.Endpoint{
		URL:              service.MCP.EndpointURL,
		OAuthResource:    GetOAuthResource(service),
		HasSharedSession: true,
		IsSubprocess:     usesStdio(service),
	}
}

func usesStdio(service *config.Service) bool { return service.MCP.Transport == "stdio" }

// GetDefinitionSource implements upstream.Kind.
func (Kind) GetDefinitionSource(*config.Service) upstream.DefinitionSource {
	return upstream.SourceConfig
}

// GetFixedMethod implements upstream.Kind.
func (Kind) GetFixedMethod() string { return catalog.CallMethod }

// ReadDefinition reads nothing, since the server lists its tools once connected.
func (Kind) ReadDefinition(_ context.Context, service *config.Service) (upstream.Definition, error) {
	return serverDefinition{service}, nil
}

// BuildSpecOutline returns {"tools": [...]}, with each tool as the server lists it.
func (Kind) BuildSpecOutline(c *catalog.Service, operations iter.Seq[*catalog.Operation]) jsontree.Value {
	var tools []string
	for operation := range operations {
		var tool jsontree.ObjectBuilder
		for key, value := range operation.Node.IterateMembers() {
			tool.AddMember(key, value.GetRaw())
		}
		tool.AddMember("x-harbor-name", upstream.FormatSpecName(c, operation))
		tools = append(tools, tool.String())
	}
	// Parsing fails only for a schema at the nesting limit, and then `spec` is undefined.
	outline, _ := jsontree.ParseJSON([]byte(`{"tools":[` + strings.Join(tools, ",") + "]}"))
	return outline
}

// serverDefinition is the upstream.Definition of an MCP server.
type serverDefinition struct{ service *config.Service }

func (serverDefinition) GetRevision() upstream.Revision { return upstream.Revision{} }

func (serverDefinition) GetDefaultURL() string { return "" }

// NewUpstream reuses the subprocess of build.Previous if the config is unchanged.
func (d serverDefinition) NewUpstream(build upstream.BuildOptions) (upstream.Upstream, error) {
	previous, isShared := build.Previous.(*serverReference)
	if isShared && previous.Config.Digest == d.service.Digest {
		return previous.newReference(build.Base), nil
	}
	server := NewUpstream(Options{Config: d.service, Base: build.Base, Credential: build.Credential, Log: build.Log})
	if !usesStdio(d.service) {
		return server, nil
	}
	return (&sharedServer{Upstream: server}).newReference(build.Base), nil
}
