package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"harbor/internal/app"
	"harbor/internal/telemetry"
)

func newResultsCommand(e *environment) *cobra.Command {
	const example = `  harbor results get res_4kq7zt2mh5xw3nc6rbydk2m7qa > orders.csv
  harbor results get res_4kq7zt2mh5xw3nc6rbydk2m7qa -o orders.csv --url https://harbor.example.com`
	cmd := &cobra.Command{Use: "results", Short: "Read the results that scripts have stored", Example: example}
	get := &cobra.Command{
		Use:   "get ID",
		Short: "Write a stored result to stdout or a file",
		Long: `Write a stored result, byte for byte, to stdout or a file.

It reads the store that the gateway uses (the state directory, or HARBOR_STORE), so
the gateway need not be running. With --url it queries a gateway instead, using
HARBOR_ADMIN_TOKEN.`,
		Example: example,
		Args:    requireArgs("ID"),
	}
	gateway := get.Flags().String("url", "", "`URL` of a gateway to query instead of the store")
	outputPath := get.Flags().StringP("output", "o", "", "write to `FILE` instead of stdout")
	get.RunE = func(cmd *cobra.Command, args []string) error {
		data, err := e.readResult(cmd.Context(), *gateway, args[0])
		switch {
		case err != nil:
			return err
		case *outputPath != "":
			return os.WriteFile(*outputPath, data, 0o600)
		case telemetry.IsTerminal(e.stdout):
			return printText(e.stdout, string(data))
		}
		_, err = e.stdout.Write(data)
		return err
	}
	cmd.AddCommand(get)
	return cmd
}

func (e *environment) readResult(ctx context.Context, gateway, id string) ([]byte, error) {
	settings, err := e.loadSettings()
	if err != nil {
		return nil, err
	}
	if gateway != "" {
		client, err := newAdminClient(settings, gateway)
		if err != nil {
			return nil, err
		}
		return client.DownloadResult(ctx, id)
	}
	storage, err := app.OpenStorage(settings, app.OpenStateDirectory(settings), nil)
	if err != nil {
		return nil, err
	}
	defer storage.Close()
	result, err := storage.Results.GetResultAsAdmin(ctx, id)
	if err != nil {
		return nil, err
	}
	return result.Value.Data, nil
}
