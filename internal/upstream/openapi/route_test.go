package openapi

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"

	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/upstream"
)

const routesSpec = `
paths:
  /: {get: {operationId: root}}
  /users/admin: {get: {operationId: admin}}
  /users/{id}: {get: {operationId: user}, delete: {operationId: ban}}
  /teams/: {get: {operationId: teams}}
  /files/{id}#add_link: {put: {operationId: link}}
  /files/{id}: {put: {operationId: file}}
  /responses?beta=true: {post: {operationId: beta}}
  /responses: {post: {operationId: respond}}
  /find?q={term}: {get: {operationId: find, parameters: [{name: term, in: path}]}}
  /Calls/{Sid}.json: {get: {operationId: call}}
  /Calls/{Sid}: {get: {operationId: bare}}
  /compare/{base}...{head}: {get: {operationId: compare}}
  /compare/{both}: {get: {operationId: both}}
  /branches/{name}: {get: {operationId: branch, parameters: [&multi {name: name, in: path, x-multi-segment: true}]}}
  /branches/{name}/protection: {get: {operationId: protection, parameters: [*multi]}}
  /keyed:
    post:
      operationId: keyed
      parameters: [{name: key, in: query, required: true}, {name: filter, in: query, schema: {type: object}},
        {name: X-Tenant, in: header, required: true}]
`

func TestPathsAreEscapedAndValidated(t *testing.T) {
	u := startFakeUpstream(t, nil)
	assertRequests(t, openUpstream(t, loadCatalog(t, routesSpec), u.URL+"/v2"), u, [][2]string{
		{`user {"id":"a/b?c#d"}`, "GET /v2/users/a%2Fb%3Fc%23d"},
		{`user {"id":"%2e%2e"}`, "GET /v2/users/%252e%252e"},
		{`user {"id":".."}`, `!".." segment`},
		{`user {"id":"a/../b"}`, `!".." segment`},
		{`user {"id":""}`, "!id may not be empty"},
		{`user {}`, "!id is required"},
		{`user {"id":"admin"}`, "!belongs to a more specific GET operation"},
		{`user {"id":"ADMIN"}`, "!belongs to a more specific GET operation"},
		{`ban {"id":"admin"}`, "!belongs to a more specific GET operation"},
		{`bare {"Sid":"CA1.json"}`, "!belongs to a more specific GET operation"},
		{`call {"Sid":"CA1"}`, "GET /v2/Calls/CA1.json"},
		{`link {"id":"1"}`, "PUT /v2/files/1"},
		{`beta {}`, "POST /v2/responses?beta=true"},
		{`find {"term":"a&b"}`, "GET /v2/find?q=a%26b"},
		{`both {"both":"a...b"}`, "GET /v2/compare/a...b"},
		{`branch {"name":"feat/a b"}`, "GET /v2/branches/feat/a%20b"},
		{`branch {"name":"feat//a"}`, "!empty segment"},
		{`branch {"name":"a/../../x"}`, `!".." segment`},
		{`branch {"name":"a/b/protection"}`, "!belongs to a more specific GET operation"},

		{`get /users/a%2fb`, "GET /v2/users/a%2Fb"},
		{`GET /users/%2561`, "GET /v2/users/%2561"},
		{`GET /users/{id} {"params":{"id":7,"x":1}}`, "GET /v2/users/7?x=1"},
		{`GET /teams/`, "GET /v2/teams/"},
		{`GET /`, "GET /v2/"},
		{`GET https://other.example/x`, `!must begin with "/"`},
		{`GET //other.example`, "!empty or dot segment"},
		{`GET /../admin`, "!empty or dot segment"},
		{`GET /users/%2e%2E`, "!empty or dot segment"},
		{`GET /users/..%2fadmin`, "!empty or dot segment"},
		{`GET /users/a\b`, "!backslash"},
		{`GET /users/a%00b`, "!control character"},
		{`GET /users/1#x`, `!"#"`},
		{`GET /users/%zz`, "!invalid % escape"},
		{`GET /users/admin/`, "!no operation"},
		{`GET /users/a/b`, "!no operation"},
		{`GET /users/Admin`, "!belongs to a more specific GET operation"},
		{`GET /users/1 {"query":{}}`, `!unknown key "query"`},
		{`GET /users/1?a=1 {"params":{"a":2}}`, "!both"},
	})
}

