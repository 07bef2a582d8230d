package server

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

// usedFastPath identifies the fast path by the absence of a header that the SDK's streams have.
func (r response) usedFastPath() bool {
	return r.header.Get("Content-Type") == typeEvents && r.header.Get("X-Accel-Buffering") == ""
}

func TestFastPathMatchesSDKResponse(t *testing.T) {
	f := startDefaultServer(t)
	for _, revision := range []string{"", "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", revisionStateless} {
		for _, accept := range []string{typeJSON, typeJSON + ", " + typeEvents} {
			for _, call := range []struct {
				id           any
				tool, params string
			}{
				{1, "echo", `,"arguments":{"n":9007199254740993,"s":"é\n"}`},
				{"a\"b", "echo", ``},
				{1 << 52, "echo", `,"arguments":null`},
				{0, "rich", ``},
				{-3, "pause", ``},
				{4, "panic", ``},
			} {
				headers := []string{"Accept", accept, "MCP-Protocol-Version", revision}
				if revision == revisionStateless {
					call.params += statelessMeta
					headers = append(headers, newStatelessHeaders(call.tool)...)
				}
				body := formatToolCall(call.id, call.tool, call.params)
				direct, sdk := f.postMessage(body, headers...),
					f.postMessage(body, slices.Concat(headers, sdkPathHeaders)...)
				if accept != typeJSON && (!direct.usedFastPath() || sdk.usedFastPath()) {
					t.Fatalf("%s at %q did not take both paths", body, revision)
				}
				describe := func(r response) string {
					return fmt.Sprint(r.status, r.header["Content-Type"], r.header["Cache-Control"],
						r.getCanonicalMessage(t))
				}
				if describe(direct) != describe(sdk) || direct.status != http.StatusOK {
					t.Errorf("%s at %q:\ndirect %s\nsdk    %s", body, revision, describe(direct), describe(sdk))
				}
			}
		}
	}
}

func TestResultBlocks(t *testing.T) {
	actual := startDefaultServer(t).postMessage(formatToolCall(1, "rich", "")).getCanonicalMessage(t)
	expected := `{"id":1,"jsonrpc":"2.0","result":{"content":[{"text":"a\n\n<b> ` + "\u2028 \ufffd" +
		`","type":"text"},` +
		`{"text":"1 of 2 calls failed","type":"text"},{"data":"AAEC","mimeType":"image/png","type":"image"}],` +
		`"isError":true,"structuredContent":{"result":9007199254740993}}}`
	if actual != expected {
		t.Errorf("actual   %s\nexpected %s", actual, expected)
	}
}

func TestInvalidCallsAreNotRun(t *testing.T) {
	f := startDefaultServer(t)
	plain, stateless := formatToolCall(1, "echo", ""), formatToolCall(1, "echo", statelessMeta)
	oversized := formatToolCall(1, "echo", `,"arguments":{"s":"`+strings.Repeat("x", maxMessageBytes)+`"}`)
	for name, c := range map[string]struct {
		body    string
		headers []string
		status  int
		part    string
	}{
		"unknown tool":     {formatToolCall(1, "eco", ""), nil, 200, "the tools are echo, panic"},
		"not JSON":         {plain[:len(plain)-1], nil, 400, ""},
		"empty":            {"", nil, 400, ""},
		"no id":            {formatToolCall(nil, "echo", ""), nil, 400, ""},
		"wrong JSON-RPC":   {strings.Replace(plain, "2.0", "1.0", 1), nil, 400, ""},
		"form post":        {plain, []string{"Content-Type", "text/plain"}, 415, ""},
		"unknown revision": {plain, []string{"MCP-Protocol-Version", "2020-01-01"}, 400, "2025-06-18"},
		"no _meta":         {plain, newStatelessHeaders("echo"), 400, "protocolVersion"},
		"no headers":       {stateless, nil, 400, "header"},
		"other name":       {stateless, newStatelessHeaders("rich"), 400, "Mcp-Name"},
		"bad capabilities": {
			strings.Replace(stateless, ":{}", ":7", 1), newStatelessHeaders("echo"), 400, "clientCapabilities",
		},
		"too large": {oversized, []string{"Expect", "100-continue"}, 413, "4 MiB"},
	} {
		t.Run(name, func(t *testing.T) { f.postMessage(c.body, c.headers...).assertResponse(t, c.status, c.part) })
	}
	f.sendRequest(http.MethodGet, "/mcp", plain).assertResponse(t, http.StatusMethodNotAllowed)
	if n := f.tools.calls.Load(); n != 0 {
		t.Errorf("%d calls ran", n)
	}
}

func TestSDKPathRunsOtherValidCalls(t *testing.T) {
	f := startDefaultServer(t)
	f.postMessage(formatToolCall(int64(1<<53+1), "echo", "")).assertResponse(t, 200, `"id":9007199254740993`)
	f.postMessage(formatToolCall(1, "echo", `,"arguments":{"a":1},"later":true`)).assertResponse(t, 200, `{\"a\":1}`)
	f.postMessage("["+formatToolCall(1, "echo", "")+","+formatToolCall(2, "echo", "")+"]").assertResponse(t, 200,
		`"id":1`, `"id":2`)
	nearLimit := strings.Repeat("x", maxMessageBytes-200)
	f.postMessage(formatToolCall(1, "echo", `,"arguments":{"s":"`+nearLimit+`"}`)).assertResponse(t, 200, nearLimit)
}

// BenchmarkCall compares the two paths with net/http alone, client included.
func BenchmarkCall(b *testing.B) {
	f := newFixture(b, "", nil).loadServices().startListener()
	bare := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	}))
	defer bare.Close()
	const args = `,"arguments":{"service":"pets","code":"async () => { const run = 1; return 1 }"}`
	for _, c := range []struct {
		name, url, params string
		headers           []string
	}{
		{"bare", bare.URL, args, nil},
		{"direct", f.url, args, nil},
		{"sdk", f.url, args, sdkPathHeaders},
		{"direct-stateless", f.url, args + statelessMeta, newStatelessHeaders("echo")},
		{"sdk-stateless", f.url, args + statelessMeta, append(newStatelessHeaders("echo"), sdkPathHeaders...)},
	} {
		b.Run(c.name, func(b *testing.B) {
			body := formatToolCall(1, "echo", c.params)
			b.ReportAllocs()
			for b.Loop() {
				if r, err := sendHTTPRequest(b.Context(), http.MethodPost, c.url+"/mcp", body,
					c.headers...); err != nil || r.status != http.StatusOK {
					b.Fatal(r, err)
				}
			}
		})
	}
}
