package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"harbor/internal/cli/scaffold"
	"harbor/internal/display"
)

const (
	specFetchTimeout = 2 * time.Minute
	dashHint         = "to add a command, put -- before it"
)

func newAddCommand(e *environment) *cobra.Command {
	var baseURL, bearerEnv, endpoint, graphqlURL string
	cmd := &cobra.Command{
		Use:   "add NAME (SPEC_FILE_OR_URL | --base-url URL | --graphql URL | --mcp URL | -- COMMAND ARG...)",
		Short: "Write a service directory for an API or an MCP server",
		Long: `Write a service directory for an API or an MCP server.

The config pins the allowed origins, refers to secrets by variable, and has
a policy that requires approval for destructive calls. It never overwrites a
directory.`,
		Example: `  harbor add pets ./petstore.yaml
  harbor add shop https://shop.example.com/openapi.json --bearer-env SHOP_TOKEN
  harbor add staging ./openapi.yaml --base-url https://staging.example.com/v2
  harbor add store --graphql https://store.example.com/graphql
  harbor add metrics --base-url http://localhost:9090/api/v1
  harbor add docs --mcp https://mcp.example.com/mcp
  harbor add files -- npx -y @modelcontextprotocol/server-filesystem ~/notes`,
	}
	cmd.Flags().StringVar(&baseURL, "base-url", "", "`URL` of the API, in place of the spec's servers, or with no spec")
	cmd.Flags().StringVar(&bearerEnv, "bearer-env", "", "send the bearer token that is in the variable `VAR`")
	cmd.Flags().StringVar(&graphqlURL, "graphql", "", "`URL` of a GraphQL endpoint; a schema file may follow NAME")
	cmd.Flags().StringVar(&endpoint, "mcp", "", "`URL` of an MCP server on HTTP")

	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if cmd.Flags().NArg() > 1 && strings.HasPrefix(err.Error(), "unknown") {
			return newUsageError("%w; %s", err, dashHint)
		}
		return err
	})
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		dash := cmd.ArgsLenAtDash()
		switch {
		case graphqlURL != "" && (dash >= 0 || endpoint != "" || baseURL != ""):
			return newUsageError("--graphql does not go with --mcp, --base-url or a command")
		case graphqlURL != "" && len(args) < 2, dash < 0 && endpoint == "" && baseURL != "" && len(args) == 0:
			return requireArgs("NAME")(cmd, args)
		case dash < 0 && endpoint == "" && len(args) == 1 && strings.ContainsAny(args[0], `./\`):
			return newUsageError("NAME is missing before the spec, as in: harbor add pets %s", args[0])
		case dash < 0 && endpoint == "" && len(args) > 2:
			return newUsageError("unexpected argument %q; %s", args[2], dashHint)
		case dash < 0 && endpoint == "" && baseURL != "" && len(args) == 1:
			return nil
		case dash < 0 && endpoint == "":
			return requireArgs("NAME", "SPEC_FILE_OR_URL")(cmd, args)
		case baseURL != "":
			return newUsageError("--base-url is for a spec, not an MCP server")
		case dash < 0:
			return requireArgs("NAME")(cmd, args)
		case endpoint != "" || bearerEnv != "":
			return newUsageError("--mcp and --bearer-env do not go with a command")
		case dash == len(args):
			return newUsageError("COMMAND is missing after --")
		}
		return requireArgs("NAME")(cmd, args[:dash])
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := e.loadSettings()
		if err != nil {
			return err
		}
		var directory *scaffold.ServiceDirectory
		switch {
		case cmd.ArgsLenAtDash() >= 0:
			directory, err = scaffold.FromCommand(args[0], args[1:])
		case graphqlURL != "":
			done := e.showProgress("Reading the schema")
			directory, err = scaffold.FromGraphQL(cmd.Context(), scaffold.GraphQLOptions{
				Name: args[0], EndpointURL: graphqlURL, SchemaPath: strings.Join(args[1:], ""), BearerEnv: bearerEnv,
				LookupEnv: e.lookupEnv,
			})
			done()
		case endpoint != "":
			directory, err = scaffold.FromEndpoint(args[0], endpoint, bearerEnv)
		case len(args) == 1:
			directory, err = scaffold.FromBaseURL(args[0], baseURL, bearerEnv)
		default:
			bearerToken, _ := e.lookupEnv(bearerEnv)
			ctx, cancel := context.WithTimeout(cmd.Context(), specFetchTimeout)
			defer cancel()
			done := e.showProgress("Reading the spec")
			directory, err = scaffold.FromSpec(ctx, scaffold.SpecOptions{
				Name: args[0], Location: args[1], BaseURL: baseURL, BearerEnv: bearerEnv, BearerToken: bearerToken,
			})
			done()
		}
		if err != nil {
			return err
		}
		if err := e.writeServiceDirectory(directory, settings.ServicesDir); err != nil {
			return err
		}
		fmt.Fprintf(e.stdout, "Next: harbor check%[1]s, then harbor connect CLIENT%[1]s\n", e.formatSharedFlags())
		return nil
	}
	return cmd
}

// formatSharedFlags repeats the flags without which a next command would read other services.
func (e *environment) formatSharedFlags() (flags string) {
	if e.flags.Services != "" {
		flags += " --services " + scaffold.QuoteShellWord(e.flags.Services)
	}
	if e.flags.Config != "" {
		flags += " --config " + scaffold.QuoteShellWord(e.flags.Config)
	}
	return flags
}

// writeServiceDirectory writes a service directory, and prints the remaining setup steps.
func (e *environment) writeServiceDirectory(directory *scaffold.ServiceDirectory, servicesDir string) error {
	dir, err := directory.WriteFiles(servicesDir)
	if err != nil {
		return err
	}
	if directory.OperationCount > 0 {
		dir += " (" + display.FormatCount(directory.OperationCount, "operation") + ")"
	}
	fmt.Fprintln(e.stdout, "Wrote", dir)
	for _, variable := range directory.Variables {
		fmt.Fprintf(e.stdout, "  Set %s to %s.\n", variable.Name, variable.Description)
	}
	for _, note := range directory.Notes {
		fmt.Fprintf(e.stdout, "  %s\n", note)
	}
	return nil
}
