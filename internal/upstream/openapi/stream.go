package openapi

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"io"
	"math"
	"time"

	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
	"harbor/internal/upstream"
	"harbor/internal/upstream/openapi/spec"
)

// maxStreamMargin is the most of a run's remaining time that an open stream leaves to the script.
const maxStreamMargin = time.Second

func isEventStream(contentType string) bool {
	return schema.GetMediaTypeEssence(contentType) == "text/event-stream"
}

// isStream reports whether a body of contentType is made of records, and so may stay open.
func isStream(contentType string) bool {
	return isEventStream(contentType) || spec.IsJSONSequence(contentType)
}

// getStreamTimeout returns how long a stream may be read so that the script still receives it before the deadline
// of runContext.
func getStreamTimeout(runContext context.Context, req *upstream.Request,
	metadata upstream.RequestMetadata) time.Duration {
	if req.Write && metadata.WriteStreamTimeout > 0 {
		return metadata.WriteStreamTimeout
	}
	deadline, hasDeadline := runContext.Deadline()
	if !hasDeadline {
		return math.MaxInt64
	}
	remaining := time.Until(deadline)
	return remaining - min(remaining/4, maxStreamMargin)
}

// trimPartialRecord removes what follows the last complete event or line of a stream.
func trimPartialRecord(body []byte, contentType string) []byte {
	terminators := []string{"\n"}
	if isEventStream(contentType) {
		terminators = []string{"\n\n", "\n\r\n", "\r\r"}
	}
	end := 0
	for _, terminator := range terminators {
		if i := bytes.LastIndex(body, []byte(terminator)); i >= 0 {
			end = max(end, i+len(terminator))
		}
	}
	return body[:end]
}

// joinJSONSequence returns the JSON values in text as one array. With an error, it has those before the error.
func joinJSONSequence(text []byte) ([]byte, error) {
	const recordSeparator = "\x1e" // RFC 7464; it cannot occur inside a JSON value
	input := bytes.NewBuffer(bytes.ReplaceAll(text, []byte(recordSeparator), []byte("\n")))
	decoder := jsontext.NewDecoder(input, jsontree.Lenient)
	array := append(make([]byte, 0, len(text)+2), '[')
	for {
		value, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			return append(array, ']'), nil
		}
		if err != nil {
			return append(array, ']'), err
		}
		if len(array) > 1 {
			array = append(array, ',')
		}
		array = append(array, value...)
	}
}
