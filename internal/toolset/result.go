package toolset

import (
	"encoding/json/jsontext"
	"fmt"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/apierror/wire"
	"harbor/internal/catalog/signature"
	"harbor/internal/execution"
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
	"harbor/internal/telemetry"
	"harbor/internal/textutil"
)

// Result is what a tool call answers. A resumed run's result is stored in this form.
type Result struct {
	// Text is the first text block, and Notes the second, if there is one.
	Text  string `json:"text"`
	Notes string `json:"notes,omitzero"`
	// Content holds further MCP content blocks.
	Content    []jsontext.Value `json:"content,omitzero"`
	Structured jsontext.Value   `json:"structured,omitzero"`
	IsError    bool             `json:"isError,omitzero"`
	// ApprovalURL is set when the run waits for an approver. It is only a path until WithConsoleURL.
	ApprovalURL string `json:"-"`
	// RunningJob is set while a background job has no result.
	RunningJob *JobStatus `json:"-"`

	// suspended is set with ApprovalURL.
	suspended *suspendedResult
	err       *apierror.Error
	// isJSON marks a Text that the gateway wrote as JSON, unlike a script's value or a skill.
	isJSON bool
	// truncationHint says how to get what is left out if that JSON is truncated.
	truncationHint string
}

func (r *Result) withTruncationHint(hint string) *Result {
	r.truncationHint = hint
	return r
}

func (r *Result) getRunOutcome() telemetry.RunOutcome {
	status := telemetry.StatusOK
	if r.IsError {
		status = telemetry.StatusError
	} else if r.ApprovalURL != "" {
		status = telemetry.StatusNeedsApproval
	}
	return telemetry.RunOutcome{Status: status, Err: r.err, Result: r.Text}
}

// NewFailureResult is the result for an error.
func NewFailureResult(err error) *Result {
	return formatFailure(apierror.FromError(err, apierror.ScriptRuntime), nil, "")
}

func formatFailure(err *apierror.Error, progress *execution.Progress, resume string) *Result {
	f := wire.NewFailure(err)
	text := struct {
		Error     string              `json:"error"`
		Code      wire.Code           `json:"code"`
		Retryable bool                `json:"retryable"`
		Hint      string              `json:"hint,omitzero"`
		Status    any                 `json:"status,omitzero"`
		Rules     []apierror.Rule     `json:"rules,omitempty"`
		Resume    string              `json:"resume,omitzero"`
		Progress  *execution.Progress `json:"progress,omitzero"`
	}{f.Message, f.Code, f.Retryable, f.Hint, f.Status, f.Rules, resume, progress}
	return &Result{Text: jsontree.MustEncode(text), IsError: true, err: err}
}

func (r *request) newFailure(err error) *Result {
	return r.newFailureWithProgress(apierror.FromError(err, apierror.ScriptRuntime), nil)
}

func (r *request) newFailureWithProgress(err *apierror.Error, progress *execution.Progress) *Result {
	return r.newResumableFailure(err, progress, "")
}

func newJSONResult(v any) *Result { return &Result{Text: jsontree.MustEncode(v), isJSON: true} }

const (
	truncationMarker = "… [output truncated]"
	// maxConsoleBytes keeps the console from crowding out the result.
	maxConsoleBytes = 16 << 10
)

// truncateOutput returns text within limit bytes, saying so at its end if it had to be cut.
func truncateOutput(text sandbox.Text, limit int) string {
	if text.Size <= limit && !text.AtLeast {
		return text.Head
	}
	whole := fmt.Sprint(text.Size)
	if text.AtLeast {
		whole = "over " + whole
	}
	end := fmt.Sprintf("\n(%s bytes in all; return less) %s", whole, truncationMarker)
	return textutil.GetPrefix(text.Head, limit-len(end)) + end
}

// formatOutcome writes a run's outcome as a result.
func (r *request) formatOutcome(plan *execution.Plan, outcome *execution.Outcome) *Result {
	var result *Result
	limit, isValueTruncated := plan.Limits.OutputBytes, false
	switch {
	case outcome.Err != nil:
		result = r.formatRunFailure(plan, outcome)
	case outcome.Checkpoint != nil:
		result = newSuspendedResult(outcome.Checkpoint)
	case plan.ResultStyle == signature.ToolResult:
		result = r.formatRunJSValue(plan, outcome)
	default:
		result = &Result{Text: outcome.Result.Head}
		isValueTruncated = outcome.Result.Size > limit || outcome.Result.AtLeast
		if plan.Script.Tool == toolSearchCode && isValueTruncated {
			result.Notes = specTooLarge
		}
	}
	notes := outcome.BuildNotes()
	if result.Notes != "" {
		notes = append(notes, result.Notes)
	}
	if outcome.Console.Size > 0 {
		notes = append(notes, truncateOutput(outcome.Console, min(limit, maxConsoleBytes)))
	}
	result.Notes = strings.Join(notes, "\n")
	if outcome.Err != nil && outcome.Checkpoint != nil {
		result.Notes = textutil.TruncateText(result.Notes, maxResumableNotesBytes)
	}
	if isValueTruncated {
		r.truncateValue(result, plan, outcome.Output, limit-getNotesReserve(limit, len(result.Notes)))
	}
	if !result.IsError {
		for _, block := range outcome.Attachments {
			result.Content = append(result.Content, jsontext.Value(block))
		}
	}
	return result
}
