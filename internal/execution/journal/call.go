package journal

import (
	"encoding/json/jsontext"

	"harbor/internal/catalog/paging"
	"harbor/internal/sandbox"
)

// CallSummary is what a client is told about one call.
type CallSummary struct {
	Index    int            `json:"i"`
	Method   string         `json:"method"`
	Endpoint string         `json:"endpoint"`
	Status   int            `json:"status,omitzero"`
	OK       *bool          `json:"ok,omitzero"`
	IDs      jsontext.Value `json:"ids,omitzero"`
	Error    string         `json:"error,omitzero"`
	Aborted  bool           `json:"aborted,omitzero"`
}

// CallState is all that a run keeps about a call, apart from its response.
type CallState struct {
	CallSummary
	IsWrite     bool `json:"write,omitzero"`
	Unsent      bool `json:"unsent,omitzero"`
	Replayed    bool `json:"replayed,omitzero"`
	Unprotected bool `json:"unprotected,omitzero"`
	Redacted    bool `json:"redacted,omitzero"`
	// Operation is the service and operation, if the call was resolved to one.
	Operation string `json:"operation,omitzero"`
	// Page is zero unless the response is a page of a list. IsListTruncated is set if maxItems ended the list there.
	Page            paging.Summary `json:"page,omitzero"`
	IsListTruncated bool           `json:"listTruncated,omitzero"`
	// Service and Identity are as in invoke.Call.
	Service  string `json:"service,omitzero"`
	Identity string `json:"identity,omitzero"`
}

// RecordedCall is a call that the run made before it was suspended or interrupted.
type RecordedCall struct {
	State CallState
	Event sandbox.Event
	// OutcomeUnknown is set for a write that may have been sent, and has no recorded response.
	OutcomeUnknown bool
}
