package telemetry

import (
	"context"
	"fmt"
	"net/url"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
)

// This file has the attributes of OpenTelemetry's semantic conventions for MCP.

const (
	toolCallMethod = "tools/call"
	// toolErrorType is the error.type of a result that has isError.
	toolErrorType = "tool_error"
)

// RequestInfo describes the tools/call request that starts a run.
type RequestInfo struct {
	// ID is the JSON-RPC id.
	ID              any
	ProtocolVersion string
	IsHTTP          bool
}

type requestKey struct{}

// WithRequest attaches request to the span of a run under ctx.
func (t *Telemetry) WithRequest(ctx context.Context, request RequestInfo) context.Context {
	if t == nil || t.spans == nil {
		return ctx
	}
	return context.WithValue(ctx, requestKey{}, request)
}

// ToolInfo describes a call to a tool of an upstream MCP server.
type ToolInfo struct {
	Name string
	// EndpointURL is empty for a subprocess. Only its host and port are reported.
	EndpointURL string
}

func listToolAttributes(toolName string) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.String("mcp.method.name", toolCallMethod),
		attribute.String("gen_ai.operation.name", "execute_tool"),
		attribute.String("gen_ai.tool.name", toolName),
	}
}

func listTransportAttributes(isHTTP bool) []attribute.KeyValue {
	if isHTTP {
		return []attribute.KeyValue{
			attribute.String("network.transport", "tcp"), attribute.String("network.protocol.name", "http"),
		}
	}
	return []attribute.KeyValue{attribute.String("network.transport", "pipe")}
}

// listRequestAttributes returns nil for a run that no MCP request started.
func listRequestAttributes(ctx context.Context) []attribute.KeyValue {
	request, hasRequest := ctx.Value(requestKey{}).(RequestInfo)
	if !hasRequest {
		return nil
	}
	attributes := append(listTransportAttributes(request.IsHTTP),
		attribute.String("jsonrpc.request.id", cloneTruncated(fmt.Sprint(request.ID), maxNameBytes)))
	if version := cloneTruncated(request.ProtocolVersion, maxNameBytes); version != "" {
		attributes = append(attributes, attribute.String("mcp.protocol.version", version))
	}
	return attributes
}

func listServerAttributes(endpointURL string) []attribute.KeyValue {
	attributes := listTransportAttributes(endpointURL != "")
	endpoint, err := url.Parse(endpointURL)
	if err != nil || endpoint.Host == "" {
		return attributes
	}
	port, err := strconv.Atoi(endpoint.Port())
	if err != nil {
		port = map[string]int{"http": 80, "https": 443}[endpoint.Scheme]
	}
	return append(attributes,
		attribute.String("server.address", endpoint.Hostname()), attribute.Int("server.port", port))
}
