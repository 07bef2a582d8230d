package clients_test

import (
	"context"
	stdjson "encoding/json"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	"harbor/internal/jsontree"
	"harbor/internal/testenv"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// fakeServerArgument makes the test binary an MCP server on stdio.
const fakeServerArgument = "fake-server"

// newFakeServer has tools that return their arguments, fixed data or an error.
func newFakeServer(args ...string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "fake-server", Version: "1"}, nil)
	addTool := func(name, schema, fixedResult string) {
		tool := &mcp.Tool{Name: name, Description: "Answers for " + name + ".", InputSchema: stdjson.RawMessage(schema)}
		server.AddTool(tool, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			data := stdjson.RawMessage(fixedResult)
			if fixedResult == "" {
				data = req.Params.Arguments
			}
			return &mcp.CallToolResult{
				Content:           []mcp.Content{&mcp.TextContent{Text: string(data)}},
				StructuredContent: data,
				IsError:           name == "fail",
			}, nil
		})
	}
	const open = `{"type":"object"}`
	addTool("echo", `{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}`, "")
	addTool("inspect", open, "")
	addTool("find-parts", open, `{"count":2,"newest":9007199254740993}`)
	addTool("own_args", open, jsontree.MustEncode(map[string]any{"args": args}))
	addTool("fail", open, `{"reason":"out of paper"}`)
	return server
}

func serveFakeServer(args []string) {
	_ = newFakeServer(args...).Run(context.Background(), &mcp.StdioTransport{})
	if slices.Contains(args, "--linger") {
		time.Sleep(2 * waitTimeout)
	}
}

func newFakeServerHandler() http.Handler {
	server := newFakeServer()
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}

// object is a part of gateway.json.
type object = map[string]any

func buildFakeServerConfig(t testing.TB, alias string, allowTools []string, args ...string) object {
	self, err := os.Executable()
	testenv.RequireNoError(t, err)
	return object{
		"alias":      alias,
		"transport":  "stdio",
		"command":    self,
		"args":       append([]string{fakeServerArgument}, args...),
		"allowTools": allowTools,
	}
}
