// Package mcp serves MCP over Streamable HTTP and stdio. It authenticates each request, and then
// calls the toolset.
package mcp

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/apierror"
	"harbor/internal/service"
	"harbor/internal/telemetry"
	"harbor/internal/toolset"
)

// maxMessageBytes bounds one message from a client, on either transport.
const maxMessageBytes = 4 << 20

// Toolset is the fixed set of tools that a server offers. It must be safe for concurrent use.
type Toolset interface {
	ListTools() []toolset.Tool
	GetInstructions() string
	CallTool(ctx context.Context, view *service.View, tool string, args []byte) *toolset.Result
}

// ConsoleLocator returns the origin of approval links. It is called only when a result has such a link.
type ConsoleLocator interface {
	GetConsoleURL() string
}

// FixedConsoleURL locates a console whose origin is known in advance.
type FixedConsoleURL string

// GetConsoleURL returns u.
func (u FixedConsoleURL) GetConsoleURL() string { return string(u) }

// Options are a server's dependencies. All but Resource are required.
type Options struct {
	Version       string
	Authenticator Authenticator
	Resource      ProtectedResource
	Toolset       Toolset
	Console       ConsoleLocator
	Telemetry     *telemetry.Telemetry
	Log           *slog.Logger
}

// Server offers a toolset to any number of clients. It keeps no sessions.
type Server struct {
	opts      Options
	info      *sdk.Implementation
	sdkServer *sdk.Server
	toolNames map[string]bool
}

// NewServer returns a server. It does not wait for the services to load.
func NewServer(opts Options) *Server {
	s := &Server{
		opts: opts, info: &sdk.Implementation{Name: "harbor", Version: opts.Version}, toolNames: map[string]bool{},
	}
	s.sdkServer = sdk.NewServer(s.info, &sdk.ServerOptions{
		Instructions: opts.Toolset.GetInstructions(),
		// The list never changes, so clients need not listen for that.
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
		SetCacheable: func(_ context.Context, _ sdk.Request, c *sdk.Cacheable) { c.CacheScope = "private" },
	})
	for _, tool := range opts.Toolset.ListTools() {
		listed := &sdk.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema}
		if tool.ReadOnly {
			listed.Annotations = &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true}
		}
		s.sdkServer.AddTool(listed, s.handleTool)
		s.toolNames[tool.Name] = true
	}
	s.sdkServer.AddReceivingMiddleware(s.explainUnknownTool, rejectUndeclaredMethods)
	return s
}

// rejectUndeclaredMethods keeps the SDK from serving capabilities that the server does not declare.
func rejectUndeclaredMethods(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		if strings.HasPrefix(method, "prompts/") || strings.HasPrefix(method, "resources/") {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this server has only tools"}
		}
		return next(ctx, method, req)
	}
}

func (s *Server) explainUnknownTool(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		call, ok := req.(*sdk.CallToolRequest)
		if !ok || call.Params == nil || s.toolNames[call.Params.Name] {
			return next(ctx, method, req)
		}
		names := strings.Join(slices.Sorted(maps.Keys(s.toolNames)), ", ")
		return nil, &jsonrpc.Error{
			Code:    jsonrpc.CodeInvalidParams,
			Message: fmt.Sprintf("unknown tool %.100q; the tools are %s", call.Params.Name, names),
		}
	}
}

// handleTool is a tool call as the SDK delivers it, from either transport.
func (s *Server) handleTool(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	params := req.Params
	if params.RequestState != "" {
		return decodeRequestState(params.RequestState)
	}
	traceparent, _ := params.Meta["traceparent"].(string)
	tracestate, _ := params.Meta["tracestate"].(string)

	var result *toolset.Result
	if x, overHTTP := ctx.Value(exchangeKey{}).(*exchange); overHTTP {
		result = x.callTool(req.GetID(), params.Name, params.Arguments, traceparent, tracestate)
	} else {
		ctx := s.opts.Telemetry.WithRequest(ctx,
			telemetry.RequestInfo{ID: req.GetID().Raw(), ProtocolVersion: req.ProtocolVersion()})
		result = s.CallLocalTool(telemetry.WithParentTrace(ctx, traceparent, tracestate), params.Name, params.Arguments)
	}
	if result.ApprovalURL != "" && supportsURLElicitation(req.ClientCapabilities()) {
		return elicitApprovalURL(ctx, req, result)
	}
	return toSDKResult(result), nil
}

// CallLocalTool runs a tool for the local user. Each call has a view of its own, so
// that a long-lived client sees reloads.
func (s *Server) CallLocalTool(ctx context.Context, tool string, args []byte) *toolset.Result {
	view, release, err := s.opts.Authenticator.AuthenticateLocalUser(ctx)
	if err != nil {
		if kind := apierror.GetKind(err); kind != 0 {
			s.opts.Telemetry.RecordRejection("local", kind)
		}
		return toolset.NewFailureResult(err)
	}
	defer release()
	return s.callToolset(ctx, view, tool, args)
}

// callToolset is the one entry to the toolset. It recovers from panics, because the SDK runs handlers on its own
// goroutines, where a panic would terminate the process.
func (s *Server) callToolset(
	ctx context.Context, view *service.View, tool string, args []byte,
) (result *toolset.Result) {
	defer func() {
		if p := recover(); p != nil {
			s.opts.Log.Error("a tool call panicked",
				"tool", tool, "caller", view.Principal.ID, "panic", p, "stack", string(debug.Stack()))
			err := apierror.New(apierror.OutcomeUnknown, "The gateway failed while running this call").
				WithHint("Check whether its writes happened before repeating them; the gateway's log has the cause.")
			result = toolset.NewFailureResult(err)
		}
	}()
	if result = s.opts.Toolset.CallTool(ctx, view, tool, args); result.NeedsConsoleURL() {
		result = result.WithConsoleURL(s.opts.Console.GetConsoleURL())
	}
	if result.HasDownloadPath() {
		result.AddDownloadOrigin(s.opts.Console.GetConsoleURL())
	}
	return result
}
