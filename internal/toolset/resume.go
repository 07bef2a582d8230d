package toolset

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"regexp"
	"strings"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/auth"
	"harbor/internal/execution"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/jsontree"
	"harbor/internal/service"
)

// jobPollDelay follows a resume that has restarted a job, in case the job cannot start.
const jobPollDelay = 200 * time.Millisecond

var controlScript = regexp.MustCompile(
	"^(?:```\\w*\\s+)?(?:return\\s+)?(?:await\\s+)?(resume|cancel)\\(\\s*[\"'`]([^\"'`]*)[\"'`]\\s*\\);?\\s*(?:```)?$")

// parseControlScript reads a script that is nothing but resume("<id>") or cancel("<id>").
func parseControlScript(code string) (command, id string) {
	if !strings.Contains(code, "resume(") && !strings.Contains(code, "cancel(") {
		return "", ""
	}
	if match := controlScript.FindStringSubmatch(strings.TrimSpace(code)); match != nil {
		return match[1], match[2]
	}
	return "", ""
}

// resumeRun continues the run of the checkpoint id in this request, or waits for it if it is a job.
func (r *request) resumeRun(id string) *Result {
	latest, err := r.opts.Executor.Checkpoints.GetOwnCheckpoint(r.ctx, r.view.Principal.ID, id)
	if err != nil {
		return r.newFailure(err)
	}
	if latest.JobTimeout > 0 && !latest.Finished {
		return r.waitForJob(latest)
	}
	state, err := r.opts.Executor.Checkpoints.ResumeRun(r.ctx, r.view.Principal.ID, id)
	if state.Lease == nil {
		return r.formatRunState(state, err)
	}
	defer state.Lease.Close()
	result, _ := r.continueRun(id, state.Lease)
	return result
}

// formatRunState formats a state that has no lease.
func (r *request) formatRunState(state checkpoint.RunState, err error) *Result {
	if err != nil {
		return r.newFailure(err)
	}
	if state.Pending != nil {
		return newSuspendedResult(state.Pending)
	}
	var stored Result
	if err := json.Unmarshal(state.Result, &stored, jsontree.Lenient); err != nil {
		return r.newFailure(apierror.New(apierror.OutcomeUnknown,
			"the run has finished, but its stored result cannot be read: %w", err))
	}
	return &stored
}

// continueRun executes a leased run, and stores its result if it ends.
func (r *request) continueRun(id string, lease *checkpoint.Lease) (result *Result, isInterrupted bool) {
	plan, err := r.buildPlan(lease.Script)
	if err != nil {
		return r.newFailure(err), true
	}
	outcome := r.opts.Executor.ResumeScript(r.ctx, plan, lease, id)
	if result = r.formatOutcome(plan, outcome); !outcome.IsFinal() {
		return result, outcome.Interrupted
	}
	return r.finishRun(lease, result, outcome), false
}

// finishRun stores result as the run's, and returns what the client is to receive.
func (r *request) finishRun(lease *checkpoint.Lease, result *Result, outcome *execution.Outcome) *Result {
	err := lease.FinishRun(context.WithoutCancel(r.ctx), []byte(jsontree.MustEncode(result)))
	if apierror.GetKind(err) == apierror.LeaseUnavailable {
		// The new lease may have taken another path since the last save, and its result is the one that counts.
		lost := apierror.FromError(err, apierror.LeaseUnavailable).WithRetryable(false)
		return r.newFailureWithProgress(lost, outcome.Calls.GetProgress())
	}
	if err != nil {
		const note = "The run has ended, but its result could not be stored. Do not resume it again."
		result.Notes = strings.TrimSpace(result.Notes + "\n" + note)
	}
	return result
}

