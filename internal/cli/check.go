package cli

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"harbor/internal/app"
	"harbor/internal/display"
	"harbor/internal/service"
	"harbor/internal/telemetry"
)

// maxWarningsShown keeps one service's warnings from filling the report.
const maxWarningsShown = 10

// logLevelOff disables logging, because the report has the same information.
const logLevelOff = slog.LevelError + 1

type checkedService struct {
	Service    string   `json:"service"`
	Operations int      `json:"operations"`
	Skills     int      `json:"skills"`
	Warnings   []string `json:"warnings"`
	Error      string   `json:"error,omitempty"`
}

func newCheckCommand(e *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Load every service and report what is wrong",
		Long: `Load every service as the gateway would, and exit with status 1 if any fails.

It fetches specs that come from a URL and connects to MCP servers, but calls no operation.`,
		Example: `  harbor check
  harbor check --services ./services --config gateway.json --json`,
		Args: requireArgs(),
	}
	asJSON := cmd.Flags().Bool("json", false, "print the report as JSON, with up to 100 warnings for each spec")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := e.loadSettings()
		if err != nil {
			return err
		}
		stopProgress := e.showProgress("Loading services")
		opts := app.Options{Settings: settings, Log: e.newQuietLogger(settings, logLevelOff)}
		statuses, err := app.CheckServices(cmd.Context(), opts)
		stopProgress()
		if err != nil {
			return err
		}
		report := newReport(statuses)
		if !*asJSON {
			e.printReport(report)
		} else if err := e.printJSON(report); err != nil {
			return err
		}
		if slices.ContainsFunc(report, func(s checkedService) bool { return s.Error != "" }) {
			return errReported
		}
		return nil
	}
	return cmd
}

func newReport(statuses []service.Status) []checkedService {
	report := make([]checkedService, len(statuses))
	for i, s := range statuses {
		report[i] = checkedService{Service: s.Name, Operations: s.Operations, Skills: s.Skills, Warnings: s.Warnings}
		if s.Err != nil {
			report[i].Error = s.Err.Error()
		}
	}
	return report
}

func (e *environment) printReport(report []checkedService) {
	if len(report) == 0 {
		fmt.Fprintln(e.stdout, "There are no services. Add one with `harbor add NAME SPEC`.")
		return
	}
	failed := 0
	for _, s := range report {
		if s.Error == "" {
			e.printLine("ok    %s: %s, %s", s.Service, display.FormatCount(s.Operations, "operation"),
				display.FormatCount(s.Skills, "skill"))
		} else {
			failed++
			e.printLine("FAIL  %s", s.Service)
			for line := range strings.SplitSeq(s.Error, "\n") {
				e.printLine("      %s", line)
			}
		}
		for _, warning := range s.Warnings[:min(len(s.Warnings), maxWarningsShown)] {
			e.printLine("      warning: %s", warning)
		}
		if more := len(s.Warnings) - maxWarningsShown; more > 0 {
			e.printLine("      and %s, which --json lists", display.FormatCount(more, "more warning"))
		}
	}
	e.printLine("%s, %d failed", display.FormatCount(len(report), "service"), failed)
}

// printLine escapes control characters, because text from specs and servers is untrusted.
func (e *environment) printLine(format string, args ...any) {
	fmt.Fprintln(e.stdout, telemetry.EscapeUnprintable(fmt.Sprintf(format, args...)))
}
