package openapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"harbor/internal/catalog"
)

// routeTable is a trie of a service's paths.
type routeTable struct {
	root        trieNode
	byOperation map[routeKey]*endpoint
}

type routeKey struct{ method, path string }

// trieNode has its children in the order in which they are tried. Literals are in
// lower case here, so that a path's case variants are found as well.
type trieNode struct {
	literals  map[string]*trieNode
	patterns  []patternEdge
	byPattern map[string]*trieNode
	variable  *trieNode
	endpoints []*endpoint
	// isMultiSegment is set if, in some route, the variable that leads to this node may contain slashes.
	isMultiSegment bool
}

// patternEdge is a segment that mixes literals and variables.
type patternEdge struct {
	segment
	next *trieNode
}

// endpoint is an operation with its parsed path template and cached plan.
type endpoint struct {
	pathTemplate
	op     *catalog.Operation
	params []catalog.Param
	// leaf is the trie node that lists this endpoint.
	leaf *trieNode
	// acceptsAnyValues is set if no spec could declare its parameters, so policy reads them as they are sent.
	acceptsAnyValues bool

	once sync.Once
	plan *operationPlan
}

func newRouteTable(ops []*catalog.Operation) *routeTable {
	r := &routeTable{byOperation: make(map[routeKey]*endpoint, len(ops))}
	unsorted := map[*trieNode]bool{}
	for _, op := range ops {
		e := &endpoint{op: op}
		e.pathTemplate, e.params = parseTemplate(op)
		current := &r.root
		for _, s := range e.segments {
			next := current.getOrCreateChild(s)
			if len(current.patterns) > 1 {
				unsorted[current] = true
			}
			current = next
		}
		e.leaf, current.endpoints = current, append(current.endpoints, e)
		r.byOperation[routeKey{op.Method, op.Path}] = e
	}
	for n := range unsorted {
		n.sortPatterns()
	}
	return r
}

func (n *trieNode) getOrCreateChild(s segment) *trieNode {
	if s.isVariable() {
		if n.variable == nil {
			n.variable = &trieNode{}
		}
		n.variable.isMultiSegment = n.variable.isMultiSegment || s.isMultiSegment
		return n.variable
	}
	s.literals = slices.Clone(s.literals)
	for i, literal := range s.literals {
		s.literals[i] = strings.ToLower(literal)
	}
	if s.isLiteral() {
		if n.literals == nil {
			n.literals = map[string]*trieNode{}
		}
		if n.literals[s.literals[0]] == nil {
			n.literals[s.literals[0]] = &trieNode{}
		}
		return n.literals[s.literals[0]]
	}
	key := fmt.Sprintf("%q", s.literals)
	if n.byPattern[key] == nil {
		if n.byPattern == nil {
			n.byPattern = map[string]*trieNode{}
		}
		n.byPattern[key] = &trieNode{}
		n.patterns = append(n.patterns, patternEdge{s, n.byPattern[key]})
	}
	next := n.byPattern[key]
	next.isMultiSegment = next.isMultiSegment || s.isMultiSegment
	return next
}

// sortPatterns orders patterns by descending length of literal text.
func (n *trieNode) sortPatterns() {
	slices.SortStableFunc(n.patterns, func(a, b patternEdge) int {
		return cmp.Compare(len(strings.Join(b.literals, "")), len(strings.Join(a.literals, "")))
	})
}

// maxSegments bounds the search among routes with several multi-segment variables.
const maxSegments = 64

// visitMatches visits the nodes that path may end at, the most literal first, until
// visit returns false. It is given path's segments, regrouped one to a template segment.
func (n *trieNode) visitMatches(path, grouped []string, visit func(*trieNode, []string) bool) bool {
	if len(path) == 0 {
		return len(n.endpoints) == 0 || visit(n, grouped)
	}
	text := strings.ToLower(path[0])
	if next := n.literals[text]; next != nil && !next.visitMatches(path[1:], append(grouped, path[0]), visit) {
		return false
	}
	for _, p := range n.patterns {
		for end := 1; end <= len(path) && (end == 1 || p.next.isMultiSegment); end++ {
			joined := strings.Join(path[:end], segmentJoiner)
			if _, ok := p.matchText(strings.ToLower(joined), nil); ok &&
				!p.next.visitMatches(path[end:], append(grouped, joined), visit) {
				return false
			}
		}
	}
	if n.variable == nil {
		return true
	}
	for end := 1; end <= len(path) && path[end-1] != "" && (end == 1 || n.variable.isMultiSegment); end++ {
		if !n.variable.visitMatches(path[end:], append(grouped, strings.Join(path[:end], segmentJoiner)), visit) {
			return false
		}
	}
	return true
}

// segmentJoiner joins the segments that one variable matches. Unlike a slash, it cannot occur inside a segment,
// because paths with control characters are rejected.
const segmentJoiner = "\x00"

// acceptsSegments reports whether the route may take grouped, ignoring the case of its literals.
func (e *endpoint) acceptsSegments(grouped []string) bool {
	for i, text := range grouped {
		if !e.segments[i].isMultiSegment && strings.Contains(text, segmentJoiner) {
			return false
		}
	}
	return true
}

// captureValues returns the value of each variable in turn, if the route takes grouped exactly.
func (e *endpoint) captureValues(grouped, values []string) ([]string, bool) {
	ok := e.acceptsSegments(grouped)
	for i := 0; ok && i < len(grouped); i++ {
		s, first := &e.segments[i], len(values)
		values, ok = s.matchText(strings.ReplaceAll(grouped[i], segmentJoiner, "/"), values)
		for j := 0; ok && j < len(s.params); j++ {
			if s.isQuoted(j) {
				values[first+j] = strings.ReplaceAll(values[first+j], "''", "'")
			}
		}
	}
	return values, ok
}

// findShadowingEndpoint returns a more specific endpoint than e to which an upstream could route path, or nil.
func (r *routeTable) findShadowingEndpoint(e *endpoint, path []string) (found *endpoint) {
	r.root.visitMatches(path, make([]string, 0, len(path)), func(n *trieNode, grouped []string) bool {
		if slices.Contains(n.endpoints, e) {
			return !e.acceptsSegments(grouped)
		}
		for _, other := range n.endpoints {
			if other.shadowsEndpoint(e, grouped) {
				found = other
				return false
			}
		}
		return true
	})
	return found
}

// shadowsEndpoint reports whether e could receive a request meant for expected. An exact match of e's literals
// counts for any method, and a case-insensitive or pattern match only for the same method. An unanchored pattern
// never counts: "{base}...{head}" is an alias of "{basehead}".
func (e *endpoint) shadowsEndpoint(expected *endpoint, grouped []string) bool {
	_, exact := e.captureValues(grouped, nil)
	for i := range e.segments {
		if s := &e.segments[i]; !s.isLiteral() && !s.isVariable() {
			if !s.isAnchored() {
				return false
			}
			exact = false
		}
	}
	return exact || e.op.Method == expected.op.Method && e.acceptsSegments(grouped)
}