// cancelRun ends the run of the checkpoint id, unless it has ended, and returns its result.
func (r *request) cancelRun(id string) *Result {
	checkpoints := r.opts.Executor.Checkpoints
	latest, err := checkpoints.GetOwnCheckpoint(r.ctx, r.view.Principal.ID, id)
	if err == nil && latest.JobTimeout > 0 && !latest.Finished {
		err = checkpoints.MarkJobCanceled(r.ctx, id)
	}
	if err != nil {
		return r.newFailure(err)
	}
	state, err := checkpoints.LeaseToCancel(r.ctx, r.view.Principal.ID, id)
	if state.Lease == nil {
		return r.formatRunState(state, err)
	}
	defer state.Lease.Close()
	outcome := execution.CancelRun(state.Lease)
	return r.finishRun(state.Lease, r.newFailureWithProgress(outcome.Err, r.summarizeCalls(outcome.Calls)), outcome)
}

// CancelAnyRun is cancel(id) for an operator, who may stop the run of any principal.
func CancelAnyRun(ctx context.Context, executor *execution.Executor, id string) (*Result, error) {
	latest, err := executor.Checkpoints.GetCheckpoint(ctx, id)
	if err != nil {
		return nil, err
	}
	owner := &service.View{Principal: &auth.Principal{ID: latest.Script.PrincipalID}}
	r := &request{Toolset: &Toolset{opts: Options{Executor: executor}}, ctx: ctx, view: owner}
	return r.cancelRun(id), nil
}

// startJob hands the script of plan to the background, unless it has an unfinished run.
func (r *request) startJob(plan *execution.Plan) *Result {
	checkpoints := r.opts.Executor.Checkpoints
	existing, err := checkpoints.FindUnfinished(r.ctx, plan.Script)
	switch {
	case err != nil:
		return r.newFailure(err)
	case existing != nil && existing.JobTimeout > 0:
		return newRunningResult(existing.ID, existing.JobProgress)
	case existing != nil:
		return r.resumeRun(existing.ID)
	}
	lease, err := checkpoints.StartJob(
		r.ctx, plan.Script, r.opts.Jobs.options.GatewayID, r.getJobOwner(), plan.Limits.TotalTimeout)
	if err != nil {
		return r.newFailure(err)
	}
	r.opts.Jobs.startJob(r.Toolset, lease)
	return newRunningResult(lease.CheckpointID, nil)
}

func (r *request) getJobOwner() checkpoint.JobOwner {
	if r.view.Principal.GetBearer == nil {
		return checkpoint.JobOwner{IsAdmin: true}
	}
	bearer := r.view.Principal.GetBearer()
	return checkpoint.JobOwner{Token: bearer.Token, IsLocal: bearer.Local}
}

// waitForJob waits up to the tool's deadline for the result of a job, and executes it if no process does.
func (r *request) waitForJob(job *checkpoint.Checkpoint) *Result {
	checkpoints := r.opts.Executor.Checkpoints
	plan, err := r.buildPlan(job.Script)
	if err == nil {
		// The job outlives the token that started it.
		err = checkpoints.SaveJobOwner(r.ctx, job.ID, r.getJobOwner(), job.JobTimeout)
	}
	if err != nil {
		return r.newFailure(err)
	}
	ctx, cancel := context.WithTimeout(r.ctx, cmp.Or(r.opts.JobWaitTimeout, plan.Limits.Timeout))
	defer cancel()
	for ctx.Err() == nil {
		state, err := checkpoints.ResumeRun(ctx, r.view.Principal.ID, job.ID)
		if state.Lease != nil && checkpoints.IsJobCanceled(r.ctx, job.ID) {
			state.Lease.Close()
			return r.cancelRun(job.ID)
		}
		if state.Lease != nil {
			r.opts.Jobs.startJob(r.Toolset, state.Lease)
			sleepContext(ctx, jobPollDelay)
		} else if apierror.GetKind(err) != apierror.LeaseUnavailable {
			return r.formatRunState(state, err)
		}
	}
	if latest, err := checkpoints.GetCheckpoint(r.ctx, job.ID); err == nil {
		job = latest
	}
	return newRunningResult(job.ID, job.JobProgress)
}
