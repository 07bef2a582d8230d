package openapi

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
	"harbor/internal/upstream"
)

const requestUsage = "Call api.request({method, path, params?, body?, headers?})"

// rawRequest is the argument of api.request.
type rawRequest struct {
	method, path, query string
	// origin is set if the script gave an absolute URL.
	origin                string
	segments              []string
	params, body, headers jsontree.Value
}

// RouteRequest finds the operation that matches request, and encodes request for it. Validating the values is left
// to the upstream.
func (s *Upstream) RouteRequest(request jsontree.Value) (*upstream.Request, error) {
	raw, err := parseRawRequest(request)
	if err != nil {
		return nil, err
	}
	e, captured, err := s.resolveEndpoint(&raw)
	if err != nil {
		return nil, err
	}
	b, err := s.newBuilder(e, apierror.InvalidAPIRequest)
	if err != nil {
		return nil, err
	}
	b.addPathValues(captured, raw.params)
	for name, v := range raw.params.IterateMembers() {
		b.rejectAmbiguousParam(name, &raw)
		b.addParamByName(name, v)
	}
	contentType := b.addRawHeaders(raw.headers)
	b.addRawBody(raw.body, contentType)
	encoded, err := b.buildRequest()
	if err != nil {
		return nil, err
	}
	if raw.body.HasLoneSurrogate() && !schema.IsSentAsJSON(raw.body, encoded.Header.Get("Content-Type")) {
		return nil, apierror.New(apierror.InvalidArguments, "body %s", schema.LoneSurrogateProblem)
	}
	return encoded, nil
}

// FindOperation implements upstream.Router.
func (s *Upstream) FindOperation(request jsontree.Value) *catalog.Operation {
	raw, err := parseRawRequest(request)
	if err != nil {
		return nil
	}
	if e, _, err := s.resolveEndpoint(&raw); err == nil && e.op.Path != "" {
		return e.op
	}
	return nil
}

func parseRawRequest(request jsontree.Value) (raw rawRequest, err error) {
	if request.GetKind() != jsontree.Object {
		return raw, newRequestError("the request must be an object, not %s", request.GetKind()).WithHint(requestUsage)
	}
	for key, v := range request.IterateMembers() {
		if key == "service" { // The invoker has resolved it.
			continue
		}
		switch key {
		case "method":
			raw.method = strings.ToUpper(v.GetText())
		case "path":
			raw.path = v.GetText()
		case "params":
			raw.params = v
		case "body":
			raw.body = v
		case "headers":
			raw.headers = v
		default:
			return raw, newRequestError("the request has an unknown key %q", schema.TruncateQuote(key)).
				WithHint(requestUsage)
		}
		if key != "body" && v.HasLoneSurrogate() {
			return raw, apierror.New(apierror.InvalidArguments, "%s %s", key, schema.LoneSurrogateProblem)
		}
		if (key == "params" || key == "headers") && v.GetKind() != jsontree.Object && v.GetKind() != jsontree.Null {
			return raw, newRequestError("%s must be an object, not %s", key, v.GetKind()).WithHint(requestUsage)
		}
	}
	if err := schema.CheckBlobs(request); err != nil {
		return raw, newRequestError("%v", err)
	}
	if !httpguts.ValidHeaderFieldName(raw.method) || raw.method == http.MethodConnect {
		return raw, newRequestError("the request needs a method, such as GET").WithHint(requestUsage)
	}
	if strings.Contains(raw.path, "#") {
		return raw, newRequestError(`the path may not contain "#"`).WithHint("Write it as %%23 within a value")
	}
	raw.path, raw.query, _ = strings.Cut(raw.path, "?")
	raw.origin, raw.path = cutOrigin(raw.path)
	if raw.segments, err = splitPath(raw.path); err == nil && raw.query != "" {
		raw.params, err = mergeQueryIntoParams(raw.query, raw.params)
	}
	return raw, err
}

