package clients_test

import (
	"path/filepath"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/cli/demo"
	"harbor/internal/testenv"
)

// task is one user request, as a model that sees only tools/list and results performs it:
// one lookup, which must return everything that the script needs.
type task struct {
	name string
	// lookup is a tool name and its arguments; lookupSubstrings are what the script needs from its result.
	lookup, lookupSubstrings []string
	// service is for api_execute.
	service, code, expected string
}

func TestTasks(t *testing.T) {
	t.Parallel()
	for _, set := range []struct {
		name, tool string
		tasks      []task
	}{{"scoped", "api_execute", scopedTasks}, {"unified", "execute", unifiedTasks}, {"run-js", "run_js", runJSTasks}} {
		t.Run(set.name, func(t *testing.T) {
			workspace := newWorkspace(t, nil)
			addGitHub(t, workspace)
			addFilesServer(t, workspace)
			apis, err := demo.StartDemo(filepath.Join(workspace.Dir, "services"))
			testenv.RequireNoError(t, err)
			defer apis.Close()
			s := harness.ConnectSession(t, workspace.NewStdioTransport("serve", "--stdio", "--tools", set.name), "")
			buildScriptArguments := func(service, code string) []string {
				if set.name == "scoped" {
					return []string{"service", service, "code", code}
				}
				return []string{"code", code}
			}
			// Unlike a listing, this waits for the server to start.
			expectResult(t, "the files", s.CallTool(set.tool, buildScriptArguments("files", "help('files')")...),
				"~read_text_file")

			for _, task := range set.tasks {
				const maxLookupBytes = 24 << 10
				seen := s.CallTool(task.lookup[0], task.lookup[1:]...)
				if len(seen.Text) > maxLookupBytes {
					t.Errorf("%s: the lookup result has %d bytes", task.name, len(seen.Text))
				}
				testenv.AssertContains(t, task.name+": "+seen.Text+seen.Notes, task.lookupSubstrings...)
				expectResult(t, task.name, s.CallTool(set.tool, buildScriptArguments(task.service, task.code)...),
					task.expected)
			}
		})
	}
}

func buildDiscoverCall(query string) []string { return []string{"discover_services", "query", query} }

var scopedTasks = []task{
	{"add up the paid orders", buildDiscoverCall("list orders"),
		[]string{"harbor.shop.listOrders(", `\"paid\"`, "totalCents"},
		"shop", "(await harbor.shop.listOrders({status: 'paid'})).data.reduce((sum, o) => sum + o.totalCents, 0)",
		"30000"},
	{"read the rules on refunds", buildDiscoverCall("refund an order"),
		[]string{`await harbor.skill.read({id: \"shop/refunds\"})`},
		"shop", `(await harbor.skill.read({id: "shop/refunds"})).data.content`, "~Do not split a refund"},
	{"refund what is left of an order", []string{"get_skill_details", "service", "shop", "skill_id", "shop/refunds"},
		[]string{"harbor.shop.refundOrder", "totalCents - refundedCents"},
		"shop", `const {data: o} = await harbor.shop.getOrder({orderId: "ord_1004"});
			(await harbor.shop.refundOrder({orderId: o.id, amountCents: o.totalCents - o.refundedCents}))
				.data.amountCents`, "2900"},
	{"make a large refund", []string{"search_code", "service", "shop", "code", "help('shop.refundOrder')"},
		[]string{"it requires approval", "amountCents: number"},
		"shop", "harbor.shop.refundOrder({orderId: 'ord_1002', amountCents: 18900})",
		`~"status":"needs_approval".*"resume":.*Give the user the approval's url`},
	{"find what is sold out", []string{"discover_skills", "service", "warehouse", "code", "skills.map(s => s.content)"},
		[]string{"harbor.warehouse.listProducts", "inStock"},
		"warehouse", "(await harbor.warehouse.listProducts({})).data.filter(p => !p.inStock).map(p => p.sku)",
		`["compass"]`},
	{"close a ticket by its route", buildDiscoverCall("close a ticket"),
		[]string{"POST /tickets/{ticketId}/close", "resolution: string"},
		"helpdesk",
		"(await api.request({method: 'POST', path: '/tickets/tkt_2/close', body: {resolution: 'Next week.'}}))" +
			".data.status", "closed"},
	{"count pull requests across pages", buildDiscoverCall("list pull requests"),
		[]string{"harbor.github.pulls.list(", "per_page?: number; page?: number"},
		"github", `let count = 0; for (let page = 1; ; page++) {
			const {data} = await harbor.github.pulls.list({owner: "acme", repo: "web", per_page: 100, page});
			if (count += data.length, data.length < 100) return count }`, "130"},
	{"merge, after guessing an argument", []string{
		"api_execute", "service", "github",
		"code", "harbor.github.pulls.merge({owner: 'acme', repo: 'web', number: 7})",
	},
		[]string{"did you mean pull_number", `\"squash\"`},
		"github",
		"(await harbor.github.pulls.merge({owner: 'acme', repo: 'web', pull_number: 7, merge_method: 'squash'}))" +
			".data.merged", "true"},
	{"open an issue", []string{"search_code", "service", "github", "code", "help('issues')"},
		[]string{"harbor.github.issues.create: Create an issue"},
		"github", "(await harbor.github.issues.create({owner: 'acme', repo: 'web', title: 'Slow login'})).data.number",
		"131"},
	{"count the lines of a file", buildDiscoverCall("read a text file"),
		[]string{"harbor.files.read_text_file(", "data: {content: string}"},
		"files", `(await harbor.files.read_text_file({path: "names.txt"})).data.content.trim().split("\n").length`,
		"3"},
}

