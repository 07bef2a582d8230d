package execution_test

import (
	"strings"
	"testing"
)

func TestARunTooLargeToStoreSendsNothingUnapproved(t *testing.T) {
	g := newGateway(t, map[string]string{"shop": approveRefunds})
	const fill = `for (let i = 0; i < 33; i++) await harbor.shop.read({kind: "large"});`
	if result := g.ExecuteScript("shop",
		fill+`return (await harbor.shop.refund({n: 1})).error.code`); result.Text != "SANDBOX_MEMORY" ||
		g.requests.Load() != 33 {
		t.Errorf("after %d requests: %s", g.requests.Load(), result.Text)
	}

	// After a pause it is the run that fails, since no write could be recorded. That is its result.
	resume := g.approveResult(g.ExecuteScript("shop",
		`await harbor.shop.refund({n: 2});`+fill+`await harbor.shop.note({n: 3})`))
	g.requests.Store(0)
	for range 2 {
		if result := g.ExecuteScript("shop", resume); !strings.Contains(result.Text,
			`"code":"SANDBOX_MEMORY","retryable":false`) || g.requests.Load() != 34 {
			t.Errorf("after %d requests: %.300s", g.requests.Load(), result.Text)
		}
	}
}
