package graphql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

func parseTestSchema() *Schema {
	return testenv.MustValue(parseSchema(SchemaFile, testenv.GraphQLSchema+`
		extend type Order { parent: Order, canDelete: Boolean, deleteLine(sku: String!): Int }`))
}

func TestSelectionListsFields(t *testing.T) {
	schema := parseTestSchema()
	const emailFields = "Contact.email Customer.email"
	for _, c := range []struct{ id, text, expected string }{
		{"query.order", "customer { address: email }", emailFields + " Order.customer Query.order"},
		{"query.order", "{ customer { email @skip(if: true) } }", emailFields + " Order.customer Query.order"},
		{"query.node", "... on Contact { email }", emailFields + " Query.node"},
		{"query.node", "# é\n...F fragment F on Customer { ... { email } }", emailFields + " Query.node"},
		{"query.node", "id", "Customer.id Node.id Order.id Product.id Query.node"},
		{"query.customer", "... on Node { id }", "Customer.id Node.id Query.customer"},
		{"query.customer", "", emailFields + " Customer.id Customer.name Node.id Query.customer"},
		{"query.order", "email: total __typename # customer { email }", "Order.total Query.order"},
		{"query.authorization", "", "Query.authorization"},
		{"query.root", "", "Query.root"},
	} {
		selected, err := schema.getSelection(schema.rootFields[c.id], c.text)
		testenv.RequireNoError(t, err)
		testenv.RequireEqual(t, c.expected, strings.Join(selected.fields, " "))
	}
}

func TestSelectionFindsNestedDestructiveFields(t *testing.T) {
	schema := parseTestSchema()
	for text, expected := range map[string]bool{"canDelete": false, `a: deleteLine(sku: "x")`: true} {
		selected := testenv.MustValue(schema.getSelection(schema.rootFields["mutation.createOrder"], text))
		testenv.RequireEqual(t, expected, selected.hasDestructiveField)
	}
}

func TestNamespaceMutationRequiresASelection(t *testing.T) {
	schema := testenv.MustValue(parseSchema(SchemaFile, `type Query { version: Int }
		type Mutation { orders: Orders } type Orders { purgeAll: Boolean, sendReminders: Int }`))
	field := schema.rootFields["mutation.orders"]
	_, err := schema.getSelection(field, "")
	testenv.AssertContains(t, fmt.Sprint(err), "select: it is required")
	for text, expected := range map[string]bool{"sendReminders": false, "purgeAll": true} {
		testenv.RequireEqual(t, expected, testenv.MustValue(schema.getSelection(field, text)).hasDestructiveField)
	}
}

func TestRootFieldIsRejectedThroughAnInterface(t *testing.T) {
	schema := testenv.MustValue(parseSchema(SchemaFile, `interface Node { id: ID! } interface Vault { secret: String }
		type Query implements Node & Vault { id: ID!, secret: String, query: Query, node: Node }
		type Safe implements Node & Vault { id: ID!, secret: String }`))
	for _, id := range []string{"query.query", "query.node"} {
		_, err := schema.getSelection(schema.rootFields[id], "... on Vault { secret }")
		testenv.AssertContains(t, fmt.Sprint(err), "Vault.secret is a root field")
	}
	testenv.MustValue(schema.getSelection(schema.rootFields["query.node"], "id ... on Safe { secret }"))
}

func formatNestedSelection(depth int) string {
	return strings.Repeat("parent {", depth-1) + "id" + strings.Repeat("}", depth-1)
}

func TestInvalidSelectionsAreRejected(t *testing.T) {
	schema := parseTestSchema()
	testenv.MustValue(schema.getSelection(schema.rootFields["query.order"], formatNestedSelection(maxSelectionDepth)))
	exponential := "...F0 fragment F40 on Order { id }"
	for index := range 40 {
		exponential += fmt.Sprintf(" fragment F%d on Order { ...F%d ...F%[2]d }", index, index+1)
	}
	for _, c := range []struct{ id, text, expected string }{
		{"query.order", "id totl", `Did you mean "total"`},
		{"query.order", "customer", "must have a selection"},
		{"query.order", "convertedTotal", `"currency"`},
		{"query.order", "id } authorization order(id: 2) { id", "cannot add an operation or a root field"},
		{"query.order", "{ id } mutation { cancelOrder(id: 1) { id } }", "cannot add an operation"},
		{"query.order", "...F fragment F on Order { id } query { authorization }", "cannot add an operation"},
		{"query.order", "...F fragment F on Order { ...F }", "within itself"},
		{"query.order", "lines(first: $id) { sku }", "cannot use variables"},
		{"query.order", "... @defer { id }", "defer"},
		{"query.order", "lines { sku", "no matching"},
		{"query.order", `id "`, "syntax error"},
		{"query.order", " # id", "names no field"},
		{"query.order", formatNestedSelection(maxSelectionDepth + 1), "more than 15 levels"},
		{"query.order", strings.Repeat("id ", maxSelectBytes), "the limit is 16384"},
		{"query.order", exponential, "more than 5000 selections"},
		{"query.root", "authorization", "Query.authorization is a root field"},
		{"query.root", "__schema { types { name } }", "__schema"},
		{"query.authorization", "id", "has no fields"},
	} {
		_, err := schema.getSelection(schema.rootFields[c.id], c.text)
		if err == nil {
			t.Fatalf("expected an error for %.80q", c.text)
		}
		testenv.AssertContains(t, err.Error(), c.expected)
	}
}

func FuzzSelection(f *testing.F) {
	f.Add(`a: id lines(first: 1) { sku } convertedTotal(currency: """é\""" x""") @include(if: true)`)
	f.Add("...F # é\nfragment F on Node { id ... on Order { total } }")
	schema := parseTestSchema()
	field := schema.rootFields["query.order"]
	f.Fuzz(func(t *testing.T, text string) {
		selected, err := schema.compileSelection(field, text)
		if err != nil {
			return
		}
		query := formatQuery(field, jsontree.MustParse(`{"id":"1"}`), selected)
		document, err := parser.ParseQuery(&ast.Source{Input: query})
		if err != nil || len(document.Operations) != 1 || len(document.Operations[0].SelectionSet) != 1 {
			t.Fatalf("expected one operation with one root field, actual %q (%v)", query, err)
		}
	})
}