func TestSuggestRoutesNamesOnlyCandidates(t *testing.T) {
	s := openUpstream(t, loadCatalog(t, routesSpec), "http://127.0.0.1")
	for text, expected := range map[string]string{
		`{"method":"GET","path":"/user/7"}`:   "GET /users/{id}",
		`{"method":"POST","path":"/files/7"}`: "PUT /files/{id}",
	} {
		request := jsontree.MustParse(text)
		if _, err := s.RouteRequest(request); !errors.Is(err, upstream.ErrUnknownRoute) {
			t.Errorf("%s: error = %v, expected ErrUnknownRoute", text, err)
		}
		if actual := s.SuggestRoutes(request, s.catalog.Operations); !strings.HasPrefix(actual,
			"Did you mean "+expected) {
			t.Errorf("%s: hint = %q, expected %s", text, actual, expected)
		}
		if actual := s.SuggestRoutes(request, s.catalog.Operations[:1]); strings.Contains(actual, expected) {
			t.Errorf("%s: hint %q names an operation that is not a candidate", text, actual)
		}
	}
}

func TestRoutesFindTheirOperation(t *testing.T) {
	s := openUpstream(t, loadCatalog(t, routesSpec), "http://127.0.0.1")
	for call, expected := range map[string]string{
		"GET /users/%61dmin":           "admin /users/admin",
		"GET /users/j%C3%B6rg":         "user /users/jörg",
		"PUT /files/1":                 "file /files/1",
		"POST /responses":              "respond /responses",
		"POST /responses?beta=true":    "beta /responses",
		"GET /Calls/a.b.json":          "call /Calls/a.b.json",
		"GET /Calls/.json":             "bare /Calls/.json",
		"GET /compare/a...b":           "compare /compare/a...b",
		"GET /branches/a/b":            "branch /branches/a/b",
		"GET /branches/a/b/protection": "protection /branches/a/b/protection",
	} {
		if req, err := prepareCall(t, s, call); err != nil {
			t.Errorf("%s: %v", call, err)
		} else if actual := req.Operation.Name + " " + req.Path; actual != expected {
			t.Errorf("%s: actual %s, expected %s", call, actual, expected)
		}
	}
}

func TestUndocumentedPaths(t *testing.T) {
	u := startFakeUpstream(t, nil)
	s := openUpstream(t, loadCatalog(t, routesSpec), u.URL+"/v2",
		func(c *config.Service) { c.API.AllowUndocumented = true })
	assertRequests(t, s, u, [][2]string{
		{`POST /new/a%2Fb?x=1 {"body":{"a":1}}`, `POST /v2/new/a%2Fb?x=1 {"a":1}`},
		{`GET /new/../../x`, "!dot segment"},
		{`GET /USERS/admin`, "!belongs to a more specific GET operation"},
		{`GET /users/admin/`, "!no operation"},
	})
	if req, _ := prepareCall(t, s, "DELETE /new"); req.Operation != nil || !req.Write || !req.Destructive {
		t.Errorf("actual %+v", req)
	}
}

