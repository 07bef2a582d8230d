package execution

import (
	"context"
	"slices"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/execution/journal"
	"harbor/internal/invoke"
	"harbor/internal/sandbox"
)

// maxDeferredCalls is how many calls a script may start at once beyond the limit of its segment.
const maxDeferredCalls = 10_000

// call is one call of a script. While it is in flight, its invocation belongs to another goroutine.
type call struct {
	journal.CallState
	message sandbox.Message
	// invocation is set from when the invoker has prepared the call until it has finished.
	invocation           *invoke.Call
	event                sandbox.Event
	isInFlight, finished bool
	// wasAborted is set by the goroutine that sends the call, which must not touch its CallState.
	wasAborted bool
	// hint is the next step after a failure.
	hint string
}

// callQueue tracks each call of a run from its message to its event.
type callQueue struct {
	calls Calls
	// queued have not been sent, and undelivered have finished without the script knowing yet.
	queued, undelivered []*call
	queuedBytes         int
	// sentCount is the number of calls that this segment has started.
	sentCount, inFlightCount int
	inFlightByService        map[string]int
	completed                chan *call

	// writeCtx outlasts the run, and its client, by a grace period. It is nil until the first write.
	writeCtx     context.Context
	cancelWrites context.CancelFunc
}

func (r *run) enqueueCall(message sandbox.Message) error {
	// Calls past the segment's limit wait in the queue for the next segment, if there can be one.
	if limit := min(r.budget.getCallLimit()+maxDeferredCalls, r.Limits.TotalMaxCalls); len(r.calls) >= limit {
		return invoke.NewCallLimitError(r.getLimitToReport(), "")
	}
	c := &call{message: message, Index: len(r.calls) + 1, Method: "CALL", Endpoint: truncateText(message.Name)}
	r.calls = append(r.calls, c)
	if replayed, err := r.replayCall(c); replayed {
		return err
	}
	// One string in the heap can be sent many times over.
	if r.queuedBytes += len(message.Name) + len(message.Body); r.queuedBytes > r.Limits.MemoryBytes {
		return apierror.New(apierror.SizeLimit,
			"the calls waiting to be sent hold more than %d MiB", r.Limits.MemoryBytes>>20).
			WithHint("Await large uploads one at a time.")
	}
	r.queued = append(r.queued, c)
	return nil
}

func (r *run) getLimitToReport() int {
	if len(r.calls) >= r.Limits.TotalMaxCalls {
		return r.Limits.TotalMaxCalls
	}
	return r.Limits.MaxCalls
}

