package redact

import (
	"bytes"
	"encoding/json/jsontext"
	"unicode/utf8"

	"harbor/internal/jsontree"
)

// restrictToJSONStrings keeps the spans that lie within one string of text, widened to whole escapes.
// spans is sorted by start. It is returned unchanged if text is not JSON.
func restrictToJSONStrings(text []byte, spans []span) []span {
	if !jsontext.Value(text).IsValid(jsontree.Lenient) {
		return spans
	}
	var kept []span
	offset, inString := 0, false
	for _, match := range spans {
		for offset+measureJSONUnit(text[offset:]) <= match.start {
			inString = inString != (text[offset] == '"')
			offset += measureJSONUnit(text[offset:])
		}
		end := offset
		for end < match.end && text[end] != '"' {
			end += measureJSONUnit(text[end:])
		}
		if inString && end >= match.end {
			kept = append(kept, span{offset, end})
		}
	}
	return kept
}

// measureJSONUnit returns the length of the escape or character at the start of text, a suffix of valid JSON.
func measureJSONUnit(text []byte) int {
	switch {
	case bytes.HasPrefix(text, []byte(`\u`)):
		return unicodeEscapeLength
	case text[0] == '\\':
		return len(`\n`)
	}
	_, length := utf8.DecodeRune(text)
	return length
}
