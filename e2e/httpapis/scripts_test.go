// Package httpapis tests HTTP APIs through the whole gateway: those with no spec, downloads, and failures.
package httpapis

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"harbor/internal/app/apptest"
	"harbor/internal/invoke/grant"
	"harbor/internal/testenv"
)

const (
	token     = "k3Zq8Vw1Xn5Rt7Yp2Lm9Bc4D"
	secondKey = "Hs6Jd0Fg2Aw8Qe4Tu1Io7Pz3"
	shopSpec  = `{"openapi": "3.0.0", "paths": {
		"/orders": {"post": {"operationId": "createOrder"}},
		"/limited": {"post": {"operationId": "limited"}},
		"/events": {"post": {"operationId": "events"}},
		"/expired": {"get": {"operationId": "expired"}},
		"/orders/{id}": {"get": {"operationId": "getOrder", "parameters": [{"name": "id", "in": "path"}]}},
		"/audit/{confidentialName}": {"get": {"operationId": "readAudit",
			"parameters": [{"name": "confidentialName", "in": "path", "schema": {"type": "integer"}}]}}}}`
)

// startAPI starts a server that requires token. By default it responds with the request's method and URI.
func startAPI(t *testing.T) (origin string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		switch r.URL.Path {
		case "/spec.json":
			_, _ = io.WriteString(w, shopSpec)
		case "/v1/orders":
			http.Redirect(w, r, "/v1/orders/7", http.StatusSeeOther)
		case "/v1/limited":
			w.Header().Set("Retry-After", "30")
			w.WriteHeader(http.StatusTooManyRequests)
		case "/v1/expired":
			http.Redirect(w, r, "/login?next=private", http.StatusFound)
		case "/login":
			_, _ = io.WriteString(w, "<html>Sign in</html>")
		case "/v1/events":
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "data: 1\n\n")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		default:
			_, _ = io.WriteString(w, r.Method+" "+r.RequestURI)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func startGateway(t *testing.T, tools, origin string) *apptest.Gateway {
	credentials := `"credentials": {"type": "bearer", "token": "` + token + `"}`
	return apptest.StartGateway(t, tools, map[string]string{
		"shop/config.json": fmt.Sprintf(`{%s, "spec": {"url": "%s/spec.json"}, "sandbox": {"executeTimeoutMs": 3000},
			"api": {"baseUrl": "%[2]s/v1", "downloadPaths": ["/files/*", "/v1/**", "/V1/**"]},
			"policy": {"rules": [{"operations": ["readAudit"], "effect": "block"},
				{"when": "destructive", "effect": "approve"}]}}`, credentials, origin),
		"bare/config.json": fmt.Sprintf(`{%s, "spec": {"source": "none"},
			"api": {"baseUrl": %q, "readOperations": ["POST /indexes/*/search"]},
			"policy": {"rules": [{"when": "write", "effect": "approve"},
				{"when": "path.startsWith('/admin') || has(params.debug)", "effect": "block"}]}}`, credentials, origin),
		"keyed/config.json": fmt.Sprintf(`{%s, "spec": {"source": "none"}, "api": {"baseUrl": %q,
			"additionalKeys": [{"in": "query", "name": "key", "value": %q}]}}`, credentials, origin, secondKey),
	})
}

func TestUnifiedScripts(t *testing.T) {
	origin := startAPI(t)
	gateway := startGateway(t, "unified", origin)
	get := func(service, path string) string {
		return fmt.Sprintf(`api.request({service: %q, method: "GET", path: %q})
			.then(response => response.data, error => error.message + error.hint)`, service, path)
	}
	for _, c := range [][2]string{
		{`harbor.shop.createOrder()`, `"headers":{"location":"/v1/orders/7"}`},
		{`const r = await harbor.shop.limited(); return [r.headers["retry-after"], "date" in r.headers]`,
			`["30",true]`},
		{`(await harbor.shop.expired()).error.message`, "redirected to " + origin + "/login, an HTML page"},
		{get("bare", "/items/?q=1"), "GET /items/?q=1"},
		{get("bare", "/admin/users"), "blocked by policy"},
		{get("bare", "/items?debug=1"), "blocked by policy"},
		{get("", "/items"), "needs a service"},
		{get("keyed", "/items"), "GET /items?key=[redacted"},
		{get("keyed", "/items?key=1"), "may not set the query parameter key"},
		{`api.request({service: "bare", method: "POST", path: "/indexes/a/search", body: {q: 1},
			headers: {"X-A": "b"}})`, `"data":"POST /indexes/a/search"`},
		{`help("bare")`, "api.request"},
		{get("shop", origin+"/files/a.txt?v=2"), "GET /files/a.txt?v=2"},
		{get("shop", "/files/a.txt"), "GET /files/a.txt"},
		{get("shop", origin+"/v1/orders/7"), "GET /v1/orders/7"},
		{get("shop", origin+"/private/a.txt"), "api.downloadPaths"},
		{get("shop", origin+"/files/../private"), "dot segment"},
		{get("shop", strings.Replace(origin, "127.0.0.1", "localhost", 1)+"/files/a.txt"), "service's origin"},
		// A download glob does not open a route that policy blocks.
		{get("shop", origin+"/v1/audit/1"), "blocked by policy"},
		{get("shop", origin+"/V1/Audit/1/"), "the spec has no operation"},
		{get("shop", "/v1/audit/1"), "the spec has no operation"},
		{get("shop", "/audit/{confidentialName}"), "blocked by policy"},
		{get("shop", "/audit/text"), "blocked by policy"},
	} {
		actual := gateway.CallWithArguments("execute", "code", c[0]).Text
		if !strings.Contains(actual, c[1]) || strings.Contains(actual, "confidentialName") {
			t.Errorf("%s\nexpected %s\nactual   %s", c[0], c[1], actual)
		}
	}
	paused := gateway.CallWithArguments("execute", "code",
		`(await api.request({service: "bare", method: "POST", path: "/items"})).data`)
	testenv.AssertContains(t, paused.Text, "needs_approval")
	resume := gateway.DecideResult(paused, grant.Approve)
	testenv.AssertContains(t, gateway.CallWithArguments("execute", "code", resume).Text, "POST /items")
}

func TestRunJSHasAPIRequest(t *testing.T) {
	result := startGateway(t, "run-js", startAPI(t)).CallWithArguments("run_js", "code", `return [
		(await api.request({service: "bare", method: "GET", path: "/items"})).data,
		await shop.limited().catch(error => error.headers["retry-after"])]`)
	testenv.AssertContains(t, result.Text, `["GET /items","30"]`)
}

func TestOpenStreamOfAWriteEndsBeforeTheRun(t *testing.T) {
	result := startGateway(t, "scoped", startAPI(t)).ExecuteScript("shop",
		`const r = await harbor.shop.events(); return [r.data, r.truncated]`)
	testenv.AssertContains(t, result.Text, `["data: 1\n\n",true]`)
}

func TestAuditNamesTheOperationOfAnInvalidCall(t *testing.T) {
	gateway := startGateway(t, "scoped", startAPI(t))
	testenv.AssertContains(t, gateway.ExecuteScript("shop", `harbor.shop.getOrder({})`).Text, "INVALID_ARGUMENTS")
	var log strings.Builder
	for _, record := range gateway.CloseAndReadAudit() {
		log.WriteString(record.GetRaw())
	}
	testenv.AssertContains(t, log.String(), `"operation":"getOrder","method":"GET","path":"/orders/{id}"`)
}
