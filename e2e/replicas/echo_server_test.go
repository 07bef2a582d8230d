//go:build unix

package replicas

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// TestMain lets the test binary act as a stdio MCP server that returns its environment.
func TestMain(m *testing.M) {
	mode := os.Getenv("ECHO_SERVER")
	if mode == "" {
		os.Exit(m.Run())
	}
	fmt.Fprintln(os.Stderr, "starting with", os.Environ())
	if mode == "crash" {
		os.Exit(1)
	}
	_ = newEchoServer(func(*mcp.CallToolRequest) string { return fmt.Sprint(os.Environ()) }).Run(context.Background(),
		&mcp.StdioTransport{})
}

// newEchoServer has tools that return the text from describeRequest as a result, a tool error and a protocol error.
func newEchoServer(describeRequest func(*mcp.CallToolRequest) string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "echo"}, nil)
	for _, name := range []string{"echo", "fail", "reject"} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: object{"type": "object"}},
			func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				if name == "reject" {
					return nil, errors.New(describeRequest(r))
				}
				return &mcp.CallToolResult{
					Content: []mcp.Content{&mcp.TextContent{Text: describeRequest(r)}}, IsError: name == "fail",
				}, nil
			})
	}
	return server
}
