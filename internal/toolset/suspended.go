package toolset

import (
	"encoding/json/jsontext"
	"time"
	"unicode/utf8"

	"harbor/internal/apierror"
	"harbor/internal/execution/approval"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/invoke/grant"
)

// maxQuotedBodyBytes is the largest body that a result repeats to the model that wrote it.
const maxQuotedBodyBytes = 1024

// suspendedResult keeps what WithConsoleURL needs to format a result again.
type suspendedResult struct {
	approval *approval.Approval
	notes    string
	format   resultFormat
}

// approvalJSON is an approval as its requester sees it.
type approvalJSON struct {
	ID        string             `json:"id"`
	URL       string             `json:"url"`
	ExpiresAt string             `json:"expiresAt"`
	Calls     []approvalCallJSON `json:"calls"`
	Rules     []apierror.Rule    `json:"rules"`
}

type approvalCallJSON struct {
	Service   string `json:"service"`
	Operation string `json:"operation,omitzero"`
	Method    string `json:"method"`
	URL       string `json:"url"`
	Body      any    `json:"body,omitzero"`
	BodyBytes int    `json:"bodyBytes,omitzero"`
}

func newSuspendedResult(c *checkpoint.Checkpoint) *Result {
	pending := approval.FromCheckpoint(c)
	result := formatApproval(pending, "")
	result.suspended = &suspendedResult{approval: pending}
	result.Notes = "Give the user the approval's url and wait. " +
		"Once they have decided, send the resume text as this tool's whole code."
	return result
}

// NeedsConsoleURL reports whether r has a link to the console that is only a path.
func (r *Result) NeedsConsoleURL() bool { return r.suspended != nil }

// WithConsoleURL returns a result that NeedsConsoleURL with consoleURL in front of its link.
// Only a front end knows where the console is served, and over stdio it starts one only then.
func (r *Result) WithConsoleURL(consoleURL string) *Result {
	result := formatApproval(r.suspended.approval, consoleURL)
	result.Notes, result.Content = r.suspended.notes, r.Content
	r.suspended.format.finalizeResult(result)
	return result
}

func formatApproval(pending *approval.Approval, consoleURL string) *Result {
	shown := approvalJSON{
		ID: pending.ID, URL: consoleURL + pending.URL, Rules: pending.Rules,
		ExpiresAt: pending.ExpiresAt.UTC().Format(time.RFC3339),
	}
	for _, call := range pending.Calls {
		shown.Calls = append(shown.Calls, formatApprovalCall(call))
	}
	result := newJSONResult(struct {
		Status   string         `json:"status"`
		Approval approvalJSON   `json:"approval"`
		Resume   string         `json:"resume"`
		Progress jsontext.Value `json:"progress,omitzero"`
	}{"needs_approval", shown, checkpoint.FormatResumeScript(pending.ID), pending.Progress})
	result.ApprovalURL = shown.URL
	return result.withTruncationHint("The approval's url shows every request. " + progressTruncationHint)
}

func formatApprovalCall(call grant.Call) approvalCallJSON {
	shown := approvalCallJSON{Service: call.Service, Operation: call.Operation, Method: call.Method, URL: call.URL}
	switch {
	case len(call.Body) == 0 || len(call.Body) > maxQuotedBodyBytes || !utf8.Valid(call.Body):
		shown.BodyBytes = len(call.Body)
	case jsontext.Value(call.Body).IsValid():
		shown.Body = jsontext.Value(call.Body)
	default:
		shown.Body = string(call.Body)
	}
	return shown
}
