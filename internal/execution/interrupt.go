package execution

import (
	"context"
	"slices"
	"sync"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/execution/checkpoint"
)

// A segment that a limit or a lost client ends is suspended, so that its work is not lost.

// canContinueAfter reports whether err is a limit on the segment only.
func (r *run) canContinueAfter(err error) bool {
	if r.journal == nil || r.budget.isJob || r.unknownWrite != nil || r.interrupted || r.journal.IsReplaying() ||
		!r.budget.hasRemainingTime() {
		return false
	}
	switch apierror.GetKind(err) {
	case apierror.CallLimit:
		return r.budget.reachedCallLimit
	case apierror.DeadlineExceeded:
		// A script that mostly computes, or only sleeps, would reach the same point again.
		isWaiting := r.budget.getCPUTime() < r.budget.waitTime
		return isWaiting && r.sentCount > 0 && r.Limits.Timeout < r.Limits.TotalTimeout
	}
	return false
}

// suspendAtLimit stores the run with a new call budget. If it cannot, the run fails without a checkpoint.
func (r *run) suspendAtLimit() {
	if slices.ContainsFunc(r.calls, (*call).hasUnknownOutcome) {
		return // a resume would only report that
	}
	suspension := checkpoint.Suspension{Reason: checkpoint.ReasonLimit, Usage: r.budget.getUsage()}
	if r.clientCtx.Err() != nil {
		suspension.Reason = checkpoint.ReasonDisconnect // the client will not receive the id
	}
	suspension.Usage.CallOffset = 0
	for _, c := range r.calls {
		if c.finished && !c.Aborted {
			suspension.Usage.CallOffset++
		}
	}
	if r.lease == nil && r.storeErr != nil {
		return
	}
	if err := r.storeCheckpoint(suspension); err != nil && r.lease != nil {
		r.interrupted = apierror.GetKind(err) != apierror.JournalLimit
	}
}

// leaseAfterDisconnect stores a run whose client has gone after a write, so that sending its script again
// continues it. It does so before the writes in flight have ended, and the lease then stores their responses.
func (r *run) leaseAfterDisconnect() {
	var inFlightWrites []*call
	for _, c := range r.calls {
		if c.IsWrite && c.isInFlight {
			inFlightWrites = append(inFlightWrites, c)
		}
	}
	if len(inFlightWrites) == 0 && !slices.ContainsFunc(r.calls, (*call).isSentWrite) {
		return
	}
	for _, c := range inFlightWrites {
		r.journal.RecordSending(c.message.ID, c.CallState)
	}
	unsaved, err := r.journal.GetUnsavedBytes()
	if err != nil {
		return
	}
	ctx, cancel := r.newStoreContext()
	defer cancel()
	suspension := checkpoint.Suspension{
		Reason: checkpoint.ReasonDisconnect, UnsavedJournal: unsaved, Usage: r.budget.getUsage(),
	}
	// If this fails, the client has gone and the store has logged the cause.
	if r.lease, err = r.checkpoints.StartLeasedRun(ctx, r.Script, suspension); err == nil {
		r.journal.MarkSaved()
	}
}

// writingRuns has this process's latest run of each script that has begun to write. It closes the interval
// between a client's disconnect and the checkpoint, in which the client may already send the script again.
type writingRuns struct{ runs sync.Map }

type writingRun struct {
	clientCtx context.Context
	// stored is closed when the run has ended, and has its checkpoint if it gets one.
	stored chan struct{}
}

// waitForDisconnectedRun waits until a run of script whose client has gone is in the store.
func (w *writingRuns) waitForDisconnectedRun(script checkpoint.Script) {
	if value, ok := w.runs.Load(script); ok && value.(*writingRun).clientCtx.Err() != nil {
		select {
		case <-value.(*writingRun).stored:
		case <-time.After(suspendedGracePeriod + writeGracePeriod):
		}
	}
}

// registerRun lists a run until it calls unregister.
func (w *writingRuns) registerRun(clientCtx context.Context, script checkpoint.Script) (unregister func()) {
	entry := &writingRun{clientCtx: clientCtx, stored: make(chan struct{})}
	w.runs.Store(script, entry)
	return func() {
		w.runs.CompareAndDelete(script, entry)
		close(entry.stored)
	}
}
