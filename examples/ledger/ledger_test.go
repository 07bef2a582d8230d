package main

import (
	"encoding/json/v2"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"harbor/internal/app"
	"harbor/internal/catalog/search"
	"harbor/internal/config"
	"harbor/internal/invoke/grant"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

// client calls a real gateway that serves this directory's services, on a fresh ledger.
type client struct {
	*testing.T
	gateway *app.App
}

func startClient(t *testing.T, stateDir string) client {
	t.Helper()
	handler, err := newHandler()
	testenv.RequireNoError(t, err)
	upstream := httptest.NewServer(handler)
	t.Cleanup(upstream.Close)
	file := filepath.Join(t.TempDir(), "gateway.json")
	err = os.WriteFile(file, fmt.Appendf(nil, `{"defaults": {"api": {"baseUrl": %q}}}`, upstream.URL), 0o600)
	testenv.RequireNoError(t, err)
	settings, err := config.LoadSettings(config.Flags{Services: "services", Config: file, Tools: config.Unified},
		func(name string) (string, bool) {
			value, ok := map[string]string{"HARBOR_STATE_DIR": stateDir}[name]
			return value, ok
		})
	testenv.RequireNoError(t, err)
	gateway, err := app.NewApp(app.Options{Settings: settings})
	testenv.RequireNoError(t, err)
	t.Cleanup(func() { gateway.Close() })
	err = gateway.Loader.LoadServices(t.Context())
	testenv.RequireNoError(t, err)
	return client{t, gateway}
}

func (c client) callTool(tool, argument, value string) string {
	c.Helper()
	args, _ := json.Marshal(map[string]string{argument: value})
	result := c.gateway.CallTool(c.Context(), tool, args)
	if result.IsError {
		c.Fatalf("%s\nfailed: %s", value, result.Text)
	}
	return result.Text
}

// expectResult runs code, and checks that its result contains each expected substring.
func (c client) expectResult(code string, expected ...string) string {
	c.Helper()
	actual := c.callTool("execute", "code", code)
	for _, part := range expected {
		if !strings.Contains(actual, part) {
			c.Errorf("%s\nexpected %s\nactual %s", code, part, actual)
		}
	}
	return actual
}

// pauseAndDecide runs code that must pause, decides on it, and returns the script that resumes it.
func (c client) pauseAndDecide(code string, choice grant.Choice) string {
	c.Helper()
	paused, err := jsontree.ParseJSON([]byte(c.expectResult(code, `"status":"needs_approval"`)))
	if err == nil {
		_, err = c.gateway.Approvals.DecideApproval(c.Context(), paused.GetMember("approval", "id").GetText(), choice)
	}
	if err != nil {
		c.Fatal(err)
	}
	return paused.GetMember("resume").GetText()
}

func (c client) searchCatalog(query string) (hits []search.Hit) {
	c.Helper()
	if err := json.Unmarshal([]byte(c.callTool("search", "query", query)), &hits); err != nil || len(hits) == 0 {
		c.Fatalf("%q finds nothing: %v", query, err)
	}
	return hits
}

// extractScript returns the script in a Markdown page.
func (c client) extractScript(page string) string {
	c.Helper()
	match := regexp.MustCompile("(?s)```js\r?\n(.*?)```").FindStringSubmatch(page)
	if match == nil {
		c.Fatalf("no script in %s", page)
	}
	return match[1]
}

func (c client) readPlaybookScript(id string) string {
	c.Helper()
	return c.extractScript(c.expectResult(fmt.Sprintf(`return (await harbor.skill.read({id: %q})).data.content`, id)))
}

func buildPaymentScript(network string, amount int) string {
	return fmt.Sprintf(`const network = %q;
		const built = await harbor.tx.payment({network, account: "treasury", destination: "savings", asset: "COIN",
			amount: %d});
		return harbor.tx.execute({network, tx: built.data.tx});`, network, amount)
}

const readSavingsScript = `return (await harbor.ledger.account.info({account: "savings"})).data.balances`

func TestThroughTheGateway(t *testing.T) {
	// One state directory, so that the engine is compiled once.
	stateDir := t.TempDir()
	for name, test := range map[string]func(client){
		"reads": testReads, "search": testSearch, "builders": testBuilders, "policy": testPolicy,
		"playbooks": testPlaybooks,
	} {
		t.Run(name, func(t *testing.T) { test(startClient(t, stateDir)) })
	}
}

func testReads(c client) {
	c.expectResult(`const responses = await Promise.all([harbor.ledger.fee, harbor.server.reserves].map((get) =>
		get({network: "testnet"})));
		return responses.map((r) => r.data)`, `"fee":1`, `"base":10`, `"simulated":true`)
	c.expectResult(`const ids = (await harbor.venues.list({})).data.map((venue) => venue.id); `+
		`return [ids.length, ids[0]]`, `[23,"pool-coin-usd"]`)
	c.expectResult(`return harbor.ledger.account.info({account: "none"})`, `"ok":false`, `"status":404`)
}

func testSearch(c client) {
	for query, expected := range map[string]string{
		"ledger.fee":          "op ledger.fee",
		"ledger.account.info": "op ledger.account.info",
		"account balances":    "op ledger.account.info",
		"limit offer":         "op tx.offer",
		"gold vault":          "venue vault-gold",
		"risk scores":         "merchant risk-oracle",
		"slippage":            "playbook swap-safely",
	} {
		if first := c.searchCatalog(query)[0]; first.Kind+" "+first.Name != expected {
			c.Errorf("query %q: expected %s, actual %s %s", query, expected, first.Kind, first.Name)
		}
	}
	for _, query := range []string{
		"tx.swap", "tx.offer", "tx.payment", "tx.ammDeposit", "tx.vaultDeposit", "pool-usd-eur", "book-coin-gbp",
		"vault-gold", "risk-oracle",
	} {
		c.expectResult(c.searchCatalog(query)[0].Example, `"engine_result":"tesSUCCESS"`)
	}
}

func testBuilders(c client) {
	const swap = `harbor.tx.swap({account: "treasury", venue: "pool-coin-usd", asset: "USD", amount: 100`
	c.expectResult(`return `+swap+`, minOut: 100})`, `"engine_result":"tecPATH_PARTIAL"`,
		`{"check":"slippage","pass":false`)
	c.expectResult(`return harbor.tx.swap({account: "savings", venue: "pool-coin-usd", asset: "COIN", amount: 295})`,
		`{"check":"account-linked","pass":false`, `{"check":"reserve","pass":false`)
	// The second execution of one transaction is rejected, and the pool pays only the first.
	c.expectResult(`const {tx, simulate} = (await `+swap+`})).data;
		const first = await harbor.tx.execute({tx}), again = await harbor.tx.execute({tx});
		const pool = (await harbor.venues.list({})).data[0];
		return [simulate.changes, first.data.changes, again.error.data.engine_result, pool.liquidity]`,
		`[{"COIN":98,"USD":-100},{"COIN":98,"USD":-100},"tefPAST_SEQ",{"COIN":99901,"USD":100100}]`)
}

func testPolicy(c client) {
	c.expectResult(buildPaymentScript("testnet", 100), `"engine_result":"tesSUCCESS"`)
	c.expectResult(buildPaymentScript("mainnet", 1001), `"status":"blocked"`, `"amount-cap"`, `"testnet-only"`)
	c.expectResult(c.pauseAndDecide(buildPaymentScript("testnet", 101), grant.Deny), `"PERMISSION_DENIED"`)
	resume := c.pauseAndDecide(buildPaymentScript("testnet", 1000), grant.Approve)
	c.expectResult(readSavingsScript, `{"COIN":400}`)
	c.expectResult(resume, `"engine_result":"tesSUCCESS"`)
	c.expectResult(readSavingsScript, `{"COIN":1400}`)
}

func testPlaybooks(c client) {
	c.expectResult(c.readPlaybookScript("swap-safely"), `"changes":{"COIN":-51,"USD":49}`)
	c.expectResult(c.readPlaybookScript("provide-amm-liquidity"), `{"COIN":-41}`, `{"COIN":-1,"EUR":-40}`)
	c.expectResult(c.readPlaybookScript("vault-deposit"), `{"COIN":-1,"USD":-75}`)
	c.expectResult(c.readPlaybookScript("handle-approval"), `"pass":false`, `large-amount`)
	c.expectResult(c.pauseAndDecide(c.readPlaybookScript("link-account"), grant.Approve), `"linked":true`)
	c.expectResult(c.readPlaybookScript("revoke"), `{"linked":false,"remaining":[]}`)

	c.expectResult(c.extractScript(testenv.ReadFile(c, "README.md")), `"changes":{"COIN":-6}`)
}
