package graphql_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"harbor/internal/app/apptest"
	"harbor/internal/invoke/grant"
	"harbor/internal/testenv"
)

const noCredentials = `"credentials": {"type": "none"}`

func formatConfig(endpointURL, members string) string {
	return fmt.Sprintf(`{"graphql": {"endpointUrl": %q}, %s}`, endpointURL, members)
}

func executeScript(gateway *apptest.Gateway, code string) string {
	return gateway.CallWithArguments("execute", "code", code).Text
}

func TestCallsReachYoga(t *testing.T) {
	endpointURL := testenv.StartGraphQL(t)
	serviceConfig := formatConfig(endpointURL, `"credentials": {"type": "bearer", "token": "Zq81xLw0Pv7TnB4c"}`)
	for source, files := range map[string]map[string]string{
		"introspection": {"shop/config.json": serviceConfig},
		"file":          {"shop/config.json": serviceConfig, "shop/schema.graphql": testenv.GraphQLSchema},
	} {
		t.Run(source, func(t *testing.T) {
			gateway := apptest.StartGateway(t, "unified", files)
			for call, expected := range map[string][]string{
				`query.order({id: 1})`: {`"ok":true,"data":{"id":"1","total":10,"status":"OPEN"}`},
				`query.order({id: "2"}, {select: "n: id lines(first: 1) { sku }"})`: {
					`"data":{"n":"2","lines":[{"sku":"lamp"}]}`,
				},
				`query.order({id: "none"})`: {`"ok":true,"data":null`},
				`query.orders({statuses: "OPEN"})`: {
					`"nodes":[{"id":"1",`, `"pageInfo":{"hasNextPage":true,"endCursor":"2"}`,
				},
				`query.search({text: "m"})`: {`"name":"Acme"`, `"Product_name":"Lamp"`},
				`query.authorization()`:     {`"data":"Bearer [`},
				`query.order({id: 1}, {select: "id invoice { sku }"})`: {
					`"ok":false,"data":{"id":"1","invoice":null}`, "returned errors: The invoice is not ready",
					`"path":["order","invoice"]`, "NOT_READY",
				},
				`mutation.createOrder({input: {customerId: 1, lines: {sku: "a"}}}, {select: "lines { quantity }"})`: {
					`"data":{"lines":[{"quantity":1}]}`,
				},
				`query.order({id: 1}, {select: "id", dryRun: true})`: {
					`"method":"POST"`, endpointURL, `"query":"query($id: ID!) { order(id: $id) { id } }"`,
					`"variables":{"id":"1"}`,
				},
				`query.order({idd: 1})`:                       {"INVALID_ARGUMENTS", "did you mean id?"},
				`query.order({id: 1}, {select: "totl"})`:      {"INVALID_ARGUMENTS", "Did you mean", "total"},
				`query.orders({statuses: ["open"]})`:          {"INVALID_ARGUMENTS", "must be one of"},
				`query.customer({by: {id: 1, email: "a@b"}})`: {"INVALID_ARGUMENTS", "exactly one field"},
				`mutation.createOrder({input: {line: []}})`:   {"input.line is unknown", "customerId is required"},
			} {
				testenv.AssertContains(t, executeScript(gateway, "return await harbor.shop."+call), expected...)
			}
			testenv.AssertContains(t, executeScript(gateway, `return help("shop.query.order")`),
				"Its default is: id total status", "options?: {select?: string}", "(currency: String!)", "sku")
			testenv.AssertContains(t, gateway.CallWithArguments("search", "query", "cancel an order").Text,
				"harbor.shop.mutation.cancelOrder")
			var audit strings.Builder
			for _, record := range gateway.CloseAndReadAudit() {
				audit.WriteString(record.GetRaw())
			}
			testenv.AssertContains(t, audit.String(), "mutation.createOrder")
		})
	}
}

func TestOtherToolsets(t *testing.T) {
	files := map[string]string{"shop/config.json": formatConfig(testenv.StartGraphQL(t), noCredentials)}
	spec := apptest.StartGateway(t, "scoped", files).CallWithArguments("search_code", "service", "shop", "code",
		`return [spec.mutation.cancelOrder["x-harbor-name"], spec.types.Status.enum]`)
	testenv.AssertContains(t, spec.Text, `["shop.mutation.cancelOrder",["OPEN","SHIPPED","CANCELED"]]`)
	result := apptest.StartGateway(t, "run-js", files).CallWithArguments("run_js", "code",
		`return await shop.query.order({id: 1}, {select: "id invoice { sku }"})
			.catch((error) => [error.data.id, error.errors[0].extensions.code])`)
	testenv.AssertContains(t, result.Text, `["1","NOT_READY"]`)
}