func buildSearchCall(query string) []string { return []string{"search", "query", query} }

var unifiedTasks = []task{
	{"find the orders that cannot ship",
		[]string{"execute", "code", "(await harbor.skill.read({id: 'backorders'})).data.content"},
		[]string{"harbor.shop.listOrders", "Join them on `sku`"},
		"", `const [orders, stock] = await Promise.all([
				harbor.shop.listOrders({status: "paid"}), harbor.warehouse.listProducts({})]);
			orders.data.filter(o => o.quantity > stock.data.find(p => p.sku === o.sku).inStock).map(o => o.id)`,
		`["ord_1003","ord_1005"]`},
	{"book a delivery", buildSearchCall("add stock"), []string{"harbor.warehouse.restockProduct(", "quantity: number"},
		"", "(await harbor.warehouse.restockProduct({sku: 'compass', quantity: 5})).data.inStock", "5"},
	{"ask whether a refund needs approval", buildSearchCall("refund"), []string{"harbor.shop.refundOrder("},
		"", "(await harbor.shop.refundOrder({orderId: 'ord_1002', amountCents: 18900}, {dryRun: true})).data.preflight",
		"~needs approval: large-refund"},
	{"refund, after asking for too much",
		[]string{"execute", "code", "harbor.shop.refundOrder({orderId: 'ord_1004', amountCents: 9000})"},
		[]string{"at most 2900"},
		"", "(await harbor.shop.refundOrder({orderId: 'ord_1004', amountCents: 2900})).data.id", "ref_1"},
	{"open a ticket, after forgetting the root",
		[]string{"execute", "code", "helpdesk.createTicket({subject: 'Late'})"},
		[]string{"Did you mean harbor.helpdesk?"},
		"", "(await harbor.helpdesk.createTicket({subject: 'Late'})).data.id", "tkt_4"},
	{"count the drafts", buildSearchCall("list pull requests"),
		[]string{"harbor.github.pulls.list(", "draft?: boolean"},
		"", `const pages = await Promise.all([1, 2].map(page =>
			harbor.github.pulls.list({owner: "acme", repo: "web", per_page: 100, page})));
			pages.flatMap(p => p.data).filter(p => p.draft).length`, "13"},
	{"read a file in a repository", buildSearchCall("get repository file content"),
		[]string{"harbor.github.repos.getContent(", "path: string"},
		"", "atob((await harbor.github.repos.getContent({owner: 'acme', repo: 'web', path: 'docs/intro.md'}))" +
			".data.content)", "# Web"},
	{"merge by rebasing", []string{"execute", "code", "help('github', 'pulls/merge')"},
		[]string{"merge_method?:", `"rebase"`},
		"", "(await harbor.github.pulls.merge({owner: 'acme', repo: 'web', pull_number: 7, " +
			"merge_method: 'rebase'})).ok", "true"},
	{"export orders to a file", buildSearchCall("write a file"),
		[]string{"harbor.files.write_file(", "path: string; content: string"},
		"", `const content: string = (await harbor.shop.listOrders()).data.map((o: any) => [o.id, o.totalCents])
			.join("\n");
			(await harbor.files.write_file({path: "orders.csv", content})).ok`, "true"},
	{"edit that file", buildSearchCall("edit a file"), []string{"edits: {oldText: string; newText: string}[]"},
		"", "(await harbor.files.edit_file({path: 'orders.csv', edits: [{oldText: 'ord_1001', newText: 'first'}]}))" +
			".data.content", `~\+first,5800`},
}

