package mcp

import (
	stdjson "encoding/json"
	"os/exec"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// BenchmarkCall compares a call through Upstream, with its arguments checked,
// with the same call from the SDK's own client on the same revision.
func BenchmarkCall(b *testing.B) {
	const args = `{"repo":"harbor","limit":10}`
	for _, transport := range transports {
		b.Run(transport.name+"/direct", func(b *testing.B) {
			server := transport.service(b).MCP
			var clientTransport sdk.Transport = &sdk.StreamableClientTransport{Endpoint: server.EndpointURL}
			if server.Command != "" {
				clientTransport = &sdk.CommandTransport{Command: exec.Command(server.Command, server.Args...)}
			}
			client := sdk.NewClient(&sdk.Implementation{Name: "direct"}, nil)
			options := &sdk.ClientSessionOptions{ProtocolVersion: transport.revision}
			session, err := client.Connect(b.Context(), clientTransport, options)
			if err != nil {
				b.Fatal(err)
			}
			defer session.Close()
			for _, err := range session.Tools(b.Context(), nil) {
				if err != nil {
					b.Fatal(err)
				}
			}
			b.ReportAllocs()
			for b.Loop() {
				result, err := session.CallTool(b.Context(), &sdk.CallToolParams{
					Name: "list-issues", Arguments: stdjson.RawMessage(args),
				})
				if err != nil || result.IsError {
					b.Fatal(result, err)
				}
			}
		})
		b.Run(transport.name+"/upstream", func(b *testing.B) {
			c := connectClient(b, transport.service(b), slowBackoff)
			c.requireCatalog()
			b.ReportAllocs()
			for b.Loop() {
				if response, err := c.tryCallTool("list-issues", args); err != nil || response.Failed {
					b.Fatal(response, err)
				}
			}
		})
	}
}

func BenchmarkCatalog(b *testing.B) {
	c := connectClient(b, newFakeServerConfig("server"), slowBackoff)
	c.requireCatalog()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := c.GetCatalog(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}
