package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"harbor/internal/app"
	"harbor/internal/config"
	"harbor/internal/server/adminapi"
	"harbor/internal/urlutil"
)

// pingTimeout limits the check for a running gateway.
const pingTimeout = 3 * time.Second

func newConsoleCommand(e *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Open the web console, signed in",
		Long: `Open the web console, signed in.

If a gateway with your admin token responds at HARBOR_PUBLIC_URL, or else at
MCP_HOST and MCP_PORT, this opens its console. If none does, as with a stdio
gateway, this serves a console on loopback until you stop it, with that
gateway's approvals and recent runs.`,
		Example: `  harbor console
  harbor console --config gateway.json                  beside a stdio gateway
  harbor console --url https://harbor.example.com       with HARBOR_ADMIN_TOKEN set
  harbor console --no-browser                           only print the link`,
		Args: requireArgs(),
	}
	gateway := cmd.Flags().String("url", "", "`URL` of the gateway")
	noBrowser := cmd.Flags().Bool("no-browser", false, "print the link, and do not open it")
	open := func(client adminapi.Client) {
		link := client.NewSignInURL()
		fmt.Fprintln(e.stderr, "This link signs you in once, within two minutes:")
		fmt.Fprintln(e.stdout, link)
		if !*noBrowser && browser.OpenURL(link) != nil {
			fmt.Fprintln(e.stderr, "No browser could be started, so open it yourself.")
		}
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := e.loadSettings()
		if err != nil {
			return err
		}
		client, err := newAdminClient(settings,
			cmp.Or(*gateway, settings.PublicURL, urlutil.FormatListenURL(settings.Listen)))
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), pingTimeout)
		defer cancel()
		switch err := client.VerifyGateway(ctx); {
		case err == nil:
			open(client)
			return nil
		case *gateway != "":
			return err
		}
		return e.serveConsole(cmd.Context(), *settings, func(url string) {
			fmt.Fprintf(e.stderr, "No gateway with your admin token responds at %s, "+
				"so this process serves the console. Ctrl-C stops it.\n", client.URL)
			client.URL = url
			go open(client) // some browsers do not return until they are closed
		})
	}
	return cmd
}

// serveConsole runs a gateway of its own on a free loopback port, on the shared state.
func (e *environment) serveConsole(ctx context.Context, settings config.Settings, listening func(url string)) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	settings.Listen, settings.PublicURL, settings.Stdio = listener.Addr().String(), "", false
	e.makeStderrAsync()
	gateway, err := app.NewApp(app.Options{Settings: &settings, Log: e.newLogger(&settings), Audit: e.stderr})
	if err != nil {
		return err
	}
	listening(urlutil.FormatListenURL(settings.Listen))
	return errors.Join(gateway.ServeListener(ctx, listener), gateway.Close())
}
