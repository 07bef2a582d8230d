package execution

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/apierror/wire"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/execution/journal"
	"harbor/internal/invoke"
	"harbor/internal/sandbox"
)

// ResumeScript replays the leased run against its journal, then continues it until it ends or is suspended
// again. plan is built from lease.Script, and id is the checkpoint that the client named. If the outcome
// IsFinal, the caller stores its result with lease.FinishRun.
func (e *Executor) ResumeScript(ctx context.Context, plan *Plan, lease *checkpoint.Lease, id string) *Outcome {
	r := e.newRun(ctx, plan, lease)
	var output sandbox.Output
	var err error
	if r.journal, err = openJournal(lease); err != nil {
		r.interrupted = true
	} else {
		output, err = r.executeScript(e.Sandbox, r.journal.Seed)
		err = r.reconcileWithJournal(err)
	}
	outcome := r.buildOutcome(output, err)
	if outcome.Interrupted {
		hint := "The run is kept: send " + checkpoint.FormatResumeScript(id) + " again, and no new script. "
		if outcome.Err.GetKind() != apierror.LeaseUnavailable { // whose own hint says the same
			hint += outcome.Err.GetHint()
		}
		outcome.Err = outcome.Err.WithHint("%s", strings.TrimSpace(hint))
	}
	return outcome
}

// openJournal returns the journal of lease, which is new for a job that has stored nothing yet.
func openJournal(lease *checkpoint.Lease) (j *journal.Journal, err error) {
	if lease.IsJob && len(lease.Journal) == 0 {
		j = &journal.Journal{}
		_, _ = rand.Read(j.Seed[:]) // it never fails
	} else if j, err = journal.DecodeJournal(lease.Journal); err != nil {
		return nil, err
	}
	if lease.IsJob {
		j.MaxBytes = maxJobJournalBytes
	}
	lease.Journal = nil // frees it
	return j, nil
}

// CancelRun returns the final outcome of a leased run that is not to be continued, with the calls that it made.
func CancelRun(lease *checkpoint.Lease) *Outcome {
	r := &run{}
	if r.journal, _ = openJournal(lease); r.journal != nil { // an unreadable run can be canceled too
		r.restoreRemainingCalls()
	}
	return &Outcome{Err: apierror.New(apierror.Canceled, "the run was cancelled"), Calls: r.calls, IsJob: lease.IsJob}
}

// IsFinal reports whether the run cannot be resumed from this outcome.
func (o *Outcome) IsFinal() bool { return o.Checkpoint == nil && !o.Interrupted }

// replayCall gives c the outcome that it had before the run was resumed, if it had one.
func (r *run) replayCall(c *call) (replayed bool, err error) {
	recorded, ok := r.journal.TakeCall(c.message.ID)
	if !ok {
		return false, nil
	}
	message := c.message
	r.restoreCall(c, recorded)
	r.invoker.CountReplayedCall(c.Service, c.Identity)
	if recorded.OutcomeUnknown && r.budget.isJob {
		r.continuePastUnknownWrite(c, message)
	}
	if !recorded.OutcomeUnknown || r.budget.isJob {
		r.undelivered = append(r.undelivered, c)
	}
	if c.Status != 0 {
		// The script must not receive a response that its principal may no longer request.
		err = r.invoker.AuthorizeReplay(r.ctx, parseCallMessage(c.Index, message))
		r.interrupted = r.interrupted || err != nil && !errors.Is(err, invoke.ErrReplayDenied)
	}
	return true, err
}

func (r *run) restoreCall(c *call, recorded journal.RecordedCall) {
	c.CallState, c.event, c.finished = recorded.State, recorded.Event, true
	c.message = sandbox.Message{ID: c.message.ID}
	if recorded.OutcomeUnknown {
		c.Aborted, c.Error = true, string(wire.GetCode(apierror.OutcomeUnknown))
		if !r.budget.isJob {
			r.unknownWrite = c
		}
	}
}

func (r *run) replayEvent() (sandbox.Event, error) {
	id, err := r.journal.ReplayDelivery()
	if err != nil {
		return sandbox.Event{}, err
	}
	if r.clearTimer(id) {
		return sandbox.Event{ID: id}, nil
	}
	index := slices.IndexFunc(r.undelivered, func(c *call) bool { return c.message.ID == id })
	if index < 0 {
		return sandbox.Event{}, journal.ErrDiverged
	}
	event := r.undelivered[index].event
	r.undelivered = slices.Delete(r.undelivered, index, index+1)
	return event, nil
}

func (r *run) restoreRemainingCalls() {
	for _, recorded := range r.journal.ListRemainingCalls() {
		c := &call{}
		r.restoreCall(c, recorded)
		r.calls = append(r.calls, c)
	}
}

// reconcileWithJournal returns the error that ends a resumed run whose script ended with err. Recorded
// calls that the replay never reached were still made, so it adds them to the progress.
func (r *run) reconcileWithJournal(err error) error {
	r.restoreRemainingCalls()
	switch kind := apierror.GetKind(err); {
	case kind.IsGatewayUnavailable(), r.interrupted && err != nil, errors.Is(err, invoke.ErrReplayDenied):
		return err
	case r.unknownWrite != nil:
		return newUnknownWriteError(r.unknownWrite)
	case r.journal.IsReplaying() && !kind.IsResourceLimit():
		// The script returned or threw where it had continued before.
		return journal.ErrDiverged
	}
	return err
}

// newUnknownWriteError ends a resumed run that lost the response to a write. If the script received the
// error instead, its own retry could send the write twice.
func newUnknownWriteError(c *call) error {
	return apierror.New(apierror.OutcomeUnknown,
		"the run was interrupted while %s %s was being sent, so its outcome is unknown",
		c.Method, c.Endpoint).
		WithHint("Check the upstream, then write a new script for what is left.")
}
