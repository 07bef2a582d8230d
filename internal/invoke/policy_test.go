package invoke_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"harbor/internal/app/apptest"
	"harbor/internal/config"
	"harbor/internal/invoke/grant"
	"harbor/internal/redact"
)

// In filesSpec, update and share have the same method and URL.
const filesSpec = `
openapi: 3.1.0
paths:
  /files:
    get: {operationId: list, parameters: [{name: label, in: header, schema: {type: string}}]}
    delete: {operationId: purge, parameters: [{name: retentionDays, in: query, required: true}]}
  /files/{id}:
    put: {operationId: update, parameters: [{name: id, in: path}]}
  /files/{id}#share:
    put: {operationId: share, parameters: [{name: id, in: path}]}
`

// startFilesGateway serves filesSpec under policy, and returns the counter of upstream requests.
func startFilesGateway(t *testing.T, policy string) (*apptest.Gateway, *atomic.Int32) {
	var requestCount atomic.Int32
	upstream := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requestCount.Add(1) }))
	t.Cleanup(upstream.Close)
	return apptest.StartGateway(t, config.Scoped, map[string]string{
		"shop/spec.yaml":   filesSpec,
		"shop/config.json": fmt.Sprintf(`{"api": {"baseUrl": %q}, "policy": %s}`, upstream.URL, policy),
	}), &requestCount
}

func TestRuleAppliesToOperationsWithTheSameRoute(t *testing.T) {
	gateway, requestCount := startFilesGateway(t, `{"rules": [{"operations": ["share"], "effect": "block"}]}`)
	actual := gateway.ExecuteScript("shop", buildScript(`update({id: "1"})`, `list({})`)).Text
	if expected := "PERMISSION_DENIED ok"; actual != expected || requestCount.Load() != 1 {
		t.Errorf("expected %q after 1 request, actual %q after %d", expected, actual, requestCount.Load())
	}
}

func TestDefaultEffectApproveSuspendsTheRun(t *testing.T) {
	gateway, requestCount := startFilesGateway(t, `{"default": "approve"}`)
	suspended := gateway.ExecuteScript("shop", buildScript(`list({})`))
	if requestCount.Load() != 0 {
		t.Fatalf("expected no request before the approval, actual %d", requestCount.Load())
	}
	actual := gateway.ExecuteScript("shop", gateway.DecideResult(suspended, grant.Approve)).Text
	if actual != "ok" || requestCount.Load() != 1 {
		t.Errorf(`expected "ok" after 1 request, actual %q after %d`, actual, requestCount.Load())
	}
}

func TestInvalidArgumentsDoNotRevealHiddenOperation(t *testing.T) {
	gateway, _ := startFilesGateway(t, `{"rules": [{"operations": ["purge"], "effect": "block"}]}`)
	actual := gateway.ExecuteScript("shop", `return harbor.shop.purge({})`).Text
	if !strings.Contains(actual, "PERMISSION_DENIED") || strings.Contains(actual, "retentionDays") {
		t.Errorf("expected PERMISSION_DENIED without the parameter's name, actual %s", actual)
	}
}

func TestRedactionMarkerInHeaderIsRejected(t *testing.T) {
	gateway, requestCount := startFilesGateway(t, `{}`)
	script := buildScript(`list({label: "`+redact.Marker+`"})`, `list({label: "[draft]"})`)
	actual := gateway.ExecuteScript("shop", script).Text
	if expected := "INVALID_ARGUMENTS ok"; actual != expected || requestCount.Load() != 1 {
		t.Errorf("expected %q after 1 request, actual %q after %d", expected, actual, requestCount.Load())
	}
}
