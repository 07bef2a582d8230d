package paging_test

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/app/apptest"
	"harbor/internal/invoke/grant"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

const (
	allIDs = "1,2,3,4,5,6,7,8"
	// returnIDs ends a script whose variable r is a call's result.
	returnIDs = `; return r.ok ? r.data.map((item) => item.id).join() : r.error`
)

func formatAllPagesScript(operation, args string) string {
	return "const r = await harbor.mock." + operation + "(" + args + ", {allPages: true})" + returnIDs
}

func TestAllPagesReturnsEveryItem(t *testing.T) {
	gateway, requestCount := startMockGateway(t, "scoped", object{"paging": object{
		"stated": object{"scheme": "cursor", "parameter": "resume", "items": "rows", "next": "state.at"},
	}})
	for operation, expectedRequestCount := range map[string]int64{
		"link": 3, "nextUrl": 3, "cursor": 3, "lastId": 3, "relay": 3, "offset": 4, "page": 5, "zeroBased": 4,
		"total": 4, "totalOfPage": 4, "clampsPage": 5, "largerIfUnnumbered": 5, "stated": 3,
	} {
		t.Run(operation, func(t *testing.T) {
			for _, script := range []string{
				formatAllPagesScript(operation, "{limit: 50}"),
				`const r = await api.request({method: "GET", path: "/` + operation + `?limit=50"}, {allPages: true})` +
					returnIDs,
			} {
				requestCount.Store(0)
				result := gateway.ExecuteScript("mock", script)
				testenv.RequireEqual(t, allIDs, result.Text)
				testenv.RequireEqual(t, "", result.Notes)
				testenv.RequireEqual(t, expectedRequestCount, requestCount.Load())
			}
		})
	}
	result := gateway.ExecuteScript("mock", formatAllPagesScript("total", "{page: 2}"))
	testenv.RequireEqual(t, "4,5,6,7,8", result.Text)
}

func TestAllPagesFailsRatherThanReturnPartOfAList(t *testing.T) {
	gateway, _ := startMockGateway(t, "scoped", object{})
	for operation, expected := range map[string][]string{
		"ignoresPage":       {"INCOMPLETE_LIST", "repeats an earlier page"},
		"ignoresOffset":     {"INCOMPLETE_LIST", "repeats an earlier page"},
		"repeatsPage":       {"INCOMPLETE_LIST", "page 3 repeats"},
		"repeatsCursor":     {"INCOMPLETE_LIST", "repeats the request's"},
		"endsEarly":         {"INCOMPLETE_LIST", "after 8 items, but the server reports 100"},
		"leavesOperation":   {"INCOMPLETE_LIST", "outside the operation"},
		"unknownCursor":     {"INCOMPLETE_LIST", `\"paging\": {\"unknownCursor\"`},
		"unknownParameter":  {"INCOMPLETE_LIST", `\"paging\": {\"unknownParameter\"`},
		"stated":            {"INCOMPLETE_LIST", "the items may be in"},
		"failsInBody":       {"INCOMPLETE_LIST", "page 2 reports a failure"},
		"failsOnSecondPage": {"403"},
	} {
		t.Run(operation, func(t *testing.T) {
			result := gateway.ExecuteScript("mock", formatAllPagesScript(operation, "{}"))
			testenv.AssertContains(t, result.Text, expected...)
			testenv.AssertContains(t, result.Notes, "calls failed")
		})
	}
}

func TestInvalidPagingOptionsSendNothing(t *testing.T) {
	gateway, requestCount := startMockGateway(t, "scoped", object{})
	for call, expected := range map[string]string{
		"page({}, {maxItems: 3})":                   "INVALID_ARGUMENTS",
		"page({}, {allPages: 'yes'})":               "INVALID_ARGUMENTS",
		"page({}, {allPages: true, maxItems: 0})":   "INVALID_ARGUMENTS",
		"page({}, {allPages: true, maxItems: 1.5})": "INVALID_ARGUMENTS",
		"page({}, {allPages: true, dryRun: true})":  "preflight",
		"create({}, {allPages: true})":              "no paging parameter",
	} {
		testenv.AssertContains(t, gateway.ExecuteScript("mock", "return harbor.mock."+call).Text, expected)
	}
	testenv.RequireEqual(t, 0, requestCount.Load())
}

