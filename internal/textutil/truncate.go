// Package textutil truncates text on character boundaries.
package textutil

import "strings"

const ellipsis = "…"

// GetPrefix returns at most limit bytes of text, ending on a character boundary.
func GetPrefix(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:max(limit, 0)], "")
}

// TruncateText returns text in at most limit bytes, ending in an ellipsis if it was longer.
func TruncateText(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return GetPrefix(text, limit-len(ellipsis)) + ellipsis
}

// TruncateLine is TruncateText after each run of white space has become one space.
func TruncateLine(text string, limit int) string {
	var line strings.Builder
	for word := range strings.FieldsSeq(text) {
		if line.Len() > 0 {
			line.WriteByte(' ')
		}
		line.WriteString(word[:min(len(word), limit+1)])
		if line.Len() > limit {
			break
		}
	}
	return TruncateText(line.String(), limit)
}
