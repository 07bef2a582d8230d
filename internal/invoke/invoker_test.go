package invoke_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"harbor/internal/app/apptest"
	"harbor/internal/config"
	"harbor/internal/invoke/grant"
)

const spec = `
openapi: 3.1.0
paths:
  /orders/{status}:
    parameters: [{name: status, in: path, required: true, schema: {type: integer}}]
    get: {operationId: read}
    post: {operationId: write, parameters: [{name: amount, in: query, schema: {type: integer}}]}
`

// fixture is a gateway with every stage enabled, in front of an upstream that responds with the status in the path.
type fixture struct {
	*apptest.Gateway
	t        *testing.T
	mutex    sync.Mutex
	requests []*http.Request
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.requests = append(f.requests, r)
		var status int
		_, _ = fmt.Sscanf(r.URL.Path, "/orders/%d", &status)
		w.WriteHeader(status)
	}))
	t.Cleanup(upstream.Close)
	f.Gateway = apptest.StartGateway(t, config.Scoped, map[string]string{
		"shop/spec.yaml": spec,
		"shop/token":     "upstream-token-0123456789",
		"shop/config.json": fmt.Sprintf(`{
			"api": {"baseUrl": %q, "maxRetries": 0},
			"credentials": {"type": "bearer", "tokenFile": "token"},
			"policy": {"rules": [
				{"name": "too-large", "when": "has(args.amount) && args.amount >= 1000", "effect": "block"},
				{"name": "large", "when": "has(args.amount) && args.amount >= 100", "effect": "approve"}]},
			"idempotency": {"type": "in-memory"},
			"circuitBreaker": {"type": "count-based", "failureThreshold": 1}}`, upstream.URL),
	})
	return f
}

// buildScript makes calls in turn, and returns the error code, "replayed" or "ok" of each.
func buildScript(calls ...string) string {
	return `const outcomes = [];
		for (const call of [() => harbor.shop.` + strings.Join(calls, ", () => harbor.shop.") + `]) {
			const r = await call();
			outcomes.push(r.error?.code ?? (r.replayed ? "replayed" : "ok"));
		}
		return outcomes.join(" ")`
}

// requireOutcome runs code, and checks its result and the total number of upstream requests.
func (f *fixture) requireOutcome(code, expected string, expectedRequestCount int) {
	f.t.Helper()
	actual := f.ExecuteScript("shop", code).Text
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if actual != expected || len(f.requests) != expectedRequestCount {
		f.t.Fatalf("expected %q after %d requests, actual %q after %d",
			expected, expectedRequestCount, actual, len(f.requests))
	}
}

func TestResolutionPrecedesValidation(t *testing.T) {
	newFixture(t).requireOutcome(buildScript(`missing({status: "x"})`), "UNKNOWN_OPERATION", 0)
}

func TestValidationPrecedesPolicy(t *testing.T) {
	newFixture(t).requireOutcome(buildScript(`write({status: "x", amount: 1000})`), "INVALID_ARGUMENTS", 0)
}

func TestBlockRulePrecedesApproval(t *testing.T) {
	newFixture(t).requireOutcome(buildScript(`write({status: 200, amount: 1000})`), "PERMISSION_DENIED", 0)
}

func TestPolicyPrecedesBreaker(t *testing.T) {
	script := buildScript(`write({status: 500})`, `write({status: 200, amount: 1000})`, `write({status: 200})`)
	newFixture(t).requireOutcome(script, "API_ERROR PERMISSION_DENIED CIRCUIT_OPEN", 1)
}

func TestApprovalPrecedesIdempotency(t *testing.T) {
	f, script := newFixture(t), buildScript(`write({status: 200, amount: 100})`)
	f.requireOutcome(f.DecideResult(f.ExecuteScript("shop", script), grant.Approve), "ok", 1)
	// The stored response is not released without a second decision.
	f.requireOutcome(f.DecideResult(f.ExecuteScript("shop", script), grant.Deny), "PERMISSION_DENIED", 1)
	f.requireOutcome(f.DecideResult(f.ExecuteScript("shop", script), grant.Approve), "replayed", 1)
}

func TestIdempotencyPrecedesBreaker(t *testing.T) {
	f, script := newFixture(t), buildScript(`write({status: 200})`, `write({status: 500})`, `write({status: 201})`)
	f.requireOutcome(script, "ok API_ERROR CIRCUIT_OPEN", 2)
	f.requireOutcome(script, "replayed API_ERROR CIRCUIT_OPEN", 2)
}

func TestEqualWritesOfOneRunAreEachSent(t *testing.T) {
	f, script := newFixture(t), buildScript(`write({status: 200})`, `write({status: 200, amount: 100})`,
		`write({status: 200})`)
	f.requireOutcome(f.DecideResult(f.ExecuteScript("shop", script), grant.Approve), "ok ok ok", 3)
}

func TestOnlyServerErrorsOpenTheCircuit(t *testing.T) {
	script := buildScript(`read({status: 404})`, `write({status: "x"})`, `read({status: 200})`, `write({status: 200})`)
	newFixture(t).requireOutcome(script, "API_ERROR INVALID_ARGUMENTS ok ok", 3)
}

func TestCredentialIsAddedLast(t *testing.T) {
	f := newFixture(t)
	const token = "upstream-token-0123456789"
	preview := f.ExecuteScript("shop", `return harbor.shop.write({status: 200}, {dryRun: true})`)
	suspended := f.ExecuteScript("shop", buildScript(`write({status: 200, amount: 100})`))
	if !strings.Contains(preview.Text, "/orders/200") || strings.Contains(preview.Text+suspended.Text, token) {
		t.Errorf("expected requests without the token, actual %s and %s", preview.Text, suspended.Text)
	}
	f.requireOutcome(f.DecideResult(suspended, grant.Approve), "ok", 1)
	header := f.requests[0].Header
	if header.Get("Authorization") != "Bearer "+token || header.Get("Idempotency-Key") == "" {
		t.Errorf("expected the token and an idempotency key, actual %v", header)
	}
}

func TestEachCallIsAuditedOnceByTheStageThatEndsIt(t *testing.T) {
	f := newFixture(t)
	script := buildScript(`missing({})`, `write({status: "x"})`, `write({status: 200, amount: 1000})`,
		`write({status: 200, amount: 100})`, `read({status: 200})`, `read({status: 500})`, `read({status: 200})`)
	const expected = "UNKNOWN_OPERATION INVALID_ARGUMENTS PERMISSION_DENIED PERMISSION_DENIED ok API_ERROR CIRCUIT_OPEN"
	f.requireOutcome(f.DecideResult(f.ExecuteScript("shop", script), grant.Deny), expected, 2)
	var actual []string
	for _, record := range f.CloseAndReadAudit() {
		if record.GetMember("method").IsPresent() {
			actual = append(actual, record.GetMember("code").GetText())
		}
	}
	if !slices.Equal(actual, strings.Split(strings.Replace(expected, "ok", "", 1), " ")) {
		t.Errorf("expected the codes %s, actual %q", expected, actual)
	}
}
