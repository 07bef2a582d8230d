package console_test

import (
	"context"
	"encoding/json/v2"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/app"
	"harbor/internal/config"
	"harbor/internal/invoke/grant"
	"harbor/internal/jsontree"
	"harbor/internal/server/adminapi"
	"harbor/internal/testenv"
)

// executeScript runs code as the local user.
func executeScript(t *testing.T, gateway *app.App, code string) string {
	return gateway.CallTool(t.Context(), "execute",
		testenv.MustValue(json.Marshal(map[string]string{"code": code}))).Text
}

// suspendRefund runs a refund that needs approval, and returns the approval's id and link.
func suspendRefund(t *testing.T, gateway *app.App, reason string) (id, link string) {
	t.Helper()
	return parseApproval(t, executeScript(t, gateway, formatRefundScript(reason)))
}

func formatRefundScript(reason string) string {
	return "await harbor.shop.orders.addNote({id: 1041, text: 'x'});\n" +
		"return (await harbor.shop.refunds.create({orderId: 1041, amount: 48000, reason: '" + reason + "'})).data.id"
}

func parseApproval(t *testing.T, text string) (id, link string) {
	t.Helper()
	paused := testenv.MustValue(jsontree.ParseJSON([]byte(text))).GetMember("approval")
	if !paused.IsPresent() {
		t.Fatalf("the script did not pause: %s", text)
	}
	return paused.GetMember("id").GetText(), paused.GetMember("url").GetText()
}

func TestSignIn(t *testing.T) {
	s := newFixture(t)
	_, one := s.startHTTPGateway(t)
	_, two := s.startHTTPGateway(t)

	sendRequest(one+"/console/runs", nil).assertResponse(t, 401, `name="next" value="/console/runs"`)
	sendRequest(one+"/console/signin", url.Values{"token": {agentToken}}).assertResponse(t, 401,
		"not the admin token").assertAbsent(t, agentToken)
	for next, expected := range map[string]string{
		"/console/runs": "/console/runs", "//other.test": "/console", "/console/../\\other.test": "/console",
	} {
		in := sendRequest(one+"/console/signin",
			url.Values{"token": {adminToken + "\n"}, "next": {next}}).assertResponse(t, 303)
		cookie := in.Cookies()[0]
		if in.Header.Get("Location") != expected || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode ||
			strings.Contains(cookie.Value, adminToken) {
			t.Errorf("with next=%s: %v", next, in.Header)
		}
		sendRequest(two+"/console/runs", nil, "Cookie", cookie.Name+"="+cookie.Value).assertResponse(t, 200)
		sendRequest(two+"/console/runs", nil, "Cookie", cookie.Name+"=x"+cookie.Value).assertResponse(t, 401)
	}

	client := adminapi.Client{URL: one, AdminToken: adminToken}
	link := client.NewSignInURL()
	if len(sendRequest(link, nil).assertResponse(t, 303).Cookies()) != 1 || strings.Contains(link, adminToken) {
		t.Errorf("%s should sign in without holding the token", link)
	}
	sendRequest(strings.Replace(link, one, two, 1), nil).assertResponse(t, 401, "has been used")
	if client.VerifyGateway(t.Context()) != nil ||
		(adminapi.Client{URL: one, AdminToken: agentToken}).VerifyGateway(t.Context()) == nil {
		t.Error("only a client with the same admin token should recognise the gateway")
	}
}

