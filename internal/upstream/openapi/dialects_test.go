package openapi

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"harbor/internal/catalog/signature"
	"harbor/internal/config"
	"harbor/internal/testenv"
	"harbor/internal/upstream"
)

func TestMultiSegmentDialects(t *testing.T) {
	server := startFakeUpstream(t, nil)
	for _, c := range []struct{ variable, marker string }{
		{"+name", ""}, {"name+", ""}, {"*name", ""}, {"**name", ""}, {"name*", ""}, {"name...", ""},
		{"name=**", ""}, {"name=projects/*/topics/*", ""}, {"name:.+", ""}, {"name:path", ""},
		{"name", "x-ms-skip-url-encoding: true"}, {"name", "allowReserved: true"}, {"name", "x-multiSegment: true"},
		{"name", `schema: {pattern: "projects/[^/]+/topics/[^/]+"}`},
	} {
		parameters := "parameters: [{name: name, in: path, " + c.marker + "}]"
		s := openUpstream(t, loadCatalog(t, `paths:
  "/v1/{`+c.variable+`}": {post: {operationId: update, `+parameters+`}}
  "/v1/{`+c.variable+`}:publish": {post: {operationId: publish, `+parameters+`}}`), server.URL)
		assertRequests(t, s, server, [][2]string{
			{`update {"name":"projects/p1/topics/t 1"}`, "POST /v1/projects/p1/topics/t%201"},
			{`publish {"name":"projects/p1/topics/t1"}`, "POST /v1/projects/p1/topics/t1:publish"},
			{`update {"name":"projects/p1/topics/t1:publish"}`, "!more specific"},
			{`publish {"name":"projects/../t1"}`, `!".." segment`},
		})
		routed := testenv.MustValue(prepareCall(t, s, "POST /v1/projects/p1/topics/t1:publish"))
		testenv.RequireEqual(t, "publish", routed.Operation.Name)
		testenv.RequireEqual[any](t, "projects/p1/topics/t1", testenv.MustValue(routed.Values()).Params["name"])
	}
}

func TestQuotedAndScopedPathValues(t *testing.T) {
	server := startFakeUpstream(t, nil)
	s := openUpstream(t, loadCatalog(t, `paths:
  "/search(q='{q}')": {get: {operationId: search}}
  "/items/{id:int}": {get: {operationId: item, parameters: [{name: id, in: path}]}}
  "/{scope}/locks": {get: {operationId: locks, parameters: [{name: scope, in: path, x-ms-skip-url-encoding: true}]}}
`), server.URL)
	assertRequests(t, s, server, [][2]string{
		{`search {"q":"it's"}`, "GET /search(q='it''s')"},
		{`GET /search(q='it''s')`, "GET /search(q='it''s')"},
		{`GET /search(q='{q}') {"params":{"q":"it's"}}`, "GET /search(q='it''s')"},
		{`item {"id":"a/b"}`, "GET /items/a%2Fb"},
		{`locks {"scope":"/subscriptions/s1"}`, "GET /subscriptions/s1/locks"},
	})
}

func TestAcceptAndSignatureFollowTheResponseType(t *testing.T) {
	const vendorType, object = "application/vnd.acme.2025-01-01+json", "{schema: {type: object, properties: {id: {}}}}"
	server := startFakeUpstream(t, nil)
	for _, c := range []struct{ content, accept, result string }{
		{vendorType + ": " + object, vendorType, "data: {id"},
		{vendorType + ": {}, application/json: " + object, defaultAccept[0], "data: {id"},
		{`"application/json;api-version=2": ` + object, "application/json;api-version=2", "data: {id"},
		{"application/xml: " + object, "application/xml, */*;q=0.8", "data: string"},
		{"application/x-ndjson: " + object, "application/x-ndjson, */*;q=0.8", "data: Array<{id"},
		{"application/jsonl: {itemSchema: {type: number}}", "application/jsonl, */*;q=0.8", "data: Array<number>"},
	} {
		s := openUpstream(t, loadCatalog(t,
			"paths: {/x: {get: {operationId: read, responses: {200: {content: {"+c.content+"}}}}}}"), server.URL)
		mustSend(t, s, "read {}")
		testenv.RequireEqual(t, c.accept, server.getLastRequest().Header.Get("Accept"))
		testenv.AssertContains(t, signature.DataResult.FormatSignature(s.catalog.Operations[0]), c.result)
		// Approvals and idempotency records hash this header.
		testenv.RequireEqual(t, 0, len(testenv.MustValue(prepareCall(t, s, "read {}")).Header))
		mustSend(t, s, `GET /x {"headers":{"Accept":"text/csv"}}`)
		testenv.RequireEqual(t, "text/csv", server.getLastRequest().Header.Get("Accept"))
	}
	swagger := "swagger: '2.0'\nproduces: [" + vendorType + "]\npaths: {/x: {delete: {responses: {204: {}}}}}"
	mustSend(t, openUpstream(t, loadCatalog(t, swagger), server.URL), "DELETE /x")
	testenv.RequireEqual(t, vendorType, server.getLastRequest().Header.Get("Accept"))
}

