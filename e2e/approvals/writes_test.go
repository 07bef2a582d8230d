package approvals

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"harbor/e2e/harness"
	"harbor/internal/invoke/grant"
	"harbor/internal/testenv"
)

func TestDenialSurvivesConfigChanges(t *testing.T) {
	const allowRefunds = `{"name":"money","operations":["refund"],"effect":"allow"}`
	const otherOperation = `{"name":"money","operations":["payout"],"effect":"approve"}`
	for name, change := range map[string]struct {
		rules   string
		baseURL bool
	}{
		"policy removed":               {},
		"rule allows":                  {rules: allowRefunds},
		"rule no longer matches":       {rules: otherOperation},
		"policy removed and URL moved": {baseURL: true},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUpstream(t)
			workspace := u.newWorkspace(t, approvalRule, "")
			c := u.newClient(t, workspace.ServeGateway(), "scoped", "shop")
			paused := c.expectPause(
				c.buildScript(`const first = await call("refund", "a"), retry = await call("refund", "a");
				await call("addNote", "b");
				return [first.error?.code, first.error?.rules[0].rule, retry.error?.code]`), 1)
			if err := decideApproval(t.Context(), c.gateway, paused.Approval.ID, grant.Deny); err != nil {
				t.Fatal(err)
			}
			if change.baseURL {
				c.upstream = newUpstream(t)
			}
			workspace.WriteFile("services/shop/config.json", c.upstream.formatShopConfig(change.rules, ""))
			c.gateway = workspace.ServeGateway()
			c.expectResult(paused.Resume, `["PERMISSION_DENIED","money","PERMISSION_DENIED"]`)
			c.expectSentSteps("b")
		})
	}
}

func TestResendingPausedScriptWithoutPolicyRepeatsNoWrite(t *testing.T) {
	for _, toolset := range []string{"scoped", "unified", "run-js"} {
		t.Run(toolset, func(t *testing.T) {
			u := newUpstream(t)
			workspace := u.newWorkspace(t, approvalRule, "")
			c := u.newClient(t, workspace.ServeGateway("--tools", toolset), toolset, "shop")
			script := c.buildScript(
				`await call("addNote", "a"); await call("refund", "b"); await call("addNote", "c"); return 1`)
			paused := c.expectPause(script, 1)
			workspace.WriteFile("services/shop/config.json", u.formatShopConfig("", ""))
			workspace.WriteFile("services/tools/config.json", `{"enabled":false}`)
			c.gateway = workspace.ServeGateway("--tools", toolset)
			if resent := c.expectPause(script, 1); resent.Approval.ID != paused.Approval.ID {
				t.Fatalf("expected approval %s, actual %s", paused.Approval.ID, resent.Text)
			}
			c.expectResult(c.approveRun(paused), "1")
			c.expectSentSteps("a", "b", "c")
		})
	}
}

func TestConcurrentEqualScriptsReportEveryWrite(t *testing.T) {
	const runCount = 3
	u := newUpstream(t)
	c := u.newClient(t, u.newWorkspace(t, approvalRule, "").ServeGateway(), "scoped", "shop")
	script := c.buildScript(`await call("addNote", "a"); await call("refund", "b"); return 1`)
	var arrived, finished sync.WaitGroup
	arrived.Add(runCount)
	u.hook.Store(new(func(r request) {
		if r.Kind == "notes" {
			arrived.Done()
			arrived.Wait()
		}
	}))
	results := make([]toolResult, runCount)
	for i := range results {
		finished.Go(func() { results[i], _ = c.tryScript(t.Context(), script) })
	}
	finished.Wait()
	reportedIDs := map[int]bool{}
	for _, result := range results {
		if !result.isPaused() || len(result.Progress.Calls) != 1 {
			t.Fatalf("expected an approval after one write, actual %s", result.Text)
		}
		reportedIDs[result.Progress.Calls[0].IDs.ID] = true
	}
	if len(reportedIDs) != runCount {
		t.Fatalf("%d writes were sent, and the approvals report %v", runCount, reportedIDs)
	}
	// While any of the runs is unfinished, the script starts no other.
	for _, result := range results {
		c.expectPause(script, 1)
		c.expectResult(c.approveRun(result), "1")
	}
	c.expectSentSteps("a", "a", "a", "b", "b", "b")
}

