package approvals

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"harbor/e2e/harness"
	"harbor/internal/invoke/grant"
	"harbor/internal/testenv"
)

// startJob sends code with background set, and returns the script that resumes it.
func (c *client) startJob(code string) string {
	c.t.Helper()
	raw, err := c.gateway.TryTool(c.t.Context(), harness.Token, "api_execute",
		map[string]any{"service": c.service, "code": c.buildScript(code), "background": true})
	result := parseResult(raw)
	if err != nil || result.Status != "running" {
		c.t.Fatalf("expected a running job, actual %s, %v", raw.Text, err)
	}
	return result.Resume
}

// waitForJob polls until the job is no longer running.
func (c *client) waitForJob(resume string) (result toolResult) {
	c.t.Helper()
	testenv.WaitUntil(c.t, "the job ends", func() bool {
		result = c.runScript(resume)
		return result.Status != "running"
	})
	return result
}

func TestJobPassesTheCallLimitAndPausesForApproval(t *testing.T) {
	u := newUpstream(t)
	g := u.newWorkspace(t, approvalRule, `,"sandbox":{"maxApiCalls":3,"jobMaxApiCalls":100}`).ServeGateway()
	c := u.newClient(t, g, "scoped", "shop")
	resume := c.startJob(`for (let i = 0; i < 9; i++) await call(i === 5 ? "refund" : "addNote", i); return "done"`)
	c.approveRun(c.expectPause(resume, 1))
	// Nobody polls: the gateway continues an approved job by itself.
	testenv.WaitUntil(t, "the job continues", func() bool { return len(u.listRequests(c.runTag)) == 9 })
	testenv.RequireEqual(t, "done", c.waitForJob(resume).Text)
	c.expectSentSteps(listSteps(9)...)
}

func TestJobMovesToAnotherReplica(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			u := newUpstream(t)
			workspace := u.newWorkspace(t, "", "")
			first := workspace.ServeGateway()
			c := u.newClient(t, first, "scoped", "shop")
			u.hook.Store(new(func(r request) {
				if strings.HasSuffix(r.Tag, "-2") {
					_ = first.Process.Signal(signal)
					time.Sleep(500 * time.Millisecond)
				}
			}))
			// The script retries, which must not repeat a write whose outcome is unknown.
			resume := c.startJob(`const codes = [];
				for (let i = 0; i < 5; i++) {
					const r = await call("addNote", i);
					if (!r.ok) codes.push(i, r.error.code, (await call("addNote", i)).error?.code);
					await new Promise(done => setTimeout(done, 400));
				}
				return codes`)
			<-first.Exited
			c.gateway = workspace.ServeGateway()
			testenv.WaitUntil(t, "the job is adopted", func() bool { return len(u.listRequests(c.runTag)) >= 5 })
			result, expected := c.waitForJob(resume), "[]"
			if signal == syscall.SIGKILL {
				expected = `[2,"OUTCOME_UNKNOWN","OUTCOME_UNKNOWN"]`
				testenv.AssertContains(t, result.Notes, "OUTCOME_UNKNOWN: call 3, POST /notes/"+c.runTag+"-2")
			}
			testenv.RequireEqual(t, expected, result.Text)
			c.expectSentSteps(listSteps(5)...)
		})
	}
}

func TestJobReportsProgressAndIsCanceled(t *testing.T) {
	u := newUpstream(t)
	workspace := u.newWorkspace(t, "", `,"sandbox":{"executeTimeoutMs":1500,"jobTimeoutMs":600000}`)
	c := u.newClient(t, workspace.ServeGateway(), "scoped", "shop")
	const loop = `for (let i = 0; ; i++) { await call("addNote", i); await new Promise(done => setTimeout(done, 50)) }`
	for name, cancelJob := range map[string]func(resume string) string{
		"script": func(resume string) string {
			return c.runScript(
				strings.Replace(resume, "resume", "cancel", 1)).Text
		},
		"command": func(resume string) string {
			return workspace.MustRun("jobs", "cancel",
				strings.Split(resume, `"`)[1])
		},
	} {
		resume := c.startJob(loop)
		testenv.RequireEqual(t, resume, c.startJob(loop))
		testenv.WaitUntil(t, "the job reports progress", func() bool {
			result := c.runScript(resume)
			return result.Status == "running" && result.Progress.CompletedCalls > 0
		})
		testenv.AssertContains(t, workspace.MustRun("jobs", "list"), strings.Split(resume, `"`)[1]+"  running")
		sentBefore := len(u.listRequests(c.runTag))
		testenv.AssertContains(t, cancelJob(resume), "the run was cancelled")
		if result := c.expectError(resume, "SANDBOX_TIMEOUT"); result.Progress.CompletedCalls == 0 || sentBefore == 0 {
			t.Errorf("%s: expected the progress, actual %s", name, result.Text)
		}
		testenv.AssertContains(t, workspace.MustRun("jobs", "list"), "No job is unfinished")
	}

	spinning := c.waitForJob(c.startJob(`await call("getStock", 1); for (;;) {}`))
	testenv.AssertContains(t, spinning.Text, "the job computed for over 1.5s")
}

