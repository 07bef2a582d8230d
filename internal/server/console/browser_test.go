package console_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"harbor/internal/testenv"
)

const refundScript = `const shop = harbor.shop;
const damaged = await shop.orders.list({status: "damaged"});
const orders = await Promise.all(damaged.data.map(({id}) => shop.orders.get({id})));
const {id, total: amount} = orders[0].data;
await shop.orders.addNote({id, text: "Arrived broken"});
return shop.refunds.create({orderId: id, amount, reason: "Damaged in transit"});`

// tab is a page in Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T) tab {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testenv.FindProgram(t, "chromium")), chromedp.Headless, chromedp.DisableGPU,
		chromedp.NoFirstRun,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium does not start as root without it
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	}
	for _, flag := range []string{
		"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync",
		"disable-dev-shm-usage",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return tab{t, ctx}
}

func (b tab) runActions(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// loadPage runs an action that loads a page, which must contain each of substrings.
func (b tab) loadPage(step chromedp.Action[chromedp.Void], substrings ...string) {
	b.t.Helper()
	if _, err := chromedp.RunResponse(b.ctx, step); err != nil {
		b.t.Fatal(err)
	}
	text := testenv.MustValue(chromedp.Run(b.ctx, chromedp.Text(chromedp.CSS("main"))))
	for _, substring := range substrings {
		if !strings.Contains(text, substring) {
			b.t.Fatalf("the page lacks %q:\n%s", substring, text)
		}
	}
}

func clickElement(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

func submitText(selector, text string) chromedp.Action[chromedp.Void] {
	return chromedp.SendKeys(chromedp.CSS(selector), text+"\r")
}

// checkLayout checks that the page does not overflow at mobile and desktop widths. If HARBOR_TEST_SCREENSHOTS names a
// directory, it saves screenshots there, in both color schemes.
func (b tab) checkLayout(name string) {
	b.t.Helper()
	for _, width := range []int64{375, 1180} {
		b.runActions(chromedp.EmulateViewport(width, 700))
		actual := testenv.MustValue(chromedp.Run(b.ctx,
			chromedp.Evaluate[int64]("document.documentElement.scrollWidth")))
		if actual > width {
			b.t.Errorf("%s is %d px wide in a window of %d", name, actual, width)
		}
		dir := os.Getenv("HARBOR_TEST_SCREENSHOTS")
		if dir == "" {
			continue
		}
		for _, scheme := range []string{"dark", "light"} {
			testenv.MustValue(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			}))
			image := testenv.MustValue(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), image,
				0o644); err != nil {
				b.t.Fatal(err)
			}
		}
	}
}

func TestApprovalFlowInBrowser(t *testing.T) {
	b := openTab(t)
	s := newFixture(t)
	gateway, base := s.startHTTPGateway(t)
	executeScript(t, gateway, "const {data} = await harbor.shop.orders.list({});\nreturn data.items.length;")

	b.loadPage(chromedp.Navigate(base+"/console"), "Admin token")
	b.checkLayout("signin")
	b.loadPage(submitText("#token", adminToken), "shop", "Serving")
	b.checkLayout("services")
	if cookies := testenv.MustValue(chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.cookie"))); cookies != "" {
		t.Errorf("a page can read %q", cookies)
	}
	if testenv.MustValue(chromedp.Run(b.ctx,
		chromedp.Evaluate[string](`getComputedStyle(document.querySelector(".tiles")).display`))) != "grid" {
		t.Error("the style sheet did not load")
	}
	b.loadPage(clickElement(`a[href$="/shop"]`), "orders.list", "keep-orders")
	b.checkLayout("service")
	b.loadPage(clickElement(`a[href$="/refunds.create"]`), "In cents")
	b.checkLayout("operation")
	b.loadPage(chromedp.Navigate(base+"/console/services/shop/skills/refunds"), "Who decides")
	b.checkLayout("skill")

	b.loadPage(clickElement(`nav a[href$="/playground"]`))
	b.loadPage(submitText("#q", "refund an order"), "shop.refunds.create")
	b.runActions(chromedp.SetValue(chromedp.CSS("#code"), refundScript))
	b.loadPage(clickElement(`button[value="run"]`), "waiting for a decision")
	b.checkLayout("playground")

	b.loadPage(clickElement(`nav a[href$="/approvals"]`), "need a second look")
	b.checkLayout("approvals")
	b.loadPage(clickElement(".rows a"), `"amount": 48000`, "large-refund", "note_7", "Arrived broken")
	b.checkLayout("approval")
	b.loadPage(clickElement(`button[value="approve"]`), "Approved")
	if s.refunds.Load() != 0 {
		t.Fatal("the refund was sent before the run was resumed")
	}
	b.loadPage(clickElement(`button[value="run"]`), `"id": "refund_1"`)
	if s.refunds.Load() != 1 {
		t.Fatalf("actual %d refunds", s.refunds.Load())
	}

	b.loadPage(clickElement(`nav a[href$="/runs"]`), "Finished", "Paused", "Failed")
	b.checkLayout("runs")
	b.loadPage(clickElement(".rows a:has(.warn)"), "shop.orders.addNote", "Arrived broken")
	b.checkLayout("run")
	b.loadPage(clickElement(".masthead button"), "Admin token")
}
