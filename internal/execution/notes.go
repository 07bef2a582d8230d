package execution

import (
	"fmt"
	"strings"

	"harbor/internal/redact"
)

const maxListedCauses = 5

// callNotes each follow the number of calls that they apply to.
var callNotes = []struct {
	appliesTo func(*call) bool
	text      string
}{{
	func(c *call) bool { return c.Replayed },
	"of the writes were replayed: this script ran recently, so their stored responses were used " +
		"and nothing was sent again.",
}, {
	func(c *call) bool { return c.Unprotected },
	"of the writes were unprotected: the idempotency cache is down or full, " +
		"so running this script again would repeat them.",
}, {
	func(c *call) bool { return c.Redacted },
	"of the responses contained a credential, which was replaced by " + redact.Marker +
		". A request that contains that marker is rejected.",
}}

// BuildNotes reports what a script's own result may omit, failures first.
func (o *Outcome) BuildNotes() []string {
	notes := o.Calls.describeFailures()
	notes = append(notes, o.Calls.describePartialLists()...)
	for _, note := range callNotes {
		count := 0
		for _, c := range o.Calls {
			if note.appliesTo(c) {
				count++
			}
		}
		if count > 0 {
			notes = append(notes, fmt.Sprint(count, " ", note.text))
		}
	}
	if o.IsJob {
		notes = append(notes, o.Calls.describeUnknownWrites()...)
	}
	if o.droppedTimers {
		notes = append(notes, "The script returned with timers that kept repeating; they were stopped.")
	}
	return notes
}

// describeFailures groups the failed calls by their error.
func (calls Calls) describeFailures() []string {
	if !calls.HasFailure() {
		return nil
	}
	var firstOfCause []*call
	countByCause, failedCount := map[string]int{}, 0
	for _, c := range calls {
		if c.Error == "" {
			continue
		}
		failedCount++
		if countByCause[c.Error]++; countByCause[c.Error] == 1 {
			firstOfCause = append(firstOfCause, c)
		}
	}
	notes := []string{fmt.Sprintf("%d of %d calls failed:", failedCount, len(calls))}
	for _, c := range firstOfCause[:min(len(firstOfCause), maxListedCauses)] {
		note := fmt.Sprintf("- %d × %s (first: call %d, %s %s) %s",
			countByCause[c.Error], c.Error, c.Index, c.Method, c.Endpoint, c.hint)
		notes = append(notes, strings.TrimSpace(note))
	}
	if omittedCount := len(firstOfCause) - maxListedCauses; omittedCount > 0 {
		notes = append(notes, fmt.Sprintf("- and %d other causes", omittedCount))
	}
	return notes
}
