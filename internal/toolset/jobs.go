package toolset

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/auth"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/service"
	"harbor/internal/telemetry"
)

const (
	// jobScanInterval bounds how long an abandoned, approved or canceled job waits to be noticed.
	jobScanInterval = 500 * time.Millisecond
	// A running job restarts from its journal if the services have been reloaded, or its owner's rights changed.
	jobRecheckInterval = 5 * time.Second
	// jobRetryDelay follows an attempt that could not start, such as one whose owner's token has expired.
	jobRetryDelay = 10 * time.Second
)

// JobOptions configure a JobRunner.
type JobOptions struct {
	// GatewayID is equal among the processes that serve the same services, and so may adopt each other's jobs.
	GatewayID string
	// MaxRunning keeps jobs from taking the capacity that interactive runs need.
	MaxRunning  int
	Registry    *service.Registry
	Checkpoints *checkpoint.Store
	Log         *slog.Logger
}

// JobRunner executes background jobs. It is safe for concurrent use.
type JobRunner struct {
	options JobOptions
	// lifecycle ends on Close, which releases the running jobs to other processes.
	lifecycle context.Context
	stop      context.CancelFunc
	scanOnce  sync.Once
	workers   sync.WaitGroup

	mutex sync.Mutex
	// running and retryAt are by run id.
	running map[string]context.CancelFunc
	retryAt map[string]time.Time
}

// NewJobRunner returns a runner that has no jobs.
func NewJobRunner(options JobOptions) *JobRunner {
	j := &JobRunner{options: options, running: map[string]context.CancelFunc{}, retryAt: map[string]time.Time{}}
	j.lifecycle, j.stop = context.WithCancel(context.Background())
	return j
}

// Close interrupts the running jobs, and waits until each has stored its state.
func (j *JobRunner) Close() error {
	j.mutex.Lock()
	j.stop()
	j.mutex.Unlock()
	j.workers.Wait()
	return nil
}

// AdoptJobs makes t continue, from now until Close, the jobs that no process is executing.
func (t *Toolset) AdoptJobs() {
	if t.opts.ExecutionEnabled {
		t.opts.Jobs.startScanning(t, true)
	}
}

// startScanning watches for cancellations and, with adopt, for jobs to take over. Only the first call counts.
func (j *JobRunner) startScanning(t *Toolset, adopt bool) {
	j.scanOnce.Do(func() {
		j.workers.Go(func() {
			observers := map[string]*checkpoint.LeaseObserver{}
			for sleepContext(j.lifecycle, jobScanInterval) {
				observers = j.scanJobs(t, adopt, observers)
			}
		})
	})
}

// scanJobs returns the observers of the jobs that are still listed.
func (j *JobRunner) scanJobs(
	t *Toolset, adopt bool, observers map[string]*checkpoint.LeaseObserver,
) map[string]*checkpoint.LeaseObserver {
	jobs, err := j.options.Checkpoints.ListJobs(j.lifecycle)
	if err != nil {
		j.options.Log.Debug("the jobs cannot be listed", "error", err)
		return observers
	}
	listed := make(map[string]*checkpoint.LeaseObserver, len(jobs))
	for _, job := range jobs {
		runID := checkpoint.GetRunID(job.ID)
		if listed[runID] = observers[runID]; listed[runID] == nil {
			listed[runID] = &checkpoint.LeaseObserver{}
		}
		interrupt, canStart := j.getJobState(runID)
		if interrupt != nil && job.Canceled {
			interrupt()
		}
		if !canStart || !adopt {
			continue
		}
		// Leasing reads the whole journal and extends its expiry, so the owner is checked first.
		canExecute := func() bool { return job.GatewayID == j.options.GatewayID && j.checkOwner(job) }
		// The store logs its own failures, and the next scan tries again.
		if lease, _ := j.options.Checkpoints.TryLeaseJob(j.lifecycle, job, listed[runID], canExecute); lease != nil {
			j.startJob(t, lease)
		}
	}
	return listed
}

// checkOwner reports whether the token of job's owner is valid, and delays the next attempt if it is not.
func (j *JobRunner) checkOwner(job checkpoint.JobEntry) bool {
	snapshot, _, err := j.authenticateOwner(j.lifecycle, job.ID, job.PrincipalID)
	if err == nil {
		snapshot.Release()
		return true
	}
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.retryAt[checkpoint.GetRunID(job.ID)] = time.Now().Add(jobRetryDelay)
	return false
}

