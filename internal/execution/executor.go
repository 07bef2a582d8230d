// Package execution runs one script: it schedules the script's calls and timers, reports their progress,
// and suspends and resumes the run. It knows nothing of policy or credentials.
package execution

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/catalog/signature"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/execution/journal"
	"harbor/internal/execution/results"
	"harbor/internal/invoke"
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
	"harbor/internal/sandbox/pool"
	"harbor/internal/service"
	"harbor/internal/storage/store"
	"harbor/internal/telemetry"
)

const (
	// writeGracePeriod is how long writes in flight may take once their run has ended.
	writeGracePeriod = 5 * time.Second
	// suspendedGracePeriod replaces it for a run that will be resumed, and so needs their responses.
	suspendedGracePeriod = 25 * time.Second
)

// Executor runs scripts. It is safe for concurrent use.
type Executor struct {
	Sandbox     *pool.Pool
	Checkpoints *checkpoint.Store
	// Records is the one that Checkpoints uses.
	Records *store.EncryptedStore

	writingRuns writingRuns
	Results     *results.Store
}

// Plan is a script, and what its tool gives it.
type Plan struct {
	Script checkpoint.Script
	// View has the principal, and the services that the script may use.
	View     *service.View
	Prelude  string
	Setup    jsontree.Value
	Document sandbox.Document
	Limits   Limits
	// ResultStyle is the shape in which the script receives responses and help.
	ResultStyle signature.ResultStyle
	// MakesCalls is false for a tool that only reads the catalog.
	MakesCalls bool
	Report     *telemetry.Run
}

// Outcome is how a run ended: with a Checkpoint, with an error, with both at a limit, or else with its Output.
type Outcome struct {
	sandbox.Output
	Checkpoint *checkpoint.Checkpoint
	Err        *apierror.Error
	// Interrupted is set if Err is not the script's doing, so that a resumed run may be resumed again.
	Interrupted bool
	Calls       Calls
	// Attachments are MCP content blocks that the script returned.
	Attachments []string

	// IsJob is set for a background job, whose Calls may be too many to list.
	IsJob bool

	droppedTimers bool
}

// run is the state of one script. One goroutine owns it; calls in flight report through a channel.
type run struct {
	*Plan
	// ctx ends with the run, and clientCtx with the request that started it.
	ctx, clientCtx context.Context
	deadline       time.Time
	budget         budget

	invoker *invoke.Invoker
	results *results.Store
	// journal is nil for a run that makes no calls.
	journal *journal.Journal

	callQueue
	timerQueue
	suspensionState
	jobState

	attachments     []string
	attachmentBytes int
}

var (
	errDeadline  = errors.New("the deadline passed")
	errSuspended = errors.New("the run is suspended")
)

// RunScript runs plan until it ends or is suspended. Canceling ctx stops it and its calls.
func (e *Executor) RunScript(ctx context.Context, plan *Plan) *Outcome {
	r := e.newRun(ctx, plan, nil)
	var seed [32]byte
	_, _ = rand.Read(seed[:]) // it never fails
	if plan.MakesCalls {
		r.journal = &journal.Journal{Seed: seed}
	}
	if r.canSuspend {
		if err := r.stopIfDuplicate(); err != nil {
			return r.buildOutcome(sandbox.Output{}, err)
		}
	}
	output, err := r.executeScript(e.Sandbox, seed)
	if err == nil && len(r.calls) > 0 {
		// A run that its client lost may have left nothing to write, and must not wait for a later request.
		err = r.stopIfDuplicate()
	}
	if r.lease != nil {
		r.lease.Close() // of a run whose client has gone
	}
	return r.buildOutcome(output, err)
}

func (e *Executor) newRun(ctx context.Context, plan *Plan, lease *checkpoint.Lease) *run {
	maxRuns := e.Sandbox.GetMaxRuns()
	options := invoke.Options{
		View: plan.View, Report: plan.Report, Records: e.Records, ResultStyle: plan.ResultStyle,
		ScriptFields:      []string{plan.Script.Tool, plan.Script.Code, plan.Script.GetCanonicalInput()},
		FailureTimeout:    plan.Limits.Timeout * 3 / 4,
		MaxRunsPerService: maxRuns - maxRuns/4,
	}
	limits := budget{limits: plan.Limits}
	if lease != nil {
		options.Grants, options.WaitsOutRateLimits = &lease.Grants, lease.IsJob
		options.Interrupted = ctx.Done()
		limits.earlier, limits.isJob = lease.Usage, lease.IsJob
	}
	return &run{
		Plan: plan, clientCtx: ctx, invoker: invoke.NewInvoker(options), budget: limits, results: e.Results,
		checkpoints: e.Checkpoints, writingRuns: &e.writingRuns, lease: lease,
		canSuspend: plan.MakesCalls && plan.View.CanRequireApproval(),
	}
}

