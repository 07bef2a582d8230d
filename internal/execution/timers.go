package execution

import (
	"context"
	"slices"
	"sort"
	"strconv"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/sandbox"
)

const (
	maxTimers = 10_000
	// Leftover timers that only set more timers, as a heartbeat does, are dropped after maxTimers
	// of them, or after maxLateTimers once their clock has passed the deadline.
	maxLateTimers = 100
)

// timerQueue is a run's timers. Once the script has returned, they fire without waiting and its clock
// skips ahead. Only a call waits for the real time, so a leftover timer that leads to none delays nothing.
type timerQueue struct {
	timers []timer
	// skippedTo is the due time of the last timer that fired early.
	skippedTo time.Time
	// callsBeforeSkip is the number of calls that were made before the first timer fired early.
	callsBeforeSkip int
	// idleTimers counts the timers set since skipping began, or since the last call.
	idleTimers    int
	droppedTimers bool
}

type timer struct {
	id  uint32
	due time.Time
}

// setTimer keeps timers in the order in which they are due, and equal ones as they were set.
func (r *run) setTimer(id uint32, milliseconds string) error {
	if len(r.timers) == maxTimers {
		return apierror.New(apierror.TimerLimit, "the script passed its limit of %d pending timers", maxTimers)
	}
	ms, _ := strconv.ParseInt(milliseconds, 10, 32)
	if !r.skippedTo.IsZero() {
		r.idleTimers++
	}
	due := r.getScriptTime().Add(time.Duration(ms) * time.Millisecond)
	index := sort.Search(len(r.timers), func(i int) bool { return r.timers[i].due.After(due) })
	r.timers = slices.Insert(r.timers, index, timer{id, due})
	return nil
}

func (q *timerQueue) clearTimer(id uint32) bool {
	index := slices.IndexFunc(q.timers, func(t timer) bool { return t.id == id })
	if index >= 0 {
		q.timers = slices.Delete(q.timers, index, index+1)
	}
	return index >= 0
}

// getScriptTime returns the real time, or the later time to which the timers have skipped.
func (q *timerQueue) getScriptTime() time.Time {
	if now := time.Now(); now.After(q.skippedTo) {
		return now
	}
	return q.skippedTo
}

func (r *run) fireTimer() sandbox.Event {
	id := r.timers[0].id
	r.timers = r.timers[1:]
	r.journal.RecordDelivery(id)
	return sandbox.Event{ID: id}
}

// skipToNextTimer fires the first timer at once. It returns the zero Event if the timers only repeat.
func (r *run) skipToNextTimer() sandbox.Event {
	if r.skippedTo.IsZero() {
		r.callsBeforeSkip = len(r.calls)
	}
	if r.idleTimers > maxTimers || r.idleTimers > maxLateTimers && r.skippedTo.After(r.deadline) {
		r.droppedTimers = true
		return sandbox.Event{}
	}
	r.skippedTo = r.timers[0].due
	return r.fireTimer()
}

// waitForSkippedTime holds the queued calls until the timers that led to them are really due.
func (r *run) waitForSkippedTime() error {
	if r.skippedTo.IsZero() || len(r.queued) == 0 {
		return nil
	}
	r.idleTimers = 0
	if r.skippedTo.After(r.deadline) {
		return errDeadline
	}
	select {
	case <-time.After(time.Until(r.skippedTo)):
		return nil
	case <-r.ctx.Done():
		return context.Cause(r.ctx)
	}
}

// hasOnlyStoppedPolling reports whether err is a limit that ended only reads from leftover timers, such as
// the polling loop that lost a Promise.race. The script's result then stands.
func (r *run) hasOnlyStoppedPolling(err error) bool {
	kind := apierror.GetKind(err)
	if r.skippedTo.IsZero() || kind != apierror.DeadlineExceeded && kind != apierror.CallLimit {
		return false
	}
	return !slices.ContainsFunc(r.calls[r.callsBeforeSkip:], func(c *call) bool { return c.IsWrite })
}