// getJobState returns the function that interrupts the job if it runs here, or else whether it may start.
func (j *JobRunner) getJobState(runID string) (interrupt context.CancelFunc, canStart bool) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if time.Now().After(j.retryAt[runID]) {
		delete(j.retryAt, runID)
	}
	interrupt = j.running[runID]
	return interrupt, interrupt == nil && j.retryAt[runID].IsZero() && len(j.running) < j.options.MaxRunning
}

// startJob executes a leased job in the background, or releases it if there is no capacity.
func (j *JobRunner) startJob(t *Toolset, lease *checkpoint.Lease) {
	runID := checkpoint.GetRunID(lease.CheckpointID)
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.lifecycle.Err() != nil || j.running[runID] != nil || len(j.running) >= j.options.MaxRunning {
		lease.Close()
		return
	}
	ctx, interrupt := context.WithCancel(j.lifecycle)
	j.running[runID] = interrupt
	j.workers.Go(func() {
		defer interrupt()
		needsDelay := !j.executeJob(ctx, interrupt, t, lease) && ctx.Err() == nil
		lease.Close()
		j.mutex.Lock()
		defer j.mutex.Unlock()
		if delete(j.running, runID); needsDelay {
			j.retryAt[runID] = time.Now().Add(jobRetryDelay)
		}
	})
	j.startScanning(t, false)
}

// executeJob reports whether the job ended or was suspended, rather than interrupted.
func (j *JobRunner) executeJob(ctx context.Context, interrupt func(), t *Toolset, lease *checkpoint.Lease) bool {
	snapshot, principal, err := j.authenticateOwner(ctx, lease.CheckpointID, lease.Script.PrincipalID)
	if err != nil {
		j.options.Log.Info("a job waits for its owner to resume it", "job", lease.CheckpointID, "error", err)
		return false
	}
	defer snapshot.Release()
	j.workers.Go(func() {
		for sleepContext(ctx, jobRecheckInterval) {
			if j.hasAccessChanged(ctx, lease, snapshot, principal) {
				interrupt()
			}
		}
	})
	script := lease.Script
	r := &request{Toolset: t, ctx: ctx, view: snapshot.NewView(principal), tool: script.Tool}
	r.args.service = script.Service
	r.report = t.opts.Telemetry.StartRun(ctx, telemetry.RunInfo{
		Tool: script.Tool, Service: script.Service, Caller: principal.ID, Code: script.Code, Input: script.Input,
	})
	result, isInterrupted := r.continueRun(lease.CheckpointID, lease)
	r.report.EndRun(result.getRunOutcome())
	return !isInterrupted
}

// authenticateOwner pins the current services, and validates the token that the job's owner last sent.
func (j *JobRunner) authenticateOwner(
	ctx context.Context, jobID, principalID string,
) (*service.Snapshot, *auth.Principal, error) {
	owner, err := j.options.Checkpoints.GetJobOwner(ctx, jobID)
	if err != nil {
		return nil, nil, err
	}
	snapshot, err := j.options.Registry.AcquireSnapshot(ctx)
	if err != nil {
		return nil, nil, err
	}
	principal := auth.NewAdminPrincipal()
	if !owner.IsAdmin {
		principal, err = snapshot.AuthenticateBearer(ctx, auth.Bearer{Token: owner.Token, Local: owner.IsLocal})
	}
	if err == nil && principal.ID != principalID {
		err = apierror.New(apierror.TokenInvalid, "the job's token now belongs to another caller")
	}
	if err != nil {
		snapshot.Release()
		return nil, nil, err
	}
	return snapshot, principal, nil
}

// hasAccessChanged is false while the store or the identity provider is down.
func (j *JobRunner) hasAccessChanged(
	ctx context.Context, lease *checkpoint.Lease, snapshot *service.Snapshot, principal *auth.Principal,
) bool {
	currentSnapshot, current, err := j.authenticateOwner(ctx, lease.CheckpointID, lease.Script.PrincipalID)
	if err != nil {
		kind := apierror.GetKind(err)
		return kind != apierror.IntrospectionFailed && kind != apierror.StoreUnavailable
	}
	defer currentSnapshot.Release()
	return !currentSnapshot.HasSameServices(snapshot) ||
		!slices.Equal(current.Groups, principal.Groups) || !slices.Equal(current.Scopes, principal.Scopes)
}

// sleepContext reports whether duration passed before ctx ended.
func sleepContext(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
