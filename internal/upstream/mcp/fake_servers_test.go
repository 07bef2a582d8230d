package mcp

import (
	"bufio"
	"context"
	stdjson "encoding/json"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"harbor/internal/jsontree"
)

// subprocessModes are what the test binary runs when its first argument names one.
var subprocessModes = map[string]func(){
	"server": func() { serveStdio(newServer(nil, nil)) },
	"noisy": func() {
		fmt.Printf("Server v1 starting\r\n{\"level\":\"info\"}\n\ufeff")
		fmt.Fprintln(os.Stderr, "using", os.Getenv("API_TOKEN"), "and", os.Getenv("REGION"))
		fmt.Fprint(os.Stderr, strings.Repeat("chatter chatter\n", 200_000), strings.Repeat("x", 1<<20))
		serveStdio(newServer(nil, nil))
	},
	"newest-only": func() {
		server := newServer(nil, nil)
		server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
			return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
				if method == "initialize" {
					return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "no such method"}
				}
				return next(ctx, method, req)
			}
		})
		serveStdio(server)
	},
	"oldest":  func() { serveOldest(func(int) string { return "again" }) },
	"endless": func() { serveOldest(func(n int) string { return fmt.Sprint(n) }) },
	"silent":  func() { time.Sleep(time.Minute) },
	"broken":  func() { os.Exit(3) },
	"stubborn": func() {
		signal.Ignore(syscall.SIGTERM, syscall.SIGPIPE)
		serveStdio(newServer(nil, nil))
		time.Sleep(time.Minute)
	},
	"gateway": func() {
		s := NewUpstream(Options{Config: newShellWrappedConfig()})
		if response, err := callUpstream(context.Background(), s, "pid", `{}`, nil); err == nil {
			fmt.Println(response.Data.GetText())
			time.Sleep(time.Minute)
		}
	},
	"conformance": runConformanceClient,
}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && subprocessModes[os.Args[1]] != nil {
		subprocessModes[os.Args[1]]()
		return
	}
	// A test server keeps the sessions that it was made to forget.
	goleak.VerifyTestMain(m,
		goleak.IgnoreTopFunction("github.com/modelcontextprotocol/go-sdk/mcp.(*streamableServerConn).Read"))
}

func serveStdio(server *sdk.Server) { _ = server.Run(context.Background(), &sdk.StdioTransport{}) }

func newTextResult(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

// newServer lists its tools three to a page. Its "record" and "peek" record the
// call in a file, and then run injectFault, which by default exits. Its "hang"
// waits until it is cancelled, or the test is over.
func newServer(injectFault func(), testDone <-chan struct{}) *sdk.Server {
	if injectFault == nil {
		injectFault = func() { os.Exit(7) }
	}
	server := sdk.NewServer(&sdk.Implementation{
		Name: "test"}, &sdk.ServerOptions{PageSize: 3, Instructions: "Tools for tests. Use them all."})
	type handler func(context.Context, jsontree.Value) *sdk.CallToolResult
	add := func(name, schema string, hints *sdk.ToolAnnotations, handle handler) {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: stdjson.RawMessage(schema), Annotations: hints},
			func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return handle(ctx, jsontree.MustParse(string(req.Params.Arguments))), nil
			})
	}
	const anything = `{"type":"object"}`
	read := &sdk.ToolAnnotations{ReadOnlyHint: true}
	echo := func(_ context.Context, args jsontree.Value) *sdk.CallToolResult {
		result := newTextResult(args.GetRaw())
		result.StructuredContent = stdjson.RawMessage(args.GetRaw())
		return result
	}
	add("echo", anything, read, echo)
	add("list-issues", `{"type":"object","required":["repo"],"$defs":{"n":{"type":"integer","default":30}},
		"properties":{"repo":{"type":"string","x-mcp-header":"Repo"},"limit":{"$ref":"#/$defs/n"}}}`, read, echo)
	add("picture", anything, &sdk.ToolAnnotations{DestructiveHint: new(false)},
		func(context.Context, jsontree.Value) *sdk.CallToolResult {
			return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{
				&sdk.TextContent{Text: `a "b"`},
				&sdk.ImageContent{MIMEType: "image/png", Data: []byte("png")},
				&sdk.TextContent{Text: "c"},
			}}
		})
	record := func(_ context.Context, args jsontree.Value) *sdk.CallToolResult {
		file, _ := os.OpenFile(args.GetMember("file").GetText(), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		defer file.Close()
		fmt.Fprint(file, "x")
		if info, _ := file.Stat(); args.GetMember("fail").IsTrue() && info.Size() == 1 {
			injectFault()
		}
		return newTextResult("recorded")
	}
	add("record", anything, nil, record)
	add("peek", anything, read, record)
	add("hang", anything, nil, func(ctx context.Context, _ jsontree.Value) *sdk.CallToolResult {
		select {
		case <-ctx.Done():
		case <-testDone:
		}
		return newTextResult("late")
	})
	var barrier sync.WaitGroup
	barrier.Add(8)
	add("meet", anything, nil, func(ctx context.Context, args jsontree.Value) *sdk.CallToolResult {
		barrier.Done()
		barrier.Wait()
		return echo(ctx, args)
	})
	add("grow", anything, nil, func(context.Context, jsontree.Value) *sdk.CallToolResult {
		add("grown", anything, nil, echo)
		return newTextResult("")
	})
	add("huge", anything, read, func(context.Context, jsontree.Value) *sdk.CallToolResult {
		return newTextResult(strings.Repeat("x", maxMessageBytes))
	})
	add("env", anything, read, func(context.Context, jsontree.Value) *sdk.CallToolResult {
		return newTextResult(strings.Join(os.Environ(), "\n"))
	})
	add("pid", anything, read, func(context.Context, jsontree.Value) *sdk.CallToolResult {
		return newTextResult(fmt.Sprint(os.Getpid()))
	})
	return server
}

// serveOldest is a minimal server of the first revision: it exits on an unknown
// method, lists invalid tools, and never ends its list.
func serveOldest(cursor func(page int) string) {
	for lines, page := bufio.NewScanner(os.Stdin), 0; lines.Scan(); {
		request := jsontree.MustParse(lines.Text())
		var response string
		switch request.GetMember("method").GetText() {
		case "initialize":
			response = `"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},` +
				`"serverInfo":{"name":"old","version":"0"}}`
		case "notifications/initialized":
			continue
		case "tools/list":
			page++
			response = fmt.Sprintf(`"result":{"tools":[{"name":"same"},`+
				`{"name":"page%d","annotations":{"readOnlyHint":"true"}}],"nextCursor":%q}`, page, cursor(page))
		case "tools/call":
			response = `"result":{"content":[{"type":"hologram","id":9007199254740993}]}`
			if request.GetMember("params", "name").GetText() == "same" {
				response = `"error":{"code":-32602,"message":"not today"}`
			}
		default:
			os.Exit(1)
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.GetMember("id").GetRaw(), response)
	}
}