func TestReservedNamesAreRejected(t *testing.T) {
	u := startFakeUpstream(t, nil)
	s := openUpstream(t, loadCatalog(t,
		routesSpec+"  /form: {post: {requestBody: {content: {application/x-www-form-urlencoded: {}}}}}"), u.URL,
		withCredential(`{"type":"api-key","in":"query","name":"key","value":"s3cret-value"}`),
		func(c *config.Service) {
			c.API.Headers = map[string]string{"X-Tenant": "ours"}
			c.Idempotency.Type = "in-memory"
		})
	cases := [][2]string{
		{`keyed {}`, "POST /keyed?key=s3cret-value"},
		{`keyed {"key":"mine"}`, "!key is unknown"},
		{`keyed {"filter":{"key":"mine"}}`, "!may not set the query parameter key"},
		{`POST /keyed?%6Bey=mine`, "!may not set the query parameter key"},
		{`POST /keyed {"params":{"KEY":{"a":1}}}`, "!may not set the query parameter"},
		{`POST /keyed?_method=DELETE`, "!may not set the query parameter _method"},
		{`POST /form {"body":{"_method":"DELETE"}}`, "!overrides the method"},
		{`POST /form {"body":"_method=DELETE&a=1&a[b]=2",` +
			`"headers":{"Content-Type":"application/x-www-form-urlencoded"}}`, "!overrides the method"},
		{`POST /form {"body":"a=%zz&%5Fmethod=DELETE"}`, "!overrides the method"},
		{`POST /keyed {"headers":{"X-A":"1","x-a":"2"}}`, "!given twice"},
	}
	for _, name := range []string{"Authorization", "cookie", "Host", "Transfer-Encoding", "X-HTTP-Method-Override",
		"X_HTTP_Method_Override",
		"X-Correlation-ID", "X-MCP-Tool", "traceparent", "X-Forwarded-For", "x-tenant", "Idempotency-Key"} {
		cases = append(cases, [2]string{`POST /keyed {"headers":{"` + name + `":"x"}}`,
			"!may not set the header " + name})
	}
	assertRequests(t, s, u, cases)
	if actual := u.getLastRequest().Header.Get("X-Tenant"); actual != "ours" {
		t.Errorf("X-Tenant is %q", actual)
	}
	if req, _ := prepareCall(t, s, "keyed {}"); strings.Contains(req.URL, "s3cret") || len(req.Header) != 0 {
		t.Errorf("the prepared request shows the config's secrets: %+v", req)
	}
	if params := s.catalog.GetOperation("keyed").Params; len(params) != 1 {
		t.Errorf("the signature still offers %+v", params)
	}
}

func FuzzRoute(f *testing.F) {
	s := openUpstream(f, loadCatalog(f, routesSpec), "http://127.0.0.1/v2",
		func(c *config.Service) { c.API.AllowUndocumented = true })
	for _, seed := range []string{"/users/%61dmin", "/branches/a/%2e%2e/b", "/compare/a...b?x[y]=1&x=2", "//h",
		"/Calls/İ.json", "/users/{id}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		req, err := s.RouteRequest(
			jsontree.MustParse(`{"method":"GET","path":` + string(jsontree.AppendString(nil, path)) + `}`))
		if err != nil {
			return
		}
		u, err := url.Parse(req.URL)
		if err != nil || u.Host != "127.0.0.1" || u.Path != "/v2"+req.Path || u.Fragment != "" ||
			slices.Contains(strings.Split(u.Path, "/"), "..") {
			t.Fatalf("%q became %q (%v)", path, req.URL, err)
		}
		again, err := prepareCall(t, s, "GET "+strings.TrimPrefix(u.RequestURI(), "/v2"))
		if err != nil || again.Operation != req.Operation || again.Path != req.Path {
			t.Fatalf("%q became %q, which routes to %+v (%v)", path, req.URL, again, err)
		}
		_, _ = req.Values()
	})
}

func FuzzEncoding(f *testing.F) {
	s := openUpstream(f, loadCatalog(f, `
paths:
  /x/{p}:
    post:
      operationId: op
      parameters: [{name: p, in: path, schema: {type: string}}, {name: q, in: query, schema: {type: string}}]
      requestBody: {content: {application/x-www-form-urlencoded: &m {schema: {properties: {f: {type: string}}}},
        multipart/form-data: *m}}
`), "http://127.0.0.1")
	for _, seed := range []string{"a/b?c#d", "x y+z&q=1;", "%41", "é,[]", `"--`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted := string(jsontree.AppendString(nil, text))
		text = jsontree.MustParse(quoted).GetText()
		for _, media := range s.catalog.Operations[0].Bodies {
			req, err := s.PrepareRequest(s.catalog.Operations[0],
				jsontree.MustParse(`{"p":`+quoted+`,"q":`+quoted+`,"f":`+quoted+`}`), media.Type)
			if (err != nil) != (text == "" || !isSafeSegment(text)) {
				t.Fatalf("%q: %v", text, err)
			}
			if err != nil {
				return
			}
			u, err := url.Parse(req.URL)
			if err != nil || u.Path != "/x/"+text || strings.Count(u.EscapedPath(), "/") != 2 || len(u.Query()) != 1 ||
				u.Query().Get("q") != text {
				t.Fatalf("%q became %s (%v)", text, req.URL, err)
			}
			if values, err := req.Values(); err != nil || values.Args["p"] != text || values.Args["q"] != text ||
				values.Args["f"] != text {
				t.Fatalf("%q is decoded as %q (%v)", text, values.Args, err)
			}
		}
	})
}

