package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"harbor/internal/app"
	"harbor/internal/config"
	"harbor/internal/display"
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
	"harbor/internal/telemetry"
	"harbor/internal/toolset"
)

func newRunCommand(e *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run (FILE | SERVICE/SCRIPT | - | -e CODE)",
		Short: "Run a script as a client would",
		Long: `Run a script through the same sandbox, policy and audit log as a client's.

With --service it is an api_execute script for that service; without, an execute
script that has all of them. The result goes to stdout, and console output and
notes to stderr.`,
		Example: `  harbor run -e 'help()'
  harbor run report.js
  harbor run pets/overdue --input '{"days": 30}'
  harbor run --service pets -e 'api.request({method: "GET", path: "/pets"})'
  echo 'return 6 * 7' | harbor run -`,
	}
	service := cmd.Flags().String("service", "", "confine the script to the service `NAME`, and give it api.request")
	code := cmd.Flags().StringP("eval", "e", "", "the script's `CODE`, in place of a file")
	input := cmd.Flags().String("input", "", "the `JSON` input of a saved script")
	background := cmd.Flags().Bool("background", false, "run it as a job, with the job limits and a progress bar")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		isInline := cmd.Flags().Changed("eval")
		if isInline && len(args) != 0 || !isInline && len(args) != 1 {
			return newUsageError("give one script: a FILE, - for stdin, or -e CODE")
		}
		switch {
		case !isInline && isSavedScriptName(args[0]):
			*code, err = formatSavedScriptCall(args[0], *input)
		case *input != "":
			err = newUsageError("--input is for a saved script, named as SERVICE/SCRIPT")
		case !isInline:
			*code, err = e.readScript(cmd.Context(), args[0])
		}
		if err != nil {
			return err
		}
		result, err := e.runScript(cmd.Context(), *service, *code, *background)
		if result != nil {
			err = errors.Join(err, e.printResult(result))
		}
		return err
	}
	return cmd
}

func (e *environment) readScript(ctx context.Context, name string) (string, error) {
	in := e.stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return "", fmt.Errorf("%w; to give the code itself, use -e CODE", err)
		}
		defer file.Close()
		in = file
	}
	var code []byte
	read := make(chan error, 1)
	go func() { // Ctrl-C must not wait for a terminal's input to end.
		var err error
		text := transform.NewReader(in, unicode.BOMOverride(transform.Nop))
		code, err = io.ReadAll(io.LimitReader(text, sandbox.MaxCodeBytes+1))
		read <- err
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case err := <-read:
		if len(code) > sandbox.MaxCodeBytes {
			return "", fmt.Errorf("a script may be at most %d KiB", sandbox.MaxCodeBytes>>10)
		}
		return string(code), err
	}
}

func (e *environment) runScript(ctx context.Context, service, code string, background bool) (result *toolset.Result,
	err error) {
	tool, input := "execute", map[string]any{"background": background}
	e.flags.Tools = config.Unified
	if service != "" {
		tool, input["service"], e.flags.Tools = "api_execute", service, config.Scoped
	}
	settings, err := e.loadSettings()
	if err != nil {
		return nil, err
	}
	if !settings.ExecutionEnabled {
		return nil, errors.New("running scripts is turned off; set HARBOR_MCP_EXECUTION_ENABLED to true, or unset it")
	}
	gateway, err := app.NewApp(app.Options{
		Settings: settings, Log: e.newQuietLogger(settings, slog.LevelWarn), Audit: e.stderr,
		JobWaitTimeout: jobPollInterval,
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, gateway.Close()) }()
	stopProgress := e.showProgress("Running")
	defer stopProgress()
	if err := gateway.Loader.LoadServices(ctx); err != nil {
		return nil, err
	}
	callTool := func(code string) *toolset.Result {
		input["code"] = code
		return gateway.CallTool(ctx, tool, []byte(jsontree.MustEncode(input)))
	}
	result = callTool(code)
	stopProgress()
	return e.followJob(ctx, result, callTool), nil
}

func (e *environment) printResult(result *toolset.Result) error {
	if err := printText(e.stdout, result.Text); err != nil {
		return err
	}
	if result.Notes != "" {
		_ = printText(e.stderr, result.Notes) // A failure of stderr cannot be reported.
	}
	if n := len(result.Content); n > 0 {
		fmt.Fprintf(e.stderr, "Not shown: %s, such as images, which an MCP client would get.\n",
			display.FormatCount(n, "content block"))
	}
	if result.ApprovalURL != "" {
		fmt.Fprintln(e.stderr,
			"The script is paused. Decide with `harbor approvals`, then run the result's resume script.")
	}
	if result.IsError {
		return errReported
	}
	return nil
}

// printText escapes control characters only if w is a terminal.
func printText(w io.Writer, text string) error {
	if telemetry.IsTerminal(w) {
		text = display.EscapeInvisible(text)
	}
	_, err := fmt.Fprintln(w, text)
	return err
}