func buildHelpCall(pairs ...string) []string { return append([]string{"run_js_help"}, pairs...) }

var runJSTasks = []task{
	{"count the products", buildHelpCall(),
		[]string{`"name":"listProducts"`, "The 1234 tools of github are not listed", " pulls "},
		"", "(await warehouse.listProducts()).structuredContent.length", "5"},
	{"find the largest order", buildHelpCall("server", "shop"),
		[]string{`"name":"listOrders"`, "structuredContent?: {id: string", "totalCents"},
		"", "(await shop.listOrders()).structuredContent.sort((a, b) => b.totalCents - a.totalCents)[0].id",
		"ord_1002"},
	{"refund a part", buildHelpCall("server", "shop", "tool", "refundOrder"),
		[]string{`"required":["orderId","amountCents"]`, "await shop.refundOrder({"},
		"", "(await shop.refundOrder({orderId: 'ord_1001', amountCents: 500})).structuredContent.id", "ref_1"},
	{"close the tickets that can be", buildHelpCall("server", "helpdesk"),
		[]string{"ticketId: string; resolution: string"},
		"", "(await Promise.allSettled(['tkt_2', 'tkt_3'].map(ticketId => " +
			"helpdesk.closeTicket({ticketId, resolution: 'Done.'})))).map(r => r.status)",
		`~^\["fulfilled","rejected"\]\n1 of 2 calls failed.*closed already`},
	{"merge a pull request", buildHelpCall("server", "github", "tool", "merge a pull request"),
		[]string{`"tools":[{"server":"github","name":"pulls.merge"`, "pull_number: number"},
		"", "(await github.pulls.merge({owner: 'acme', repo: 'web', pull_number: 7})).structuredContent.merged",
		"true"},
	{"list pull requests", buildHelpCall("server", "github", "tool", "pulls"),
		[]string{`"name":"pulls.list","description":"List pull requests"`},
		"", "(await mcp.call('github', 'pulls.list', {owner: 'acme', repo: 'web'})).structuredContent.length", "30"},
	{"open an issue for a ticket", buildHelpCall("tool", "create an issue"),
		[]string{`"name":"issues.create"`, "title: string"},
		"", `const [ticket] = (await helpdesk.listTickets({status: "open"})).structuredContent;
			(await github.issues.create({owner: "acme", repo: "web", title: ticket.subject})).structuredContent.number`,
		"131"},
	{"read the first line of a file", buildHelpCall("server", "files"),
		[]string{"head?: number", "structuredContent?: {content: string}"},
		"", "(await files.read_text_file({path: 'names.txt', head: 1})).structuredContent.content", "moss"},
	{"list a directory, after misspelling the server", []string{"run_js", "code", "file.list_directory({path: '.'})"},
		[]string{"Did you mean files?"},
		"", "(await files.list_directory({path: '.'})).content[0].text", "~names.txt"},
	{"look at a picture", buildHelpCall("tool", "read_media_file"), []string{`"server":"files"`, `"inputSchema"`},
		"", "(await files.read_media_file({path: 'photo.png'})).content",
		`[{"type":"image","mimeType":"image/png","attached":true}]`},
}