func TestMaxItemsSetsTruncated(t *testing.T) {
	gateway, _ := startMockGateway(t, "scoped", object{})
	for _, operation := range []string{"cursor", "offset", "page"} {
		for maxItems, expected := range map[int]string{2: "2 true", 6: "6 true", 8: "8 false", 9: "8 false"} {
			result := gateway.ExecuteScript("mock", fmt.Sprintf(`const r = await harbor.mock.%s({},
				{allPages: true, maxItems: %d}); return r.data.length + " " + r.truncated`, operation, maxItems))
			testenv.RequireEqual(t, expected, result.Text)
			testenv.RequireEqual(t, maxItems < listLength, strings.Contains(result.Notes, "maxItems truncated"))
		}
	}
}

func TestNoteNamesAllPagesIfASuccessorIsNotFetched(t *testing.T) {
	gateway, _ := startMockGateway(t, "scoped", object{})
	for script, expected := range map[string]bool{
		"await harbor.mock.link()":                                                   true,
		"await harbor.mock.lastId()":                                                 true,
		"await harbor.mock.total()":                                                  true,
		"for (const page of [1, 2]) await harbor.mock.total({page})":                 true,
		"await harbor.mock.page({limit: 3})":                                         true,
		"await api.request({method: 'GET', path: '/cursor'})":                        true,
		"await harbor.mock.cursor(); await harbor.mock.cursor({cursor: '3'})":        true,
		"for (const page of [1, 2, 3]) await harbor.mock.link({page})":               false,
		"for (const page of [1, 2, 3]) await harbor.mock.total({page})":              false,
		"await harbor.mock.cursor({cursor: '6'})":                                    false,
		"await harbor.mock.cursor(); await harbor.mock.cursor({}, {allPages: true})": false,
	} {
		notes := gateway.ExecuteScript("mock", script+"; return 1").Notes
		if strings.Contains(notes, "{allPages: true}") != expected {
			t.Errorf("%s: expected a note to be %t, actual notes %q", script, expected, notes)
		}
	}
}

func TestEachPagePassesPolicyAndIsAudited(t *testing.T) {
	gateway, requestCount := startMockGateway(t, "scoped", object{"policy": object{"rules": []object{
		{"name": "deep", "operations": []string{"offset"}, "when": "has(args.offset)", "effect": "block"},
		{
			"name": "last", "operations": []string{"cursor"}, "effect": "approve",
			"when": "has(args.cursor) && args.cursor == '6'",
		},
	}}})
	suspended := gateway.ExecuteScript("mock", formatAllPagesScript("cursor", "{}"))
	testenv.RequireEqual(t, 2, requestCount.Load())
	resumed := gateway.ExecuteScript("mock", gateway.DecideResult(suspended, grant.Approve))
	testenv.RequireEqual(t, allIDs, resumed.Text)
	testenv.RequireEqual(t, 3, requestCount.Load())

	blocked := gateway.ExecuteScript("mock", formatAllPagesScript("offset", "{}"))
	testenv.AssertContains(t, blocked.Text, "PERMISSION_DENIED")
	auditedCount := 0
	for _, record := range gateway.CloseAndReadAudit() {
		if record.GetMember("operation").GetText() == "cursor" {
			auditedCount++
		}
	}
	testenv.RequireEqual(t, 3, auditedCount)
}

func TestEachPageCountsAsACall(t *testing.T) {
	gateway, _ := startMockGateway(t, "scoped", object{"sandbox": object{"maxApiCalls": 2}})
	result := gateway.ExecuteScript("mock", formatAllPagesScript("cursor", "{}"))
	testenv.AssertContains(t, result.Text, "CALL_LIMIT_EXCEEDED")
}

func TestSignaturesMarkPagedOperations(t *testing.T) {
	gateway, _ := startMockGateway(t, "scoped", object{})
	for operation, expected := range map[string]bool{"cursor": true, "page": true, "unknownParameter": false} {
		help := gateway.ExecuteScript("mock", `return help("mock", "`+operation+`")`).Text
		testenv.RequireEqual(t, expected, strings.Contains(help, "allPages?: true"))
	}
}

