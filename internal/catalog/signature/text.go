package signature

import (
	"encoding/json/jsontext"
	"strings"
	"unicode"

	"harbor/internal/catalog"
	"harbor/internal/jsontree"
)

// Text from a spec reaches the output only through this file.

// quoteString writes a JavaScript string on one line.
func quoteString(text string) string {
	quoted := jsontext.Value(jsontree.AppendString(nil, text))
	if strings.ContainsAny(text, "\u2028\u2029") {
		_ = quoted.Format(jsontext.EscapeForJS(true)) // It was just written, so it is valid.
	}
	return string(quoted)
}

// formatKey writes a property's name.
func formatKey(name string) string {
	if catalog.IsIdentifier(name) {
		return name
	}
	return quoteString(name)
}

// escapeComment makes text safe between "/* " and " */", on one line.
func escapeComment(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.IsSpace(r) {
			return ' '
		}
		return r
	}, text)
	return strings.ReplaceAll(text, "*/", "*∕")
}

// formatLiteral writes a scalar as JavaScript, where a long integer must be a BigInt to keep its digits.
func formatLiteral(v jsontree.Value) string {
	const maxSafe = "9007199254740991"
	if v.GetKind() == jsontree.String {
		return quoteString(v.GetText())
	}
	digits := strings.TrimPrefix(v.GetRaw(), "-")
	if v.GetKind() == jsontree.Number && !strings.ContainsAny(digits, ".eE") &&
		(len(digits) > len(maxSafe) || len(digits) == len(maxSafe) && digits > maxSafe) {
		return v.GetRaw() + "n"
	}
	return v.GetRaw()
}
