package telemetry

import (
	"slices"
	"strings"
	"sync"
	"time"

	"harbor/internal/apierror/wire"
	"harbor/internal/textutil"
)

// Scripts choose most of what a record holds, so every part is bounded.
const (
	maxRecentRuns    = 200
	maxRecordedCalls = 100
	maxCodeBytes     = 16 << 10
	maxMessageBytes  = 1 << 10
	maxNameBytes     = 256
)

// RunRecord is a finished run, without its input, its result or any body.
// Its field names, and those of CallRecord, are a stored format.
type RunRecord struct {
	ID                    string
	Tool, Service, Caller string
	// Code is the script, truncated with an ellipsis if it is long.
	Code      string
	Start     time.Time
	Duration  time.Duration
	Status    string
	ErrorCode wire.Code
	Error     string
	// Calls holds the first to finish of the run's CallCount calls, in the order made.
	Calls     []CallRecord
	CallCount int
}

// CallRecord is a finished call.
type CallRecord struct {
	Index              int
	Service, Operation string
	Method, Path       string
	Write, Replayed    bool
	// Offset is how long after the start of its run the call began.
	Offset, Duration time.Duration
	Status           int
	// ErrorCode is empty if the call succeeded.
	ErrorCode wire.Code
}

// ListRecentRuns returns the last runs to finish in this process, newest first.
func (t *Telemetry) ListRecentRuns() []RunRecord {
	runs := t.recentRuns.listRuns()
	records := make([]RunRecord, len(runs))
	for i, r := range runs {
		r.mu.Lock()
		records[i] = r.record
		records[i].Calls = slices.Clone(r.record.Calls)
		r.mu.Unlock()
		slices.SortStableFunc(records[i].Calls, func(a, b CallRecord) int { return a.Index - b.Index })
	}
	return records
}

type runRingBuffer struct {
	mu        sync.Mutex
	runs      [maxRecentRuns]*Run
	nextIndex int
}

func (buffer *runRingBuffer) addRun(r *Run) {
	buffer.mu.Lock()
	defer buffer.mu.Unlock()
	buffer.runs[buffer.nextIndex] = r
	buffer.nextIndex = (buffer.nextIndex + 1) % len(buffer.runs)
}

func (buffer *runRingBuffer) listRuns() []*Run {
	buffer.mu.Lock()
	defer buffer.mu.Unlock()
	runs := slices.Concat(buffer.runs[buffer.nextIndex:], buffer.runs[:buffer.nextIndex])
	slices.Reverse(runs)
	return slices.DeleteFunc(runs, func(r *Run) bool { return r == nil })
}

// cloneTruncated returns at most limit bytes, in a copy that does not keep text alive.
func cloneTruncated(text string, limit int) string {
	return strings.Clone(textutil.TruncateText(text, limit))
}