func TestServerURLResolution(t *testing.T) {
	const paths = `
paths:
  /a: {get: {operationId: root}}
  /b:
    servers: [{url: "https://api.example/v2/path"}]
    get: {operationId: path}
    put: {operationId: own, servers: [{url: "https://{host}:443/{v}",
      variables: {host: {default: api.example}, v: {default: v3}}}]}
    post: {operationId: relative, servers: [{url: /v4}]}
    patch: {operationId: other, servers: [{url: "https://uploads.example/u"}]}
`
	const absolute = `servers: [{url: "https://api.example/v2/"}]`
	for _, c := range []struct {
		name, servers, baseURL, specURL string
		allowed                         []string
		expected                        string
	}{
		{name: "the spec's own", servers: absolute,
			expected: "https://api.example/v2/a https://api.example/v2/path/b https://api.example/v3/b " +
				"https://api.example/v4/b rejected"},
		{name: "behind a proxy", servers: absolute, baseURL: "http://proxy.example/p/v2",
			allowed: []string{"https://UPLOADS.example:443"},
			expected: "http://proxy.example/p/v2/a http://proxy.example/p/v2/path/b http://proxy.example/p/v3/b " +
				"http://proxy.example/p/v4/b https://uploads.example/u/b"},
		{name: "relative to the spec", servers: "servers: [{url: ../v2}]",
			specURL: "https://api.example/docs/spec.json",
			expected: "https://api.example/v2/a https://api.example/v2/path/b https://api.example/v3/b " +
				"https://api.example/v4/b rejected"},
		{name: "no host", servers: "servers: [{url: /v2}]", expected: "rejected rejected rejected rejected rejected"},
	} {
		o := buildOptions(t, loadCatalog(t, c.servers+paths), c.baseURL,
			func(cfg *config.Service) { cfg.API.AllowedOrigins = c.allowed })
		o.SpecURL = c.specURL
		s, err := NewUpstream(o)
		if err != nil {
			t.Fatal(err)
		}
		var actual []string
		for _, name := range []string{"root", "path", "own", "relative", "other"} {
			if req, err := prepareCall(t, s, name+" {}"); err != nil {
				actual = append(actual, "rejected")
			} else {
				actual = append(actual, req.URL)
			}
		}
		if strings.Join(actual, " ") != c.expected ||
			strings.Contains(c.expected, "rejected") != (len(s.catalog.Warnings) > 0) {
			t.Errorf("%s:\n actual   %s %q\n expected %s", c.name, actual, s.catalog.Warnings, c.expected)
		}
	}
	if base, others := ListServers(loadCatalog(t, absolute+paths), ""); base != "https://api.example/v2" ||
		!slices.Equal(others, []string{"https://uploads.example"}) {
		t.Errorf("actual %s and %s", base, others)
	}
}

func TestReloadedSpecCannotChangePinnedOrigin(t *testing.T) {
	at := func(server string) *catalog.Service {
		return loadCatalog(t, `servers: [{url: "`+server+`"}]`+routesSpec)
	}
	pinned := openUpstream(t, at("https://api.example/v1"), "").ListOrigins()
	for server, ok := range map[string]bool{"https://api.example/v2": true, "https://other.example/v1": false,
		"http://api.example/v1": false} {
		o := buildOptions(t, at(server), "")
		o.PinnedOrigins = pinned
		if _, err := NewUpstream(o); (err == nil) != ok {
			t.Errorf("%s: %v", server, err)
		}
	}
}
