package spec

import (
	"bytes"
	"encoding/json/jsontext"
	"iter"
	"net/url"
	"strings"

	"harbor/internal/jsontree"
)

// appendComma appends the comma that compact JSON needs before the next item, if it needs one.
func appendComma(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' || last == ':' {
		return out
	}
	return append(out, ',')
}

func appendKey(out []byte, key string) []byte {
	return append(jsontree.AppendString(appendComma(out), key), ':')
}

// span is where a string lies in a text, quotes included.
type span struct{ start, end int }

// iterateRefs finds every $ref in JSON text, far faster than a walk of the tree. A
// quote inside a string follows a backslash, so only a whole string can match.
func iterateRefs(text string) iter.Seq2[string, span] {
	const marker, space = `$ref"`, " \t\r\n"
	return func(yield func(string, span) bool) {
		for offset := 0; ; {
			found := strings.Index(text[offset:], marker)
			if found < 0 {
				return
			}
			before := text[:offset+found]
			offset += found + len(marker)
			value, isKey := strings.CutPrefix(strings.TrimLeft(text[offset:], space), ":")
			value, isString := strings.CutPrefix(strings.TrimLeft(value, space), `"`)
			if !isKey || !isString || !strings.HasSuffix(before, `"`) || strings.HasSuffix(before, `\"`) {
				continue
			}
			offset = len(text) - len(value)
			start, escaped := offset-1, false
			for ; text[offset] != '"'; offset++ {
				if text[offset] == '\\' {
					offset++
					escaped = true
				}
			}
			offset++
			ref := text[start+1 : offset-1]
			if escaped {
				unquoted, _ := jsontext.AppendUnquote(nil, text[start:offset]) // The text is valid JSON.
				ref = string(unquoted)
			}
			if !yield(ref, span{start, offset}) {
				return
			}
		}
	}
}

// appendRewritten appends JSON text with each $ref passed through rewrite. It stops once out exceeds MaxBytes,
// which parseGeneratedJSON then rejects.
func appendRewritten(out []byte, text string, rewrite func(string) string) []byte {
	done := 0
	for ref, location := range iterateRefs(text) {
		if len(out) > MaxBytes {
			return out
		}
		if changed := rewrite(ref); changed != ref {
			out = jsontree.AppendString(append(out, text[done:location.start]...), changed)
			done = location.end
		}
	}
	return append(out, text[done:]...)
}

// parseGeneratedJSON indexes JSON that this package wrote, without keeping much spare capacity alive.
func parseGeneratedJSON(out []byte) (jsontree.Value, error) {
	if len(out) > MaxBytes {
		return jsontree.Value{}, errTooLarge
	}
	if cap(out)-len(out) > len(out)/8 {
		out = bytes.Clone(out)
	}
	return jsontree.ParseJSON(out)
}

var tokenEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// escapePointerToken writes a key as it appears in a $ref.
func escapePointerToken(key string) string { return url.PathEscape(tokenEscapes.Replace(key)) }