func TestPolicyAndApproval(t *testing.T) {
	gateway := apptest.StartGateway(t, "unified", map[string]string{
		"shop/config.json": formatConfig(testenv.StartGraphQL(t), noCredentials+`, "policy": {"rules": [
			{"name": "no-email", "when": "'Customer.email' in fields", "effect": "block"},
			{"name": "no-order-3", "operations": ["query.order"], "when": "args.id == '3'", "effect": "block"},
			{"name": "only-calls", "when": "method != 'CALL'", "effect": "block"},
			{"name": "confirm", "when": "destructive", "effect": "approve"}]}`),
	})
	for call, expected := range map[string]string{
		`order({id: 1}, {select: "customer { name }"})`:          `"name":"Acme"`,
		`orders({}, {select: "nodes { customer { e: email }}"})`: `"rule":"no-email"`,
		`node({id: "c1"}, {select: "... on Contact { email }"})`: `"rule":"no-email"`,
		`customer({by: {id: "c1"}})`:                             `"rule":"no-email"`,
		`order({id: 3})`:                                         `"rule":"no-order-3"`,
	} {
		testenv.AssertContains(t, executeScript(gateway, "return await harbor.shop.query."+call), expected)
	}
	suspended := gateway.CallWithArguments("execute", "code", `
		const partial = await harbor.shop.query.order({id: 1}, {select: "id invoice { sku }"});
		return [partial.error.errors.length, (await harbor.shop.mutation.cancelOrder({id: 1})).data.status]`)
	testenv.AssertContains(t, suspended.Text, "needs_approval")
	testenv.AssertContains(t, executeScript(gateway, `return await harbor.shop.query.order({id: 1})`), `"OPEN"`)
	resume := gateway.DecideResult(suspended, grant.Approve)
	testenv.AssertContains(t, executeScript(gateway, resume), `[1,"CANCELED"]`)
}

