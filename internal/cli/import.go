package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"harbor/internal/cli/scaffold"
)

func newImportCommand(e *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE",
		Short: "Write service directories from an MCP client's list of servers",
		Long: `Write a service directory for each server in a client's JSON, TOML or YAML file.

Each setting is converted or reported, and destructive calls require approval.
Whatever might be a secret is left in that file: the directory refers to a variable
instead, and you are told which to set. It never overwrites a directory.`,
		Example: `  harbor import .mcp.json
  harbor import ~/.cursor/mcp.json
  harbor import ~/.codex/config.toml
  harbor import .vscode/mcp.json --services ~/harbor/services`,
		Args: requireArgs("FILE"),
		RunE: func(_ *cobra.Command, args []string) error {
			settings, err := e.loadSettings()
			if err != nil {
				return err
			}
			imported, err := scaffold.ImportServers(args[0], e.lookupEnv)
			if err != nil {
				return err
			}
			var failure error
			for _, server := range imported.Servers {
				if server.Directory != nil {
					server.Err = e.writeServiceDirectory(server.Directory, settings.ServicesDir)
				}
				if server.Err != nil {
					fmt.Fprintf(e.stderr, "harbor: skipped %q: %v\n", server.Key, server.Err)
					failure = errReported
				} else if server.Directory == nil {
					fmt.Fprintf(e.stdout, "Left out %q, which is Harbor itself\n", server.Key)
				}
			}
			for _, key := range imported.IgnoredKeys {
				fmt.Fprintf(e.stdout, "The file's %q was not imported.\n", key)
			}
			fmt.Fprintf(e.stdout, "Destructive calls wait for approval. Next: harbor check%s\n", e.formatSharedFlags())
			return failure
		},
	}
}
