package execution

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"harbor/internal/execution/journal"
	"harbor/internal/jsontree"
	"harbor/internal/textutil"
)

const (
	// maxSummaryBytes leaves room for the rest of a result of 2.5 KB.
	maxSummaryBytes     = 1400
	maxSummaryCounts    = 8
	maxSummaryCalls     = 4
	maxSummaryTextBytes = 100
)

// CallCount is the number of calls to one operation that had one outcome.
type CallCount struct {
	Operation string `json:"operation"`
	// Outcome is "ok", an HTTP status, an error code, "failed" for a tool, or "not sent".
	Outcome string `json:"outcome"`
	Count   int    `json:"count"`
}

// SummarizeProgress returns a Progress of bounded size: counts, the first failures and the last calls.
func (calls Calls) SummarizeProgress() *Progress {
	progress, counts := &Progress{}, map[CallCount]int{}
	var lastSent []*call
	for _, c := range calls {
		if c.isCompleted() {
			progress.CompletedCalls++
			lastSent = append(lastSent[max(0, len(lastSent)-maxSummaryCalls+1):], c)
		}
		if c.finished && c.Error != "" && len(progress.Failures) < maxSummaryCalls {
			progress.Failures = append(progress.Failures, c.summarizeBriefly())
		}
		counts[CallCount{Operation: cmp.Or(c.Operation, c.Method), Outcome: c.describeOutcome()}]++
	}
	for _, c := range lastSent {
		progress.Calls = append(progress.Calls, c.summarizeBriefly())
	}
	for key, count := range counts {
		key.Operation, key.Count = textutil.TruncateText(key.Operation, maxSummaryTextBytes), count
		progress.Counts = append(progress.Counts, key)
	}
	slices.SortFunc(progress.Counts, func(a, b CallCount) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Outcome, b.Outcome))
	})
	progress.shrinkToLimit()
	return progress
}

// shrinkToLimit drops the least useful entries until p is within maxSummaryBytes.
func (p *Progress) shrinkToLimit() {
	for len(p.Counts) > maxSummaryCounts || len(jsontree.MustEncode(p)) > maxSummaryBytes {
		switch last := len(p.Counts) - 1; {
		case len(p.Counts) <= maxSummaryCounts && len(p.Calls) > 1:
			p.Calls = p.Calls[1:]
		case len(p.Counts) <= maxSummaryCounts && len(p.Failures) > 1:
			p.Failures = p.Failures[:len(p.Failures)-1]
		case last >= 0:
			p.UncountedCalls += p.Counts[last].Count
			p.Counts = p.Counts[:last]
		default:
			return
		}
	}
}

func (c *call) summarizeBriefly() journal.CallSummary {
	summary := c.CallSummary
	summary.Endpoint = textutil.TruncateText(summary.Endpoint, maxSummaryTextBytes)
	summary.Error = textutil.TruncateText(summary.Error, maxSummaryTextBytes)
	if len(summary.IDs) > maxSummaryTextBytes {
		summary.IDs = nil
	}
	return summary
}

func (c *call) describeOutcome() string {
	switch {
	case c.isInFlight:
		return "in flight"
	case !c.finished:
		return "not sent"
	case c.Error == "":
		return "ok"
	case c.Status/100 == 2:
		return "failed"
	case c.Status != 0:
		return strconv.Itoa(c.Status)
	}
	code, _, _ := strings.Cut(c.Error, ":")
	return code
}

// ListAllCalls returns the summary of every call.
func (calls Calls) ListAllCalls() []journal.CallSummary {
	summaries := make([]journal.CallSummary, len(calls))
	for i, c := range calls {
		summaries[i] = c.getSummary()
	}
	return summaries
}