func TestOnlyTheAdminDecides(t *testing.T) {
	s := newFixture(t)
	gateway, base := s.startHTTPGateway(t)
	id, link := suspendRefund(t, gateway, "late")
	approve := url.Values{"choice": {"approve"}}
	session := sendRequest(base+"/console/signin", url.Values{"token": {adminToken}}).Cookies()[0]
	cookie := session.Name + "=" + session.Value

	for _, targetURL := range []string{link, base + "/console/api/approvals/" + id + "/approve"} {
		sendRequest(targetURL, approve).assertResponse(t, 401)
		sendRequest(targetURL, approve, "Authorization", "Bearer "+agentToken).assertResponse(t, 401)
		sendRequest(targetURL, approve, "Cookie", cookie, "Origin", "http://other.test").assertResponse(t, 403)
		sendRequest(targetURL, approve, "Cookie", cookie, "Origin", "http://127.0.0.1:1", "Sec-Fetch-Site",
			"same-site").assertResponse(t, 403)
	}
	sendRequest(link+"?choice=approve", nil, "Cookie", cookie).assertResponse(t, 200, "Waiting")
	sendRequest(link, url.Values{"choice": {""}}, "Cookie", cookie).assertResponse(t, 400)
	resume := `resume("` + id + `")`
	if text := executeScript(t, gateway, resume); !strings.Contains(text, "needs_approval") || s.refunds.Load() != 0 {
		t.Fatalf("nothing so far should have decided: %s", text)
	}

	sendRequest(link, approve, "Cookie", cookie, "Origin", base).assertResponse(t, 303)
	sendRequest(link, url.Values{"choice": {"deny"}}, "Cookie", cookie, "Origin", base).assertResponse(t, 409,
		"it was approved")
	if text := executeScript(t, gateway, resume); text != "refund_1" || s.refunds.Load() != 1 {
		t.Fatalf("actual %s, after %d refunds", text, s.refunds.Load())
	}
	sendAdminRequest(link, nil).assertResponse(t, 200, "The run has finished")
	sendAdminRequest(link+"0", nil).assertResponse(t, 404)
}

func TestAdminAPIClient(t *testing.T) {
	s := newFixture(t)
	gateway, base := s.startHTTPGateway(t)
	id, _ := suspendRefund(t, gateway, "late")
	if _, err := (adminapi.Client{URL: base, AdminToken: agentToken}).ListApprovals(t.Context()); err == nil ||
		!strings.Contains(err.Error(), "HARBOR_ADMIN_TOKEN") {
		t.Errorf("with the agent's token: %v", err)
	}
	client := adminapi.Client{URL: base, AdminToken: adminToken}
	all := testenv.MustValue(client.ListApprovals(t.Context()))
	if len(all) != 1 || all[0].ID != id || !strings.Contains(string(all[0].Calls[0].Body), `"reason":"late"`) {
		t.Errorf("actual %+v", all)
	}
	record := testenv.MustValue(client.DecideApproval(t.Context(), id, grant.Deny))
	if record.Decision != grant.Denied {
		t.Errorf("actual %+v", record)
	}
}

func TestUntrustedTextIsEscaped(t *testing.T) {
	const markup, escaped = "<img src=x>", "&lt;img src=x&gt;"
	s := newFixture(t)
	gateway, base := s.startHTTPGateway(t)
	_, link := suspendRefund(t, gateway, markup+"\u202e")
	run := base + regexp.MustCompile(`/console/runs/[^"]+`).FindString(sendAdminRequest(base+"/console/runs", nil).text)

	sendAdminRequest(link, nil).assertResponse(t, 200, `\u202e`, "large-refund", "/orders/1041/notes",
		"note_7").assertAbsent(t, "\u202e")
	for _, r := range []pageResponse{
		sendAdminRequest(link, nil),
		sendAdminRequest(run, nil),
		sendAdminRequest(base+"/console/services/shop?q="+url.QueryEscape(markup), nil),
		sendAdminRequest(base+"/console/services/shop/operations/orders.addNote", nil),
		sendAdminRequest(base+"/console/services/shop/skills/refunds", nil),
		sendAdminRequest(base+"/console/playground", url.Values{"do": {"run"}, "code": {"return '" + markup + "'"}}),
	} {
		r.assertResponse(t, 200, escaped).assertAbsent(t, markup, "<script", "style=", upstreamKey, tenantKey,
			adminToken)
		policy := r.Header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", r.Request.URL, policy)
		}
	}
}