func TestResendingPausedScriptDuringStoreOutageRepeatsNoWrite(t *testing.T) {
	u, server := newUpstream(t), testenv.StartRedis(t)
	workspace := u.newWorkspace(t, approvalRule, "", buildRedisEnv(server.Addr)...)
	c, otherReplica := u.newClient(t, workspace.ServeGateway(), "scoped", "shop"), workspace.ServeGateway()
	script := c.buildScript(
		`const r = await call("addNote", "a"); if (!r.ok) return r.error.code; await call("refund", "b")`)
	c.expectPause(script, 1)
	_ = server.Process.Kill()
	_, _ = server.Process.Wait()
	c.expectResult(script, "OVERLOADED")
	c.gateway = otherReplica
	result, err := c.gateway.TryTool(t.Context(), harness.Token, "api_execute",
		map[string]string{"service": "shop", "code": `(await harbor.shop.refund({tag: "x"})).error`})
	if err != nil || !strings.Contains(result.Text, "OVERLOADED") || strings.Contains(result.Text, server.Addr) {
		t.Errorf("expected OVERLOADED without the store's address, actual %s, %v", result.Text, err)
	}
	c.expectResult(script, "OVERLOADED")
	c.expectSentSteps("a")
}

func TestUnsafeRedisIsRejected(t *testing.T) {
	u := newUpstream(t)
	for expected, options := range map[string][]string{
		"set maxmemory-policy noeviction": {"--maxmemory-policy", "volatile-lru"},
		"cluster-enabled no":              {"--cluster-enabled", "yes", "--cluster-port", testenv.FindFreePort(t)},
	} {
		workspace := u.newWorkspace(t, approvalRule, "", buildRedisEnv(testenv.StartRedis(t, options...).Addr)...)
		for _, args := range [][]string{{"check"}, {"serve", "--listen", "127.0.0.1:0"}} {
			if _, stderr, status := workspace.RunCommand(args...); status != 1 || !strings.Contains(stderr, expected) {
				t.Errorf("harbor %s: expected status 1 and %q, actual %d and %s", args[0], expected, status, stderr)
			}
		}
	}

	server := testenv.StartRedis(t)
	c := u.newClient(t, u.newWorkspace(t, approvalRule, "", buildRedisEnv(server.Addr)...).ServeGateway(), "scoped",
		"shop")
	admin := redis.NewClient(&redis.Options{Addr: server.Addr})
	defer admin.Close()
	if err := admin.ConfigSet(t.Context(), "maxmemory-policy", "allkeys-lru").Err(); err != nil {
		t.Fatal(err)
	}
	c.expectResult(c.buildScript(`return (await call("refund", "a")).error.message.includes("allkeys-lru")`), "true")
	c.expectSentSteps()
}

func TestStoreGrowsLinearlyWithApprovals(t *testing.T) {
	const approvalCount, responseBytes = 20, 2 << 20
	u := newUpstream(t)
	workspace := u.newWorkspace(t, approvalRule, "")
	c := u.newClient(t, workspace.ServeGateway(), "scoped", "shop")
	result := c.expectPause(c.buildScript(fmt.Sprintf(`await call("getStock", "large-%d");
		for (let i = 0; i < %d; i++) await call("refund", i);`, responseBytes, approvalCount)), 1)
	for range approvalCount - 1 {
		result = c.expectPause(c.approveRun(result), 1)
	}
	c.expectResult(c.approveRun(result), "null")
	info, err := os.Stat(filepath.Join(workspace.Dir, "state", "harbor.db"))
	if err != nil || info.Size() < responseBytes || info.Size() > 3*responseBytes {
		t.Fatalf("expected 1 to 3 times %d bytes, actual %+v, %v", responseBytes, info, err)
	}
}
