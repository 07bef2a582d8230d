package journal

import (
	"bytes"
	"encoding/json/v2"
	"maps"
	"slices"

	"harbor/internal/apierror"
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
)

// ErrDiverged ends a resumed run whose script does not repeat what was recorded.
var ErrDiverged = apierror.New(apierror.ResumeDiverged,
	"on resuming, the script did not repeat its earlier requests, so nothing was sent").
	WithHint("See progress for what had been done, and write a new script for the rest.")

// DecodeJournal reads a stored journal, ready to replay it and then to append to it.
func DecodeJournal(stored []byte) (*Journal, error) {
	firstLine, entries, _ := bytes.Cut(stored, []byte{'\n'})
	var h header
	if err := json.Unmarshal(firstLine, &h); err != nil || h.Version != version {
		return nil, apierror.New(apierror.CheckpointUnreadable,
			"the run was stored in format %d, and this gateway reads format %d", h.Version, version).
			WithHint("Resume it on a gateway as new as the one that paused it.")
	}
	if !bytes.HasSuffix(stored, []byte{'\n'}) {
		return nil, apierror.New(apierror.CheckpointUnreadable,
			"the stored run cannot be read: its journal is truncated")
	}
	j := &Journal{Seed: h.Seed, hasHeader: true, size: len(stored), calls: map[uint32]RecordedCall{}}
	for line := range bytes.Lines(entries) {
		var e entry
		if err := json.Unmarshal(line, &e, jsontree.Lenient); err != nil {
			return nil, apierror.New(apierror.CheckpointUnreadable, "the stored run cannot be read: %w", err)
		}
		if e.State == nil {
			j.observations = append(j.observations, e)
			continue
		}
		if e.State.Aborted && e.State.Unsent {
			// The run ended before the call had any effect, so a resumed run sends it.
			delete(j.calls, e.Finished.ID)
			continue
		}
		j.calls[e.SendingID|e.Finished.ID] = RecordedCall{
			State: *e.State, Event: e.Finished, OutcomeUnknown: e.SendingID != 0 || e.State.Aborted && !e.State.Unsent,
		}
	}
	return j, nil
}

// IsReplaying reports whether the script has yet to reach the end of what was recorded.
func (j *Journal) IsReplaying() bool { return j != nil && (len(j.observations) > 0 || j.diverged) }

// ReplayMessage checks that message is the next observation, and returns its recorded response.
func (j *Journal) ReplayMessage(message sandbox.Message) (jsontree.Value, error) {
	if j.diverged || !matchesDigest(message, j.observations[0].MessageDigest) {
		return jsontree.Value{}, ErrDiverged
	}
	return j.popObservation().Response, nil
}

// ReplayDelivery returns the ID of the event that the script received next.
func (j *Journal) ReplayDelivery() (uint32, error) {
	if j.diverged || j.observations[0].DeliveredID == 0 {
		return 0, ErrDiverged
	}
	return j.popObservation().DeliveredID, nil
}

// replayClock cannot return an error to the script, so a divergence is reported by the next replay step.
func (j *Journal) replayClock(now int64) int64 {
	if j.diverged = j.diverged || j.observations[0].ReadCount <= 0; j.diverged {
		return now
	}
	next := &j.observations[0]
	if next.ReadCount--; next.ReadCount == 0 {
		j.popObservation()
	}
	return next.Clock
}

func (j *Journal) popObservation() entry {
	next := j.observations[0]
	j.observations = j.observations[1:]
	return next
}

// TakeCall removes and returns the recorded call with this message ID.
func (j *Journal) TakeCall(id uint32) (RecordedCall, bool) {
	if j == nil {
		return RecordedCall{}, false
	}
	call, ok := j.calls[id]
	delete(j.calls, id)
	return call, ok
}

// ListRemainingCalls returns the recorded calls that TakeCall has not removed, in the order made.
func (j *Journal) ListRemainingCalls() []RecordedCall {
	var calls []RecordedCall
	for _, id := range slices.Sorted(maps.Keys(j.calls)) {
		calls = append(calls, j.calls[id])
	}
	return calls
}
