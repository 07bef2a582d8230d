package paging_test

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"harbor/internal/app/apptest"
	"harbor/internal/jsontree"
)

const (
	listLength  = 8
	maxPageSize = 3
)

type object = map[string]any

// listItems returns the items from index start on. It caps the page size, whatever the request asks for.
func listItems(start int) []object {
	items := []object{}
	for id := start + 1; id <= min(start+maxPageSize, listLength); id++ {
		items = append(items, object{"id": id})
	}
	return items
}

// mockRequest has the value of a mock operation's paging parameter.
type mockRequest struct {
	position int
	header   http.Header
}

func (r mockRequest) listPage() []object { return listItems(max(r.position-1, 0) * maxPageSize) }
func (r mockRequest) hasMore() bool      { return r.position+maxPageSize < listLength }

// getNextCursor returns nil on the last page.
func (r mockRequest) getNextCursor() any {
	if !r.hasMore() {
		return nil
	}
	return strconv.Itoa(r.position + maxPageSize)
}

// mockOperation is a GET with one paging parameter, and "limit". A handler that returns nil responds with 403.
type mockOperation struct {
	parameter     string
	handleRequest func(mockRequest) any
}

var mockOperations = map[string]mockOperation{
	"link": {"page", func(r mockRequest) any {
		if page := max(r.position, 1); page*maxPageSize < listLength {
			r.header.Set("Link", fmt.Sprintf(`<http://proxy.invalid/v2/link?page=%d&limit=50>; rel="next"`, page+1))
		}
		return r.listPage()
	}},
	"nextUrl": {"offset", func(r mockRequest) any {
		links := object{}
		if r.hasMore() {
			links["next"] = fmt.Sprint("/nextUrl?offset=", r.getNextCursor())
		}
		return object{"orders": listItems(r.position), "links": links}
	}},
	"cursor": {"cursor", func(r mockRequest) any {
		return object{"items": listItems(r.position), "meta": object{"next_cursor": r.getNextCursor()}}
	}},
	"lastId": {"starting_after", func(r mockRequest) any {
		return object{"data": listItems(r.position), "has_more": r.hasMore()}
	}},
	"relay": {"after", func(r mockRequest) any {
		pageInfo := object{"hasNextPage": r.hasMore(), "endCursor": strconv.Itoa(r.position + maxPageSize)}
		return object{"nodes": listItems(r.position), "pageInfo": pageInfo}
	}},
	"offset":    {"offset", func(r mockRequest) any { return listItems(r.position) }},
	"page":      {"page", func(r mockRequest) any { return r.listPage() }},
	"zeroBased": {"page", func(r mockRequest) any { return listItems(r.position * maxPageSize) }},
	"total": {"page", func(r mockRequest) any {
		return object{"results": r.listPage(), "total": listLength}
	}},
	"totalOfPage": {"offset", func(r mockRequest) any {
		return object{"results": listItems(r.position), "total": len(listItems(r.position))}
	}},
	"largerIfUnnumbered": {"page", func(r mockRequest) any {
		if r.position == 0 {
			return append(listItems(0), listItems(maxPageSize)[:2]...)
		}
		return r.listPage()
	}},
	"clampsPage": {"page", func(r mockRequest) any { return listItems(min(max(r.position-1, 0), 2) * maxPageSize) }},
	"stated": {"resume", func(r mockRequest) any {
		state := object{"at": r.getNextCursor()}
		return object{"rows": listItems(r.position), "columns": []string{"id"}, "state": state}
	}},

	"ignoresPage":   {"page", func(mockRequest) any { return listItems(0) }},
	"ignoresOffset": {"offset", func(mockRequest) any { return object{"items": listItems(0), "total": listLength} }},
	"repeatsPage": {"page", func(r mockRequest) any {
		return listItems(map[int]int{2: 3, 3: 0, 4: 6, 5: 9}[r.position])
	}},
	"repeatsCursor": {"cursor", func(r mockRequest) any { return object{"items": listItems(r.position), "next": "3"} }},
	"endsEarly": {"page", func(r mockRequest) any {
		return object{"items": r.listPage(), "total_count": 100}
	}},
	"leavesOperation": {"page", func(r mockRequest) any {
		r.header.Set("Link", `</cursor?page=2>; rel="next"`)
		return r.listPage()
	}},
	"unknownCursor": {"cursor", func(r mockRequest) any {
		return object{"items": listItems(r.position), "resumeFrom": r.getNextCursor()}
	}},
	"unknownParameter": {"resume", func(r mockRequest) any { return listItems(r.position) }},
	"failsInBody": {"cursor", func(r mockRequest) any {
		if r.position > 0 {
			return object{"ok": false, "error": "ratelimited"}
		}
		return object{"ok": true, "items": listItems(0), "next_cursor": "3"}
	}},
	"failsOnSecondPage": {"offset", func(r mockRequest) any {
		if r.position > 0 {
			return nil
		}
		return listItems(0)
	}},
}

// startMockGateway serves mockOperations as the service "mock", with config's keys, and counts their requests.
func startMockGateway(t *testing.T, tools string, config object) (*apptest.Gateway, *atomic.Int64) {
	t.Helper()
	var requestCount atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		requestCount.Add(1)
		operation := mockOperations[strings.TrimPrefix(request.URL.Path, "/")]
		position, _ := strconv.Atoi(request.URL.Query().Get(operation.parameter))
		w.Header().Set("Content-Type", "application/json")
		body := operation.handleRequest(mockRequest{position, w.Header()})
		if body == nil {
			w.WriteHeader(http.StatusForbidden)
		}
		_ = json.MarshalWrite(w, body)
	}))
	t.Cleanup(server.Close)
	paths := object{"/create": object{"post": object{"operationId": "create"}}}
	for name, operation := range mockOperations {
		parameterType := "string"
		if operation.parameter == "page" || operation.parameter == "offset" {
			parameterType = "integer"
		}
		paths["/"+name] = object{"get": object{"operationId": name, "parameters": []object{
			{"name": operation.parameter, "in": "query", "schema": object{"type": parameterType}},
			{"name": "limit", "in": "query", "schema": object{"type": "integer"}},
		}}}
	}
	config["api"] = object{"baseUrl": server.URL}
	return apptest.StartGateway(t, tools, map[string]string{
		"mock/spec.json":   jsontree.MustEncode(object{"openapi": "3.1.0", "paths": paths}),
		"mock/config.json": jsontree.MustEncode(config),
	}), &requestCount
}
