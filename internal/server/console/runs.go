package console

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"harbor/internal/telemetry"
)

// runView is a finished run as its pages show it.
type runView struct{ telemetry.RunRecord }

// FormatExcerpt is the start of the script, on one line.
func (r runView) FormatExcerpt() string {
	return fmt.Sprintf("%.160s", strings.Join(strings.Fields(r.Code), " "))
}

// waterfallBar is a call's offset and width in the waterfall chart, in percent of the run's duration.
type waterfallBar struct {
	telemetry.CallRecord
	Left, Width string
}

// ListWaterfallBars returns a bar for each call, with a minimum width so that it is visible.
func (r runView) ListWaterfallBars() []waterfallBar {
	const minWidth = 0.75
	percent := func(d time.Duration) float64 { return 100 * float64(d) / float64(max(r.Duration, 1)) }
	bars := make([]waterfallBar, len(r.Calls))
	for i, call := range r.Calls {
		left := min(percent(call.Offset), 100-minWidth)
		width := min(max(percent(call.Duration), minWidth), 100-left)
		bars[i] = waterfallBar{call, fmt.Sprintf("%.2f%%", left), fmt.Sprintf("%.2f%%", width)}
	}
	return bars
}

type runListData struct {
	Runs     []runView
	StoreErr error
}

func (c *Console) buildRunsPage(r *http.Request) (page, error) {
	runs, err := c.listRecentRuns(r.Context())
	return page{template: "runs", Title: "Runs", Section: "runs", Data: runListData{runs, err}}, nil
}

func (c *Console) buildRunPage(r *http.Request) (page, error) {
	runs, _ := c.listRecentRuns(r.Context()) // this process's own runs need no store
	i := slices.IndexFunc(runs, func(candidate runView) bool { return candidate.ID == r.PathValue("id") })
	if i < 0 {
		return page{}, notFoundError("run among the recent ones")
	}
	return page{template: "run", Title: "Run", Section: "runs", Data: runs[i]}, nil
}
