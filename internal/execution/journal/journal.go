// Package journal records all that a script can observe, so that running it again reaches the same state.
// A journal is JSON lines, a header and then entries, and is only ever appended to.
package journal

import (
	"cmp"
	"fmt"
	"strconv"

	"harbor/internal/apierror"
	"harbor/internal/digest"
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
)

const (
	// version also covers the messages that the preludes send, since their digests are stored.
	version = 1
	// defaultMaxBytes bounds what a run keeps in case it has to be suspended.
	defaultMaxBytes = 32 << 20
	// maxDeferredBytes is the largest message that is kept until its digest is needed.
	maxDeferredBytes = 1 << 10
	// entryOverheadBytes estimates the size of an entry without its payload.
	entryOverheadBytes = 64
)

type header struct {
	Version int      `json:"version"`
	Seed    [32]byte `json:"seed"`
}

// entry is an observation (MessageDigest, Clock or DeliveredID), whose order matters, or else the
// State of a call with SendingID or Finished.
type entry struct {
	MessageDigest string         `json:"asked,omitzero"`
	Response      jsontree.Value `json:"answer,omitzero"`
	// Clock was returned by ReadCount consecutive reads of the clock.
	Clock       int64  `json:"clock,omitzero"`
	ReadCount   int    `json:"times,omitzero"`
	DeliveredID uint32 `json:"delivered,omitzero"`

	// SendingID is the message ID of a write that was about to be sent.
	SendingID uint32        `json:"sending,omitzero"`
	Finished  sandbox.Event `json:"finished,omitzero"`
	State     *CallState    `json:"step,omitzero"`

	// message is hashed into MessageDigest on encoding, which most runs never reach.
	message *sandbox.Message
}

// Journal belongs to one run. A nil *Journal records and replays nothing.
type Journal struct {
	Seed [32]byte
	// MaxBytes replaces the default limit on the size, if it is set.
	MaxBytes int
	// unencoded is encoded only when it must be stored, which most runs never need.
	unencoded []entry
	unsaved   []byte
	hasHeader bool
	size      int

	// observations are left to replay, and calls has the earlier calls by message ID.
	observations []entry
	calls        map[uint32]RecordedCall
	diverged     bool
}

// GetUnsavedBytes returns what has been recorded since the last MarkSaved.
func (j *Journal) GetUnsavedBytes() ([]byte, error) {
	if j.size > j.getMaxBytes() {
		return nil, apierror.New(apierror.JournalLimit,
			"the run has received more than %d MiB, which is too much to store",
			j.getMaxBytes()>>20).
			WithHint("Split the work: read in one run, and make the writes in another.")
	}
	if !j.hasHeader {
		j.unsaved, j.hasHeader = fmt.Appendln(nil, jsontree.MustEncode(header{version, j.Seed})), true
	}
	for _, e := range j.unencoded {
		if e.message != nil {
			e.MessageDigest = hashMessage(*e.message)
		}
		j.unsaved = fmt.Appendln(j.unsaved, jsontree.MustEncode(e))
	}
	j.unencoded = nil
	return j.unsaved, nil
}

func (j *Journal) getMaxBytes() int { return cmp.Or(j.MaxBytes, defaultMaxBytes) }

// MarkSaved discards the bytes that GetUnsavedBytes returned.
func (j *Journal) MarkSaved() { j.unsaved = nil }

func (j *Journal) appendEntry(e entry, payloadBytes int) {
	if j.size += payloadBytes + entryOverheadBytes; j.size > j.getMaxBytes() {
		j.unencoded = nil
		return
	}
	j.unencoded = append(j.unencoded, e)
}

func hashMessage(message sandbox.Message) string {
	return digest.HashFieldsShort(strconv.Itoa(int(message.ID)), message.Topic, message.Name, message.Body)
}

// RecordMessage records a message from the script, with its immediate response.
func (j *Journal) RecordMessage(message sandbox.Message, response jsontree.Value) {
	if j == nil {
		return
	}
	e := entry{Response: response}
	if len(message.Name)+len(message.Body) <= maxDeferredBytes {
		e.message = new(message)
	} else {
		e.MessageDigest = hashMessage(message)
	}
	j.appendEntry(e, len(response.GetRaw()))
}

// RecordDelivery records that the script received the event with this ID next.
func (j *Journal) RecordDelivery(id uint32) {
	if j != nil {
		j.appendEntry(entry{DeliveredID: id}, 0)
	}
}

// RecordSending records that the write with this message ID is about to be sent.
func (j *Journal) RecordSending(id uint32, state CallState) {
	j.appendEntry(entry{SendingID: id, State: &state}, 0)
}

// RecordResult records how a call ended. It omits an aborted read, which a resumed run can repeat.
func (j *Journal) RecordResult(event sandbox.Event, state CallState) {
	if j != nil && (state.IsWrite || !state.Aborted) {
		payloadBytes := len(event.Head.GetRaw()) + len(event.Data.GetRaw()) + len(event.Bytes)
		j.appendEntry(entry{Finished: event, State: new(state)}, payloadBytes)
	}
}

// ReadClock returns the recorded time while replaying, and otherwise records and returns now.
func (j *Journal) ReadClock(now int64) int64 {
	if j == nil {
		return now
	}
	if j.IsReplaying() {
		return j.replayClock(now)
	}
	if last := len(j.unencoded) - 1; last >= 0 && j.unencoded[last].Clock == now {
		j.unencoded[last].ReadCount++
	} else {
		j.appendEntry(entry{Clock: now, ReadCount: 1}, 0)
	}
	return now
}
