package openapi

import (
	"slices"
	"strings"

	"harbor/internal/catalog/schema"
)

// appendPath appends the escaped path, and also returns its segments unescaped.
func (b *builder) appendPath(dst []byte) ([]byte, []string) {
	e := b.endpoint
	segments := make([]string, 0, len(e.segments))
	literal := true
	for i := range e.segments {
		s := &e.segments[i]
		literal = literal && s.isLiteral()
		dst = literalEscape.appendEscaped(append(dst, '/'), s.literals[0])
		var text strings.Builder
		text.WriteString(s.literals[0])
		for j, param := range s.params {
			if i == 0 && s.isMultiSegment && s.isVariable() {
				// An Azure resource ID begins with the slash that /{scope} has already.
				b.pathValues[param] = strings.TrimPrefix(b.pathValues[param], "/")
			}
			value, escape := b.pathValues[param], b.selectPathEscaper(param)
			if s.isQuoted(j) {
				value = strings.ReplaceAll(value, "'", "''")
				if escape == segmentEscape {
					escape = quotedEscape
				}
			}
			isTrailingFilePath := s.isMultiSegment && s.isVariable() && i == len(e.segments)-1
			if value == "" && (!isTrailingFilePath || !b.allowsEmptyFilePath(segments)) {
				b.problems.AddProblem("%s may not be empty", e.params[param].Arg)
			}
			dst = escape.appendEscaped(dst, value)
			dst = literalEscape.appendEscaped(dst, s.literals[j+1])
			text.WriteString(value + s.literals[j+1])
		}
		if !s.isLiteral() && !isSafeSegment(text.String()) {
			b.problems.AddProblem(`%s may not contain a "." or ".." segment or a control character`,
				e.params[s.params[0]].Arg)
		}
		if !s.isMultiSegment || text.String() == "" {
			segments = append(segments, text.String())
			continue
		}
		parts := strings.SplitN(text.String(), "/", maxSegments+1)
		if slices.Contains(parts, "") || len(parts) > maxSegments {
			b.problems.AddProblem("%s may not have an empty segment, or more than %d", e.params[s.params[0]].Arg,
				maxSegments)
			return dst, nil
		}
		segments = append(segments, parts...)
	}
	if literal && (e.op.Path != "" || e.op == downloadOperation) {
		return dst, segments
	}
	other := b.upstream.getRoutes().findShadowingEndpoint(e, segments)
	if other != nil && (e.op.Path != "" || other.op.Method == e.op.Method) {
		// The message omits the operation's name and template, because policy may hide it from the caller.
		b.problems.AddProblem("the path /%s belongs to a more specific %s operation; call that operation instead",
			schema.TruncateQuote(strings.Join(segments, "/")), other.op.Method)
	}
	return dst, segments
}

// allowsEmptyFilePath reports whether a trailing multi-segment value may be empty, meaning the root directory. That
// requires a read whose remaining path is not another route.
func (b *builder) allowsEmptyFilePath(before []string) bool {
	return !b.endpoint.op.Write && b.upstream.getRoutes().findShadowingEndpoint(b.endpoint, before) == nil
}

// selectPathEscaper returns an escaper that preserves the delimiters of the parameter's style.
func (b *builder) selectPathEscaper(param int) *escaper {
	switch p := &b.endpoint.params[param]; {
	case p.MultiSegment:
		return segmentsEscape
	case p.Style == "matrix":
		return matrixEscape
	case p.ContentType == "" && b.args.GetParam(param).Types.HasType(schema.Array|schema.Object):
		return listEscape
	}
	return segmentEscape
}
