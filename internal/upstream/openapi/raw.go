package openapi

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

// This file maps the fields of an api.request call to an operation's parameters.

// addPathValues takes the values of the path's variables, in the path's order. A
// variable that is left as "{id}" takes its value from params.
func (b *builder) addPathValues(values []string, params jsontree.Value) {
	for i := range b.endpoint.segments {
		for _, param := range b.endpoint.segments[i].params {
			value, name := values[0], b.endpoint.params[param].Name
			values = values[1:]
			switch {
			case len(value) == len(name)+2 && value == "{"+name+"}":
				b.addParam(param, params.GetMember(name))
				b.pathParamNames = append(b.pathParamNames, name)
			case b.pathValues[param] != "" && b.pathValues[param] != value:
				b.problems.AddProblem("%s has two different values in the path", name)
			default:
				b.pathValues[param] = value
			}
		}
	}
}

// addParamByName adds one of params: a declared query parameter or cookie, or else a query parameter as it is.
func (b *builder) addParamByName(name string, v jsontree.Value) {
	if slices.Contains(b.pathParamNames, name) {
		return
	}
	for _, in := range [...]catalog.Location{catalog.InQuery, catalog.InCookie} {
		if i := b.findParamIndex(in, name); i >= 0 {
			b.addParam(i, v)
			return
		}
	}
	// A cookie that shares its name with another parameter has an alias, such as id_cookie.
	isAlias := func(p catalog.Param) bool { return p.In == catalog.InCookie && p.Arg == name }
	if i := slices.IndexFunc(b.endpoint.params, isAlias); i >= 0 {
		b.addParam(i, v)
		return
	}
	b.rejectOmittedValue(name, defaultStyle, v)
	defaultStyle.emitPairs(name, schema.GetAnyShape(), v,
		func(name, sep string, values ...string) { b.addQuery(defaultStyle, name, sep, values) })
}

// rejectAmbiguousParam records a problem if name, a key of a write's params, could be a query parameter or a cookie.
func (b *builder) rejectAmbiguousParam(name string, raw *rawRequest) {
	queryIndex, cookieIndex := b.findParamIndex(catalog.InQuery, name), b.findParamIndex(catalog.InCookie, name)
	if !b.endpoint.op.Write || queryIndex < 0 || cookieIndex < 0 || slices.Contains(b.pathParamNames, name) {
		return
	}
	query, cookie := &b.endpoint.params[queryIndex], &b.endpoint.params[cookieIndex]
	pairs, _ := parsePairs(raw.query) // already validated
	isInPathQuery := slices.ContainsFunc(pairs, func(p pair) bool { return p.name == name })
	if isInPathQuery || raw.params.GetMember(cookie.Arg).IsPresent() || query.Required && !cookie.Required {
		return
	}
	b.problems.AddProblem("%s is both a query parameter and a cookie: pass the query parameter in path (?%s=...), "+
		"or the cookie as params.%s", name, name, cookie.Arg)
}

// addRawHeaders adds all but Content-Type, which it returns.
func (b *builder) addRawHeaders(headers jsontree.Value) (contentType string) {
	for name, v := range headers.IterateMembers() {
		if v.GetKind() == jsontree.Null {
			b.rejectOmittedValue(name, headerStyle, v)
			continue
		}
		switch i := b.findParamIndex(catalog.InHeader, name); {
		case strings.EqualFold(name, "Content-Type") && contentType == "" &&
			httpguts.ValidHeaderFieldValue(v.GetText()):
			contentType = v.GetText()
		case strings.EqualFold(name, "Content-Type"):
			b.problems.AddProblem(
				"the header Content-Type is given twice, or has a character that is invalid in a header")
		case i >= 0:
			b.addParam(i, v)
		default:
			b.rejectOmittedValue(name, headerStyle, v)
			b.addHeader(name, headerStyle.formatValue(name, v))
		}
	}
	return contentType
}

func (b *builder) addRawBody(body jsontree.Value, contentType string) {
	if body.GetKind() <= jsontree.Null {
		return
	}
	var isDeclared bool
	b.args, isDeclared = b.plan.selectArguments(contentType)
	if !isDeclared && b.args.Media != nil && !b.args.GetBodySchema().Binary {
		b.policyProblems = append(b.policyProblems, "the content type must be one of "+formatMediaTypes(b.endpoint.op))
	}
	declared := "*/*"
	if b.args.Media != nil {
		declared = b.args.Media.Type
	}
	b.addBody(body, cmp.Or(contentType, declared), contentType != "")
}
