package approvals

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

func TestResumeAfterRestartWithChangedSettings(t *testing.T) {
	const limit = `,"sandbox":{"maxApiCalls":3}`
	u := newUpstream(t)
	workspace := u.newWorkspace(t, approvalRule, limit)
	g := workspace.ServeGateway("--tools", "run-js")
	pauseAndApprove := func(service, code string) (*client, string) {
		c := u.newClient(t, g, "run-js", service)
		return c, c.approveRun(c.expectPause(c.buildScript(code), 1))
	}
	plain, plainID := pauseAndApprove("shop",
		`await call("addNote", "a", {value: "a private remark"}); return (await call("refund", "b")).ok`)
	blocked, blockedID := pauseAndApprove("shop",
		`await call("addNote", "a"); return (await call("payout", "b")).error.rules[0].rule`)
	counted, countedID := pauseAndApprove("shop",
		`for (const step of "ab") await call("addNote", step); await call("refund", "c"); await call("addNote", "d")`)
	// These scripts diverge when the service "tools" is removed: by another call, a return and a throw.
	diverging := map[*client]string{}
	for _, otherwise := range []string{`await call("addNote", "x")`, `return`, `throw new Error("gone")`} {
		c, id := pauseAndApprove("shop", `await call("addNote", "a"); if (typeof tools === "undefined") `+otherwise+
			`; await call("addNote", "b"); await call("refund", "c")`)
		diverging[c] = id
	}
	g.KillProcess()

	stored, _ := filepath.Glob(filepath.Join(workspace.Dir, "state", "harbor.db*"))
	for _, path := range stored {
		if strings.Contains(testenv.ReadFile(t, path), "a private remark") {
			t.Errorf("%s contains a script in plaintext", path)
		}
	}
	if err := os.RemoveAll(filepath.Join(workspace.Dir, "services", "tools")); err != nil || len(stored) == 0 {
		t.Fatal(err, stored)
	}
	workspace.WriteFile("services/shop/config.json",
		u.formatShopConfig(approvalRule+`,{"name":"frozen","operations":["payout"],"effect":"block"}`, limit))
	workspace.Env = append(workspace.Env, "SANDBOX_ISOLATION=process")
	g = workspace.ServeGateway("--tools", "unified")
	rebindClient := func(c *client, t *testing.T) *client {
		c.t, c.gateway, c.toolset = t, g, "unified"
		return c
	}

	t.Run("the run continues from its checkpoint", func(t *testing.T) {
		rebindClient(plain, t).expectResult(plainID, "true")
		plain.expectSentSteps("a", "b")
	})
	t.Run("policy is checked again", func(t *testing.T) {
		rebindClient(blocked, t).expectResult(blockedID, "frozen")
		blocked.expectSentSteps("a")
	})
	t.Run("a service's count of calls is kept", func(t *testing.T) {
		rebindClient(counted, t).expectError(countedID, "CALL_LIMIT_EXCEEDED")
		counted.expectSentSteps("a", "b", "c")
	})
	t.Run("a script that diverges sends nothing", func(t *testing.T) {
		for c, id := range diverging {
			outcome := rebindClient(c, t).expectError(id, "RESUME_DIVERGED")
			if outcome.Retryable || outcome.Progress.CompletedCalls != 2 {
				t.Errorf("progress should have both earlier writes: %s", outcome.Text)
			}
			c.expectSentSteps("a", "b")
		}
	})
}

func TestResumeResetsDeadlineAndKeepsCallCount(t *testing.T) {
	u := newUpstream(t)
	workspace := u.newWorkspace(t, approvalRule, "", "SANDBOX_MAX_API_CALLS=3")
	c := u.newClient(t, workspace.ServeGateway("--tools", "unified"), "unified", "shop")
	script := `await call("addNote", "a"); await call("refund", "b");
		console.log(budget().callsLeft, budget().msLeft > 100000);
		await call("addNote", "c"); await call("addNote", "d")`
	resume := c.approveRun(c.expectPause(c.buildScript(script), 1))
	workspace.Env = append(workspace.Env, "SANDBOX_EXECUTE_TIMEOUT_MS=300000")
	c.gateway = workspace.ServeGateway("--tools", "unified")
	if outcome := c.expectError(resume, "OP_CALL_LIMIT"); outcome.Notes != "1 true" {
		t.Errorf("the budget was %q", outcome.Notes)
	}
	c.expectSentSteps("a", "b", "c")
}

