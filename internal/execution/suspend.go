package execution

import (
	"context"
	"encoding/json/jsontext"
	"slices"

	"harbor/internal/apierror"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/jsontree"
)

// suspensionState is a run's relation to the checkpoint store.
type suspensionState struct {
	checkpoints *checkpoint.Store
	writingRuns *writingRuns
	// unregisterWriter is set at the first write of a run that has not been resumed.
	unregisterWriter func()
	// canSuspend is set if a call may need approval.
	canSuspend bool
	// lease is set for a run that has been resumed.
	lease *checkpoint.Lease
	// checkpoint is set once the run has been suspended, or has been found to repeat a suspended run.
	checkpoint *checkpoint.Checkpoint
	// duplicateChecked is set once the store has been asked for an unfinished run of the same script.
	duplicateChecked bool
	// storeErr is a store failure after which a write could be sent twice.
	storeErr error
	// interrupted is set if a resumed run failed only because its state could not be read or stored.
	interrupted bool
	// unknownWrite is a write of an earlier resume whose response was lost.
	unknownWrite *call
}

// suspendForApproval suspends the run at the first queued call. If a run that has not been resumed cannot
// be stored, the calls that need approval fail and the script continues.
func (r *run) suspendForApproval() error {
	for r.inFlightCount > 0 {
		select {
		case c := <-r.completed:
			if err := r.completeCall(c); err != nil {
				return err
			}
		case <-r.ctx.Done():
			return context.Cause(r.ctx)
		}
	}
	var undecided []*call
	suspension := checkpoint.Suspension{Reason: checkpoint.ReasonApproval, Usage: r.budget.getUsage()}
	if r.Limits.Timeout >= r.Limits.TotalTimeout {
		suspension.Usage.ElapsedMS = 0 // an approval renews the deadline, even one that the operator has set
	}
	for _, c := range r.queued {
		if c.Index > r.budget.getCallLimit() {
			break // it belongs to a later segment
		}
		if request, ok := r.invoker.GetApprovalRequest(c.invocation); ok {
			undecided, suspension.Calls = append(undecided, c), append(suspension.Calls, request)
		}
	}
	err := r.storeCheckpoint(suspension)
	if err == nil {
		return errSuspended
	}
	if r.lease != nil {
		r.interrupted = apierror.GetKind(err) != apierror.JournalLimit
		return err
	}
	if apierror.GetKind(err) == apierror.StoreUnavailable {
		// The store may have applied the write, and resuming that checkpoint would repeat later writes.
		r.storeErr = err
	}
	for _, c := range undecided {
		r.invoker.RejectCall(c.invocation, err)
		r.finishCall(c)
	}
	r.removeFinishedCalls()
	return nil
}

// storeCheckpoint adds the run's journal and progress to suspension, and stores it.
func (r *run) storeCheckpoint(suspension checkpoint.Suspension) (err error) {
	if suspension.UnsavedJournal, err = r.journal.GetUnsavedBytes(); err != nil {
		return err
	}
	finished := slices.DeleteFunc(slices.Clone(r.calls), func(c *call) bool { return !c.finished })
	progress := finished.buildProgress
	if r.budget.isJob || suspension.Reason != checkpoint.ReasonApproval {
		progress = finished.SummarizeProgress
	}
	suspension.Progress = jsontext.Value(jsontree.MustEncode(progress()))
	suspension.SentWrites = slices.ContainsFunc(finished, (*call).isSentWrite)
	ctx, cancel := r.newStoreContext()
	defer cancel()
	if r.lease != nil {
		r.checkpoint, err = r.lease.SuspendRun(ctx, suspension)
	} else {
		r.checkpoint, err = r.checkpoints.SuspendRun(ctx, r.Script, suspension)
	}
	return err
}

// stopIfDuplicate ends the run with the checkpoint of an equal script's unfinished run, if there is one,
// since continuing would repeat that run's writes. It queries the store once.
func (r *run) stopIfDuplicate() error {
	if r.duplicateChecked {
		return nil
	}
	r.duplicateChecked = true
	r.writingRuns.waitForDisconnectedRun(r.Script)
	var err error
	if r.checkpoint, err = r.checkpoints.FindUnfinished(r.clientCtx, r.Script); r.checkpoint != nil {
		return errSuspended
	}
	// A gateway on which no run can be suspended does not depend on its store.
	if r.canSuspend || r.checkpoints.HasSeenRuns() {
		r.storeErr = err
	}
	return nil
}

// prepareWrite makes sure that no resume can send c a second time, or else rejects c.
func (r *run) prepareWrite(c *call) error {
	if r.lease == nil {
		err := r.stopIfDuplicate()
		if r.storeErr != nil {
			r.invoker.RejectCall(c.invocation, r.storeErr)
		}
		if r.unregisterWriter == nil {
			r.unregisterWriter = r.writingRuns.registerRun(r.clientCtx, r.Script)
		}
		return err
	}
	if r.rejectRepeatedWrite(c) {
		return nil
	}
	r.journal.RecordSending(c.message.ID, c.CallState)
	err := r.saveJournal()
	if r.interrupted {
		// A later save must not succeed, since it would record this write as sent.
		r.lease.Close()
	}
	return err
}

// saveJournal stores the new entries of a resumed run.
func (r *run) saveJournal() error {
	if r.lease == nil {
		return nil
	}
	unsaved, err := r.journal.GetUnsavedBytes()
	if err != nil || len(unsaved) == 0 {
		return err
	}
	ctx, cancel := r.newStoreContext()
	defer cancel()
	if err := r.lease.AppendJournal(ctx, unsaved); err != nil {
		r.interrupted = true
		return err
	}
	r.journal.MarkSaved()
	return nil
}

// newStoreContext outlives the run, so that what did happen is still recorded.
func (r *run) newStoreContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(r.clientCtx), writeGracePeriod)
}
