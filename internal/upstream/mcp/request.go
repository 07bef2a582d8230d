package mcp

import (
	"cmp"
	"context"
	stdjson "encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/jsontree"
)

// The JSON-RPC methods that Harbor sends or intercepts.
const (
	methodDiscover      = "server/discover"
	methodListen        = "subscriptions/listen"
	methodPing          = "ping"
	methodListTools     = "tools/list"
	methodCallTool      = "tools/call"
	methodListResources = "resources/list"
	methodListTemplates = "resources/templates/list"
	methodReadResource  = "resources/read"
	methodListPrompts   = "prompts/list"
	methodGetPrompt     = "prompts/get"
	methodGetTask       = "tasks/get"
	methodGetTaskResult = "tasks/result"
	methodCancelTask    = "tasks/cancel"
	// methodPassthrough is never sent: the middleware substitutes the exchange's method. The SDK's typed functions
	// would serve cached results, which the transport cannot record.
	methodPassthrough = "harbor/passthrough"
)

// rawParams maps the names of a request's parameters to their JSON text.
type rawParams map[string]string

// rpcRequest is one JSON-RPC request.
type rpcRequest struct {
	method string
	// params take precedence over those that the SDK encodes.
	params  rawParams
	meta    sdk.Meta
	header  http.Header
	isWrite bool
}

// rpcOutcome is a JSON-RPC response before redaction, or else the reason that none came.
type rpcOutcome struct {
	response jsontree.Value
	err      error
	// wasSent is set if the server may have acted on the request.
	wasSent bool
	// hasTask is set if the server created a task, so that the request must not be sent again.
	hasTask bool
}

func (o rpcOutcome) getResult() jsontree.Value { return o.response.GetMember("result") }

func (o rpcOutcome) getRPCError() jsontree.Value {
	if failure := o.response.GetMember("error"); failure.GetKind() == jsontree.Object {
		return failure
	}
	return jsontree.Value{}
}

func (o rpcOutcome) isMethodNotFound() bool {
	return o.getRPCError().GetMember("code").GetText() == "-32601"
}

var errInvalidResponse = errors.New("its response is neither a result nor an error")

// recordExchange calls send, which must make request through the SDK with the context that it is given.
func recordExchange(ctx context.Context, request rpcRequest, send func(context.Context) error) rpcOutcome {
	exchange := newExchange(ctx, request)
	err := send(exchange.ctx)
	outcome := rpcOutcome{response: exchange.getResponse(), wasSent: exchange.wasSent()}
	if exchange.isTooLarge.Load() {
		err = errTooLarge
	}
	if !outcome.response.IsPresent() {
		outcome.err = cmp.Or(err, errInvalidResponse)
	}
	return outcome
}

// sendRPC sends a request that needs none of the SDK's method-specific logic.
func (s *session) sendRPC(ctx context.Context, request rpcRequest) rpcOutcome {
	return recordExchange(ctx, request, func(ctx context.Context) error {
		_, err := sdk.CallCustomMethod[*sdk.ParamsBase, *sdk.ResultBase](ctx, s.client, methodPassthrough,
			&sdk.ParamsBase{Meta: request.meta})
		return err
	})
}

// registerCustomMethods lets client send the methods that the SDK lacks.
func registerCustomMethods(client *sdk.Client) (err error) {
	for _, method := range []string{methodPassthrough, methodGetTask, methodGetTaskResult, methodCancelTask} {
		err = errors.Join(err, sdk.AddSendingCustomMethod[*sdk.ParamsBase, *sdk.ResultBase](client, method))
	}
	return err
}

// applyExchange is SDK middleware that applies the method and params of the context's exchange.
func applyExchange(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		exchange := getExchange(ctx)
		if exchange == nil && method == methodPassthrough {
			return nil, context.Cause(ctx) // getExchange ignores an exchange whose context has ended.
		}
		if exchange == nil {
			return next(ctx, method, req)
		}
		if method != exchange.method && method != methodPassthrough {
			// The SDK lists tools in the middle of a call, and that response is not the call's.
			return next(context.WithValue(ctx, exchangeKey{}, nil), method, req)
		}
		if client, ok := req.GetSession().(*sdk.ClientSession); ok && len(exchange.params) > 0 {
			params := mergedParams{req.GetParams(), exchange.params}
			req = &sdk.ClientRequest[sdk.Params]{Session: client, Params: params}
		}
		result, err := next(ctx, exchange.method, req)
		if method == methodPassthrough {
			return &sdk.ResultBase{}, err
		}
		return result, err
	}
}

// mergedParams adds what the SDK's types cannot express, such as an empty cursor or a task.
type mergedParams struct {
	sdk.Params
	overrides rawParams
}

// MarshalJSON implements json.Marshaler.
func (p mergedParams) MarshalJSON() ([]byte, error) {
	text, err := stdjson.Marshal(p.Params)
	if err != nil {
		return nil, err
	}
	encoded, err := jsontree.ParseJSON(text)
	if err != nil {
		return nil, err
	}
	var merged jsontree.ObjectBuilder
	for key, value := range encoded.IterateMembers() {
		if _, isOverridden := p.overrides[key]; !isOverridden {
			merged.AddMember(key, value.GetRaw())
		}
	}
	for _, key := range slices.Sorted(maps.Keys(p.overrides)) {
		merged.AddMember(key, p.overrides[key])
	}
	return []byte(merged.String()), nil
}
