package cli

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"harbor/internal/config"
	"harbor/internal/telemetry"
)

// environment has the streams, environment variables and shared flags of every command. A command's context ends on
// the first SIGINT or SIGTERM.
type environment struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	lookupEnv      func(string) (string, bool)
	// flags has --services and --config, which every command takes, once its RunE is called.
	flags config.Flags
}

// loadSettings loads the flags, the environment and gateway.json.
func (e *environment) loadSettings() (*config.Settings, error) {
	return config.LoadSettings(e.flags, e.lookupEnv)
}

// newLogger logs to stderr at LOG_LEVEL.
func (e *environment) newLogger(settings *config.Settings) *slog.Logger {
	return telemetry.NewLogger(e.stderr, settings.LogLevel)
}

// newQuietLogger is for short-lived commands: it logs at minLevel and above, unless LOG_LEVEL is set.
func (e *environment) newQuietLogger(settings *config.Settings, minLevel slog.Level) *slog.Logger {
	if level, _ := e.lookupEnv("LOG_LEVEL"); level != "" {
		return e.newLogger(settings)
	}
	return telemetry.NewLogger(e.stderr, minLevel)
}

// makeStderrAsync keeps a command that serves from waiting for stderr's reader.
func (e *environment) makeStderrAsync() {
	if telemetry.CanBlock(e.stderr) {
		e.stderr = telemetry.NewAsyncLogWriter(e.stderr)
	}
}

func (e *environment) flushStderr() {
	if async, ok := e.stderr.(*telemetry.AsyncWriter); ok {
		async.Close()
	}
}

// printJSON writes v to stdout, indented.
func (e *environment) printJSON(v any) error {
	text, err := json.Marshal(v, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(e.stdout, "%s\n", text)
	return err
}

// errReported fails a command that has already printed its error.
var errReported = errors.New("failure already reported")

// usageError is an invalid command line.
type usageError struct{ error }

// newUsageError returns an error that exits with status 2 and refers to --help. Errors from cobra's flag parsing and
// from a command's Args are usage errors already.
func newUsageError(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// requireArgs returns an Args validator that requires exactly the named arguments.
func requireArgs(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return newUsageError("%s is missing", names[len(args)])
		case len(args) > len(names):
			return newUsageError("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}