func startMockServer(t testing.TB, handler http.HandlerFunc) (serverURL string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestBadServicesFailAlone(t *testing.T) {
	endpointURL := testenv.StartGraphQL(t)
	origin := strings.TrimSuffix(endpointURL, "/graphql")
	pageURL := startMockServer(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html></html>") })
	gateway := apptest.StartGateway(t, "unified", map[string]string{
		"shop/config.json":       formatConfig(endpointURL, noCredentials),
		"restricted/config.json": formatConfig(origin+"/no-introspection", noCredentials),
		"missing/config.json":    formatConfig(origin+"/missing", noCredentials),
		"page/config.json":       formatConfig(pageURL, noCredentials),
		"conflict/config.json":   formatConfig(endpointURL, `"mcp": {"command": "server"}`),
		"empty/config.json":      `{"graphql": {}}`,
		"syntax/config.json":     formatConfig(endpointURL, noCredentials),
		"syntax/schema.graphql":  "type Query {\n  order Order\n}",
	})
	expected := map[string]string{
		"shop": "<nil>", "restricted": "introspection disabled, save the schema as schema.graphql",
		"missing": "responded with 404. Check that the URL", "page": "not with a GraphQL response",
		"conflict": `does not go with "graphql"`, "empty": "endpointUrl", "syntax": "schema.graphql:2:9",
	}
	statuses := gateway.Registry.ListStatuses(t.Context())
	testenv.RequireEqual(t, len(expected), len(statuses))
	for _, status := range statuses {
		testenv.AssertContains(t, fmt.Sprint(status.Err), expected[status.Name])
	}
}

func TestResponsesAndRetries(t *testing.T) {
	var requestCount atomic.Int32
	var status atomic.Int32
	var body atomic.Value
	serverURL := startMockServer(t, func(w http.ResponseWriter, _ *http.Request) {
		requestCount.Add(1)
		w.Header().Set("Content-Type", "application/graphql-response+json")
		w.WriteHeader(int(status.Load()))
		fmt.Fprint(w, body.Load())
	})
	gateway := apptest.StartGateway(t, "unified", map[string]string{
		"shop/config.json":    formatConfig(serverURL, noCredentials),
		"shop/schema.graphql": "type Query { a: Int } type Mutation { a: Int }",
	})
	for _, c := range []struct {
		root, body, expected         string
		status, expectedRequestCount int32
	}{
		{"query", `{"data":{"a":1},"errors":[]}`, `"ok":true,"data":1`, 200, 1},
		{"query", `{"data":{"a":1},"errors":[{"message":"m"}]}`, `"ok":false,"data":1`, 294, 1},
		{"query", `{"errors":[{"message":"m"}]}`, `"ok":false,"data":null`, 400, 1},
		{"query", `{"errors":"Invalid key"}`, "returned errors: Invalid key", 200, 1},
		{"query", `{"data":{}}`, "not with a GraphQL response", 200, 1},
		{"query", `Overloaded`, "Service Unavailable: Overloaded", 503, 2},
		{"mutation", `Overloaded`, "may have been applied", 503, 1},
		{"mutation", `{"data":null,"errors":[{"message":"m"}]}`, "may have been applied", 200, 1},
		{"mutation", `<html>`, "OUTCOME_UNKNOWN", 200, 1},
	} {
		requestCount.Store(0)
		status.Store(c.status)
		body.Store(c.body)
		testenv.AssertContains(t, executeScript(gateway, "return await harbor.shop."+c.root+".a()"), c.expected)
		testenv.RequireEqual(t, c.expectedRequestCount, requestCount.Load())
	}
}

func TestIntrospectionFallsBackAndRefreshes(t *testing.T) {
	var fieldName atomic.Value
	fieldName.Store("")
	serverURL := startMockServer(t, func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		query := string(testenv.MustValue(io.ReadAll(request.Body)))
		switch {
		case fieldName.Load() == "" || request.Header.Get("Authorization") != "Bearer token-1":
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(query, "args(includeDeprecated"):
			fmt.Fprint(w, `{"errors":[{"message":"Unknown argument includeDeprecated"}]}`)
		default:
			fmt.Fprintf(w, `{"data":{"__schema":{"queryType":{"name":"Q"},"types":[{"kind":"OBJECT","name":"Q",
				"fields":[{"name":%q,"type":{"kind":"SCALAR","name":"Int"}}]}]}}}`, fieldName.Load())
		}
	})
	gateway := apptest.StartGateway(t, "unified", map[string]string{"shop/config.json": formatConfig(serverURL,
		`"serviceRefreshIntervalMs": 20, "credentials": {"type": "bearer", "token": "token-1"}`)})
	testenv.AssertContains(t, executeScript(gateway, "return await harbor.shop.query.a()"), "responded with 401")
	for _, name := range []string{"original", "renamed"} {
		fieldName.Store(name)
		testenv.WaitUntil(t, "the schema has "+name, func() bool {
			return strings.Contains(executeScript(gateway, "return Object.keys(harbor.shop.query)"), name)
		})
	}
}

// BenchmarkCall runs scripts of 25 sequential calls that get the same order from one loopback server.
func BenchmarkCall(b *testing.B) {
	const order = `{"id":"1","total":10,"status":"OPEN"}`
	serverURL := startMockServer(b, func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if request.Method == http.MethodPost {
			fmt.Fprint(w, `{"data":{"order":`+order+`}}`)
		} else {
			fmt.Fprint(w, order)
		}
	})
	gateway := apptest.StartGateway(b, "unified", map[string]string{
		"shop/config.json": formatConfig(serverURL, noCredentials), "shop/schema.graphql": testenv.GraphQLSchema,
		"rest/config.json": fmt.Sprintf(`{"api": {"baseUrl": %q}, %s}`, serverURL, noCredentials),
		"rest/spec.json": `{"openapi": "3.1.0", "paths": {"/orders/{id}": {"get": {"operationId": "getOrder",
			"parameters": [{"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}]}}}}`,
	})
	for _, c := range []struct{ name, call string }{
		{"OpenAPI", `rest.getOrder({id: "1"})`},
		{"GraphQL", `shop.query.order({id: "1"})`},
		{"GraphQLSelect", `shop.query.order({id: "1"}, {select: "id total status"})`},
	} {
		code := "let sum = 0; for (let i = 0; i < 25; i++) sum += (await harbor." + c.call + ").data.total; return sum"
		b.Run(c.name, func(b *testing.B) {
			executeScript(gateway, code)
			b.ReportAllocs()
			for b.Loop() {
				testenv.RequireEqual(b, "250", executeScript(gateway, code))
			}
		})
	}
}
