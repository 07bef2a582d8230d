package execution

import (
	"encoding/json/jsontext"
	"regexp"
	"slices"

	"harbor/internal/execution/journal"
	"harbor/internal/jsontree"
	"harbor/internal/textutil"
)

const (
	// maxListedReads is how many calls other than sent writes a Progress lists.
	maxListedReads = 20
	maxIDs         = 6
	maxTextBytes   = 300
)

// Calls are a run's calls, in the order made.
type Calls []*call

// Progress tells a model what has already happened, so that it does not repeat it.
type Progress struct {
	CompletedCalls int `json:"completedCalls"`
	// Counts, UncountedCalls and Failures are set in a summary, whose Calls are only the last few.
	Counts         []CallCount           `json:"counts,omitzero"`
	UncountedCalls int                   `json:"uncountedCalls,omitzero"`
	Failures       []journal.CallSummary `json:"failures,omitzero"`
	Calls          []journal.CallSummary `json:"calls"`
	// AllCalls is the expression that gives a summary's complete list.
	AllCalls string `json:"allCalls,omitzero"`
}

func truncateText(text string) string { return textutil.TruncateLine(text, maxTextBytes) }

// GetProgress returns nil if there were no calls.
func (calls Calls) GetProgress() *Progress {
	if len(calls) == 0 {
		return nil
	}
	return calls.buildProgress()
}

// buildProgress lists every write that was sent, and the last of the other calls.
func (calls Calls) buildProgress() *Progress {
	progress, readCount := &Progress{}, 0
	for _, c := range slices.Backward(calls) {
		if c.isCompleted() {
			progress.CompletedCalls++
		}
		if !c.isSentWrite() {
			if readCount++; readCount > maxListedReads {
				continue
			}
		}
		progress.Calls = append(progress.Calls, c.getSummary())
	}
	slices.Reverse(progress.Calls)
	return progress
}

// HasFailure reports whether any call failed.
func (calls Calls) HasFailure() bool {
	return slices.ContainsFunc(calls, func(c *call) bool { return c.Error != "" })
}

func (c *call) getSummary() journal.CallSummary {
	summary := c.CallSummary
	if !c.finished {
		summary.Error = "not sent"
	}
	return summary
}

func (c *call) isCompleted() bool { return c.finished && !c.Aborted && !c.Unsent }

func (c *call) hasUnknownOutcome() bool { return c.isSentWrite() && c.Aborted }

func (c *call) isSentWrite() bool { return c.IsWrite && c.finished && !c.Unsent }

// mayHaveChangedData reports whether any write may have been applied. A 4xx says that one was not.
func (calls Calls) mayHaveChangedData() bool {
	return slices.ContainsFunc(calls, func(c *call) bool { return c.isSentWrite() && c.Status/100 != 4 })
}

var idKeyPattern = regexp.MustCompile(
	`(?i:^(id|uuid|guid|uid|sid|gid|key|number|slug|sha|arn)$|[_-](id|uuid|sid)$)|[a-z](Id|ID|Uuid|Sid)$`)

// extractIDs returns the top-level members of a write's response that look like ids.
func extractIDs(data jsontree.Value) jsontext.Value {
	var members []string
	for key, value := range data.IteratePairs() {
		isScalar := value.GetKind() == jsontree.String || value.GetKind() == jsontree.Number
		fits := len(members) < maxIDs && len(key.GetRaw())+len(value.GetRaw()) <= maxTextBytes
		if isScalar && fits && idKeyPattern.MatchString(key.GetText()) {
			members = append(members, key.GetRaw()+":"+value.GetRaw())
		}
	}
	if members == nil {
		return nil
	}
	return jsontext.Value(jsontree.ObjectBuilder(members).String())
}
