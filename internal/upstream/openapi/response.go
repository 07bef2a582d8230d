package openapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
	"harbor/internal/redact"
	"harbor/internal/upstream"
	"harbor/internal/upstream/openapi/spec"
)

var (
	jsonNull = jsontree.MustParse("null")

	errTruncatedJSON = errors.New("its JSON ends early")
)

// readResponse reads, decodes and redacts the response to req, and closes its body. ctx is the attempt's.
func (s *Upstream) readResponse(
	ctx context.Context, req *upstream.Request, response *http.Response, redactor redact.Redactor,
) (*upstream.Response, error) {
	defer response.Body.Close()
	result := &upstream.Response{
		Status: response.StatusCode, Failed: response.StatusCode/100 != 2, Header: response.Header,
	}
	contentType := response.Header.Get("Content-Type")
	body, isDecompressed, err := s.readBody(response)
	if err != nil {
		isStillOpen := errors.Is(context.Cause(ctx), errTimeout)
		if body = trimPartialRecord(body, contentType); !isStream(contentType) || !isDecompressed ||
			!isStillOpen && (len(body) == 0 || !isEventStream(contentType)) {
			return nil, err
		}
		result.Truncated = true
	}
	text, isText := []byte(nil), false
	if isDecompressed {
		text, isText = decodeText(body, contentType)
	}
	if isText {
		text, result.Redacted = redactor.Redact(text)
		result.Data, err = parseText(text, contentType)
		// A write has taken effect whatever its body, and a range is incomplete by request.
		if err != nil && !req.Write && !result.Failed && result.Status != http.StatusPartialContent {
			if errors.Is(err, io.ErrUnexpectedEOF) {
				return nil, errTruncatedJSON
			}
			result.Failed, result.FailureReason = true, "its JSON is malformed"
		}
	} else if result.Bytes = body; redactor.ContainsSecret(body) {
		return nil, upstream.ErrSecretInBinary
	}
	delete(result.Header, "Set-Cookie")
	result.Redacted = redactor.RedactHeader(result.Header) || result.Redacted
	return result, nil
}

// readBody returns the body without its Content-Encoding, or else as it was received, with isDecompressed false.
// With an error, it returns the part that was read.
func (s *Upstream) readBody(response *http.Response) (body []byte, isDecompressed bool, err error) {
	limit := int64(s.api.MaxResponseBytes)
	body, err = readLimitedBody(response, limit)
	codings := response.Header["Content-Encoding"]
	if len(codings) == 0 || len(body) == 0 {
		return body, true, err
	}
	output, decompressErr := decompressBody(body, strings.Join(codings, ","), limit)
	if decompressErr != nil && !isTruncatedOutput(output, decompressErr) {
		return body, false, err
	}
	delete(response.Header, "Content-Encoding")
	delete(response.Header, "Content-Length")
	if err == nil && decompressErr != nil {
		err = fmt.Errorf("its compressed body is incomplete: %w", decompressErr)
	}
	return output, true, err
}

// readLimitedBody allocates the body once, at its size.
func readLimitedBody(response *http.Response, limit int64) ([]byte, error) {
	switch size := response.ContentLength; {
	case response.Body == http.NoBody:
		return nil, nil
	case size > limit:
		return nil, upstream.ErrTooLarge
	case size >= 0:
		body := make([]byte, size)
		byteCount, err := io.ReadFull(response.Body, body)
		return body[:byteCount], err
	}
	return readWithinLimit(response.Body, limit)
}

// bodyBuffers are reused for bodies of unknown size.
var bodyBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// readWithinLimit reads up to limit bytes. With an error, it returns the part that was read.
func readWithinLimit(reader io.Reader, limit int64) ([]byte, error) {
	buffer := bodyBuffers.Get().(*bytes.Buffer)
	defer bodyBuffers.Put(buffer)
	buffer.Reset()
	byteCount, err := buffer.ReadFrom(io.LimitReader(reader, limit+1))
	if byteCount > limit {
		buffer.Truncate(int(limit))
		err = cmp.Or(err, upstream.ErrTooLarge)
	}
	return bytes.Clone(buffer.Bytes()), err
}

// parseText returns JSON as its value, a JSON sequence as an array, other text as a string, and an empty body as
// null. If text is declared as JSON and begins like it, but is invalid, the string comes with the syntax error.
func parseText(text []byte, contentType string) (data jsontree.Value, syntaxErr error) {
	switch isJSON := schema.GetFormat(contentType) == schema.JSON; {
	case spec.IsJSONSequence(contentType):
		var array []byte
		if array, syntaxErr = joinJSONSequence(text); syntaxErr == nil {
			if data, syntaxErr = jsontree.ParseJSON(array); syntaxErr == nil {
				return data, nil
			}
		}
	case len(text) == 0 && !isEventStream(contentType):
		return jsonNull, nil
	case isJSON || contentType == "":
		if parsed, err := jsontree.ParseJSON(text); err == nil {
			return parsed, nil
		}
		trimmed := bytes.TrimSpace(text)
		if len(trimmed) == 0 {
			return jsonNull, nil
		}
		if isJSON && strings.IndexByte(`{["`, trimmed[0]) >= 0 {
			_, syntaxErr = joinJSONSequence(trimmed) // Concatenated documents stay text.
		}
	}
	quoted := jsontree.AppendString(make([]byte, 0, len(text)+len(text)/8+2), string(text))
	data, _ = jsontree.ParseJSON(quoted) // a quoted string is valid JSON
	return data, syntaxErr
}