// splitPath decodes each segment once. Only the last may be empty.
func splitPath(path string) ([]string, error) {
	rest, ok := strings.CutPrefix(path, "/")
	if !ok {
		return nil, newRequestError(`the path must begin with "/", and %q does not`, schema.TruncateQuote(path)).
			WithHint("Give the path as the spec writes it, or a whole URL on the service's origin")
	}
	if strings.Count(rest, "/") >= maxSegments {
		return nil, newRequestError("the path has more than %d segments", maxSegments)
	}
	segments := strings.Split(rest, "/")
	for i, written := range segments {
		text, err := url.PathUnescape(written)
		switch {
		case err != nil:
			return nil, newRequestError("the path segment %q has an invalid %% escape", schema.TruncateQuote(written)).
				WithHint("Pass values through encodeURIComponent")
		case text == "" && i < len(segments)-1, strings.Contains(text, `\`), !isSafeSegment(text):
			return nil, newRequestError("the path %q has an empty or dot segment, a backslash or a control character",
				schema.TruncateQuote(path))
		}
		segments[i] = text
	}
	return segments, nil
}

// isSafeSegment rejects control characters and dot segments. It also checks between escaped slashes, since some
// servers decode them before they resolve dots.
func isSafeSegment(text string) bool {
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '/' || r == '\\' }) {
		if name, _, _ := strings.Cut(part, ";"); name == "." || name == ".." {
			return false
		}
	}
	return !strings.ContainsFunc(text, unicode.IsControl)
}

// mergeQueryIntoParams puts a query string's pairs before params, a repeated name as a list.
func mergeQueryIntoParams(query string, params jsontree.Value) (jsontree.Value, error) {
	pairs, err := parsePairs(query)
	if err != nil {
		return params, newRequestError("the path's query string cannot be read: %v", err).
			WithHint("Give the values as params")
	}
	root := formNode{isObject: true}
	for _, p := range pairs {
		if params.GetMember(p.name).IsPresent() {
			return params, newRequestError("%s is both in the path's query string and in params",
				schema.TruncateQuote(p.name))
		}
		root.getOrCreateChild(p.name).addText(p.value)
	}
	for name, v := range params.IterateMembers() {
		root.getOrCreateChild(name).values = []string{v.GetRaw()}
	}
	if params, err = root.buildValue(schema.GetAnyShape()); err != nil {
		return params, newRequestError("the query cannot be read: %v", err)
	}
	return params, nil
}

// findEndpoint returns the most literal route for raw, and the values of its variables.
func (r *routeTable) findEndpoint(raw *rawRequest) (found *endpoint, values []string) {
	r.root.visitMatches(raw.segments, make([]string, 0, len(raw.segments)), func(n *trieNode, grouped []string) bool {
		for _, e := range n.endpoints {
			if e.op.Method == raw.method &&
				(found == nil || e.scoreParams(raw.params) > found.scoreParams(raw.params)) {
				if captured, ok := e.captureValues(grouped, nil); ok {
					found, values = e, captured
				}
			}
		}
		return found == nil
	})
	return found, values
}

// scoreParams ranks keys that differ only after "?" or "#": first those whose
// fixed query is given, then the plain one, then those whose required query is given.
func (e *endpoint) scoreParams(params jsontree.Value) int {
	const fixedQueryScore, plain = 2000, 1000
	if len(e.query) == 0 && !e.hasFragment {
		return plain
	}
	if len(e.query) > 0 && !slices.ContainsFunc(e.query, func(p pair) bool {
		return !params.GetMember(p.name).IsPresent() || params.GetMember(p.name).GetText() != p.value
	}) {
		return fixedQueryScore + len(e.query)
	}
	score := 0
	for _, p := range e.params {
		if given := params.GetMember(p.Name); p.Required && given.IsPresent() {
			score++
			if p.Schema.ResolveRef().GetByPointer("/enum/0").GetText() == given.GetText() {
				score++
			}
		}
	}
	return score
}