func TestJobWaitsOutRetryAfter(t *testing.T) {
	var requestCount atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/notes/a" && requestCount.Add(1) == 1 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer server.Close()
	workspace := (&upstream{Server: server}).newWorkspace(t, "", "")
	stdout := workspace.MustRun("run", "--background", "-e", `(await harbor.shop.addNote({tag: "a"})).status`)
	if stdout != "200\n" || requestCount.Load() != 2 {
		t.Errorf("expected 200 after 2 requests, actual %q after %d", stdout, requestCount.Load())
	}
}

// Each script writes its steps in turn, with reads between them. Half run as jobs; the others stop at their
// call limit and are resumed. A replica is killed while the upstream handles a randomly chosen read or write.
func TestRandomSuspensionsAndKillsRepeatNoWrite(t *testing.T) {
	u := newUpstream(t)
	workspace := u.newWorkspace(t, approvalRule, `,"sandbox":{"maxApiCalls":4,"jobMaxApiCalls":1000}`)
	random := rand.New(rand.NewPCG(*seed, 15))
	g := workspace.ServeGateway()
	for round := range 6 * *rounds {
		c, stepCount := u.newClient(t, g, "scoped", "shop"), 8+random.IntN(8)
		code := fmt.Sprintf(`for (let i = 0; i < %d; i++) {
			await call("getStock", "read" + i);
			await call(i === %d ? "refund" : "addNote", i);
		}
		return "done"`, stepCount, random.IntN(stepCount))
		// Only a job continues past a write whose response is lost, and only a stored run survives a kill.
		isJob, killTag := round%2 == 0, fmt.Sprint("-read", 3+random.IntN(stepCount-3))
		if isJob && random.IntN(2) == 0 {
			killTag = fmt.Sprint("-", random.IntN(stepCount))
		}
		var killed atomic.Bool
		victim := g
		u.hook.Store(new(func(r request) {
			if r.Tag == c.runTag+killTag && !killed.Swap(true) {
				victim.KillProcess()
			}
		}))
		next := c.buildScript(code)
		if isJob {
			next = c.startJob(code)
		}
		testenv.WaitUntil(t, "the run ends", func() bool {
			result, err := c.tryScript(t.Context(), next)
			if err == nil && result.isPaused() {
				err = decideApproval(t.Context(), g, result.Approval.ID, grant.Approve)
			}
			if err != nil {
				<-victim.Exited
				g = workspace.ServeGateway()
				c.gateway = g
			} else if result.Resume == "" && result.Text != "done" {
				t.Fatalf("round %d, killed at %s: %s", round, killTag, result.Text)
			}
			next = cmp.Or(result.Resume, next)
			return result.Text == "done"
		})
		var writes []string
		for _, r := range u.listRequests(c.runTag) {
			if r.Kind != "stock" {
				writes = append(writes, strings.TrimPrefix(r.Tag, c.runTag+"-"))
			}
		}
		if !killed.Load() || !slices.Equal(writes, listSteps(stepCount)) {
			t.Fatalf("round %d, killed at %s: expected %d writes in order, actual %q", round, killTag, stepCount,
				writes)
		}
	}
}

func TestJobRepeatsRateLimitedWriteAfterRestart(t *testing.T) {
	var requestCount atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/notes/a" && requestCount.Add(1) == 1 {
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer server.Close()
	u := &upstream{Server: server}
	workspace := u.newWorkspace(t, "", "")
	c := u.newClient(t, workspace.ServeGateway(), "scoped", "shop")
	resume := c.startJob(`(await harbor.shop.addNote({tag: "a"})).status`)
	testenv.WaitUntil(t, "the write is rate limited", func() bool { return requestCount.Load() == 1 })
	testenv.RequireNoError(t, c.gateway.Process.Signal(syscall.SIGTERM))
	<-c.gateway.Exited
	c.gateway = workspace.ServeGateway()
	testenv.RequireEqual(t, "200", c.waitForJob(resume).Text)
	testenv.RequireEqual(t, 2, requestCount.Load())
}
