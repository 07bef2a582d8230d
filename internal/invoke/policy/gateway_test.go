package policy_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"harbor/internal/app/apptest"
	"harbor/internal/config"
	"harbor/internal/testenv"
)

func TestPolicyEvaluatesEveryFormOfARequest(t *testing.T) {
	var sent atomic.Int32
	upstream := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { sent.Add(1) }))
	defer upstream.Close()
	serviceConfig := testenv.MustValue(os.ReadFile("testdata/services/ops/config.json"))
	gateway := apptest.StartGateway(t, config.Scoped, map[string]string{
		"ops/config.json": strings.Replace(string(serviceConfig), "${OPS_URL}", upstream.URL, 1),
		"ops/spec.yaml":   string(testenv.MustValue(os.ReadFile("testdata/services/ops/spec.yaml"))),
	})
	run := func(tool, code string) string {
		return gateway.CallWithArguments(tool, "service", "ops", "code", code).Text
	}

	const allowed = `"ok":true`
	for call, expected := range map[string]string{
		`harbor.ops.deploy({env: "test"})`:                                           allowed,
		`harbor.ops.deploy({env: "prod"})`:                                           "not-prod",
		`harbor.ops.deploy({requestBody: {env: "prod"}})`:                            "not-prod",
		`harbor.ops.deploy({requestBody: {}})`:                                       "not-prod",
		`harbor.ops.deploy({env: ["prod"]})`:                                         "INVALID_ARGUMENTS",
		`api.request({method: "POST", path: "/deploys", body: {env: "prod"}})`:       "not-prod",
		`api.request({method: "POST", path: "/deploys", body: {env: ["prod"]}})`:     "declared-values",
		`api.request({method: "POST", path: "/deploys?env=x", body: {env: "test"}})`: "declared-values",
		`api.request({method: "GET", path: "/items/41"})`:                            allowed,
		`api.request({method: "GET", path: "/items/42"})`:                            "not-42",
		`api.request({method: "GET", path: "/items/%342"})`:                          "not-42",
		`api.request({method: "GET", path: "/users/%61dmin"})`:                       "not-admin",
		`harbor.ops.getUser({id: "admin"})`:                                          "INVALID_ARGUMENTS",
		`harbor.ops.getUser({id: "ada"})`:                                            allowed,
	} {
		actual := run("api_execute",
			"try { return await "+call+" } catch (e) { return {code: e.code, rules: e.rules} }")
		if left := sent.Swap(0) > 0; !strings.Contains(actual, expected) || left != (expected == allowed) {
			t.Errorf("%s: expected %s, actual %s; sent = %v", call, expected, actual, left)
		}
	}
	if actual := run("search_code", "return Object.keys(spec.paths)"); strings.Contains(actual, "/users/admin") ||
		!strings.Contains(actual, "/items/{id}") {
		t.Errorf("the spec should lack only what is always blocked: %s", actual)
	}
}