func TestServicePages(t *testing.T) {
	gateway, base := newFixture(t).startHTTPGateway(t)
	sendAdminRequest(base+"/console", nil).assertResponse(t, 200, "Serving", "5 operations", "Not loaded", "baseUrl")
	sendAdminRequest(base+"/console/services/billing", nil).assertResponse(t, 200, "config.json")
	sendAdminRequest(base+"/console/services/shop?q=refund", nil).assertResponse(t, 200, "operations/refunds.create",
		"amount: number").assertAbsent(t, "operations/orders.addNote")
	for _, path := range []string{
		"nothing", "services/nothing", "services/shop/operations/nothing", "services/billing/skills/nothing",
		"runs/nothing",
	} {
		sendAdminRequest(base+"/console/"+path, nil).assertResponse(t, 404)
	}
	executeScript(t, gateway, "for (let i = 0; i < 5; i++) await harbor.shop.orders.get({id: 500})")
	sendAdminRequest(base+"/console/services/shop", nil).assertResponse(t, 200, "1 open circuit",
		"<code>orders.get</code>")
}

func TestPlaygroundRunsOnlyOnAPostAndUnderPolicy(t *testing.T) {
	s := newFixture(t)
	_, base := s.startHTTPGateway(t)
	small := url.Values{"do": {"run"}, "code": {"await harbor.shop.refunds.create({orderId: 1, amount: 1})"}}
	sendAdminRequest(base+"/console/playground?"+small.Encode(), nil).assertResponse(t, 200,
		"refunds.create").assertAbsent(t, "Result")
	sendAdminRequest(base+"/console/playground", small).assertResponse(t, 200, "refund_1")
	if s.refunds.Load() != 1 {
		t.Errorf("actual %d refunds", s.refunds.Load())
	}
	sendAdminRequest(base+"/console/playground", url.Values{"do": {"run"},
		"code": {"await harbor.shop.orders.remove({id: 1})"}}).assertResponse(t, 200, "keep-orders")
}

func TestStoreOutageAffectsOnlyDependentPages(t *testing.T) {
	s := newFixture(t)
	s.env["HARBOR_STORE"] = t.TempDir() + "/absent/harbor.db"
	gateway, base := s.startHTTPGateway(t)
	if text := executeScript(t, gateway, "return (await harbor.shop.orders.get({id: 7})).data.id"); text != "7" {
		t.Errorf("actual %s", text)
	}
	sendAdminRequest(base+"/console/approvals", nil).assertResponse(t, 503, "HARBOR_STORE")
	sendAdminRequest(base+"/console/runs", nil).assertResponse(t, 200, "orders.get", "the store failed")
	sendAdminRequest(base+"/console", nil).assertResponse(t, 200)
}

func TestStdioGatewayServesLoopbackConsole(t *testing.T) {
	s := newFixture(t)
	stdin, clientOutput := io.Pipe()
	clientInput, stdout := io.Pipe()
	s.startGateway(t, config.Flags{Stdio: true}, func(ctx context.Context, a *app.App) error {
		return a.ServeStdio(ctx, stdin, stdout)
	})
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session := testenv.MustValue(client.Connect(t.Context(), &mcp.IOTransport{
		Reader: clientInput, Writer: clientOutput,
	}, nil))
	defer session.Close()
	params := &mcp.CallToolParams{Name: "execute", Arguments: map[string]string{"code": formatRefundScript("late")}}
	id, link := parseApproval(t,
		testenv.MustValue(session.CallTool(t.Context(), params)).Content[0].(*mcp.TextContent).Text)
	sendRequest(link, nil).assertResponse(t, 401, "Sign in")
	sendRequest(link, nil, "Host", "other.example").assertResponse(t, 403, "loopback")
	sendAdminRequest(link, nil).assertResponse(t, 200, "refunds.create")

	_, httpGatewayURL := s.startHTTPGateway(t)
	sendAdminRequest(httpGatewayURL+"/console/approvals", nil).assertResponse(t, 200, id)
	testenv.WaitUntil(t, "the stdio gateway's run is listed", func() bool {
		return strings.Contains(sendAdminRequest(httpGatewayURL+"/console/runs", nil).text, "addNote")
	})
}
