package openapi

import (
	"net/url"
	"slices"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/upstream/openapi/spec"
)

// segment is a path template between two slashes: literals with a variable
// between each two. "{Sid}.json" has the literals "" and ".json".
type segment struct {
	literals []string
	// params holds each variable's index in the operation's parameters.
	params []int
	// isMultiSegment is set if one of its variables may hold slashes.
	isMultiSegment bool
}

func (s *segment) isLiteral() bool { return len(s.params) == 0 }

func (s *segment) isVariable() bool {
	return len(s.params) == 1 && s.literals[0] == "" && s.literals[1] == ""
}

// isAnchored reports whether the segment begins or ends with a literal.
func (s *segment) isAnchored() bool { return s.literals[0] != "" || s.literals[len(s.params)] != "" }

// isQuoted reports whether the i-th variable is an OData string literal, in which a single quote is doubled.
func (s *segment) isQuoted(i int) bool {
	return strings.HasSuffix(s.literals[i], "'") && strings.HasPrefix(s.literals[i+1], "'")
}

// matchText splits text among the variables, none of which may be empty.
func (s *segment) matchText(text string, values []string) ([]string, bool) {
	last := len(s.params)
	if last == 0 {
		return values, text == s.literals[0]
	}
	text, begins := strings.CutPrefix(text, s.literals[0])
	text, ends := strings.CutSuffix(text, s.literals[last])
	if !begins || !ends {
		return values, false
	}
	for _, literal := range s.literals[1:last] {
		if text == "" {
			return values, false
		}
		index := 1 + strings.Index(text[1:], literal)
		if index == 0 {
			return values, false
		}
		values, text = append(values, text[:index]), text[index+len(literal):]
	}
	return append(values, text), text != ""
}

// pathTemplate is a parsed path key.
type pathTemplate struct {
	segments []segment
	// query is the fixed part of a key such as "/responses?beta=true".
	query []pair
	// hasFragment is set for a key such as "/files/{id}#add_link".
	hasFragment bool
	// discriminators are the parameters by which the upstream identifies the operation.
	discriminators []discriminator
}

// parseTemplate also returns op's parameters, with those that the key puts in
// its query ("/search?q={term}") made into query parameters.
func parseTemplate(op *catalog.Operation) (t pathTemplate, params []catalog.Param) {
	params = op.Params
	key, fragment, variant := strings.Cut(op.Path, "#")
	path, query, _ := strings.Cut(key, "?")
	if before, ok := strings.CutSuffix(path, "{"); ok { // "/search{?q}"
		path, query = before, ""
	}
	t.hasFragment = variant
	for _, text := range splitTemplate(strings.TrimPrefix(path, "/")) {
		t.segments = append(t.segments, parseSegment(text, params))
	}
	fixed, _ := parsePairs(query) // a malformed pair in the spec is skipped
	for _, p := range fixed {
		if !strings.HasPrefix(p.value, "{") {
			t.query = append(t.query, p)
		} else if i := findPathParamIndex(params, strings.Trim(p.value, "{}")); i >= 0 &&
			!strings.Contains(path, p.value) {
			params = slices.Clone(params)
			params[i].Name, params[i].In, params[i].Style = p.name, catalog.InQuery, "form"
		}
	}
	t.discriminators = parseDiscriminators(t.query, fragment, params)
	return t, params
}

// splitTemplate splits path at the slashes that are outside variables such as {name=projects/*}.
func splitTemplate(path string) []string {
	var texts []string
	for text := range strings.SplitSeq(path, "/") {
		if last := len(texts) - 1; last >= 0 &&
			strings.LastIndex(texts[last], "{") > strings.LastIndex(texts[last], "}") {
			texts[last] += "/" + text
		} else {
			texts = append(texts, text)
		}
	}
	return texts
}

func parseSegment(text string, params []catalog.Param) segment {
	s := segment{literals: []string{""}}
	for {
		before, rest, _ := strings.Cut(text, "{")
		name, after, found := strings.Cut(rest, "}")
		if !found {
			s.literals[len(s.params)] += unescapeLeniently(text)
			break
		}
		text = after
		s.literals[len(s.params)] += unescapeLeniently(before)
		if i := findPathParamIndex(params, name); i >= 0 {
			s.literals, s.params = append(s.literals, ""), append(s.params, i)
		} else {
			s.literals[len(s.params)] += "{" + name + "}"
		}
	}
	s.isMultiSegment = slices.ContainsFunc(s.params, func(i int) bool { return params[i].MultiSegment })
	return s
}

func findPathParamIndex(params []catalog.Param, variable string) int {
	name, _ := spec.ParseVariable(variable)
	return slices.IndexFunc(params, func(p catalog.Param) bool {
		return p.In == catalog.InPath && (p.Name == name || p.Name == variable)
	})
}

func unescapeLeniently(literal string) string {
	if text, err := url.PathUnescape(literal); err == nil {
		return text
	}
	return literal
}