func TestApprovalIsBoundToRequest(t *testing.T) {
	u, moved := newUpstream(t), newUpstream(t)
	workspace := u.newWorkspace(t, approvalRule, "")
	c := u.newClient(t, workspace.ServeGateway(), "scoped", "shop")
	resume := c.approveRun(c.expectPause(c.buildScript(`await call("refund", "a")`), 1))
	workspace.WriteFile("services/shop/config.json", moved.formatShopConfig(approvalRule, ""))
	c.gateway, c.upstream = workspace.ServeGateway(), moved
	if outcome := c.expectPause(resume, 1); !strings.HasPrefix(outcome.Approval.Calls[0].URL, moved.URL) {
		t.Errorf("unexpected result: %s", outcome.Text)
	}
	c.expectSentSteps()
}

func TestMaskedPathSegmentIsPartOfRequestIdentity(t *testing.T) {
	u := newUpstream(t)
	workspace := u.newWorkspace(t, approvalRule, "", "REDIS_URL=redis://"+testenv.StartRedis(t).Addr,
		"IDEMPOTENCY_TYPE=redis")
	stages := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = r.URL.Path[len("/test"):]
		u.Config.Handler.ServeHTTP(w, r)
	}))
	defer stages.Close()
	workspace.WriteFile("services/shop/config.json",
		strings.Replace(u.formatShopConfig(approvalRule, ""), u.URL, stages.URL+"/${STAGE}", 1))
	serveStage := func(stage string) *harness.Gateway {
		workspace.Env = append(workspace.Env, "STAGE="+stage)
		return workspace.ServeGateway()
	}
	c := u.newClient(t, serveStage("test"), "scoped", "shop")
	resume := c.approveRun(c.expectPause(c.buildScript(`return (await call("refund", "a")).ok`), 1))
	note := c.buildScript(`return (await call("addNote", "b")).replayed ?? false`)
	c.expectResult(note, "false")
	c.expectResult(note, "true")

	c.gateway = serveStage("live")
	c.expectResult(note, "false")
	c.expectResult(c.approveRun(c.expectPause(resume, 1)), "true")
	c.expectSentSteps("b", "b", "a")
}

func TestInterruptedResume(t *testing.T) {
	u := newUpstream(t)
	workspace := u.newWorkspace(t, approvalRule, "")
	stableReplica := workspace.ServeGateway()
	for _, test := range []struct {
		name, during string
		kill         bool
	}{
		{"killed in a write", "c", true},
		{"killed in a read", "b", true},
		{"cancelled in a write", "c", false},
		{"cancelled in a read", "b", false},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := u.newClient(t, stableReplica, "scoped", "shop")
			resume := c.approveRun(c.expectPause(c.buildScript(`await call("refund", "a"); await call("getStock", "b");
				while (!(await call("addNote", "c")).ok); return "done"`), 1))
			first := *c
			if test.kill {
				first.gateway = workspace.ServeGateway()
			}
			arrived := u.blockResponse(t, c.runTag+"-"+test.during)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go func() {
				<-arrived
				if test.kill {
					first.gateway.KillProcess()
				}
				cancel()
			}()
			if outcome, err := first.tryScript(ctx, resume); err == nil {
				t.Fatalf("the run was not interrupted: %s", outcome.Text)
			}

			if test.during == "b" {
				c.expectResult(resume, "done")
				c.expectSentSteps("a", "b", "b", "c")
				return
			}
			outcome := c.expectError(resume, "OUTCOME_UNKNOWN")
			calls := outcome.Progress.Calls
			if outcome.Retryable || len(calls) != 3 || !calls[0].OK || !calls[2].Aborted {
				t.Errorf("unexpected result: %s", outcome.Text)
			}
			c.expectError(resume, "OUTCOME_UNKNOWN")
			c.expectSentSteps("a", "b", "c")
		})
	}
}

// newIssuer returns an auth block and a function that signs tokens for it.
func newIssuer(t *testing.T) (block string, token func(subject, scope string, lifetime time.Duration) string) {
	public, private, _ := ed25519.GenerateKey(nil)
	key, _ := jose.JSONWebKey{Key: public, KeyID: "k"}.MarshalJSON()
	keys := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys":[%s]}`, key)
	}))
	t.Cleanup(keys.Close)
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: private},
		new(jose.SignerOptions).WithHeader("kid", "k"))
	block = fmt.Sprintf(`,"credentials":{"type":"forward"},
		"auth":{"type":"jwt-validation","jwksUri":%q,"issuer":"issuer","audience":"shop"}`, keys.URL)
	return block, func(subject, scope string, lifetime time.Duration) string {
		signed, _ := signer.Sign(fmt.Appendf(nil, `{"iss":"issuer","aud":"shop","sub":%q,"scope":%q,"exp":%d}`, subject,
			scope, time.Now().Add(lifetime).Unix()))
		text, _ := signed.CompactSerialize()
		return text
	}
}

