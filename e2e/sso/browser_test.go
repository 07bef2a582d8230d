package sso

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"harbor/internal/testenv"
)

// tab is a page in Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// startBrowser starts Chromium with an empty profile. It resolves no host name.
func startBrowser(t *testing.T) tab {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testenv.FindProgram(t, "chromium")), chromedp.Headless, chromedp.DisableGPU,
		chromedp.NoFirstRun,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium does not start as root without it.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	}
	for _, flag := range []string{
		"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync",
		"disable-dev-shm-usage",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return tab{t, ctx}
}

// loadPage runs an action that navigates. The new page must contain each of substrings.
func (b tab) loadPage(action chromedp.Action[chromedp.Void], substrings ...string) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, action)
	testenv.RequireNoError(b.t, err)
	testenv.AssertContains(b.t, b.evaluateScript("document.body.innerText"), substrings...)
	if b.t.Failed() {
		b.t.FailNow()
	}
}

func (b tab) clickElement(selector string, substrings ...string) {
	b.t.Helper()
	b.loadPage(chromedp.Click(chromedp.CSS(selector)), substrings...)
}

func (b tab) evaluateScript(script string) string {
	return testenv.MustValue(chromedp.Run(b.ctx, chromedp.Evaluate[string](script)))
}

// submitLogin completes the provider's login and consent pages.
func (b tab) submitLogin(user, expectedText string) {
	b.t.Helper()
	b.evaluateScript(`document.forms[0].password.value = document.forms[0].login.value = "` + user + `"`)
	b.clickElement("button[type=submit]", "Authorize")
	b.clickElement("button[type=submit]", expectedText)
}
