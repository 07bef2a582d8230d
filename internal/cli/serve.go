package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"harbor/internal/app"
	"harbor/internal/config"
	"harbor/internal/telemetry"
	"harbor/internal/urlutil"
)

func newServeCommand(e *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway",
		Long: `Run the gateway, over HTTP or for one client over stdio.

Changes to the services take effect without a restart. On SIGTERM or Ctrl-C the
gateway finishes the requests that it has; a second signal ends it at once.`,
		Example: `  harbor serve
  harbor serve --listen 0.0.0.0:8080 --services /etc/harbor/services
  harbor serve --stdio --tools unified`,
		Args: requireArgs(),
		RunE: func(cmd *cobra.Command, _ []string) error { return e.serveGateway(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.Var(&validatedFlag{&e.flags.Listen, checkAddress}, "listen",
		"`ADDR` to listen on (MCP_HOST and MCP_PORT, default 127.0.0.1:3333)")
	flags.BoolVar(&e.flags.Stdio, "stdio", false, "serve one client on stdin and stdout (MCP_TRANSPORT=stdio)")
	e.addToolsFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("listen", "stdio")
	return cmd
}

func (e *environment) serveGateway(ctx context.Context) (err error) {
	settings, err := e.loadSettings()
	if err != nil {
		return err
	}
	app.TuneGC()
	// By default, SIGPIPE on stdout or stderr would terminate the process without cleanup.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	e.makeStderrAsync()
	log := e.newLogger(settings)
	gateway, err := app.NewApp(app.Options{Settings: settings, Log: log, Audit: e.stderr})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gateway.Close()) }()
	if settings.Stdio {
		log.Info("serving on stdio", "tools", settings.Tools, "version", app.GetVersion())
		return gateway.ServeStdio(ctx, e.stdin, e.stdout)
	}
	listener, err := net.Listen("tcp", settings.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	e.logListenURL(gateway, log, urlutil.FormatListenURL(listener.Addr().String()))
	return gateway.ServeListener(ctx, listener)
}

// logListenURL logs the gateway's URL and the location of its token, never the token itself.
func (e *environment) logListenURL(gateway *app.App, log *slog.Logger, baseURL string) {
	token := "HARBOR_TOKEN"
	if _, err := gateway.State.GetToken(); err != nil {
		log.Warn("services with no auth of their own cannot be called", "error", err)
	} else if gateway.Settings.Token == "" {
		token, _ = gateway.State.GetPath(config.TokenFile) // It was just read from there.
	}
	log.Info("listening",
		"url", baseURL+"/mcp", "tools", gateway.Settings.Tools, "tokenIn", token, "version", app.GetVersion())
	if telemetry.IsTerminal(e.stderr) {
		fmt.Fprint(e.stderr, "\n  Set up a client:   harbor connect CLIENT\n  Open the console:  harbor console\n\n")
	}
}
