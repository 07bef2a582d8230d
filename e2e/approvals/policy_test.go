package approvals

import (
	"net/http"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

func TestPolicyEvaluatesNormalizedRequest(t *testing.T) {
	u := newUpstream(t)
	workspace := u.newWorkspace(t, rules, "")
	workspace.WriteFile("services/shop/config.json", u.formatShopConfig(rules+`,
		{"name":"answer","operations":["getItem"],"when":"args.id == 42","effect":"block"},
		{"name":"admin","operations":["getAdmin"],"effect":"block"},
		{"name":"no-publishing","operations":["publishFile"],"when":"has(args.value) && args.value == 'public'",
			"effect":"block"},
		{"name":"broken","operations":["getStock"],"when":"args.absent > 1","effect":"allow"}`, ""))
	g := workspace.ServeGateway()
	for call, expected := range map[string]string{
		`harbor.shop.addNote({tag: "a", env: "dev"})`:                              "sent",
		`harbor.shop.addNote({tag: "a", env: "prod"})`:                             "not-in-prod",
		`harbor.shop.addNote({tag: "a", requestBody: {env: "prod"}})`:              "not-in-prod",
		`api.request({method: "POST", path: "/notes/a", body: '{"env":"prod"}'})`:  "not-in-prod",
		`harbor.shop.addNote({tag: "a", env: ["prod"]})`:                           "INVALID_ARGUMENTS",
		`api.request({method: "POST", path: "/notes/a", body: {env: ["prod"]}})`:   "declared-values",
		`api.request({method: "POST", path: "/notes/a?env=prod"})`:                 "declared-values",
		`api.request({method: "POST", path: "/notes/a", headers: {"X-Env": "a"}})`: "declared-values",
		`api.request({method: "GET", path: "/items/41"})`:                          "sent",
		`api.request({method: "GET", path: "/items/42"})`:                          "answer",
		`api.request({method: "GET", path: "/items/%342"})`:                        "answer",
		`harbor.shop.getUser({id: "ann"})`:                                         "sent",
		`api.request({method: "GET", path: "/users/%61dmin"})`:                     "admin",
		`harbor.shop.getUser({id: "admin"})`:                                       "INVALID_ARGUMENTS",
		`harbor.shop.updateFile({tag: "a", value: "private"})`:                     "sent",
		`harbor.shop.publishFile({tag: "a", value: "public"})`:                     "no-publishing",
		`harbor.shop.updateFile({tag: "a", value: "public"})`:                      "no-publishing",
		`api.request({method: "PUT", path: "/files/a", body: {value: "public"}})`:  "no-publishing",
		`harbor.shop.getStock({tag: "a"})`:                                         "broken",
	} {
		t.Run(call, func(t *testing.T) {
			sent := make(chan request, 2)
			u.hook.Store(new(func(r request) { sent <- r }))
			u.newClient(t, g, "scoped", "shop").
				expectResult(`const {ok, error} = await `+call+`.catch(error => ({error}));
				return ok ? "sent" : error.rules?.map(r => r.rule).join() ?? error.code`, expected)
			if (len(sent) == 1) != (expected == "sent") {
				t.Errorf("the upstream received %d requests", len(sent))
			}
		})
	}
}

func TestDefaultBlockAndUndocumentedCalls(t *testing.T) {
	u := newUpstream(t)
	workspace := u.newWorkspace(t, "", "")
	workspace.WriteFile("services/shop/config.json", `{"api":{"baseUrl":"`+u.URL+`","allowUndocumented":true},
		"policy":{"default":"block","rules":[{"name":"reads","operations":["get*"],"effect":"allow"}]}}`)
	c := u.newClient(t, workspace.ServeGateway(), "scoped", "shop")
	c.expectResult(
		c.buildScript(`return [(await call("getStock", "a")).ok, (await call("addNote", "b")).error.rules[0].rule]`),
		`[true,"default"]`)
	c.expectError(`await api.request({method: "GET", path: "/secrets/`+c.runTag+`-c"})`, "PERMISSION_DENIED")
	c.expectSentSteps("a")
}

func TestCheckRejectsInvalidConfig(t *testing.T) {
	u := newUpstream(t)
	for config, expected := range map[string]string{
		u.formatShopConfig(`{"name":"typo","operations":["refnud"],"effect":"block"}`, ""): "matches no operation",
		u.formatShopConfig(`{"name":"cut-off","when":"args.env ==","effect":"block"}`, ""): "cut-off",
		`{"api":{"baseUrl":"` + strings.Replace(u.URL, "//", "//ann:s3cret@", 1) + `"}}`:   "must have no user",
	} {
		workspace := harness.NewWorkspace(t, map[string]string{
			"services/shop/spec.yaml": spec, "services/shop/config.json": config,
		})
		stdout, stderr, status := workspace.RunCommand("check")
		output := stdout + stderr
		if status != 1 || !strings.Contains(output, expected) || strings.Contains(output, "s3cret") {
			t.Errorf("%s: status %d\n%s", config, status, output)
		}
	}
}

func TestGatewayTokenCannotDecideApproval(t *testing.T) {
	u := newUpstream(t)
	c := u.newClient(t, u.newWorkspace(t, approvalRule, "").ServeGateway(), "scoped", "shop")
	outcome := c.expectPause(c.buildScript(`await call("refund", "a")`), 1)
	for _, targetURL := range []string{
		c.gateway.URL + "/console/api/approvals/" + outcome.Approval.ID + "/approve", outcome.Approval.URL,
	} {
		post, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, targetURL,
			strings.NewReader("choice=approve"))
		post.Header = http.Header{
			"Authorization": {"Bearer " + harness.Token}, "Content-Type": {"application/x-www-form-urlencoded"},
		}
		response, err := http.DefaultTransport.RoundTrip(post)
		testenv.RequireNoError(t, err)
		response.Body.Close()
		if response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden {
			t.Errorf("POST %s: expected status 401 or 403, actual %s", targetURL, response.Status)
		}
	}
	c.expectResult(outcome.Resume, outcome.Text)
	c.expectSentSteps()
}
