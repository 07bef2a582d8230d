package approvals

import (
	"strings"
	"testing"
)

func TestIdempotency(t *testing.T) {
	u := newUpstream(t)
	g := u.newWorkspace(t, approvalRule, `,"idempotency":{"type":"in-memory"}`).ServeGateway()
	for _, service := range []string{"shop", "tools"} {
		for name, steps := range map[string][]string{
			"two equal writes": {"a", "a"}, "two different writes": {"a", "b"},
		} {
			t.Run(service+"/"+name, func(t *testing.T) {
				c := u.newClient(t, g, "scoped", service)
				script := c.buildScript(`const a = await call("addNote", "` + steps[0] +
					`"), b = await call("addNote", "` + steps[1] + `");
					console.log(a.replayed, b.replayed); return [a.data.id, b.data.id]`)
				first := c.runScript(script)
				c.expectSentSteps(steps...)
				repeated := c.expectResult(script, first.Text)
				c.expectSentSteps(steps...)
				if first.Notes != "undefined undefined" ||
					!strings.HasPrefix(repeated.Notes, "2 of the writes were replayed") ||
					!strings.HasSuffix(repeated.Notes, "true true") {
					t.Errorf("the notes were %q, then %q", first.Notes, repeated.Notes)
				}
				actual := u.listRequests(c.runTag)
				firstKey, secondKey := actual[0].Header.Get("Idempotency-Key"),
					actual[1].Header.Get("X-Idempotency-Key")
				if service == "shop" && (firstKey == "" || secondKey == "" || firstKey == secondKey) {
					t.Errorf("the keys were %q and %q", firstKey, secondKey)
				}
			})
		}
	}
	t.Run("another script's write ends the replay", func(t *testing.T) {
		c := u.newClient(t, g, "scoped", "shop")
		for _, step := range []string{"pause", "unpause", "pause"} {
			c.expectResult(c.buildScript(`return (await call("addNote", "`+step+`")).ok`), "true")
		}
		c.expectSentSteps("pause", "unpause", "pause")
	})
	t.Run("equal writes on both sides of a pause", func(t *testing.T) {
		c := u.newClient(t, g, "scoped", "shop")
		outcome := c.expectPause(c.buildScript(
			`await call("addNote", "a"); await call("refund", "b"); return (await call("addNote", "a")).replayed`), 1)
		c.expectResult(c.approveRun(outcome), "null")
		c.expectSentSteps("a", "b", "a")
	})
}
