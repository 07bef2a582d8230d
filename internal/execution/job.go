package execution

import (
	"encoding/json/jsontext"
	"fmt"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/digest"
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
)

const (
	// jobReportInterval is how often a job stores its reads and its progress.
	jobReportInterval  = 250 * time.Millisecond
	maxJobJournalBytes = 256 << 20
	// maxListedUnknownWrites bounds the note; the counts and the stored list have them all.
	maxListedUnknownWrites = 20
)

// jobState is what only a background job needs.
type jobState struct {
	lastReport time.Time
	// unknownWrites has the messages of the writes whose responses were lost with an earlier process.
	unknownWrites map[string]bool
}

// reportJobProgress stores what has happened since the last report, if one is due.
func (r *run) reportJobProgress() error {
	if time.Since(r.lastReport) < jobReportInterval {
		return nil
	}
	r.lastReport = time.Now()
	r.lease.SetProgress(jsontext.Value(jsontree.MustEncode(r.calls.SummarizeProgress())), r.budget.getUsage())
	return r.saveJournal()
}

func hashCallMessage(message sandbox.Message) string {
	return digest.HashFieldsShort(message.Topic, message.Name, message.Body)
}

// continuePastUnknownWrite gives the script an error for a write whose response was lost. Nobody is there to
// check the upstream, so the job goes on, and rejectRepeatedWrite keeps the script from retrying that write.
func (r *run) continuePastUnknownWrite(c *call, message sandbox.Message) {
	if r.unknownWrites == nil {
		r.unknownWrites = map[string]bool{}
	}
	r.unknownWrites[hashCallMessage(message)] = true
	if c.event.ID == 0 {
		c.applyError(newUnknownOutcomeError("the job was interrupted while this write was being sent"))
		c.event.ID = message.ID
	}
}

// rejectRepeatedWrite rejects c if it is equal to a write whose outcome is unknown.
func (r *run) rejectRepeatedWrite(c *call) bool {
	isRepeat := len(r.unknownWrites) > 0 && r.unknownWrites[hashCallMessage(c.message)]
	if isRepeat {
		r.invoker.RejectCall(c.invocation, newUnknownOutcomeError("an equal write of this job has an unknown outcome"))
	}
	return isRepeat
}

func newUnknownOutcomeError(cause string) *apierror.Error {
	return apierror.New(apierror.OutcomeUnknown, "%s, so it is not sent again", cause).
		WithHint("Check with a read whether it took effect.")
}

// describeUnknownWrites names the writes of a job that may or may not have been applied.
func (calls Calls) describeUnknownWrites() (notes []string) {
	for _, c := range calls {
		if c.hasUnknownOutcome() && len(notes) < maxListedUnknownWrites {
			notes = append(notes, fmt.Sprintf("OUTCOME_UNKNOWN: call %d, %s %s", c.Index, c.Method, c.Endpoint))
		}
	}
	return notes
}
