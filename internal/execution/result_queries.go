package execution

import (
	"context"
	"encoding/base64"
	"strings"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/execution/results"
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
)

// The topics of toolset/js/results.js and scripts.js. They are queries, so a replay gets the recorded response,
// and neither saves again nor reads another value.
const (
	topicSaveResult   = "saveResult"
	topicGetResult    = "getResult"
	topicListResults  = "listResults"
	topicDeleteResult = "deleteResult"
	topicScript       = "script"
)

// resultLink is a stored result as a script sees it.
type resultLink struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	SizeBytes int    `json:"size"`
	URL       string `json:"url"`
	ExpiresAt string `json:"expiresAt"`
}

func (r *run) newResultLink(m results.Metadata) resultLink {
	return resultLink{m.ID, m.Name, m.SizeBytes, r.results.FormatURL(m.ID), m.ExpiresAt.Format(time.RFC3339)}
}

func (r *run) answerResultQuery(message sandbox.Message) (any, error) {
	// The response is journaled, so the run's deadline must not turn a stored value into a recorded failure.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), results.RequestTimeout)
	defer cancel()
	principalID := r.View.Principal.ID
	switch message.Topic {
	case topicSaveResult:
		value, err := decodeResultValue(message.Body)
		if err != nil {
			return nil, apierror.New(apierror.InvalidArguments, "the value cannot be saved: %w", err)
		}
		metadata, err := r.results.SavePinnedResult(ctx, principalID, message.Name, value)
		return r.newResultLink(metadata), err
	case topicGetResult:
		result, err := r.results.GetResult(ctx, principalID, message.Name)
		if err != nil {
			return nil, err
		}
		return encodeResultValue(result.Value), nil
	case topicDeleteResult:
		err := r.results.DeleteResult(ctx, principalID, message.Name)
		if apierror.GetKind(err) == apierror.UnknownResult {
			return false, nil
		}
		return true, err
	default:
		entries, err := r.results.ListResults(ctx, principalID)
		links := make([]resultLink, len(entries))
		for i, metadata := range entries {
			links[i] = r.newResultLink(metadata)
		}
		return links, err
	}
}

// decodeResultValue reads a format, a colon, and the data, which is base64 for bytes.
func decodeResultValue(body string) (value results.Value, err error) {
	format, data, _ := strings.Cut(body, ":")
	switch value.Format = results.Format(format); value.Format {
	case results.Bytes:
		value.Data, err = base64.StdEncoding.DecodeString(data)
	case results.JSON:
		value.Data = []byte(data)
		_, err = jsontree.ParseJSON(value.Data)
	default:
		value = results.Value{Format: results.Text, Data: []byte(data)}
	}
	return value, err
}

func encodeResultValue(value results.Value) any {
	if value.Format == results.Bytes {
		return value
	}
	return map[string]string{"format": string(value.Format), "data": string(value.Data)}
}
