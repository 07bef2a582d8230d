package cli

import (
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"harbor/internal/app"
	"harbor/internal/catalog/search"
)

func newSearchCommand(e *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search QUERY",
		Short: "Find operations and skills, as the search tool does",
		Example: `  harbor search merge a pull request
  harbor search refund --limit 3 --json`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	limit := cmd.Flags().Int("limit", 8, "show at most `N` results")
	asJSON := cmd.Flags().Bool("json", false, "print the results as the tool gives them, with signatures")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, query := cmd.Context(), strings.Join(args, " ")
		if strings.TrimSpace(query) == "" {
			return newUsageError("QUERY is missing")
		}
		if *limit < 1 || *limit > search.MaxLimit {
			return newUsageError("--limit must be from 1 to %d", search.MaxLimit)
		}
		settings, err := e.loadSettings()
		if err != nil {
			return err
		}
		stopProgress := e.showProgress("Loading services")
		opts := app.Options{Settings: settings, Log: e.newQuietLogger(settings, slog.LevelWarn)}
		hits, err := app.SearchServices(ctx, opts, query, *limit)
		stopProgress()
		if err != nil {
			return err
		}
		if *asJSON {
			return e.printJSON(hits)
		}
		e.printHits(hits)
		return nil
	}
	return cmd
}

func (e *environment) printHits(hits []search.Hit) {
	if len(hits) == 0 {
		e.printLine("Nothing matches. Try other words; `harbor check` lists the services.")
	}
	for i, hit := range hits {
		if i > 0 {
			e.printLine("")
		}
		if hit.Route != "" {
			e.printLine("%s  %s", hit.ID, hit.Route)
		} else {
			e.printLine("%s  (%s)", hit.ID, hit.Kind)
		}
		for line := range strings.Lines(hit.Summary + "\n" + hit.Example) {
			if line = strings.TrimRight(line, "\r\n"); line != "" {
				e.printLine("  %s", line)
			}
		}
		if len(hit.Needs) > 0 {
			e.printLine("  needs ids from %s", strings.Join(hit.Needs, ", "))
		}
	}
}