func TestMCPToolWithCursor(t *testing.T) {
	type listInput struct {
		Cursor string `json:"cursor,omitempty"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "mock"}, nil)
	for _, name := range []string{"structured", "text"} {
		mcp.AddTool(server, &mcp.Tool{Name: name},
			func(_ context.Context, _ *mcp.CallToolRequest, input listInput) (*mcp.CallToolResult, any, error) {
				position, _ := strconv.Atoi(input.Cursor)
				body := object{"issues": listItems(position)}
				if cursor := (mockRequest{position: position}).getNextCursor(); cursor != nil {
					body["nextCursor"] = cursor
				}
				if name == "structured" {
					return nil, body, nil
				}
				text := &mcp.TextContent{Text: jsontree.MustEncode(body)}
				return &mcp.CallToolResult{Content: []mcp.Content{text}}, nil, nil
			})
	}
	remote := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(remote.Close)
	files := map[string]string{"mock/config.json": `{"mcp": {"endpointUrl": "` + remote.URL + `"}}`}
	unified, runJS := apptest.StartGateway(t, "unified", files), apptest.StartGateway(t, "run-js", files)
	for _, name := range []string{"structured", "text"} {
		result := unified.CallWithArguments("execute", "code", formatAllPagesScript(name, "{}"))
		testenv.RequireEqual(t, allIDs, result.Text)
		result = runJS.CallWithArguments("run_js", "code", "const r = await mock."+name+
			"({}, {allPages: true}); return r.structuredContent.map((item) => item.id).join()")
		testenv.AssertContains(t, result.Text, allIDs)
		result = runJS.CallWithArguments("run_js", "code", "await mock."+name+"({})")
		testenv.AssertContains(t, result.Notes, "allPages")
	}
}

func TestRelayConnection(t *testing.T) {
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body := testenv.MustValue(jsontree.ParseJSON(testenv.MustValue(io.ReadAll(request.Body))))
		query := body.GetMember("query").GetText()
		position, _ := strconv.Atoi(body.GetMember("variables", "after").GetText())
		connection := object{"nodes": listItems(position)}
		if strings.Contains(query, "edges") {
			var edges []object
			for _, item := range listItems(position) {
				edges = append(edges, object{"node": item})
			}
			connection = object{"edges": edges}
		}
		if strings.Contains(query, "__typename") {
			connection = object{"nodes": []object{{"__typename": "Order"}}}
		} else if !strings.Contains(query, "node") {
			connection = object{}
		}
		if strings.Contains(query, "last") {
			position = listLength - 1
		}
		if strings.Contains(query, "mutation") {
			t.Error("a mutation was sent with allPages")
		}
		if strings.Contains(query, "pageInfo") {
			connection["pageInfo"] = object{
				"hasNextPage": mockRequest{position: position}.hasMore(),
				"endCursor":   strconv.Itoa(position + maxPageSize),
			}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(w, object{"data": object{"orders": connection}})
	}))
	t.Cleanup(remote.Close)
	gateway := apptest.StartGateway(t, "scoped", map[string]string{
		"mock/config.json": `{"graphql": {"endpointUrl": "` + remote.URL + `"}}`,
		"mock/schema.graphql": `type Query { orders(first: Int, last: Int, after: String): Connection }
			type Mutation { insert(offset: Int): [Order] }
			type Connection { nodes: [Order], edges: [Edge], pageInfo: PageInfo }
			type Edge { node: Order }
			type Order { id: Int }
			type PageInfo { hasNextPage: Boolean, endCursor: String }`,
	})
	for _, option := range []string{"", `select: "nodes { id }"`, `select: "{ edges { node { id } } }"`} {
		result := gateway.ExecuteScript("mock", `const r = await harbor.mock.query.orders({first: 50},
			{allPages: true, `+option+`}); return r.ok ? r.data.map((item) => (item.node ?? item).id).join() : r.error`)
		testenv.RequireEqual(t, allIDs, result.Text)
	}
	for call, expected := range map[string]string{
		`query.orders({}, {allPages: true, select: "nodes { __typename }"})`:     "3 items",
		`query.orders({}, {allPages: true, select: "pageInfo { hasNextPage }"})`: "has no array of items",
		`query.orders({last: 2}, {allPages: true})`:                              "it reads forward",
		`mutation.insert({offset: 0}, {allPages: true})`:                         "once for each page",
	} {
		result := gateway.ExecuteScript("mock",
			`const r = await harbor.mock.`+call+`; return r.ok ? r.data.length + " items" : r.error`)
		testenv.AssertContains(t, result.Text, expected)
	}
}
