package cli

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"harbor/internal/app"
	"harbor/internal/config"
	"harbor/internal/display"
	"harbor/internal/execution/approval"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/invoke/grant"
	"harbor/internal/server/adminapi"
)

// approvalBackend is implemented by the local store and by the admin API's client.
type approvalBackend interface {
	ListApprovals(ctx context.Context) ([]*approval.Approval, error)
	DecideApproval(ctx context.Context, id string, choice grant.Choice) (*approval.Approval, error)
}

func newApprovalsCommand(e *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approvals",
		Short: "List and decide the calls that wait for approval",
		Long: `List and decide the calls that wait for approval.

These commands read the store that the gateway uses (the state directory, or
HARBOR_STORE), so it need not be running. With --url they query a gateway instead,
using HARBOR_ADMIN_TOKEN.`,
		Example: `  harbor approvals list
  harbor approvals approve 4kq7zt2mh5xw3nc6rbyd-1
  harbor approvals approve 4kq7zt2mh5xw3nc6rbyd-1 --rest-of-run
  harbor approvals deny 4kq7zt2mh5xw3nc6rbyd-1 --url https://harbor.example.com`,
	}
	gateway := cmd.PersistentFlags().String("url", "", "`URL` of a gateway to query instead of the store")

	list := &cobra.Command{
		Use: "list", Short: "Show the requests that wait", Example: "  harbor approvals list --json",
		Args: requireArgs(),
	}
	asJSON := list.Flags().Bool("json", false, "print everything as JSON, with the script, and bodies in base64")
	list.RunE = func(cmd *cobra.Command, _ []string) error {
		return e.withApprovalBackend(*gateway, func(approvals approvalBackend) error {
			return e.listApprovals(cmd.Context(), approvals, *asJSON)
		})
	}

	decide := func(cmd *cobra.Command, id string, choice grant.Choice) error {
		return e.withApprovalBackend(*gateway, func(approvals approvalBackend) error {
			record, err := approvals.DecideApproval(cmd.Context(), id, choice)
			if err != nil {
				return err
			}
			e.printApproval(record)
			resumeScript := checkpoint.FormatResumeScript(record.ID)
			_, err = fmt.Fprintf(e.stdout, "The run continues when its caller sends %s.\n", resumeScript)
			return err
		})
	}
	approve := &cobra.Command{
		Use: "approve ID", Short: "Let the waiting requests be sent, once each",
		Example: "  harbor approvals approve 4kq7zt2mh5xw3nc6rbyd-1", Args: requireArgs("ID"),
	}
	restOfRun := approve.Flags().Bool("rest-of-run", false, "also approve the run's later calls to the same operations")
	approve.RunE = func(cmd *cobra.Command, args []string) error {
		if *restOfRun {
			return decide(cmd, args[0], grant.ApproveRest)
		}
		return decide(cmd, args[0], grant.Approve)
	}
	deny := &cobra.Command{
		Use: "deny ID", Short: "Make the waiting requests fail as blocked ones do",
		Example: "  harbor approvals deny 4kq7zt2mh5xw3nc6rbyd-1", Args: requireArgs("ID"),
		RunE: func(cmd *cobra.Command, args []string) error { return decide(cmd, args[0], grant.Deny) },
	}
	cmd.AddCommand(list, approve, deny)
	return cmd
}

func (e *environment) withApprovalBackend(gateway string, use func(approvalBackend) error) error {
	settings, err := e.loadSettings()
	if err != nil {
		return err
	}
	if gateway != "" {
		client, err := newAdminClient(settings, gateway)
		if err != nil {
			return err
		}
		return use(client)
	}
	return e.withStorage(func(storage *app.Storage) error {
		return use(localApprovals{storage.Approvals, settings.PublicURL})
	})
}

// localApprovals reads the store directly.
type localApprovals struct {
	approval.Service
	publicURL string
}

func (l localApprovals) ListApprovals(ctx context.Context) ([]*approval.Approval, error) {
	approvals, err := l.Service.ListApprovals(ctx)
	for _, each := range approvals {
		each.URL = l.publicURL + each.URL
	}
	return approvals, err
}

// newAdminClient ignores the path of gateway, so that a pasted /mcp or /console URL works.
func newAdminClient(settings *config.Settings, gateway string) (adminapi.Client, error) {
	parsed, err := url.Parse(gateway)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return adminapi.Client{}, newUsageError("--url must be a URL such as http://127.0.0.1:3333")
	}
	token, err := app.OpenStateDirectory(settings).GetAdminToken()
	return adminapi.Client{URL: parsed.Scheme + "://" + parsed.Host, AdminToken: token}, err
}

func (e *environment) listApprovals(ctx context.Context, approvals approvalBackend, asJSON bool) error {
	records, err := approvals.ListApprovals(ctx)
	if err != nil {
		return err
	}
	records = slices.DeleteFunc(records, func(r *approval.Approval) bool { return r.Decision != grant.Undecided })
	if asJSON {
		return e.printJSON(records)
	}
	if len(records) == 0 {
		fmt.Fprintln(e.stdout, "Nothing is waiting for approval.")
		return nil
	}
	for _, record := range records {
		e.printApproval(record)
	}
	fmt.Fprintln(e.stdout, "Decide with `harbor approvals approve ID` or `harbor approvals deny ID`.")
	return nil
}

// printApproval escapes every line and prefixes those of a body, so that a script cannot forge Harbor's
// output.
func (e *environment) printApproval(r *approval.Approval) {
	statusText := string(r.Decision)
	switch {
	case r.Decision == grant.Undecided:
		statusText = "expires in " + time.Until(r.ExpiresAt).Round(time.Second).String()
	case r.RestOfRun:
		statusText += " for the rest of the run"
	}
	e.printLine("%s  requested by %s, %s", r.ID, r.Script.PrincipalID, statusText)
	for _, call := range r.Calls {
		e.printLine("  %s.%s", call.Service, call.Operation)
		for _, rule := range call.Rules {
			e.printLine("    rule %s: %s", rule.Rule, rule.Reason)
		}
		e.printLine("    %s %s", call.Method, call.URL)
		for _, name := range slices.Sorted(maps.Keys(call.Header)) {
			e.printLine("    %s: %s", name, strings.Join(call.Header[name], ", "))
		}
		for text := range strings.Lines(display.DescribeBody(call.Body)) {
			e.printLine("    | %s", strings.TrimSuffix(text, "\n"))
		}
	}
	e.printLine("")
}