func (r *run) executeScript(scripts *pool.Pool, seed [32]byte) (sandbox.Output, error) {
	if err := scripts.WaitUntilReady(r.clientCtx); err != nil {
		return sandbox.Output{}, err
	}
	defer r.invoker.Close()
	job := &sandbox.Job{
		Prelude: r.Prelude, Setup: r.Setup, Document: r.Document, Code: r.Script.Code, Seed: seed,
		MemoryBytes: r.Limits.MemoryBytes, OutputBytes: r.Limits.OutputBytes,
	}
	cancel := r.startClocks()
	defer cancel()
	output, err := scripts.RunJob(r.ctx, job, r)
	err = r.explainTimeLimit(err)
	if r.hasOnlyStoppedPolling(err) {
		err, r.droppedTimers = nil, true
	}

	isDisconnected := r.clientCtx.Err() != nil && r.checkpoint == nil
	if isDisconnected && r.journal != nil {
		// Even a script that has returned cannot deliver its result.
		err = context.Cause(r.clientCtx)
		if r.lease == nil {
			r.leaseAfterDisconnect()
		}
	}
	canContinue := !isDisconnected && r.canContinueAfter(err)
	if unregister := r.unregisterWriter; unregister != nil && canContinue {
		defer unregister() // the client may yet disconnect before the checkpoint is stored
	} else if unregister != nil {
		unregister()
	}
	gracePeriod := writeGracePeriod
	if canContinue || r.budget.isJob {
		gracePeriod = suspendedGracePeriod
	}
	if !canContinue {
		cancel() // aborts the reads in flight, which a run at its call limit still needs
	}
	r.drainCalls(gracePeriod)
	if canContinue {
		r.suspendAtLimit()
	}
	return output, err
}

// startClocks sets the context and the deadline of the segment.
func (r *run) startClocks() context.CancelFunc {
	r.budget.start = time.Now()
	r.deadline = r.budget.start.Add(r.budget.getTimeout())
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithDeadlineCause(r.clientCtx, r.deadline, errDeadline)
	if !r.budget.isJob {
		return cancel
	}
	ctx, cancelWithCause := context.WithCancelCause(r.ctx)
	r.ctx, r.budget.cpuWatchdog = ctx, time.AfterFunc(r.Limits.Timeout, func() { cancelWithCause(errCPULimit) })
	return func() {
		r.budget.cpuWatchdog.Stop()
		cancel()
	}
}

func (r *run) explainTimeLimit(err error) error {
	switch {
	case errors.Is(err, errCPULimit):
		return apierror.New(apierror.DeadlineExceeded, "the job computed for over %v without a call, or over %v in all",
			r.Limits.Timeout, r.budget.getCPULimit()).WithHint("Compute less in one job.")
	case !errors.Is(err, errDeadline):
		return err
	case r.budget.isJob || r.budget.earlier.GetElapsed()+r.Limits.Timeout > r.Limits.TotalTimeout:
		return apierror.New(apierror.DeadlineExceeded,
			"the run passed its total time of %v (sandbox.jobTimeoutMs)", r.Limits.TotalTimeout).
			WithHint("Write a new script for what is left.")
	}
	return apierror.New(apierror.DeadlineExceeded, "the script passed its deadline of %v", r.Limits.Timeout).
		WithHint("Do less in one run, or overlap calls with Promise.all.")
}

func (r *run) buildOutcome(output sandbox.Output, err error) *Outcome {
	outcome := &Outcome{
		Output: output, Checkpoint: r.checkpoint, Calls: r.calls, Attachments: r.attachments,
		IsJob: r.budget.isJob, droppedTimers: r.droppedTimers,
	}
	if err == nil || errors.Is(err, errSuspended) {
		return outcome
	}
	canceled := r.clientCtx.Err() != nil
	outcome.Err = apierror.FromError(err, apierror.ScriptRuntime)
	if canceled && outcome.Err.GetKind() != apierror.DeadlineExceeded {
		outcome.Err = apierror.New(apierror.Canceled, "the client cancelled the run")
	}
	if r.calls.mayHaveChangedData() {
		outcome.Err = outcome.Err.WithRetryable(false)
	}
	outcome.Interrupted = r.checkpoint == nil &&
		(r.interrupted || canceled || outcome.Err.GetKind().IsGatewayUnavailable())
	return outcome
}
