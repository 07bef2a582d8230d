package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"harbor/internal/jsontree"
	"harbor/internal/redact"
	"harbor/internal/upstream"
)

// buildResponse converts the response or HTTP rejection in outcome, without the server's secrets.
func (s *Upstream) buildResponse(
	current *session, req *upstream.Request, outcome rpcOutcome, isSessionLost bool,
) (*upstream.Response, error) {
	note := ""
	if isSessionLost {
		note = ". The server had lost the session; the next call uses a new one"
	}
	if rejection, ok := errors.AsType[*statusError](outcome.err); ok {
		message := fmt.Sprintf("the MCP server %q failed the call: %v%s", s.Config.Name,
			current.sanitizeError(rejection), note)
		response := newFailedResponse(message, rejection.rpcError)
		response.Status, response.Redacted = rejection.status, redact.ContainsMarker([]byte(response.Result.GetRaw()))
		if rejection.retryAfter > 0 {
			seconds := int64(math.Ceil(rejection.retryAfter.Seconds()))
			response.Header = http.Header{"Retry-After": {strconv.FormatInt(seconds, 10)}}
		}
		return response, nil
	}
	redactor := current.transport.getRedactor()
	message := convertBuiltinResult(builtinMethods[req.Operation], outcome.response)
	if hasSecretInMedia(message.GetMember("result"), redactor) {
		failure := s.newCallError(req, true, upstream.ErrSecretInBinary)
		if !req.Write {
			failure = failure.WithHint(upstream.SecretInBinaryHint).WithRetryable(false)
		}
		return nil, failure
	}
	message, redacted := redactMessage(message, redactor)
	response := s.convertResponse(message, note)
	response.Redacted = redacted
	return response, nil
}

// convertBuiltinResult gives the response to a built-in operation's method the shape of a tool's response.
func convertBuiltinResult(method string, response jsontree.Value) jsontree.Value {
	result := response.GetMember("result")
	if method == "" || !result.IsPresent() || isInputRequired(result) {
		return response
	}
	var member string
	switch method {
	case methodReadResource:
		member = `"content":[` + strings.Join(convertResourceContents(result.GetMember("contents")), ",") + "]"
	case methodGetPrompt:
		member = `"content":[` + strings.Join(convertPromptMessages(result.GetMember("messages")), ",") + "]"
	default:
		member = `"structuredContent":` + result.GetRaw()
	}
	converted, err := jsontree.ParseJSON([]byte(`{"result":{` + member + "}}"))
	if err != nil {
		return jsontree.MustParse(`{"error":{"code":-32603,"message":"the result is nested too deeply"}}`)
	}
	return converted
}

func isInputRequired(result jsontree.Value) bool {
	return result.GetMember("resultType").GetText() == "input_required"
}

// convertResponse reads a JSON-RPC response to tools/call. note is appended to an error's message.
func (s *Upstream) convertResponse(response jsontree.Value, note string) *upstream.Response {
	if failure := response.GetMember("error"); failure.GetKind() == jsontree.Object {
		message := fmt.Sprintf("the MCP server %q responded with error %s: %s", s.Config.Name,
			failure.GetMember("code").GetText(), failure.GetMember("message").GetText())
		for elicitation := range failure.GetMember("data", "elicitations").IterateItems() {
			message += describeElicitation(elicitation)
		}
		return newFailedResponse(message+note, failure)
	}
	result := response.GetMember("result")
	if isInputRequired(result) {
		return s.newInputRequiredResponse(result.GetMember("inputRequests"))
	}
	return newToolResponse(result.GetMember("content"), result.GetMember("structuredContent"),
		result.GetMember("isError").IsTrue())
}

// newInputRequiredResponse is the failure of a call that the server will not complete without responses to requests.
func (s *Upstream) newInputRequiredResponse(requests jsontree.Value) *upstream.Response {
	if requests.CountElements() == 0 {
		return newFailedResponse(fmt.Sprintf("the MCP server %q deferred the call, and did not complete it; "+
			"call it again later", s.Config.Name), jsontree.Value{})
	}
	message := fmt.Sprintf("the MCP server %q needs input to complete the call", s.Config.Name)
	for _, request := range requests.IterateMembers() {
		message += cmp.Or(describeElicitation(request.GetMember("params")),
			": "+request.GetMember("method").GetText())
	}
	return newDetailedFailure(message, `"inputRequests":`+requests.GetRaw())
}

// describeElicitation returns the question and URL in an elicitation's params after a colon, or "".
func describeElicitation(params jsontree.Value) string {
	text := strings.TrimSpace(params.GetMember("message").GetText() + " " + params.GetMember("url").GetText())
	if text == "" {
		return ""
	}
	return ": " + text
}

// newFailedResponse is a failure with message, and with the code and data of rpcError if that has data.
func newFailedResponse(message string, rpcError jsontree.Value) *upstream.Response {
	if data := rpcError.GetMember("data"); data.GetKind() > jsontree.Null {
		code := cmp.Or(rpcError.GetMember("code").GetRaw(), "null")
		return newDetailedFailure(message, `"code":`+code+`,"data":`+data.GetRaw())
	}
	return newToolResponse(newTextContent(message), jsontree.Value{}, true)
}

// newDetailedFailure is a failure whose structuredContent has message and members, which is JSON text.
func newDetailedFailure(message, members string) *upstream.Response {
	details, _ := jsontree.ParseJSON([]byte(`{"message":` + jsontree.MustEncode(message) + "," + members + "}"))
	return newToolResponse(newTextContent(message), details, true)
}

func newTextContent(text string) jsontree.Value {
	return jsontree.MustParse(string(jsontree.AppendString([]byte(`[{"type":"text","text":`), text)) + "}]")
}

// newToolResponse puts the parts of a result in one fixed shape, without decoding them.
func newToolResponse(content, structured jsontree.Value, failed bool) *upstream.Response {
	blocks, member := "[]", ""
	if content.GetKind() == jsontree.Array {
		blocks = content.GetRaw()
	}
	if structured.IsPresent() {
		member = `,"structuredContent":`
	}
	text := make([]byte, 0, len(blocks)+len(structured.GetRaw())+64)
	text = fmt.Appendf(text, `{"content":%s%s%s,"isError":%t}`, blocks, member, structured.GetRaw(), failed)
	result, _ := jsontree.ParseJSON(text) // made of parts that parsed, and less deeply nested
	response := &upstream.Response{
		Status: http.StatusOK, Failed: failed, Result: result, Data: result.GetMember("structuredContent"),
	}
	if response.Data.GetKind() <= jsontree.Null {
		response.Data = joinTextBlocks(result.GetMember("content"))
	}
	return response
}

// joinTextBlocks joins the text blocks, one to a line.
func joinTextBlocks(content jsontree.Value) jsontree.Value {
	var texts []string
	var last jsontree.Value
	for block := range content.IterateItems() {
		text := block.GetMember("text")
		if block.GetMember("type").GetText() == "text" && text.GetKind() == jsontree.String {
			raw := text.GetRaw()
			texts, last = append(texts, raw[1:len(raw)-1]), text
		}
	}
	if len(texts) == 1 {
		return last
	}
	return jsontree.MustParse(`"` + strings.Join(texts, `\n`) + `"`)
}
