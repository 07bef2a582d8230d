package journal

import (
	"testing"

	"harbor/internal/sandbox"
	"harbor/internal/testenv"
)

func TestOutcomeIsUnknownOnlyForWriteAbortedAfterSending(t *testing.T) {
	for name, test := range map[string]struct{ aborted, unsent, expected bool }{
		"completed":              {},
		"aborted before sending": {aborted: true, unsent: true},
		"aborted after sending":  {aborted: true, expected: true},
	} {
		var recorded Journal
		recorded.RecordSending(1, CallState{IsWrite: true})
		state := CallState{IsWrite: true, Aborted: test.aborted, Unsent: test.unsent}
		recorded.RecordResult(sandbox.Event{ID: 1}, state)
		decoded := testenv.MustValue(DecodeJournal(testenv.MustValue(recorded.GetUnsavedBytes())))
		// A call that was never sent is not replayed, so that the resumed run sends it.
		if actual, found := decoded.TakeCall(1); found == test.unsent || actual.OutcomeUnknown != test.expected {
			t.Errorf("%s: expected found %t and OutcomeUnknown %t, actual %t and %t",
				name, !test.unsent, test.expected, found, actual.OutcomeUnknown)
		}
	}
}
