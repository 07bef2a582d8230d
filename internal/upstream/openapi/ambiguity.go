package openapi

import (
	"net/http"
	"slices"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/upstream"
)

// discriminator is a query parameter or header by which a path key identifies its operation, as in "?beta=true",
// "#Action=CreateUser" and "#uploadId". An empty value matches any value.
type discriminator struct {
	pair
	isHeader bool
}

// parseDiscriminators ignores a fragment that names no parameter, such as "#add_link", because it is never sent.
func parseDiscriminators(fixed []pair, fragment string, params []catalog.Param) (discriminators []discriminator) {
	for _, p := range fixed {
		discriminators = append(discriminators, discriminator{pair: p})
	}
	named, _ := parsePairs(fragment) // a malformed pair in the spec is skipped
	for _, p := range named {
		if i := slices.IndexFunc(params, func(declared catalog.Param) bool {
			return declared.Name == p.name && (declared.In == catalog.InQuery || declared.In == catalog.InHeader)
		}); i >= 0 {
			discriminators = append(discriminators, discriminator{p, params[i].In == catalog.InHeader})
		}
	}
	return discriminators
}

// matchesDiscriminators reports whether query and header contain all of e's discriminators.
func (e *endpoint) matchesDiscriminators(query []pair, header http.Header) bool {
	for _, d := range e.discriminators {
		matchesValue := func(value string) bool { return d.value == "" || strings.EqualFold(value, d.value) }
		matchesPair := func(p pair) bool { return p.name == d.name && matchesValue(p.value) }
		if d.isHeader && !slices.ContainsFunc(header.Values(d.name), matchesValue) ||
			!d.isHeader && !slices.ContainsFunc(query, matchesPair) {
			return false
		}
	}
	return true
}

// ListAmbiguousRequests returns a copy of req for each other operation with the same method and URL, except those
// that its discriminators exclude.
func (s *Upstream) ListAmbiguousRequests(req *upstream.Request) (requests []*upstream.Request) {
	if req.Operation == nil || req.Operation == downloadOperation {
		return nil
	}
	own := s.getRoutes().byOperation[routeKey{req.Operation.Method, req.Operation.Path}]
	var alternatives []*endpoint
	for _, e := range own.leaf.endpoints {
		if e != own && e.op.Method == req.Method {
			alternatives = append(alternatives, e)
		}
	}
	if alternatives == nil {
		return nil
	}
	path, query, _ := strings.Cut(strings.TrimPrefix(req.URL, own.plan.baseURL), "?")
	pairs, _ := parsePairs(query) // escaped by the builder
	isMatch := func(e *endpoint) bool { return e.matchesDiscriminators(pairs, req.Header) }
	matchesOwn := isMatch(own)
	// A request that matches no discriminators may have them in its body, so every alternative remains.
	if matchesOwn || slices.ContainsFunc(alternatives, isMatch) {
		alternatives = slices.DeleteFunc(alternatives, func(e *endpoint) bool {
			return !isMatch(e) || matchesOwn && own.isMoreSpecificThan(e)
		})
	}
	grouped := own.groupSegments(path)
	for _, e := range alternatives {
		b, err := s.newBuilder(e, apierror.InvalidAPIRequest)
		if captured, ok := e.captureValues(grouped, nil); ok && err == nil && b.plan.baseURL == own.plan.baseURL {
			requests = append(requests, b.adoptRequest(req, captured, query))
		}
	}
	return requests
}

// isMoreSpecificThan reports whether e's discriminators are a strict superset of other's.
func (e *endpoint) isMoreSpecificThan(other *endpoint) bool {
	isMissing := func(d discriminator) bool { return !slices.Contains(e.discriminators, d) }
	return len(e.discriminators) > len(other.discriminators) && !slices.ContainsFunc(other.discriminators, isMissing)
}

// groupSegments splits a path that was built for e into one unescaped text for each of its segments.
func (e *endpoint) groupSegments(path string) []string {
	parts := strings.Split(strings.TrimPrefix(path, "/"), "/")
	grouped := make([]string, len(e.segments))
	for i := range e.segments {
		take := 1
		if e.segments[i].isMultiSegment {
			take = len(parts) - (len(e.segments) - 1 - i)
		}
		grouped[i], parts = unescapeLeniently(strings.Join(parts[:take], "/")), parts[take:]
	}
	return grouped
}

// adoptRequest loads req, which was built for another operation, so that b can decode its values.
func (b *builder) adoptRequest(req *upstream.Request, captured []string, query string) *upstream.Request {
	for i := range b.endpoint.segments {
		for _, param := range b.endpoint.segments[i].params {
			b.pathValues[param], captured = captured[0], captured[1:]
		}
	}
	b.isAlternative, b.request = true, *req
	b.query, b.fixedQueryLength = nil, 0
	pairs, _ := parsePairs(query)
	for _, p := range pairs {
		if !slices.Contains(b.endpoint.query, p) {
			b.query = appendPair(b.query, queryEscape, p.name, "", p.value)
		}
	}
	b.args, _ = b.plan.selectArguments(req.Header.Get("Content-Type"))
	b.request.Operation, b.request.Values = b.endpoint.op, b.decodeValues
	return &b.request
}
