package approvals

import (
	"strings"
	"testing"
)

const sleepFunction = "const sleep = ms => new Promise(done => setTimeout(done, ms));\n"

func TestTimersPendingAtReturn(t *testing.T) {
	u := newUpstream(t)
	g := u.newWorkspace(t, approvalRule, `,"sandbox":{"executeTimeoutMs":20000}`).ServeGateway()
	for name, test := range map[string]struct {
		code, expectedNote string
		expectedSteps      []string
	}{
		"staggered writes": {
			code:          `[1,2,3].forEach(async (k, i) => { await sleep(i * 30); await call("addNote", k) })`,
			expectedSteps: []string{"1", "2", "3"},
		},
		"read then write": {
			code: `(async () => { await sleep(5); await call("getStock", 1); await sleep(5); ` +
				`await call("addNote", 2) })()`,
			expectedSteps: []string{"1", "2"},
		},
		"loop on the clock": {
			code: `(async () => { const end = Date.now() + 50; while (Date.now() < end) await sleep(10); ` +
				`call("addNote", 1) })()`,
			expectedSteps: []string{"1"},
		},
		"timer cleared by a response": {
			code: `const id = setTimeout(() => call("addNote", 2), 10_000); ` +
				`call("addNote", 1).then(() => clearTimeout(id))`,
			expectedSteps: []string{"1"},
		},
		// Waiting for these timers would pass the deadline.
		"timeout that lost a race": {
			code: `await Promise.race([call("getStock", 1),
				sleep(60_000).then(() => { throw new Error("timeout") })])`,
			expectedSteps: []string{"1"},
		},
		"timer that throws": {code: `setTimeout(() => { throw new Error("late") }, 60_000)`, expectedNote: "late"},
		"heartbeat":         {code: `const tick = () => setTimeout(tick, 1000); tick()`, expectedNote: "timers"},
		"polling that outlasts the deadline": {
			code:          `(async () => { for (;;) { await call("getStock", 1); await sleep(60_000) } })()`,
			expectedSteps: []string{"1"}, expectedNote: "timers",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := u.newClient(t, g, "scoped", "shop")
			result := c.expectResult(c.buildScript(sleepFunction+test.code+`; return "done"`), "done")
			if !strings.Contains(result.Notes, test.expectedNote) || (test.expectedNote == "") != (result.Notes == "") {
				t.Errorf("expected the note %q, actual %q", test.expectedNote, result.Notes)
			}
			c.expectSentSteps(test.expectedSteps...)
		})
	}

	t.Run("write after the deadline", func(t *testing.T) {
		c := u.newClient(t, g, "scoped", "shop")
		result := c.expectError(c.buildScript(`setTimeout(() => call("addNote", 1), 60_000); return "done"`),
			"SANDBOX_TIMEOUT")
		if len(result.Progress.Calls) != 1 || result.Progress.Calls[0].Error != "not sent" {
			t.Errorf("expected the write as not sent, actual %s", result.Text)
		}
		c.expectSentSteps()
	})
	t.Run("approval from a timer", func(t *testing.T) {
		c := u.newClient(t, g, "scoped", "shop")
		script := c.buildScript(sleepFunction + `["addNote", "refund", "addNote"].forEach(async (name, i) => {
			await sleep(i * 30); await call(name, i) }); return "done"`)
		c.expectResult(c.approveRun(c.expectPause(script, 1)), "done")
		c.expectSentSteps("0", "1", "2")
	})
}