func TestResumeReauthorizesCaller(t *testing.T) {
	u := newUpstream(t)
	auth, token := newIssuer(t)
	workspace := u.newWorkspace(t,
		approvalRule+`,{"name":"writers","when":"write && !('write' in caller.scopes)","effect":"block"}`, auth)
	c := u.newClient(t, workspace.ServeGateway(), "scoped", "shop")
	pauseAndApprove := func(step string) string {
		c.bearer = token("first", "write", time.Hour)
		return c.approveRun(
			c.expectPause(c.buildScript(`return (await call("refund", "`+step+`")).error?.rules[0].rule ?? "sent"`), 1))
	}

	resume := pauseAndApprove("a")
	c.bearer = token("second", "write", time.Hour)
	unknown := c.expectError(`resume("`+strings.Repeat("a", 20)+`-1")`, "PERMISSION_DENIED")
	if outcome := c.expectError(resume, "PERMISSION_DENIED"); outcome.Text != unknown.Text {
		t.Errorf("another caller's id gives %s, and an unknown one %s", outcome.Text, unknown.Text)
	}
	c.bearer = token("first", "write", -time.Hour)
	if _, err := c.tryScript(t.Context(), resume); err == nil || !strings.Contains(err.Error(), "TOKEN_EXPIRED") {
		t.Errorf("with an expired token: %v", err)
	}
	c.expectSentSteps()
	c.bearer = token("first", "write", 2*time.Hour)
	c.expectResult(resume, "sent")
	if actual := u.listRequests(c.runTag)[0].Header.Get("Authorization"); actual != "Bearer "+c.bearer {
		t.Error("the upstream did not receive the new token")
	}
	c.bearer = token("second", "write", time.Hour)
	c.expectError(resume, "PERMISSION_DENIED") // nor is the result anyone else's

	resume = pauseAndApprove("b")
	c.bearer = token("first", "read", time.Hour)
	c.expectResult(resume, "writers")
	c.expectSentSteps("a")
}

func TestApprovalExpires(t *testing.T) {
	u := newUpstream(t)
	c := u.newClient(t, u.newWorkspace(t, approvalRule, "", "HARBOR_APPROVAL_TTL_MS=200").ServeGateway(), "scoped",
		"shop")
	script := c.buildScript(`await call("refund", "a")`)
	outcome := c.expectPause(script, 1)
	time.Sleep(200 * time.Millisecond)
	actual, unknown := c.expectError(outcome.Resume, "PERMISSION_DENIED"), c.runScript(`resume("nothing")`)
	if actual.Text != unknown.Text {
		t.Errorf("an expired id gives %s, and an unknown one %s", actual.Text, unknown.Text)
	}
	if c.expectPause(script, 1).Approval.ID == outcome.Approval.ID {
		t.Error("the script led to its expired approval")
	}
	c.expectSentSteps()
}

func TestStoreOutage(t *testing.T) {
	u, redis := newUpstream(t), testenv.StartRedis(t)
	g := u.newWorkspace(t, approvalRule, "", buildRedisEnv(redis.Addr)...).ServeGateway()
	resumed := u.newClient(t, g, "scoped", "shop")
	resume := resumed.approveRun(
		resumed.expectPause(resumed.buildScript(`await call("refund", "a"); await call("addNote", "b")`), 1))
	u.hook.Store(new(func(request) {
		_ = redis.Process.Kill()
		_, _ = redis.Process.Wait()
	}))
	outcome := resumed.expectError(resume, "OVERLOADED")
	if outcome.Retryable || !strings.Contains(outcome.Hint, resume) || outcome.Progress.CompletedCalls != 1 {
		t.Errorf("unexpected result: %s", outcome.Text)
	}
	resumed.expectError(resume, "OVERLOADED")
	resumed.expectSentSteps("a") // what cannot be recorded is not sent

	c := u.newClient(t, g, "scoped", "shop")
	c.expectResult(
		c.buildScript(`return (await Promise.all([call("addNote", "a"), call("refund", "b"), call("addNote", "c")]))`+
			`.map(r => r.error?.code ?? "sent")`),
		`["OVERLOADED","OVERLOADED","OVERLOADED"]`)
	c.expectResult(c.buildScript(`return (await call("getStock", "d")).ok`), "true")
	c.expectSentSteps("d") // the script may have a paused run that already made its writes
}
