//go:build unix

package replicas

import (
	"context"
	"strings"
	"testing"

	"harbor/e2e/harness"
)

func TestHungServiceDoesNotStarveOthers(t *testing.T) {
	files := newUpstream(t).addService(newUpstream(t).addService(nil, "healthy", object{}), "hung", object{})
	g := harness.NewWorkspace(t, files, "SANDBOX_MAX_RUNS=8").ServeGateway()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	results := make(chan string, 8)
	for range 8 {
		go func() {
			result, _ := executeScript(ctx, g, harness.Token, "hung", buildRequestScript("GET", "/hang"))
			results <- result.Text
		}()
	}
	for range 2 {
		if text := <-results; !strings.Contains(text, "6 scripts are already waiting on hung") {
			t.Fatalf("expected OVERLOADED, actual %s", text)
		}
	}
	if _, err := executeScript(ctx, g, harness.Token, "healthy", buildRequestScript("GET", "/ping")); err != nil {
		t.Error(err)
	}
}

func TestDeadlineExceededOpensCircuit(t *testing.T) {
	files := newUpstream(t).addService(nil, "hung", object{
		"circuitBreaker": object{"type": "count-based", "failureThreshold": 1},
	})
	g := harness.NewWorkspace(t, files, "SANDBOX_EXECUTE_TIMEOUT_MS=2000").ServeGateway()
	for _, expected := range []string{"SANDBOX_TIMEOUT", "CIRCUIT_OPEN"} {
		result, _ := executeScript(t.Context(), g, harness.Token, "hung", buildRequestScript("GET", "/hang"))
		if !strings.Contains(result.Text, expected) {
			t.Errorf("expected %s, actual %s", expected, result.Text)
		}
	}
}