func compressText(t *testing.T, text string, newWriter func(io.Writer) io.WriteCloser) string {
	var buffer bytes.Buffer
	writer := newWriter(&buffer)
	testenv.MustValue(io.WriteString(writer, text))
	testenv.RequireNoError(t, writer.Close())
	return buffer.String()
}

func TestCharsetsCodingsAndSequences(t *testing.T) {
	const document, declaration = `{"a":1}`, `<?xml version='1.0' encoding='ISO-8859-1'?>`
	encode := func(newWriter func(io.Writer) io.WriteCloser) string { return compressText(t, document, newWriter) }
	// An empty data stands for the body as bytes.
	for _, c := range []struct{ contentType, coding, body, data string }{
		{"application/xml", "", declaration + "<a>\xe9</a>", `"` + declaration + `<a>é</a>"`},
		{"text/xml; charset=utf-8", "", declaration + "<a>\xe9</a>", `"` + declaration + `<a>é</a>"`},
		{"text/html", "", "<meta charset=shift_jis>\x93\xfa", `"<meta charset=shift_jis>日"`},
		{"text/csv", "", "\xff\xfe\xe9\x00", `"é"`},
		{"text/plain", "", "caf\xe9", ""},
		{"text/plain; charset=shift_jis", "", "\x93", ""},
		{jsonType, "deflate", encode(func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }), document},
		{jsonType, "deflate",
			encode(func(w io.Writer) io.WriteCloser { return testenv.MustValue(flate.NewWriter(w, 1)) }), document},
		{jsonType, "br", encode(func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) }), document},
		{jsonType, "zstd",
			encode(func(w io.Writer) io.WriteCloser { return testenv.MustValue(zstd.NewWriter(w)) }), document},
		{jsonType, "gzip, GZIP", compressGzip(compressGzip(document)), document},
		{jsonType, "UTF-8", document, document},
		{jsonType, "compress", "\x1f\x9d", ""},
		{jsonType, "gzip", "this is not gzip", ""},
		{"application/x-ndjson", "", "{\"id\":9007199254740993}\r\n\n[2]", `[{"id":9007199254740993},[2]]`},
		{"application/json-seq", "", "\x1e1\n\x1e2\n", "[1,2]"},
		{"application/jsonl", "", "", "[]"},
	} {
		server := startFakeUpstream(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			w.Header().Set("Content-Encoding", c.coding)
			_, _ = io.WriteString(w, c.body)
		})
		response := mustSend(t, openUpstream(t, loadCatalog(t, anyPathSpec), server.URL), "GET /x")
		if response.Failed || response.Data.GetRaw() != c.data || c.data == "" && string(response.Bytes) != c.body {
			t.Errorf("%q: actual %s, %q", c, response.Data.GetRaw(), response.Bytes)
		}
	}
}

