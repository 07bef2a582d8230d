package openapi

import (
	"bytes"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The expected texts are the style examples of the OpenAPI Specification.
func TestEveryStyleRoundTrips(t *testing.T) {
	kinds := []struct {
		schema, value string
		decoded       any
	}{
		{"{type: string}", `"blue"`, "blue"},
		{"{type: array, items: {type: string}}", `["blue","black"]`, []any{"blue", "black"}},
		{"{properties: {R: {type: integer}, G: {type: integer}}}", `{"R":100,"G":200}`,
			map[string]any{"R": int64(100), "G": int64(200)}},
	}
	u := startFakeUpstream(t, nil)
	for declared, expectedTexts := range map[string][3]string{
		"path, style: simple":                  {"/x/blue", "/x/blue,black", "/x/R,100,G,200"},
		"path, style: simple, explode: true":   {"/x/blue", "/x/blue,black", "/x/R=100,G=200"},
		"path, style: label":                   {"/x/.blue", "/x/.blue,black", "/x/.R,100,G,200"},
		"path, style: label, explode: true":    {"/x/.blue", "/x/.blue.black", "/x/.R=100.G=200"},
		"path, style: matrix":                  {"/x/;c=blue", "/x/;c=blue,black", "/x/;c=R,100,G,200"},
		"path, style: matrix, explode: true":   {"/x/;c=blue", "/x/;c=blue;c=black", "/x/;R=100;G=200"},
		"query":                                {"/x?c=blue", "/x?c=blue&c=black", "/x?R=100&G=200"},
		"query, explode: false":                {"/x?c=blue", "/x?c=blue,black", "/x?c=R,100,G,200"},
		"query, style: spaceDelimited":         {"/x?c=blue", "/x?c=blue%20black", "/x?c=R%20100%20G%20200"},
		"query, style: pipeDelimited":          {"/x?c=blue", "/x?c=blue|black", "/x?c=R|100|G|200"},
		"query, style: deepObject":             {"/x?c=blue", "/x?c[0]=blue&c[1]=black", "/x?c[R]=100&c[G]=200"},
		"header":                               {"blue", "blue,black", "R,100,G,200"},
		"header, explode: true":                {"blue", "blue,black", "R=100,G=200"},
		"cookie, explode: false":               {"c=blue", "c=blue,black", "c=R,100,G,200"},
		"cookie, style: cookie, explode: true": {"c=blue", "c=blue; c=black", "R=100; G=200"},
	} {
		for i, kind := range kinds {
			path := "/x"
			if strings.HasPrefix(declared, "path") {
				path = "/x/{c}"
			}
			s := openUpstream(t, loadCatalog(t, fmt.Sprintf("paths: {%q: {get: {operationId: op, parameters: "+
				"[{name: c, in: %s, schema: %s}]}}}", path, declared, kind.schema)), u.URL)
			calls := []string{`op {"c":` + kind.value + `}`}
			if strings.HasPrefix(expectedTexts[i], "/") {
				calls = append(calls, "GET "+expectedTexts[i])
			}
			for _, call := range calls {
				mustSend(t, s, call)
				actual := u.getLastRequest().Header.Get("C") + u.getLastRequest().Header.Get("Cookie")
				if actual == "" {
					actual = u.getLastRequest().RequestURI
				}
				if actual != expectedTexts[i] {
					t.Errorf("%s, %s: actual %s, expected %s", declared, call, actual, expectedTexts[i])
				}
				req, _ := prepareCall(t, s, call)
				values, err := req.Values()
				if diff := cmp.Diff(kind.decoded, values.Args["c"]); diff != "" || err != nil {
					t.Errorf("%s, %s: %v %s", declared, call, err, diff)
				}
			}
		}
	}
}

const shopSpec = `
paths:
  /items/{id}:
    parameters: [{name: id, in: path, schema: {type: integer}}]
    put:
      operationId: put
      parameters: [{name: after, in: query, schema: {type: number}}]
      requestBody: {content: {application/json: {schema: {properties: {id: {type: integer}, ref: {type: integer},
        photo: {type: string}}}}}}
    delete:
      operationId: remove
      requestBody: {content: {application/json: {schema: {properties: {reason: {type: string}}}}}}
    patch:
      operationId: patch
      requestBody: {content: {application/merge-patch+json: {schema: {properties: {name: {type: string}}}}}}
  /copies/{id}:
    post:
      operationId: copy
      requestBody: {required: true, content: {application/json: {schema: {required: [id],
        properties: {id: {type: string}}}}}}
  /search:
    get:
      operationId: search
      parameters:
        - {name: q, in: query, schema: {type: string}}
        - {name: where, in: query, content: {application/json: {schema: {type: object}}}}
        - {name: next, in: query, allowReserved: true, schema: {type: string}}
        - {name: "ids[]", in: query, schema: {type: array}}
        - {name: v, in: query, required: true, schema: {type: string, default: "2"}}
        - {name: X-Note, in: header, schema: {type: string}}
  /whole:
    get:
      operationId: whole
      parameters: [{name: all, in: querystring, content: {application/x-www-form-urlencoded: {schema: {type: object}}}}]
  /form:
    post:
      operationId: form
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {properties: {a: {type: string}, filter: {type: object}, tags: {type: array},
              csv: {type: array}, doc: {type: object}}}
            encoding: {csv: {explode: false}, doc: {contentType: application/json}}
          text/plain: {schema: {type: string}}
  /upload:
    post:
      operationId: upload
      requestBody:
        content:
          multipart/form-data:
            schema: {properties: {file: {$ref: "#/components/schemas/File"},
              more: {items: {$ref: "#/components/schemas/File"}}, size: {type: integer}, meta: {type: object}}}
    put:
      operationId: raw
      requestBody: {required: true, content: {application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}}}
    patch:
      operationId: any
      requestBody: {content: {"*/*": {schema: {properties: {a: {}}}}}}
components: {schemas: {File: {type: string, format: binary}}}
`

func TestValuesAreEncodedExactly(t *testing.T) {
	u := startFakeUpstream(t, nil)
	const big = "9007199254740993"
	assertRequests(t, openUpstream(t, loadCatalog(t, shopSpec), u.URL), u, [][2]string{
		{`put {"id":` + big + `,"after":` + big + `,"ref":` + big + `}`,
			"PUT /items/" + big + "?after=" + big + ` {"ref":` + big + `}`},
		{`put {"id":21000000,"after":2.1e7}`, "PUT /items/21000000?after=21000000"},
		{`put {"id":1,"after":1e-7}`, "PUT /items/1?after=0.0000001"},
		{`put {"id":1,"after":"1503435956.000200"}`, "PUT /items/1?after=1503435956.000200"},
		{`put {"id":1,"requestBody":{"id":2}}`, `PUT /items/1 {"id":2}`},
		{`put {"id":1,"photo":{"$harborBytes":"AAE="}}`, `PUT /items/1 {"photo":"AAE="}`},
		{`put {"id":"one","aftr":1}`, `!aftr is unknown (did you mean after?); id must be integer`},
		{`copy {"id":"a"}`, "!give the body as requestBody"},
		{`remove {"id":1,"reason":"old"}`, `DELETE /items/1 {"reason":"old"}`},
		{`PUT /items/1 {"body":"{\"ref\": 2}"}`, `PUT /items/1 {"ref": 2}`},
		{`PUT /items/one {"body":{"ref":"two"}}`, `PUT /items/one {"ref":"two"}`},
		{`search {"q":"a b&c=+é"}`, "GET /search?q=a%20b%26c%3D%2B%C3%A9&v=2"},
		{`search {"where":{"a":1},"next":"/a?b=c&d","ids[]":[1,2]}`,
			"GET /search?where=%7B%22a%22%3A1%7D&next=/a?b=c%26d&ids[]=1&ids[]=2&v=2"},
		{`search {"X-Note":"a\r\nX-Other: b"}`, "!invalid in a header"},
		{`GET /search?q=a+b&z=1&z=2 {"params":{"f":{"eq":"x"}}}`, "GET /search?q=a%20b&z=1&z=2&f[eq]=x"},
		{`whole {"all":{"a":1,"b":"x y"}}`, "GET /whole?a=1&b=x%20y"},
		{`form {"a":"x y"}`, "POST /form a=x+y"},
		{`form {"filter":{"eq":"x","in":[{"k":1}]},"tags":["a","b"],"csv":["a","b"],"doc":{"k":1}}`,
			"POST /form filter[eq]=x&filter[in][0][k]=1&tags=a&tags=b&csv=a,b&doc=%7B%22k%22%3A1%7D"},
		{`form {"requestBody":"hi"} text/plain`, "POST /form hi"},
		{`form {"a":"x"} text/xml`, "!contentType must be one of application/x-www-form-urlencoded, text/plain"},
		{`raw {"requestBody":{"$harborBytes":"/wD+"}}`, "PUT /upload \xff\x00\xfe"},
		{`raw {}`, "!requestBody is required"},
		{`PUT /upload {"body":{"a":1}}`, "!give it as a string or bytes"},
	})
}

func TestFieldLimits(t *testing.T) {
	s := openUpstream(t, loadCatalog(t, shopSpec), "http://127.0.0.1")
	for _, over := range []int{0, 1} {
		for _, call := range []string{
			`form {"tags":[` + strings.Repeat("1,", maxFields-1+over) + `1]}`,
			`GET /search {"params":{"` + strings.Repeat("n", maxNameBytes+over) + `":[1,2]}}`,
			`POST /upload {"body":{"` + strings.Repeat("n", maxNameBytes+over) + `":[1,2]}}`,
		} {
			if _, err := prepareCall(t, s, call); (err != nil) != (over == 1) {
				t.Errorf("%.30s, %d over the limit: %v", call, over, err)
			}
		}
	}
}

func TestBodyUsesDeclaredContentType(t *testing.T) {
	u := startFakeUpstream(t, nil)
	s := openUpstream(t, loadCatalog(t, shopSpec), u.URL)
	for call, expected := range map[string]string{
		`patch {"id":1,"name":null}`:                                          "application/merge-patch+json",
		`PATCH /items/1 {"body":{"name":"a"}}`:                                "application/merge-patch+json",
		`PATCH /items/1 {"body":{},"headers":{"content-type":"text/x+json"}}`: "text/x+json",
		`POST /form {"body":{"a":"b"}}`:                                       "application/x-www-form-urlencoded",
		`raw {"requestBody":{"$harborBytes":"AA=="}} image/png`:               "image/png",
		`any {"a":1}`:                "application/json",
		`GET /search {"body":[1]}`:   "application/json",
		`GET /search {"body":"odd"}`: "text/plain; charset=utf-8",
		`remove {"id":1}`:            "",
	} {
		mustSend(t, s, call)
		if actual := u.getLastRequest().Header.Get("Content-Type"); actual != expected {
			t.Errorf("%s: actual %q, expected %q", call, actual, expected)
		}
	}
}

func TestSwaggerListsAreCommaSeparated(t *testing.T) {
	u := startFakeUpstream(t, nil)
	s := openUpstream(t, loadCatalog(t, `swagger: "2.0"
paths: {/x: {get: {operationId: op, parameters: [
  {name: tags, in: query, type: array, items: {type: string}}]}}}`), u.URL)
	assertRequests(t, s, u, [][2]string{{`op {"tags":["a","b"]}`, "GET /x?tags=a,b"},
		{`GET /x?tags=a&tags=b`, "GET /x?tags=a,b"}})
}

func TestMultipart(t *testing.T) {
	u := startFakeUpstream(t, nil)
	s := openUpstream(t, loadCatalog(t, shopSpec), u.URL)
	const call = `upload {"file":{"$harborBytes":"/wA="},` +
		`"more":["text",{"$harborBytes":"aGk=","name":"a\"\r\n.png","type":"image/png"}],"size":2,"meta":{"k":1}}`
	mustSend(t, s, call)
	_, params, _ := mime.ParseMediaType(u.getLastRequest().Header.Get("Content-Type"))
	parts := multipart.NewReader(strings.NewReader(u.getLastRequest().body), params["boundary"])
	var actual []string
	for p, err := parts.NextPart(); err == nil; p, err = parts.NextPart() {
		data, _ := io.ReadAll(p)
		actual = append(actual,
			strings.Join([]string{p.FormName(), p.FileName(), p.Header.Get("Content-Type"), string(data)}, "|"))
	}
	expected := []string{
		"size|||2", `meta||application/json|{"k":1}`,
		"file|file|application/octet-stream|\xff\x00", "more|more|application/octet-stream|text",
		"more|a%22%0D%0A.png|image/png|hi",
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Error(diff)
	}

	again, _ := prepareCall(t, s, call)
	if !bytes.Equal(again.Body, []byte(u.getLastRequest().body)) {
		t.Error("the same call gave other bytes, so an approval of it would not hold")
	}
	values, err := again.Values()
	decoded := map[string]any{"size": int64(2), "meta": map[string]any{"k": int64(1)}, "file": []byte{0xff, 0},
		"more": []any{[]byte("text"), []byte("hi")}}
	if diff := cmp.Diff(decoded, values.Args); diff != "" || err != nil {
		t.Error(err, diff)
	}
}
