package schema

import (
	"strings"

	"harbor/internal/jsontree"
)

// LoneSurrogateProblem completes a sentence about a value that has a lone surrogate and is not sent as JSON.
const LoneSurrogateProblem = "has a lone surrogate, which UTF-8 cannot encode; " +
	"slice strings between code points, or call toWellFormed()"

// IsSentAsJSON reports whether v keeps its JSON escapes under mediaType. A string may be sent as the document itself.
func IsSentAsJSON(v jsontree.Value, mediaType string) bool {
	return v.GetKind() != jsontree.String && GetFormat(mediaType) == JSON
}

// FormatText returns a scalar as it is sent outside JSON: a number has no exponent and no trailing zeros.
func FormatText(v jsontree.Value) string {
	if v.GetKind() == jsontree.Number {
		if text, ok := jsontree.ParseDecimal(v.GetRaw()).FormatPositional(); ok {
			return text
		}
	}
	return v.GetText()
}

// formatInteger returns the plain digits of an integer that is written with a fraction or an exponent.
func formatInteger(number string) (digits string, ok bool) {
	if !strings.ContainsAny(number, ".eE") {
		return "", false
	}
	decimal := jsontree.ParseDecimal(number)
	if !decimal.IsInteger() {
		return "", false
	}
	return decimal.FormatPositional()
}

// normalizeInteger turns 5.0 into 5 for an integer parameter, since servers reject a fraction there.
func normalizeInteger(shape *Shape, v jsontree.Value) jsontree.Value {
	if v.GetKind() != jsontree.Number || !shape.Types.HasType(Integer) || shape.Types.HasType(Number) {
		return v
	}
	if digits, ok := formatInteger(v.GetRaw()); ok {
		return jsontree.MustParse(digits)
	}
	return v
}
