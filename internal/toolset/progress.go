package toolset

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/execution"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/execution/results"
	"harbor/internal/jsontree"
)

const (
	// maxResumableNotesBytes keeps a whole result that has `resume` under 2.5 KB.
	maxResumableNotesBytes = 500
	saveProgressTimeout    = 5 * time.Second
)

// JobStatus is the result for a job that has not ended.
type JobStatus struct {
	Status   string         `json:"status"`
	Resume   string         `json:"resume"`
	Progress jsontext.Value `json:"progress,omitzero"`
}

func newRunningResult(id string, progress jsontext.Value) *Result {
	status := &JobStatus{Status: "running", Resume: checkpoint.FormatResumeScript(id), Progress: progress}
	result := newJSONResult(status)
	result.RunningJob = status
	result.Notes = fmt.Sprintf("Send the resume text as the whole code to wait for the result, or cancel(%q).", id)
	return result
}

// formatRunFailure formats the error of a run. One that a limit has suspended also gets `resume`.
func (r *request) formatRunFailure(plan *execution.Plan, outcome *execution.Outcome) *Result {
	err := r.adaptErrorToTool(plan.Script, outcome.Err)
	switch {
	case outcome.Checkpoint != nil:
		err = err.WithRetryable(false).
			WithHint("Send the resume text as the whole code: the run continues with a new " +
				"budget and repeats no call. For long work, start a script with background:true.")
		resume := checkpoint.FormatResumeScript(outcome.Checkpoint.ID)
		return r.newResumableFailure(err, r.summarizeCalls(outcome.Calls), resume)
	case outcome.IsJob && outcome.Interrupted:
		return r.newFailure(err) // only the audit log sees it
	case outcome.IsJob || len(outcome.Calls) > plan.Limits.MaxCalls:
		return r.newFailureWithProgress(err, r.summarizeCalls(outcome.Calls))
	}
	return r.newFailureWithProgress(err, outcome.Calls.GetProgress())
}

func (r *request) newResumableFailure(err *apierror.Error, progress *execution.Progress, resume string) *Result {
	result := formatFailure(err, progress, resume)
	if r.decorateFailure != nil {
		r.decorateFailure(result, err)
	}
	return result
}

// summarizeCalls returns a summary of calls, and stores the complete list if it can.
func (r *request) summarizeCalls(calls execution.Calls) *execution.Progress {
	progress := calls.SummarizeProgress()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), saveProgressTimeout)
	defer cancel()
	list := results.Value{Format: results.JSON, Data: []byte(jsontree.MustEncode(calls.ListAllCalls()))}
	if id, err := r.opts.Executor.Results.SaveResult(ctx, r.view.Principal.ID, "calls.json", list); err == nil {
		progress.AllCalls = fmt.Sprintf("results.get(%q)", id)
	}
	return progress
}
