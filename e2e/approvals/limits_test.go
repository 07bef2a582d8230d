package approvals

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"harbor/internal/testenv"
)

// listSteps returns the steps from 0 to count-1.
func listSteps(count int) (steps []string) {
	for i := range count {
		steps = append(steps, strconv.Itoa(i))
	}
	return steps
}

func TestDefaultCallLimitSuspends(t *testing.T) {
	u := newUpstream(t)
	g := u.newWorkspace(t, "", "").ServeGateway("--tools", "unified")
	for name, code := range map[string]string{
		"in turn": `for (let i = 0; i < 70; i++) await call("addNote", i); return "done"`,
		"at once": `await Promise.all(Array.from({length: 70}, (_, i) => call("addNote", i))); return "done"`,
	} {
		t.Run(name, func(t *testing.T) {
			c := u.newClient(t, g, "unified", "shop")
			next := c.buildScript(code)
			for _, expectedCount := range []int{30, 60} {
				result := c.expectError(next, "OP_CALL_LIMIT")
				if result.Resume == "" || result.Progress.CompletedCalls != expectedCount ||
					len(result.Text)+len(result.Notes) > 2500 {
					t.Fatalf("expected resume and a short summary of %d calls, actual %s", expectedCount, result.Text)
				}
				testenv.AssertContains(t, result.Text,
					fmt.Sprintf(`{"operation":"shop.addNote","outcome":"ok","count":%d}`, expectedCount))
				c.expectSentSteps(listSteps(expectedCount)...)
				next = result.Resume
			}
			c.expectResult(next, "done")
			c.expectResult(next, "done")
			c.expectSentSteps(listSteps(70)...)
		})
	}

	t.Run("a delivered result starts a new run", func(t *testing.T) {
		c := u.newClient(t, g, "unified", "shop")
		script := c.buildScript(`for (let i = 0; i < 31; i++) await call("addNote", i)`)
		first := c.expectError(script, "OP_CALL_LIMIT")
		if second := c.expectError(script, "OP_CALL_LIMIT"); second.Resume == first.Resume {
			t.Error("the second request continued the first run")
		}
	})
}

func TestOperatorLimitsBoundTheWholeRun(t *testing.T) {
	const loop = `for (let i = 0; ; i++) await call("addNote", i)`
	u := newUpstream(t)
	c := u.newClient(t, u.newWorkspace(t, "", `,"sandbox":{"maxApiCalls":3}`).ServeGateway(), "scoped", "shop")
	if result := c.expectError(c.buildScript(loop), "CALL_LIMIT_EXCEEDED"); result.Resume != "" {
		t.Errorf("expected no resume, actual %s", result.Text)
	}

	g := u.newWorkspace(t, "", `,"sandbox":{"maxApiCalls":3,"jobMaxApiCalls":5}`).ServeGateway()
	c = u.newClient(t, g, "scoped", "shop")
	resume := c.expectError(c.buildScript(loop), "CALL_LIMIT_EXCEEDED").Resume
	if result := c.expectError(resume, "CALL_LIMIT_EXCEEDED"); result.Resume != "" {
		t.Errorf("expected no second resume, actual %s", result.Text)
	}
	c.expectSentSteps(listSteps(5)...)
}

func TestDeadlineSuspendsOnlyWhileWaiting(t *testing.T) {
	u := newUpstream(t)
	g := u.newWorkspace(t, "", `,"sandbox":{"executeTimeoutMs":1500,"jobTimeoutMs":600000}`).ServeGateway()
	c := u.newClient(t, g, "scoped", "shop")
	c.expectResult("1", "1") // waits for the engine
	u.hook.Store(new(func(request) { time.Sleep(2500 * time.Millisecond) }))
	resume := c.expectError(c.buildScript(`return (await call("addNote", "a")).data.id`), "SANDBOX_TIMEOUT").Resume
	c.expectResult(resume, strconv.Itoa(u.listRequests(c.runTag)[0].ID))
	c.expectSentSteps("a")

	u.hook.Store(nil)
	for _, code := range []string{`await call("getStock", 1); for (;;) {}`,
		`await new Promise(r => setTimeout(r, 9000))`} {
		if result := c.expectError(c.buildScript(code), "SANDBOX_TIMEOUT"); result.Resume != "" {
			t.Errorf("%s: expected no resume, actual %s", code, result.Text)
		}
	}
}

func TestResendingAfterDisconnectContinuesTheRun(t *testing.T) {
	for name, rules := range map[string]string{"no policy": "", "approval rule": approvalRule} {
		t.Run(name, func(t *testing.T) {
			u := newUpstream(t)
			c := u.newClient(t, u.newWorkspace(t, rules, "").ServeGateway(), "scoped", "shop")
			script := c.buildScript(`for (let i = 0; i < 4; i++) await call("addNote", i); return "done"`)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			u.hook.Store(new(func(r request) {
				if strings.HasSuffix(r.Tag, "-1") {
					cancel()
					time.Sleep(time.Second)
				}
			}))
			if result, err := c.tryScript(ctx, script); err == nil {
				t.Fatalf("the request was not interrupted: %s", result.Text)
			}
			time.Sleep(300 * time.Millisecond) // the write is still in flight
			c.expectResult(script, "done")
			c.expectSentSteps(listSteps(4)...)

			u.hook.Store(nil)
			c.expectResult(script, "done")
			c.expectSentSteps(append(listSteps(4), listSteps(4)...)...)
		})
	}
}

func TestReplayGivesNothingThatPolicyNowBlocks(t *testing.T) {
	u := newUpstream(t)
	workspace := u.newWorkspace(t, approvalRule, "")
	c := u.newClient(t, workspace.ServeGateway(), "scoped", "shop")
	script := c.buildScript(`const stock = await call("getStock", "a"); await call("refund", "b"); return stock`)
	resume := c.approveRun(c.expectPause(script, 1))
	workspace.WriteFile("services/shop/config.json",
		u.formatShopConfig(approvalRule+`,{"operations":["getStock"],"effect":"block"}`, ""))
	c.gateway = workspace.ServeGateway()
	testenv.AssertContains(t, c.expectError(resume, "PERMISSION_DENIED").Text, "no longer allowed")
	c.expectSentSteps("a")
}

func TestResendingAfterDisconnectDuringTheLastWrite(t *testing.T) {
	for name, test := range map[string]struct{ config, code string }{
		// The client leaves while the run waits for a write that has outlasted the deadline.
		"past the deadline": {
			`,"sandbox":{"executeTimeoutMs":1000,"jobTimeoutMs":600000}`, `await call("addNote", "a"); return "done"`,
		},
		// A fresh run would write nothing.
		"nothing left to write": {"", `if ((await call("getStock", "read")).data.id === 1) await call("addNote", "a");
			else return "fresh"; return "done"`},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUpstream(t)
			c := u.newClient(t, u.newWorkspace(t, "", test.config).ServeGateway(), "scoped", "shop")
			c.expectResult("1", "1") // waits for the engine
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var writeCount atomic.Int32
			u.hook.Store(new(func(r request) {
				if r.Kind == "notes" && writeCount.Add(1) == 1 {
					time.Sleep(1500 * time.Millisecond)
					cancel()
					time.Sleep(time.Second)
				}
			}))
			if result, err := c.tryScript(ctx, c.buildScript(test.code)); err == nil {
				t.Fatalf("the request was not interrupted: %s", result.Text)
			}
			time.Sleep(1500 * time.Millisecond)
			c.expectResult(c.buildScript(test.code), "done")
			testenv.RequireEqual(t, 1, writeCount.Load())
		})
	}
}
