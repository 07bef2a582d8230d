package openapi

import (
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
	"harbor/internal/upstream"
)

// builder encodes one request, for both typed calls and api.request.
type builder struct {
	upstream  *Upstream
	endpoint  *endpoint
	plan      *operationPlan
	args      *schema.Args
	errorKind apierror.Kind
	problems  schema.Problems

	request upstream.Request
	// pathValues is indexed by parameter, and holds the serialized, unescaped value of each path parameter.
	pathValues []string
	// pathParamNames are the keys of api.request's params that went into the path.
	pathParamNames []string
	query          []byte
	// fixedQueryLength is the length of the prefix of query that comes from the path key.
	fixedQueryLength int
	cookies          []byte
	// fieldCount counts the pairs and parts so far.
	fieldCount int
	// policyProblems are the ambiguities that reject the request only if a policy reads its values.
	policyProblems []string
	// isAlternative is set for a request built for another operation, which may declare other parameters.
	isAlternative bool
}

func (s *Upstream) newBuilder(e *endpoint, errorKind apierror.Kind) (*builder, error) {
	plan, err := s.getPlan(e)
	if err != nil {
		return nil, err
	}
	b := &builder{upstream: s, endpoint: e, plan: plan, args: plan.args, errorKind: errorKind}
	b.pathValues = make([]string, len(e.params))
	for _, p := range e.query {
		b.query = appendPair(b.query, queryEscape, p.name, "", p.value)
		if p.value == "" { // "?acl"
			b.query = b.query[:len(b.query)-1]
		}
	}
	b.fixedQueryLength = len(b.query)
	return b, nil
}

// addParam encodes the operation's i-th parameter. A read omits null.
func (b *builder) addParam(i int, v jsontree.Value) {
	p := &b.endpoint.params[i]
	st := getParamStyle(p)
	if b.rejectOmittedValue(p.Arg, st, v) || v.GetKind() <= jsontree.Null {
		return
	}
	shape := b.args.GetParam(i)
	b.checkUnexpectedArray(p.Name, shape, v)
	switch p.In {
	case catalog.InPath:
		b.pathValues[i] = st.formatValue(p.Name, v)
		if st.hasItemWithSeparator(v) {
			b.problems.AddProblem("an item of %s contains the item separator", p.Arg)
		}
	case catalog.InHeader:
		b.addHeader(p.Name, st.formatValue(p.Name, v))
	case catalog.InCookie:
		st.emitPairs(p.Name, shape, v, func(name, sep string, values ...string) { b.addCookie(st, name, sep, values) })
	case catalog.InQueryString:
		b.addQueryString(p, v)
	default:
		st.emitPairs(p.Name, shape, v, func(name, sep string, values ...string) { b.addQuery(st, name, sep, values) })
	}
}

// checkUnexpectedArray records an array passed for a scalar. Once encoded, a one-item array looks like a scalar.
func (b *builder) checkUnexpectedArray(name string, shape *schema.Shape, v jsontree.Value) {
	if v.GetKind() == jsontree.Array && shape.Types != 0 && !shape.Types.HasType(schema.Array) {
		b.policyProblems = append(b.policyProblems,
			schema.TruncateQuote(name)+" must be "+shape.Types.String()+", not array")
	}
}

// A name is written once for each item of its list, so without these limits a
// small value could make a huge request.
const (
	maxFields    = 100_000
	maxNameBytes = 512
)

// reserveField counts a pair or part, and reports whether it is within maxFields and maxNameBytes.
func (b *builder) reserveField(name string) bool {
	if b.fieldCount++; b.fieldCount == maxFields+1 || b.fieldCount <= maxFields && len(name) > maxNameBytes {
		b.problems.AddProblem("a request may have %d query and form fields, with names of up to %d bytes", maxFields,
			maxNameBytes)
		b.fieldCount = maxFields + 1
	}
	return b.fieldCount <= maxFields
}

