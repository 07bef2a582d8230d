package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"harbor/internal/apierror"
	"harbor/internal/auth/oauthclient"
	"harbor/internal/config"
	"harbor/internal/upstream/kinds"
)

func newAuthCommand(e *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "auth",
		Short: "Sign in to an upstream that uses OAuth",
		Example: `  harbor auth login --server docs
  harbor auth refresh --server docs --config gateway.json`,
	}
	cmd.AddCommand(newAuthLoginCommand(e), newAuthRefreshCommand(e))
	return cmd
}

func newAuthLoginCommand(e *environment) *cobra.Command {
	login := oauthclient.Login{Input: e.stdin}
	cmd := &cobra.Command{
		Use:   "login --server NAME",
		Short: "Sign in through a browser, and write the token file",
		Long: `Sign in through a browser, and write the token file.

The browser ends up at http://127.0.0.1/callback, where nothing listens: paste
that whole URL here. With --catch, or where Harbor registers its own client,
Harbor receives the redirect itself. The credential's "redirectUri" replaces that
URL. A running gateway picks up the new token.`,
		Example: `  harbor auth login --server docs
  harbor auth login --server docs --config gateway.json
  harbor auth login --server docs --catch=8976
  harbor auth login --server docs --scope docs:write`,
		Args: requireArgs(),
	}
	name := addServerFlag(cmd)
	cmd.Flags().IntVar(&login.Port, "catch", 0, "catch the redirect on a loopback `PORT`; 0 is any free one")
	cmd.Flags().Lookup("catch").NoOptDefVal = "0"
	cmd.Flags().StringSliceVar(&login.Scopes, "scope", nil, "request a `SCOPE` in addition to those already granted")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		service, client, err := e.newOAuthClient(*name)
		if err != nil {
			return err
		}
		redactor := newURLRedactor(service)
		login.Listen = cmd.Flags().Changed("catch")
		urlFile := client.GetTokenFile() + ".login-url"
		defer os.Remove(urlFile)
		login.ShowURL = func(loginURL string) {
			printLoginURL(e.stdout, loginURL, redactor, urlFile)
			fmt.Fprintln(e.stdout, "If the browser then cannot load its page, paste that page's whole URL here:")
			if terminal, ok := e.stdin.(*os.File); ok && term.IsTerminal(int(terminal.Fd())) {
				go func() { _ = browser.OpenURL(loginURL) }() // the user can open the URL manually
			}
		}
		login.ShowNote = func(note string) { fmt.Fprintln(e.stderr, note) }
		if err := client.StartLogin(cmd.Context(), login); err != nil {
			return fmt.Errorf("cannot sign in to %s: %w", *name, redactError(err, redactor))
		}
		fmt.Fprintf(e.stdout, "Signed in to %s. The tokens are in %s\n", *name, client.GetTokenFile())
		return nil
	}
	return cmd
}

func newAuthRefreshCommand(e *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "refresh --server NAME",
		Short: "Replace the access token now; a running gateway does so by itself",
		Example: `  harbor auth refresh --server docs
  harbor auth refresh --server docs --config gateway.json`,
		Args: requireArgs(),
	}
	name := addServerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		service, client, err := e.newOAuthClient(*name)
		if err != nil {
			return err
		}
		redactor := newURLRedactor(service)
		expiry, err := client.RefreshToken(cmd.Context())
		if err != nil {
			return fmt.Errorf("cannot refresh the token of %s: %w", *name, redactError(err, redactor))
		}
		fmt.Fprintf(e.stdout, "Refreshed the token of %s.\n", *name)
		if !expiry.IsZero() {
			fmt.Fprintln(e.stdout, "It expires at", expiry.Format(time.RFC3339))
		}
		return nil
	}
	return cmd
}

func addServerFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("server", "", "`NAME` of a service, or alias of a server in gateway.json")
}

func (e *environment) newOAuthClient(name string) (*config.Service, *oauthclient.Client, error) {
	if name == "" {
		return nil, nil, newUsageError("--server is missing")
	}
	serviceConfig, err := e.readServiceConfig(name)
	if err != nil {
		return nil, nil, err
	}
	if !serviceConfig.Enabled {
		return nil, nil, fmt.Errorf(`%s is disabled; to sign in to it, set "enabled" to true in %s`, name,
			serviceConfig.File)
	}
	if serviceConfig.Credentials.Type != "oauth" {
		return nil, nil, fmt.Errorf(`%s does not use OAuth; in %s, give it a credential such as `+
			`{"type": "oauth", "tokenFile": "token.json"}`, name, serviceConfig.File)
	}
	endpoint := kinds.SelectKind(serviceConfig).DescribeEndpoint(serviceConfig)
	client, err := oauthclient.NewClient(serviceConfig, endpoint.OAuthResource, e.lookupEnv)
	return serviceConfig, client, err
}

// readServiceConfig reads one service's config, without loading its spec or starting any server.
func (e *environment) readServiceConfig(name string) (*config.Service, error) {
	settings, err := e.loadSettings()
	if err != nil {
		return nil, err
	}
	gateway, err := settings.ReadGateway()
	if err != nil {
		return nil, err
	}
	known := gateway.ListAliases()
	if slices.Contains(known, name) {
		return gateway.ReadServer(name)
	}
	directories, _ := os.ReadDir(settings.ServicesDir) // without the directory there are only the aliases
	for _, directory := range directories {
		if directory.Name()[0] == '.' {
			continue
		}
		service, err := gateway.ReadDirectory(filepath.Join(settings.ServicesDir, directory.Name()))
		switch {
		case err != nil && directory.Name() == name, err == nil && service.Name == name:
			return service, err
		case err == nil:
			known = append(known, service.Name)
		}
	}
	return nil, apierror.New(apierror.UnknownService,
		"there is no service %q in the --services directory or the --config file", name).
		WithHint("%s", apierror.FormatSuggestion(name, slices.Values(known)))
}
