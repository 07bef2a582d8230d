package mcp

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/server/httpapi"
	"harbor/internal/toolset"
)

// The SDK builds a session for each stateless request and decodes the message several times, which costs more
// than a short script does (BenchmarkCall). The fast path in this file therefore serves a simple tools/call.
// The SDK serves every other message, and every protocol error.

// revisionStateless is the first revision with no handshake: each request describes its client.
const revisionStateless = "2026-07-28"

// handshakeRevisions are the earlier ones, and "" for a client that names none.
var handshakeRevisions = []string{"", "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"}

var (
	strictJSON = json.RejectUnknownMembers(true)
	// lenientJSON replaces invalid UTF-8, which a client could reject.
	lenientJSON = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
)

// fastPathMessage is a tools/call or a notifications/cancelled with no other members than these.
type fastPathMessage struct {
	JSONRPC string `json:"jsonrpc"`
	ID      any    `json:"id"`
	Method  string `json:"method"`
	Params  struct {
		Meta      jsontext.Value `json:"_meta"`
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
		RequestID any            `json:"requestId"`
		Reason    string         `json:"reason"`
	} `json:"params"`
}

type fastPathMeta struct {
	Revision     string                  `json:"io.modelcontextprotocol/protocolVersion"`
	Client       *sdk.Implementation     `json:"io.modelcontextprotocol/clientInfo"`
	Capabilities *sdk.ClientCapabilities `json:"io.modelcontextprotocol/clientCapabilities"`
	Traceparent  string                  `json:"traceparent"`
	Tracestate   string                  `json:"tracestate"`
}

type fastPathResponse struct {
	JSONRPC string `json:"jsonrpc"`
	ID      any    `json:"id"`
	Result  struct {
		Meta struct {
			Server *sdk.Implementation `json:"io.modelcontextprotocol/serverInfo"`
		} `json:"_meta,omitzero"`
		Content    []any          `json:"content"`
		Structured jsontext.Value `json:"structuredContent,omitzero"`
		IsError    bool           `json:"isError,omitzero"`
		Type       string         `json:"resultType,omitzero"`
	} `json:"result"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// serveFastPath reports whether it wrote a response.
func (x *exchange) serveFastPath(w http.ResponseWriter, body []byte) bool {
	var msg fastPathMessage
	if x.request.Method != http.MethodPost || json.Unmarshal(body, &msg, strictJSON) != nil || msg.JSONRPC != "2.0" {
		return false
	}
	if id, ok := parseRequestID(msg.Params.RequestID); ok && msg.Method == "notifications/cancelled" {
		x.endpoint.activeCalls.cancelCall(x.getCallKey(id))
		return false
	}
	id, ok := parseRequestID(msg.ID)
	if !ok || msg.Method != "tools/call" || !x.endpoint.toolNames[msg.Params.Name] {
		return false
	}
	var meta fastPathMeta
	if len(msg.Params.Meta) > 0 && json.Unmarshal(msg.Params.Meta, &meta) != nil {
		return false
	}
	if !hasFastPathHeaders(x.request.Header, &msg, &meta) ||
		supportsURLElicitation(meta.Capabilities) && x.view.CanRequireApproval() {
		return false
	}
	result := x.callTool(id, msg.Params.Name, msg.Params.Arguments, meta.Traceparent, meta.Tracestate)
	x.writeResult(w, id, meta.Revision, result)
	return true
}

// parseRequestID accepts a string, or an integer that a float64 represents exactly.
func parseRequestID(value any) (jsonrpc.ID, bool) {
	if n, ok := value.(float64); ok && (n != math.Trunc(n) || math.Abs(n) >= 1<<53) {
		return jsonrpc.ID{}, false
	}
	id, err := jsonrpc.MakeID(value)
	return id, err == nil && id.IsValid()
}

func hasFastPathHeaders(h http.Header, msg *fastPathMessage, meta *fastPathMeta) bool {
	hasValue := func(key, expected string) bool { return len(h[key]) == 1 && h[key][0] == expected }
	const revision = "Mcp-Protocol-Version"
	isJSON := hasValue("Content-Type", typeJSON) || hasValue("Content-Type", typeJSON+"; charset=utf-8")
	if !isJSON || h["Last-Event-Id"] != nil {
		return false
	}
	if meta.Revision == "" {
		return len(h[revision]) <= 1 && slices.Contains(handshakeRevisions, h.Get(revision))
	}
	return meta.Revision == revisionStateless && meta.Capabilities != nil &&
		hasValue(revision, meta.Revision) && hasValue("Mcp-Method", msg.Method) && hasValue("Mcp-Name", msg.Params.Name)
}

func (x *exchange) writeResult(w http.ResponseWriter, id jsonrpc.ID, revision string, result *toolset.Result) {
	response := fastPathResponse{JSONRPC: "2.0", ID: id.Raw()}
	response.Result.Structured, response.Result.IsError = result.Structured, result.IsError
	response.Result.Content = listContentBlocks(result,
		func(text string) any { return &textBlock{"text", text} },
		func(block jsontext.Value) any { return block })
	if revision == revisionStateless {
		response.Result.Type, response.Result.Meta.Server = "complete", x.endpoint.info
	}

	contentType, before, after := typeJSON, "", ""
	if x.useEventStream {
		contentType, before, after = typeEvents, "event: message\ndata: ", "\n\n"
	}
	var out bytes.Buffer
	out.Grow(256 + (len(result.Text)+len(result.Notes))*5/4 + len(result.Structured))
	out.WriteString(before)
	if err := json.MarshalWrite(&out, &response, lenientJSON); err != nil {
		x.endpoint.opts.Log.Error("a result could not be encoded", "error", err)
		httpapi.WriteProblem(w, http.StatusInternalServerError, httpapi.Problem{
			Reason: "The call ran, but its result could not be encoded.",
		})
		return
	}
	out.WriteString(after)

	h := w.Header()
	h.Set("Content-Type", contentType)
	h.Set("Cache-Control", "no-cache, no-transform")
	h.Set("Content-Length", strconv.Itoa(out.Len()))
	_, _ = w.Write(out.Bytes()) // It fails only if the client has disconnected.
}
