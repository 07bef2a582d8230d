package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"harbor/internal/app"
	"harbor/internal/jsontree"
	"harbor/internal/telemetry"
	"harbor/internal/toolset"
)

const (
	progressBarWidth = 20
	jobPollInterval  = 500 * time.Millisecond
)

func newJobsCommand(e *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "List and cancel background jobs",
		Long: `List and cancel the unfinished background jobs of every caller.

These commands use the gateway's store (the state directory, or HARBOR_STORE) directly.`,
		Example: "  harbor jobs list\n  harbor jobs cancel 4kq7zt2mh5xw3nc6rbyd-1",
	}
	list := &cobra.Command{
		Use: "list", Short: "Show the unfinished jobs", Example: "  harbor jobs list --json", Args: requireArgs(),
	}
	asJSON := list.Flags().Bool("json", false, "print the jobs as JSON, with their scripts and progress")
	list.RunE = func(cmd *cobra.Command, _ []string) error {
		return e.withStorage(func(storage *app.Storage) error { return e.listJobs(cmd.Context(), storage, *asJSON) })
	}
	cancel := &cobra.Command{
		Use: "cancel ID", Short: "Stop a job", Example: "  harbor jobs cancel 4kq7zt2mh5xw3nc6rbyd-1",
		Args: requireArgs("ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return e.withStorage(func(storage *app.Storage) error {
				result, err := toolset.CancelAnyRun(cmd.Context(), storage.NewExecutor(), args[0])
				if err != nil {
					return err
				}
				return printText(e.stdout, result.Text)
			})
		},
	}
	cmd.AddCommand(list, cancel)
	return cmd
}

func (e *environment) withStorage(use func(*app.Storage) error) error {
	settings, err := e.loadSettings()
	if err != nil {
		return err
	}
	storage, err := app.OpenStorage(settings, app.OpenStateDirectory(settings), nil)
	if err != nil {
		return err
	}
	return errors.Join(use(storage), storage.Close())
}

func (e *environment) listJobs(ctx context.Context, storage *app.Storage, asJSON bool) error {
	jobs, err := storage.NewExecutor().Checkpoints.DescribeJobs(ctx)
	if err != nil {
		return err
	}
	if asJSON {
		return e.printJSON(jobs)
	}
	if len(jobs) == 0 {
		e.printLine("No job is unfinished.")
	}
	for _, job := range jobs {
		completedCount, _ := countCalls(job.Progress)
		e.printLine("%s  %s  %d calls completed  started by %s", job.ID, job.Status, completedCount,
			job.Script.PrincipalID)
	}
	return nil
}

// countCalls returns the number of completed calls in a job's progress, and of all that it has made so far.
func countCalls(progress []byte) (completedCount, totalCount int) {
	summary, _ := jsontree.ParseJSON(progress) // a job that has not reported has no calls
	readInt := func(value jsontree.Value) (n int) {
		_, _ = fmt.Sscan(value.GetText(), &n)
		return n
	}
	totalCount = readInt(summary.GetMember("uncountedCalls"))
	for entry := range summary.GetMember("counts").IterateItems() {
		totalCount += readInt(entry.GetMember("count"))
	}
	return readInt(summary.GetMember("completedCalls")), totalCount
}

// followJob polls a job that runs in this process until it ends, with a progress bar on a terminal.
func (e *environment) followJob(ctx context.Context, result *toolset.Result,
	resume func(string) *toolset.Result) *toolset.Result {
	start, isTerminal := time.Now(), telemetry.IsTerminal(e.stderr)
	for result.RunningJob != nil && ctx.Err() == nil {
		if isTerminal {
			completedCount, totalCount := countCalls(result.RunningJob.Progress)
			filled := progressBarWidth * completedCount / max(totalCount, 1)
			fmt.Fprintf(e.stderr, "\r[%-*s] %d/%d calls  %.0fs\x1b[K", progressBarWidth, strings.Repeat("#", filled),
				completedCount, totalCount, time.Since(start).Seconds())
		}
		if next := resume(result.RunningJob.Resume); ctx.Err() == nil {
			result = next
		}
	}
	if isTerminal {
		fmt.Fprint(e.stderr, "\r\x1b[K")
	}
	return result
}
