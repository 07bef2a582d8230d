package cli

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"strings"

	"harbor/internal/app"
	"harbor/internal/catalog/search"
	"harbor/internal/invoke/grant"
	"harbor/internal/jsontree"
)

const (
	tourQuery = "refund an order"
	tourHits  = 3

	tourScript = `const [orders, products] = await Promise.all([
  harbor.shop.listOrders({status: "paid"}),
  harbor.warehouse.listProducts({}),
]);
const stock = new Map(products.data.map((p) => [p.sku, p.inStock]));
return orders.data
  .filter((o) => o.quantity > stock.get(o.sku))
  .map((o) => ({order: o.id, sku: o.sku, short: o.quantity - stock.get(o.sku)}));`

	tourRefund = `const order = await harbor.shop.getOrder({orderId: "ord_1002"});
const refund = await harbor.shop.refundOrder({orderId: order.data.id, amountCents: order.data.totalCents});
if (!refund.ok) return refund;
const ticket = await harbor.helpdesk.closeTicket({ticketId: "tkt_1", resolution: "Refunded as " + refund.data.id});
return {refund: refund.data, ticket: ticket.data.status};`
)

// tour shows the demo's gateway at work, through the tools that a model would call.
type tour struct {
	gateway *app.App
	out     io.Writer
}

func (t tour) runSteps(ctx context.Context) error {
	fmt.Fprintln(t.out, "Harbor is in front of three example APIs: shop, warehouse and helpdesk.\n"+
		"A model gets two tools for all of them, search and execute.")
	for _, step := range []func(context.Context) error{t.showSearch, t.showScript, t.showApproval} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t tour) showSearch(ctx context.Context) error {
	fmt.Fprintf(t.out, "\n1. search %q finds what to call, with its types.\n\n", tourQuery)
	text, err := t.callTool(ctx, "search", "query", tourQuery)
	if err != nil {
		return err
	}
	var hits []search.Hit
	if err := json.Unmarshal([]byte(text), &hits); err != nil {
		return err
	}
	for _, hit := range hits[:min(len(hits), tourHits)] {
		t.printIndented(fmt.Sprintf("%s (%s): %s\n    %s", hit.Name, hit.Kind, hit.Summary, hit.Signature))
		if len(hit.Needs) > 0 {
			t.printIndented("    needs an id from " + strings.Join(hit.Needs, ", "))
		}
	}
	return nil
}

func (t tour) showScript(ctx context.Context) error {
	fmt.Fprint(t.out, "\n2. execute runs a script in a sandbox. This one finds the orders that cannot ship,\n"+
		"   and only its result goes back to the model.\n\n")
	t.printIndented(tourScript)
	return t.showResult(ctx, tourScript)
}

func (t tour) showApproval(ctx context.Context) error {
	fmt.Fprint(t.out, "\n3. The shop's policy requires approval for large refunds.\n\n")
	t.printIndented(tourRefund)
	text, err := t.callTool(ctx, "execute", "code", tourRefund)
	if err != nil {
		return err
	}
	paused, err := jsontree.ParseJSON([]byte(text))
	if err != nil || paused.GetMember("status").GetText() != "needs_approval" {
		return fmt.Errorf("the demo's refund did not wait for approval: %s", text)
	}
	record, err := t.gateway.Approvals.DecideApproval(ctx, paused.GetMember("approval", "id").GetText(), grant.Approve)
	if err != nil {
		return err
	}
	fmt.Fprintln(t.out)
	for _, call := range record.Calls {
		t.printIndented(fmt.Sprintf("Paused     before %s %s %s", call.Method, call.URL, call.Body))
	}
	for _, rule := range record.Rules {
		t.printIndented(fmt.Sprintf("           %s: %s", rule.Rule, rule.Reason))
	}
	resume := paused.GetMember("resume").GetText()
	t.printIndented("Approved   by the demo, on your behalf. You would use the console or 'harbor approvals'.")
	t.printIndented("Resumed    with " + resume + ", which repeats no finished call.")
	return t.showResult(ctx, resume)
}

// showResult runs code and shows its result.
func (t tour) showResult(ctx context.Context, code string) error {
	text, err := t.callTool(ctx, "execute", "code", code)
	if err == nil {
		t.printIndented("\n=> " + text)
	}
	return err
}

func (t tour) callTool(ctx context.Context, tool, argument, value string) (string, error) {
	args, err := json.Marshal(map[string]string{argument: value})
	if err != nil {
		return "", err
	}
	result := t.gateway.CallTool(ctx, tool, args)
	if result.IsError {
		return "", fmt.Errorf("the demo's %s failed: %s", tool, result.Text)
	}
	return result.Text, nil
}

func (t tour) printIndented(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Fprintln(t.out, strings.TrimRight("   "+line, " "))
	}
}