func (b *builder) addQuery(st style, name, sep string, values []string) {
	if !b.reserveField(name) {
		return
	}
	if b.upstream.reserved.containsName(catalog.InQuery, name) ||
		name == methodOverrideField && b.findParamIndex(catalog.InQuery, name) < 0 {
		b.problems.AddProblem("a script may not set the query parameter %s", schema.TruncateQuote(name))
	}
	if i := slices.IndexFunc(b.endpoint.query, func(p pair) bool { return p.name == name }); i >= 0 {
		if fixed := b.endpoint.query[i].value; strings.Join(values, sep) != fixed {
			b.problems.AddProblem("%s is always %q for this operation", name, fixed)
		}
		return
	}
	escape := queryEscape
	if st.allowReserved {
		escape = reservedEscape
	}
	b.query = appendPair(b.query, escape, name, sep, values...)
}

// addQueryString encodes a parameter that is the whole query string.
func (b *builder) addQueryString(p *catalog.Param, v jsontree.Value) {
	if schema.GetFormat(p.ContentType) != schema.Form || v.GetKind() != jsontree.Object {
		b.query = queryEscape.appendEscaped(b.query, getParamStyle(p).formatValue(p.Name, v))
		return
	}
	for name, member := range v.IterateMembers() {
		b.addParamByName(name, member)
	}
}

func (b *builder) addCookie(st style, name, sep string, values []string) {
	if !b.reserveField(name) {
		return
	}
	if b.upstream.reserved.containsName(catalog.InCookie, name) || !httpguts.ValidHeaderFieldName(name) {
		b.problems.AddProblem("a script may not set the cookie %q", schema.TruncateQuote(name))
	}
	value := strings.Join(values, sep)
	if st.name != "cookie" {
		value = string(cookieEscape.appendEscaped(nil, value))
	} else if strings.Contains(value, ";") || !httpguts.ValidHeaderFieldValue(value) {
		b.problems.AddProblem("the cookie %s may not contain a semicolon or a line break", schema.TruncateQuote(name))
	}
	if len(b.cookies) > 0 {
		b.cookies = append(b.cookies, "; "...)
	}
	b.cookies = append(b.cookies, name+"="+value...)
}

func (b *builder) addHeader(name, value string) {
	switch {
	case !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
		b.problems.AddProblem("the header %q has a character that is invalid in a header", schema.TruncateQuote(name))
	case b.upstream.reserved.containsName(catalog.InHeader, name):
		b.problems.AddProblem("a script may not set the header %s, which is reserved", schema.TruncateQuote(name))
	case b.request.Header.Values(name) != nil:
		b.problems.AddProblem("the header %s is given twice", schema.TruncateQuote(name))
	default:
		b.setHeader(name, strings.Trim(value, " \t"))
	}
}

func (b *builder) setHeader(name, value string) {
	if b.request.Header == nil {
		b.request.Header = http.Header{}
	}
	b.request.Header.Set(name, value)
}

// findParamIndex returns the index of a declared parameter, or -1.
func (b *builder) findParamIndex(in catalog.Location, name string) int {
	for i := range b.endpoint.params {
		p := &b.endpoint.params[i]
		if p.In == in && (p.Name == name || in == catalog.InHeader && strings.EqualFold(p.Name, name)) {
			return i
		}
	}
	return -1
}

func (b *builder) buildRequest() (*upstream.Request, error) {
	requestURL := append(make([]byte, 0, len(b.plan.baseURL)+len(b.query)+96), b.plan.baseURL...)
	requestURL, segments := b.appendPath(requestURL)
	if err := b.problems.ToError(b.errorKind); err != nil {
		return nil, err
	}
	if len(b.query) > 0 {
		requestURL = append(append(requestURL, '?'), b.query...)
	}
	if len(b.cookies) > 0 {
		b.setHeader("Cookie", string(b.cookies))
	}
	op, r := b.endpoint.op, &b.request
	r.Method, r.Write, r.Destructive = op.Method, op.Write, op.Destructive
	r.URL, r.Path = string(requestURL), "/"+strings.Join(segments, "/")
	r.Values = b.decodeValues
	if op.Path != "" || op == downloadOperation {
		r.Operation = op
	}
	return r, nil
}