func TestIncompleteJSONFailsOnlyAReadRequest(t *testing.T) {
	server := startFakeUpstream(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", r.URL.Query().Get("type"))
		_, _ = io.WriteString(w, r.URL.Query().Get("body"))
	})
	s := openUpstream(t, loadCatalog(t, anyPathSpec), server.URL)
	for _, query := range []string{`type=application/json&body={"a":[1,`, `type=application/x-ndjson&body={}%0A{"a`} {
		if _, err := sendCall(t, s, "GET /x?"+query); err == nil || !strings.Contains(err.Error(), "ends early") {
			t.Errorf("%s: error = %v", query, err)
		}
		testenv.RequireEqual(t, false, mustSend(t, s, "POST /x?"+query).Failed)
	}
	testenv.RequireEqual(t, true, mustSend(t, s, "GET /x?type=application/json&body=[1,<b>Fatal").Failed)
}

func TestOpenStreamReturnsItsCompleteRecords(t *testing.T) {
	for _, c := range []struct{ contentType, body, expected string }{
		{"text/event-stream", "data: 1\n\ndata: 2\r\n\r\ndata: 3", `"data: 1\n\ndata: 2\r\n\r\n"`},
		{"application/x-ndjson", "1\n2\n{", "[1,2]"},
	} {
		server := startFakeUpstream(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			_, _ = io.WriteString(w, c.body)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		})
		// First the request timeout ends the stream, and then the run's deadline does.
		for _, timeouts := range [][2]time.Duration{{time.Second, time.Minute}, {time.Minute, 2 * time.Second}} {
			s := openUpstream(t, loadCatalog(t, anyPathSpec), server.URL,
				func(c *config.Service) { c.API.RequestTimeoutMS = int(timeouts[0].Milliseconds()) })
			ctx, cancel := context.WithTimeout(t.Context(), timeouts[1])
			response, err := s.SendRequest(ctx, testenv.MustValue(prepareCall(t, s, "GET /x")),
				upstream.RequestMetadata{})
			cancel()
			testenv.RequireNoError(t, err)
			testenv.RequireEqual(t, c.expected, response.Data.GetRaw())
			testenv.RequireEqual(t, true, response.Truncated)
		}
		testenv.RequireEqual(t, 2, len(server.listRequests()))
	}
}

func TestOperationsAreClassifiedByNameAndRoute(t *testing.T) {
	s := openUpstream(t, loadCatalog(t, `paths:
  /search: {post: {operationId: searchItems}, delete: {operationId: searchDelete}}
  /items/{id}: {post: {operationId: readItem}}
  /items/purge: {post: {operationId: purge}}
  /transfer: {post: {operationId: transfer}}`), "http://127.0.0.1:1", func(c *config.Service) {
		c.API.AllowUndocumented = true
		c.API.ReadOperations = []string{"search*", "POST /items/{id}", "POST /indexes/*/search", "renamed"}
		c.API.DestructiveOperations = []string{"transfer", "POST /admin/reset"}
	})
	for call, expected := range map[string][2]bool{
		"searchItems {}": {false, false}, "searchDelete {}": {true, true}, "POST /items/1": {false, false},
		"purge {}": {true, false}, "POST /transfer": {true, true}, "POST /indexes/a/search": {false, false},
		"POST /indexes/a%2Fsearch": {true, false}, "POST /indexes/a/b/search": {true, false},
		"POST /Admin/reset;x": {true, true},
	} {
		request := testenv.MustValue(prepareCall(t, s, call))
		if actual := [2]bool{request.Write, request.Destructive}; actual != expected {
			t.Errorf("%s: write and destructive are %v, expected %v", call, actual, expected)
		}
	}
	testenv.AssertContains(t, strings.Join(s.catalog.Warnings, "\n"), `api.readOperations: "renamed"`)
}

func FuzzDecodeBody(f *testing.F) {
	f.Add([]byte("{}\n[1"), "application/x-ndjson", "")
	f.Add([]byte(compressGzip("<?xml encoding='koi8-r'?>\xff")), "text/xml", "gzip")
	f.Fuzz(func(t *testing.T, body []byte, contentType, coding string) {
		const limit = 1 << 16
		output, _ := decompressBody(body, coding, limit)
		if len(output) > max(limit, len(body)) {
			t.Fatalf("decompressed to %d bytes", len(output))
		}
		if text, isText := decodeText(output, contentType); isText {
			if data, _ := parseText(text, contentType); !data.IsPresent() {
				t.Fatalf("%q has no value", text)
			}
		}
	})
}
