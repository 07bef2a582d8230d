package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"harbor/internal/app"
	"harbor/internal/cli/demo"
	"harbor/internal/config"
	"harbor/internal/server/adminapi"
	"harbor/internal/urlutil"
)

func newDemoCommand(e *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try Harbor on three example APIs",
		Long: `Try Harbor on three example APIs.

This starts the APIs and a gateway on loopback, shows a search, a script and an
approval, and then serves until you stop it. It uses none of your services, and
keeps its state in a temporary directory that it removes.`,
		Example: `  harbor demo
  harbor demo --listen 127.0.0.1:4000`,
		Args: requireArgs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if e.flags.Services != "" || e.flags.Config != "" {
				return newUsageError("the demo has services of its own; use 'harbor serve' for yours")
			}
			dir, err := os.MkdirTemp("", "harbor-demo-")
			if err != nil {
				return err
			}
			return errors.Join(e.runDemo(cmd.Context(), dir), os.RemoveAll(dir))
		},
	}
	cmd.Flags().StringVar(&e.flags.Listen, "listen", "",
		"`ADDR` to serve on (default 127.0.0.1:3333, or a free port if that is taken)")
	return cmd
}

func (e *environment) runDemo(ctx context.Context, dir string) error {
	apis, err := demo.StartDemo(filepath.Join(dir, "services"))
	if err != nil {
		return err
	}
	defer apis.Close()
	settings, err := e.loadDemoSettings(dir)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", settings.Listen)
	if err != nil && e.flags.Listen == "" {
		fmt.Fprintf(e.stderr, "%s is not free, so the demo takes another port.\n", settings.Listen)
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return err
	}
	defer listener.Close()
	settings.Listen = listener.Addr().String()

	e.makeStderrAsync()
	gateway, err := app.NewApp(app.Options{Settings: settings, Log: e.newLogger(settings)})
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(ctx)
	defer stop()
	served := make(chan error, 1)
	go func() { served <- gateway.ServeListener(serving, listener) }()

	if err = (tour{gateway, e.stdout}).runSteps(ctx); err == nil {
		err = e.printDemoAccess(gateway)
	}
	if ctx.Err() != nil {
		err = nil // The user stopped it part of the way through.
	}
	if err != nil {
		stop()
	}
	return errors.Join(err, <-served, gateway.Close())
}

// loadDemoSettings reads only MCP_PORT and LOG_LEVEL, so that the demo never
// touches a real store, and the tokens that it prints are its own.
func (e *environment) loadDemoSettings(dir string) (*config.Settings, error) {
	flags := config.Flags{Services: filepath.Join(dir, "services"), Listen: e.flags.Listen, Tools: config.Unified}
	return config.LoadSettings(flags, func(name string) (string, bool) {
		switch name {
		case "HARBOR_STATE_DIR":
			return filepath.Join(dir, "state"), true
		case "MCP_PORT":
			return e.lookupEnv(name)
		case "LOG_LEVEL":
			if level, set := e.lookupEnv(name); set {
				return level, true
			}
			return "warn", true
		}
		return "", false
	})
}

func (e *environment) printDemoAccess(gateway *app.App) error {
	token, err := gateway.State.GetToken()
	if err != nil {
		return err
	}
	adminToken, err := gateway.State.GetAdminToken()
	if err != nil {
		return err
	}
	url := urlutil.FormatListenURL(gateway.Settings.Listen)
	signInURL := adminapi.Client{URL: url, AdminToken: adminToken}.NewSignInURL()
	_, err = fmt.Fprintf(e.stdout, `
4. Your turn. The gateway is serving until you press Ctrl-C.

   MCP endpoint   %[1]s/mcp
   Header         Authorization: Bearer %[2]s
   Claude Code    claude mcp add --transport http harbor-demo %[1]s/mcp `+
		`--header "Authorization: Bearer %[2]s"

   Ask your model to "refund the order for the compasses", and approve it in the console.

   Console        %[3]s
                  That link signs you in once, within two minutes. After that, open
                  %[1]s/console and give the admin token.
   Admin token    %[4]s

   The services are plain directories, and edits take effect at once: %[5]s
`, url, token, signInURL, adminToken, gateway.Settings.ServicesDir)
	return err
}