// dispatchCalls prepares the new calls, then starts calls in order for as long as the limits allow.
func (r *run) dispatchCalls() error {
	if err := r.prepareQueuedCalls(); err != nil {
		return err
	}
	if err := r.waitForSkippedTime(); err != nil {
		return err
	}
	for len(r.queued) > 0 && r.inFlightCount < r.Limits.MaxConcurrentCalls && r.ctx.Err() == nil {
		c := r.queued[0]
		if c.Index > r.budget.getCallLimit() {
			r.budget.reachedCallLimit = true
			return invoke.NewCallLimitError(r.Limits.MaxCalls, "")
		}
		if limit := c.invocation.MaxConcurrentCalls; limit > 0 && r.inFlightByService[c.Service] >= limit {
			break
		}
		var err error
		switch r.invoker.AdmitCall(c.invocation) {
		case invoke.Admitted:
			err = r.startCall(c)
		case invoke.NeedsApproval:
			err = r.suspendForApproval()
		case invoke.Rejected:
			r.queued = r.queued[1:]
			r.finishCall(c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) prepareQueuedCalls() error {
	for _, c := range r.queued {
		// After the script has returned, hasOnlyStoppedPolling needs to know whether the next call is a write.
		if c.Index > r.budget.getCallLimit() && r.skippedTo.IsZero() {
			break
		}
		if c.invocation != nil {
			continue
		}
		var err error
		c.invocation, err = r.invoker.PrepareCall(r.ctx, parseCallMessage(c.Index, c.message))
		c.Method, c.Endpoint = c.invocation.Method, c.invocation.Endpoint
		c.IsWrite, c.Service, c.Operation = c.invocation.IsWrite, c.invocation.Service, c.invocation.GetQualifiedName()
		if err != nil {
			return err
		}
		if c.invocation.Result != nil {
			r.finishCall(c)
		}
	}
	r.removeFinishedCalls()
	return nil
}

func (r *run) removeFinishedCalls() {
	r.queued = slices.DeleteFunc(r.queued, func(c *call) bool { return c.finished })
}

// startCall sends c, which is first in the queue and has been admitted.
func (r *run) startCall(c *call) error {
	ctx := r.ctx
	c.Identity = c.invocation.Identity
	if c.IsWrite {
		if err := r.prepareWrite(c); err != nil {
			return err
		}
		if r.writeCtx == nil {
			r.writeCtx, r.cancelWrites = context.WithCancel(context.WithoutCancel(r.clientCtx))
		}
		ctx = r.writeCtx
	}
	r.queued = r.queued[1:]
	if c.invocation.Result != nil {
		r.finishCall(c)
		return nil
	}
	r.sentCount++
	// When nothing else can happen meanwhile, a goroutine would only add latency. A write outlasts the run.
	if !c.IsWrite && r.inFlightCount+len(r.queued)+len(r.undelivered)+len(r.timers) == 0 {
		r.sendCall(ctx, c)
		return r.finishSentCall(c)
	}
	if r.completed == nil {
		r.completed, r.inFlightByService = make(chan *call), map[string]int{}
	}
	c.isInFlight = true
	r.inFlightCount++
	r.inFlightByService[c.Service]++
	go func() {
		r.sendCall(ctx, c)
		r.completed <- c
	}()
	return nil
}

func (r *run) sendCall(ctx context.Context, c *call) {
	r.invoker.SendCall(ctx, c.invocation)
	c.wasAborted = c.invocation.Result.Response == nil &&
		(ctx.Err() != nil || r.clientCtx.Err() != nil && c.invocation.Result.Err.IsUnsent())
}

// completeCall releases the concurrency slot of c, and finishes it.
func (r *run) completeCall(c *call) error {
	c.isInFlight = false
	r.inFlightCount--
	r.inFlightByService[c.Service]--
	return r.finishSentCall(c)
}

// finishSentCall stores the response to a write before the script can act on it.
func (r *run) finishSentCall(c *call) error {
	r.finishCall(c)
	if c.IsWrite {
		return r.saveJournal()
	}
	return nil
}

// finishCall converts the invoker's result to an event, and queues that for the script.
func (r *run) finishCall(c *call) {
	c.Aborted = c.wasAborted
	c.applyResult(c.invocation.Result, r.ResultStyle)
	c.event.ID, c.Identity, c.finished = c.message.ID, c.invocation.Identity, true
	r.queuedBytes -= len(c.message.Name) + len(c.message.Body)
	c.message, c.invocation = sandbox.Message{ID: c.message.ID}, nil
	r.undelivered = append(r.undelivered, c)
	r.journal.RecordResult(c.event, c.CallState)
}

// drainCalls waits for the calls in flight when the run has ended, and cancels its writes after gracePeriod.
func (r *run) drainCalls(gracePeriod time.Duration) {
	if r.cancelWrites != nil {
		defer r.cancelWrites()
		defer time.AfterFunc(gracePeriod, r.cancelWrites).Stop()
	}
	for r.inFlightCount > 0 {
		// A response that cannot be stored counts as an unknown outcome on the next resume.
		_ = r.completeCall(<-r.completed)
	}
	for _, c := range r.calls {
		c.Aborted = c.Aborted || !c.finished
	}
}
