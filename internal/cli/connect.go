package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"harbor/internal/cli/scaffold"
)

func newConnectCommand(e *environment) *cobra.Command {
	clients := slices.Sorted(maps.Keys(scaffold.Clients))
	var gatewayURL string
	cmd := &cobra.Command{
		Use:   "connect CLIENT",
		Short: "Print the setup for an MCP client",
		Long: "Print the setup for " + strings.Join(clients, ", ") + `.

The text to paste goes to stdout, and the instructions to stderr. It names the
variables that your services need and those of Harbor's that are set here, such
as HTTPS_PROXY. It never contains their values.`,
		Example: `  harbor connect claude-code
  harbor connect vscode --url https://harbor.example.com
  harbor connect cursor --tools unified
  harbor connect codex --config gateway.json --tools run-js`,
		Args:      requireArgs("CLIENT (" + strings.Join(clients, ", ") + ")"),
		ValidArgs: clients,
		RunE: func(cmd *cobra.Command, args []string) error {
			client, known := scaffold.Clients[args[0]]
			if !known {
				return newUsageError("CLIENT must be one of %s", strings.Join(clients, ", "))
			}
			if cmd.Flags().Changed("url") {
				return e.printRemoteSetup(args[0], gatewayURL)
			}
			return e.printClientSetup(client)
		},
	}
	cmd.Flags().StringVar(&gatewayURL, "url", "", "the `URL` of a remote gateway, instead of starting a local one")
	e.addToolsFlag(cmd)
	return cmd
}

func (e *environment) printRemoteSetup(client, gatewayURL string) error {
	instructions, text, err := scaffold.FormatRemoteSetup(client, gatewayURL)
	if err != nil {
		return newUsageError("%v", err)
	}
	fmt.Fprintf(e.stderr, "%s:\n\n", instructions)
	fmt.Fprint(e.stdout, text)
	fmt.Fprintln(e.stderr, "\nThe client opens a browser for the sign-in. A gateway without SSO needs a bearer token.")
	return nil
}

func (e *environment) printClientSetup(client scaffold.Client) error {
	settings, err := e.loadSettings()
	if err != nil {
		return err
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	launch, err := scaffold.NewLaunch(scaffold.LaunchOptions{
		Executable: executable, Tools: settings.Tools, ServicesDir: settings.ServicesDir,
		ConfigFile: settings.ConfigFile, StateDir: settings.StateDir, Store: settings.Store,
		ExecutionEnabled: settings.ExecutionEnabled, LookupEnv: settings.LookupEnv,
		ConfiguredOutputBytes: settings.Sandbox.MaxOutputBytes, ClientOutputBytes: client.MaxOutputBytes,
	})
	if err != nil {
		return err
	}
	text, err := client.FormatSetup(launch)
	if err != nil {
		return err
	}
	fmt.Fprintf(e.stderr, "%s:\n\n", client.Instructions)
	fmt.Fprint(e.stdout, text)
	if len(launch.Variables) > 0 {
		fmt.Fprintf(e.stderr, "\nThe client must be able to give Harbor %s.\n", strings.Join(launch.Variables, ", "))
	}
	if _, err := os.Stat(settings.ServicesDir); err != nil && settings.ConfigFile == "" {
		fmt.Fprintf(e.stderr, "\n%s does not exist yet. "+
			"Run \"harbor add\" here first, or name your directory with --services.\n", settings.ServicesDir)
	}
	if strings.Contains(executable, "go-build") {
		fmt.Fprintln(e.stderr, "\nThat path is a temporary one from \"go run\". "+
			"Run \"go install ./cmd/harbor\", then this command again.")
	}
	return nil
}
