// Package cli is the harbor command. Each subcommand has its own file and an entry in newSubcommands.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"harbor/internal/app"
	"harbor/internal/config"
)

// The exit statuses.
const (
	exitOK = iota
	exitFailure
	exitUsage
)

func newSubcommands(e *environment) []*cobra.Command {
	return []*cobra.Command{
		newDemoCommand(e),
		newServeCommand(e),
		newAddCommand(e),
		newImportCommand(e),
		newCheckCommand(e),
		newSearchCommand(e),
		newRunCommand(e),
		newConnectCommand(e),
		newConsoleCommand(e),
		newAuthCommand(e),
		newApprovalsCommand(e),
		newResultsCommand(e),
		newJobsCommand(e),
	}
}

// Main runs the command line, without the program's name, and returns the exit status.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal starts a graceful shutdown, and a second terminates the process.
	context.AfterFunc(ctx, stop)
	e := &environment{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, lookupEnv: os.LookupEnv}
	return e.executeCommand(ctx, args)
}

func (e *environment) executeCommand(ctx context.Context, args []string) int {
	defer e.flushStderr()
	root := newRootCommand(e)
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	started := false
	addStartHook(root, func() { started = true })

	cmd, err := root.ExecuteContextC(ctx)
	_, isUsageError := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errReported):
		return exitFailure
	case isUsageError || !started:
		fmt.Fprintf(e.stderr, "harbor: %v\nRun '%s --help' for usage and examples.\n", err, cmd.CommandPath())
		return exitUsage
	default:
		fmt.Fprintf(e.stderr, "harbor: %v\n", err)
		return exitFailure
	}
}

// addStartHook calls started when a command begins to run: any error before that is a usage error.
func addStartHook(cmd *cobra.Command, started func()) {
	run := cmd.RunE
	if run == nil {
		// By default, a command group prints its help and exits with status 0 for an unknown subcommand.
		cmd.Args = cobra.NoArgs
		run = func(*cobra.Command, []string) error { return newUsageError("a subcommand is missing") }
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		started()
		return run(cmd, args)
	}
	for _, sub := range cmd.Commands() {
		addStartHook(sub, started)
	}
}

func newRootCommand(e *environment) *cobra.Command {
	root := &cobra.Command{
		Use:   "harbor",
		Short: "An MCP gateway that lets a model use your APIs by writing short scripts",
		Example: `  harbor demo                          try it on example APIs
  harbor add pets ./petstore.yaml      put an API behind it
  harbor connect claude-code           set up a client
  harbor --config gateway.json         serve run_js over stdio`,
		Version:       app.GetVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if e.flags.Config == "" {
				fmt.Fprintf(e.stderr, "%s\n\n%s", cmd.Short, cmd.UsageString())
				return newUsageError("a command is missing")
			}
			e.flags.Bare, e.flags.Stdio, e.flags.Tools = true, true, config.RunJS
			return e.serveGateway(cmd.Context())
		},
	}
	root.SetVersionTemplate("harbor {{.Version}}\n")
	root.SetIn(e.stdin)
	root.SetOut(e.stdout)
	root.SetErr(e.stderr)
	flags := root.PersistentFlags()
	flags.StringVar(&e.flags.Services, "services", "",
		"`DIR` of service directories (SERVICES_DIR, default ./services)")
	flags.StringVar(&e.flags.Config, "config", "", "gateway.json `FILE` with MCP servers and defaults")
	_ = root.MarkPersistentFlagDirname("services")
	_ = root.MarkPersistentFlagFilename("config", "json")
	root.AddCommand(newSubcommands(e)...)
	root.InitDefaultCompletionCmd()
	return root
}
