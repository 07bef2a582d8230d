package sso

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

const clientName = `<img src=x id=injected>Editor`

// userSession is an MCP client that has signed in.
type userSession struct {
	harness.Session
	config *oauth2.Config
	token  *oauth2.Token
}

func (s *userSession) refreshToken(ctx context.Context) error {
	token, err := s.config.TokenSource(ctx, &oauth2.Token{RefreshToken: s.token.RefreshToken}).Token()
	if err == nil {
		s.token = token
	}
	return err
}

// authorizeClient opens authorizationURL as user, and returns the parameters that the client receives.
func (b tab) authorizeClient(authorizationURL, user string) url.Values {
	_, err := chromedp.Call(b.ctx, network.ClearBrowserCookies, struct{}{})
	testenv.RequireNoError(b.t, err)
	b.loadPage(chromedp.Navigate(authorizationURL), clientName, "127.0.0.1")
	testenv.RequireEqual(b.t, "null grid", b.evaluateScript(
		"`${document.getElementById('injected')} ${getComputedStyle(document.forms[0]).display}`"))
	b.clickElement("button[value=deny]", "error=access_denied")

	// The form of the first page load must outlast a second page load.
	b.loadPage(chromedp.Navigate(authorizationURL))
	firstForm := b.evaluateScript("document.forms[0].request.value")
	b.loadPage(chromedp.Navigate(authorizationURL))
	b.evaluateScript(fmt.Sprintf("document.forms[0].request.value = %q", firstForm))
	b.clickElement("button[value=allow]", "Sign-in")
	b.submitLogin(user, "code=")
	return testenv.MustValue(url.Parse(b.evaluateScript("location.href"))).Query()
}

// connectUser gives the official Go client the gateway's URL and nothing else.
func (d *deployment) connectUser(browser tab, user string) *userSession {
	t, session := browser.t, &userSession{}
	callback := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.URL.RawQuery)
	}))
	t.Cleanup(callback.Close)
	handler := testenv.MustValue(auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{ClientName: clientName, RedirectURIs: []string{callback.URL}},
		},
		AuthorizationCodeFetcher: func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult,
			error) {
			query := browser.authorizeClient(args.URL, user)
			return &auth.AuthorizationResult{Code: query.Get("code"), State: query.Get("state"),
				Iss: query.Get("iss")}, nil
		},
		NewTokenSource: func(ctx context.Context, config *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource,
			error) {
			session.config, session.token = config, token
			return config.TokenSource(ctx, token), nil
		},
	}))
	transport := &mcp.StreamableClientTransport{Endpoint: d.publicURL + "/mcp", OAuthHandler: handler}
	session.Session = harness.ConnectSession(t, transport, "")
	return session
}

func TestSignInFromTheURLAlone(t *testing.T) {
	t.Parallel()
	browser, d := startBrowser(t), newDeployment(t)
	for i := range d.replicas {
		d.replicas[i] = d.ServeGateway("--config", "gateway.json", "--tools", "unified")
	}
	engineer, seller := d.connectUser(browser, "engineer"), d.connectUser(browser, "seller")
	for service, expected := range map[string]string{"builds": "UNKNOWN_SERVICE", "wiki": "PERMISSION_DENIED"} {
		code := "return (await harbor." + service + ".getStatus()).data.authorizationBytes"
		testenv.RequireEqual(t, "0", engineer.MustCallTool("execute", "code", code))
		testenv.AssertContains(t, seller.CallTool("execute", "code", code).Text, expected)
	}

	// The provider's session belongs to the seller, who is no admin.
	browser.loadPage(chromedp.Navigate(d.publicURL+"/console/runs"), "Admin token")
	browser.clickElement("a.button", "Authorize")
	browser.clickElement("button[type=submit]", "sso.adminGroups")
	_, err := chromedp.Call(browser.ctx, network.ClearBrowserCookies, struct{}{})
	testenv.RequireNoError(t, err)
	browser.loadPage(chromedp.Navigate(d.publicURL + "/console/runs"))
	browser.clickElement("a.button", "Sign-in")
	browser.submitLogin("admin", "Sign out")
	testenv.RequireEqual(t, "/console/runs", browser.evaluateScript("location.pathname"))
	browser.clickElement("button.quiet", "Admin token")

	testenv.RequireNoError(t, seller.refreshToken(t.Context()))
	testenv.RequireNoError(t, seller.refreshToken(t.Context()))
	removal := testenv.MustValue(http.NewRequest(http.MethodDelete, d.issuer+"/users/seller", nil))
	testenv.RequireNoError(t, testenv.MustValue(http.DefaultClient.Do(removal)).Body.Close())
	testenv.AssertContains(t, fmt.Sprint(seller.refreshToken(t.Context())), "invalid_grant")

	testenv.RequireNoError(t, d.provider.Process.Kill())
	testenv.RequireNoError(t, engineer.refreshToken(t.Context()))
	for _, replica := range d.replicas {
		result, err := replica.TryTool(t.Context(), engineer.token.AccessToken, "execute", map[string]string{
			"code": "return (await harbor.builds.getStatus()).status",
		})
		testenv.RequireNoError(t, err)
		testenv.RequireEqual(t, "200", result.Text)
		if log := replica.ReadLog(); strings.Contains(log, "harbor_sso_") || strings.Contains(log, clientSecret) {
			t.Errorf("the log has a token or the client secret:\n%s", log)
		}
	}
}

func TestCheckNamesTheWrongKey(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	d.MustRun("check", "--config", "gateway.json")
	environment := d.Env
	for variable, expected := range map[string]string{
		"SSO_SECRET=wrong":                        "sso.clientSecret",
		"HARBOR_PUBLIC_URL=https://other.example": "register the redirect URI https://other.example/auth/callback",
		"HARBOR_PUBLIC_URL=":                      "requires HARBOR_PUBLIC_URL",
	} {
		d.Env = append(slices.Clone(environment), variable)
		_, stderr, status := d.RunCommand("check", "--config", "gateway.json")
		testenv.AssertContains(t, stderr, expected)
		testenv.RequireEqual(t, 1, status)
	}
}

func TestConnectPrintsRemoteSetup(t *testing.T) {
	t.Parallel()
	workspace := harness.NewWorkspace(t, nil)
	for client, expected := range map[string]string{
		"claude-code":    "claude mcp add --transport http harbor https://harbor.example/mcp\n",
		"claude-desktop": "https://harbor.example/mcp\n",
		"codex":          `url = "https://harbor.example/mcp"`,
		"cursor":         `"url": "https://harbor.example/mcp"`,
		"vscode":         `"type": "http"`,
	} {
		testenv.AssertContains(t, workspace.MustRun("connect", client, "--url", "https://harbor.example/"), expected)
	}
	_, stderr, _ := workspace.RunCommand("connect", "cursor", "--url", "harbor.example")
	testenv.AssertContains(t, stderr, "--url must use https")
}
