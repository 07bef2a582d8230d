// Package approvals tests policy, approvals and idempotency through the real program.
package approvals

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/invoke/grant"
	"harbor/internal/server/adminapi"
	"harbor/internal/testenv"
)

//go:embed testdata/spec.yaml
var spec string

const (
	approvalRule = `{"name":"money","operations":["refund","payout"],"effect":"approve","reason":"It moves money"}`
	rules        = approvalRule + `,
		{"name":"keep-customers","operations":["erase*"],"effect":"block","reason":"Customers are archived"},
		{"name":"no-destruction","when":"destructive","effect":"block","reason":"Nothing is destroyed"},
		{"name":"not-in-prod","when":"has(args.env) && args.env == 'prod'","effect":"block"}`
)

// formatShopConfig returns the config of u as an OpenAPI service. Each of extraMembers starts with a comma.
func (u *upstream) formatShopConfig(rules, extraMembers string) string {
	return fmt.Sprintf(`{"api":{"baseUrl":%q},"policy":{"rules":[%s]}%s}`, u.URL, rules, extraMembers)
}

// newWorkspace registers u twice with the same rules: as the OpenAPI service "shop" and the MCP service "tools".
func (u *upstream) newWorkspace(t *testing.T, rules, extraMembers string, env ...string) *harness.Workspace {
	return harness.NewWorkspace(t, map[string]string{
		"services/shop/spec.yaml":   spec,
		"services/shop/config.json": u.formatShopConfig(rules, extraMembers),
		"services/tools/config.json": fmt.Sprintf(
			`{"mcp":{"transport":"http","endpointUrl":"%s/mcp"},"policy":{"rules":[%s]}%s}`, u.URL, rules,
			extraMembers),
	}, env...)
}

func buildRedisEnv(addr string) []string { return buildStoreEnv("redis://" + addr) }

func buildStoreEnv(url string) []string {
	return []string{"HARBOR_STORE=" + url, "HARBOR_SECRET_KEY=" + strings.Repeat("0123456789abcdef", 4)}
}

// toolResult is a tool's result, with the fields of a pause or an error decoded.
type toolResult struct {
	harness.Result `json:"-"`

	Status   string `json:"status"`
	Approval struct {
		ID        string `json:"id"`
		URL       string `json:"url"`
		ExpiresAt string `json:"expiresAt"`
		Calls     []struct {
			Operation string `json:"operation"`
			URL       string `json:"url"`
			Body      struct {
				Value string `json:"value"`
			} `json:"body"`
		} `json:"calls"`
		Rules []rule `json:"rules"`
	} `json:"approval"`
	Resume string `json:"resume"`

	Code      string `json:"code"`
	Retryable bool   `json:"retryable"`
	Hint      string `json:"hint"`
	Rules     []rule `json:"rules"`
	Progress  struct {
		CompletedCalls int            `json:"completedCalls"`
		Calls          []progressCall `json:"calls"`
	} `json:"progress"`
}

type rule struct {
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
}

type progressCall struct {
	Endpoint string `json:"endpoint"`
	OK       bool   `json:"ok"`
	IDs      struct {
		ID int `json:"id"`
	} `json:"ids"`
	Error   string `json:"error"`
	Aborted bool   `json:"aborted"`
}

func (outcome toolResult) isPaused() bool {
	return outcome.Status == "needs_approval" && !outcome.IsError
}

// client runs scripts for one service in one toolset. Its requests are tagged with runTag.
type client struct {
	t                                *testing.T
	upstream                         *upstream
	gateway                          *harness.Gateway
	toolset, service, bearer, runTag string
}

var runCounter atomic.Int64

func (u *upstream) newClient(t *testing.T, g *harness.Gateway, toolset, service string) *client {
	return &client{t, u, g, toolset, service, harness.Token, fmt.Sprint("r", runCounter.Add(1))}
}

// buildScript defines call(operation, step, args?, options?) before code. It returns {ok, data} or {ok, error}.
func (c *client) buildScript(code string) string {
	call := "harbor." + c.service + "[name]({tag: '" + c.runTag + "-' + step, ...args}, options)"
	if c.toolset == "run-js" {
		call = strings.TrimPrefix(call, "harbor.") +
			".then(r => ({ok: true, data: r.structuredContent}), error => ({ok: false, error}))"
	}
	return "const call = (name, step, args, options) => " + call + ";\n" + code
}

func (c *client) tryScript(ctx context.Context, code string) (toolResult, error) {
	args := map[string]string{"code": code}
	if c.toolset == "scoped" {
		args["service"] = c.service
	}
	tool := map[string]string{"scoped": "api_execute", "unified": "execute", "run-js": "run_js"}[c.toolset]
	result, err := c.gateway.TryTool(ctx, c.bearer, tool, args)
	return parseResult(result), err
}

func parseResult(raw harness.Result) (result toolResult) {
	_ = json.Unmarshal([]byte(raw.Text), &result) // a script's own result may have any shape
	result.Result = raw
	return result
}

func (c *client) runScript(code string) toolResult {
	c.t.Helper()
	outcome, err := c.tryScript(c.t.Context(), code)
	testenv.RequireNoError(c.t, err)
	return outcome
}

// expectPause runs code and expects an approval request for the given number of calls.
func (c *client) expectPause(code string, calls int) toolResult {
	c.t.Helper()
	outcome := c.runScript(code)
	if !outcome.isPaused() || len(outcome.Approval.Calls) != calls {
		c.t.Fatalf("expected an approval of %d calls, actual %s", calls, outcome.Text)
	}
	return outcome
}

func (c *client) expectResult(code, expected string) toolResult {
	c.t.Helper()
	outcome := c.runScript(code)
	if outcome.IsError || outcome.Text != expected {
		c.t.Fatalf("expected %s\nactual   %s", expected, outcome.Text)
	}
	return outcome
}

func (c *client) expectError(code, expected string) toolResult {
	c.t.Helper()
	outcome := c.runScript(code)
	if !outcome.IsError || outcome.Code != expected {
		c.t.Fatalf("expected %s, actual %s", expected, outcome.Text)
	}
	return outcome
}

// expectSentSteps checks that the upstream received exactly the expected steps, in any order.
func (c *client) expectSentSteps(expected ...string) {
	c.t.Helper()
	var actual []string
	for _, r := range c.upstream.listRequests(c.runTag) {
		actual = append(actual, strings.TrimPrefix(r.Tag, c.runTag+"-"))
	}
	slices.SortFunc(actual, cmp.Compare)
	if slices.Sort(expected); !slices.Equal(actual, expected) {
		c.t.Fatalf("expected the steps %q, actual %q", expected, actual)
	}
}

func decideApproval(ctx context.Context, g *harness.Gateway, id string, choice grant.Choice) error {
	_, err := adminapi.Client{URL: g.URL, AdminToken: harness.AdminToken}.DecideApproval(ctx, id, choice)
	return err
}

// approveRun approves the pending request of outcome, and returns its resume script.
func (c *client) approveRun(outcome toolResult) string {
	c.t.Helper()
	if err := decideApproval(c.t.Context(), c.gateway, outcome.Approval.ID, grant.Approve); err != nil {
		c.t.Fatal(err)
	}
	return outcome.Resume
}
