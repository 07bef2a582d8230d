package execution

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/apierror/wire"
	"harbor/internal/catalog/signature"
	"harbor/internal/invoke"
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
)

// The head of a call's event is
// {status?, headers?, tool?, content?, textContent?, truncated?, replayed?, error?, errors?, page?}.

// applyResult sets the state of c, and the event that its script will receive.
func (c *call) applyResult(result *invoke.Result, style signature.ResultStyle) {
	c.Replayed, c.Unprotected = result.Replayed, result.Unprotected
	switch {
	case result.Response != nil:
		c.applyResponse(result, style)
		if result.Err == nil {
			c.applyPaging()
		}
	case result.Preview != nil:
		c.applyPreview(result.Preview)
	default:
		c.applyError(result.Err)
	}
}

func (c *call) applyPreview(preview *invoke.Preview) {
	data, err := jsontree.ParseJSON([]byte(jsontree.MustEncode(preview)))
	if err != nil {
		c.applyError(apierror.New(apierror.InvalidArguments, "the request cannot be shown: %w", err).WithUnsent(true))
		return
	}
	c.OK, c.Unsent, c.Endpoint = new(true), true, c.Endpoint+" (dry run)"
	c.event = sandbox.Event{Head: jsontree.MustParse("{}"), Data: data}
}

func (c *call) applyError(err *apierror.Error) {
	failure := wire.NewFailure(err)
	c.OK, c.Unsent, c.hint = new(false), err.IsUnsent(), failure.Hint
	c.Error = string(failure.Code) + ": " + truncateText(failure.Message)
	c.event = sandbox.Event{Head: jsontree.MustParse(`{"error":` + jsontree.MustEncode(failure) + "}")}
}

func (c *call) applyResponse(result *invoke.Result, style signature.ResultStyle) {
	response := result.Response
	c.Status, c.OK, c.Redacted = response.Status, new(result.Err == nil), response.Redacted
	c.event.Data, c.event.Bytes = response.Data, response.Bytes

	head := strconv.AppendInt(append(make([]byte, 0, 256), `{"status":`...), int64(response.Status), 10)
	head = appendHeaders(append(head, `,"headers":`...), response.Header)
	isToolResult := response.Result.IsPresent()
	switch {
	case isToolResult && style == signature.ToolResult:
		head, c.event.Data = append(head, `,"tool":true`...), response.Result
	case hasMediaContent(response.Result):
		head = append(append(head, `,"content":`...), response.Result.GetMember("content").GetRaw()...)
	case isToolResult:
		head = append(append(head, `,"textContent":`...), encodeTextContent(response.Result, response.Data)...)
	}
	if response.Truncated {
		head = append(head, `,"truncated":true`...)
	}
	if result.Replayed {
		head = append(head, `,"replayed":true`...)
	}
	if result.Err != nil {
		failure, detail := wire.NewFailure(result.Err), extractErrorDetail(response.Data)
		if response.Errors.IsPresent() {
			detail = extractErrorDetail(response.Errors.GetByPointer("/0"))
		}
		if response.FailureReason != "" {
			detail = ": " + response.FailureReason
		} else {
			failure.Message += detail
		}
		failure.Headers = wire.SelectFailureHeaders(response.Header)
		c.Error = "the tool failed" + detail
		if !isToolResult || response.Status != http.StatusOK {
			failure.Status, c.Error = response.Status, invoke.FormatStatus(response.Status)+detail
		}
		if response.Errors.IsPresent() {
			c.Error = "GraphQL error" + detail
			head = append(append(head, `,"errors":`...), response.Errors.GetRaw()...)
		}
		head = append(append(head, `,"error":`...), jsontree.MustEncode(failure)...)
	} else if c.IsWrite {
		c.IDs = extractIDs(response.Data)
	}
	c.event.Head, _ = jsontree.ParseJSON(append(head, '}')) // it fails only if content exceeds the nesting limit
}

// extractErrorDetail returns the part of a failed response that gives the cause, after a colon.
func extractErrorDetail(data jsontree.Value) string {
	for _, candidate := range []jsontree.Value{
		data, data.GetMember("message"), data.GetMember("error", "message"), data.GetMember("detail"),
		data.GetMember("error"),
	} {
		if candidate.GetKind() == jsontree.String && candidate.GetText() != "" {
			return ": " + truncateText(candidate.GetText())
		}
	}
	if data.CountElements() > 0 {
		return ": " + truncateText(data.GetRaw())
	}
	return ""
}

func appendHeaders(out []byte, header http.Header) []byte {
	out = append(out, '{')
	for i, name := range slices.Sorted(maps.Keys(header)) {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(jsontree.AppendString(out, strings.ToLower(name)), ':')
		out = jsontree.AppendString(out, strings.Join(header[name], ", "))
	}
	return append(out, '}')
}

// encodeTextContent returns the content of toolResult, or true if that is one block with nothing but data as its text.
func encodeTextContent(toolResult, data jsontree.Value) string {
	content := toolResult.GetMember("content")
	block := content.GetByPointer("/0")
	if content.CountElements() == 1 && block.CountElements() == 2 && block.GetMember("text") == data {
		return "true"
	}
	return content.GetRaw()
}

func hasMediaContent(toolResult jsontree.Value) bool {
	for block := range toolResult.GetMember("content").IterateItems() {
		if block.GetMember("type").GetText() != "text" {
			return true
		}
	}
	return false
}
