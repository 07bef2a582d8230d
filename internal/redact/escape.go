package redact

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"html"
	"iter"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escape is one escape sequence in a text, and the bytes that it decodes to.
type escape struct {
	span
	decoded []byte
}

// escapeSet selects the escapes of one layer, by the bytes that they start with.
type escapeSet string

const (
	// commonEscapes are backslash escapes, percent escapes, character references and the line breaks within base64.
	commonEscapes escapeSet = "\\%&\r\n"
	// quotedPrintableEscapes need a layer of their own: in key=41%2F, "=41" is not an escape and "%2F" is.
	quotedPrintableEscapes escapeSet = "="
)

// findEscapes yields the escapes of text that are in set. A line break decodes to nothing.
// Each decoded slice is valid until the next one.
func findEscapes(text []byte, set escapeSet) iter.Seq[escape] {
	return func(yield func(escape) bool) {
		// One vectorized search per start byte is several times faster than bytes.IndexAny.
		var nextOffsets [len(commonEscapes)]int
		var scratch [2 * utf8.UTFMax]byte
		for offset := 0; ; {
			start := len(text)
			for i, next := range nextOffsets[:len(set)] {
				if next < offset || offset == 0 {
					next = len(text)
					if index := bytes.IndexByte(text[offset:], set[i]); index >= 0 {
						next = offset + index
					}
					nextOffsets[i] = next
				}
				start = min(start, next)
			}
			if start == len(text) {
				return
			}
			decoded, length := decodeEscape(scratch[:0], text, start)
			if length > 0 && !yield(escape{span{start, start + length}, decoded}) {
				return
			}
			offset = start + max(length, 1)
		}
	}
}

// decodeLayer writes text to buffer, decoded with the first set of escapes that it has any of.
func decodeLayer(buffer *bytes.Buffer, text []byte) (_ escapeSet, hasEscapes bool) {
	for _, set := range []escapeSet{commonEscapes, quotedPrintableEscapes} {
		if decodeEscapes(buffer, text, set) {
			return set, true
		}
	}
	return "", false
}

// decodeEscapes writes text to buffer with one layer of escapes decoded. It reports false if text has none.
func decodeEscapes(buffer *bytes.Buffer, text []byte, set escapeSet) bool {
	buffer.Reset()
	copied := 0
	for found := range findEscapes(text, set) {
		buffer.Write(text[copied:found.start])
		buffer.Write(found.decoded)
		copied = found.end
	}
	if copied > 0 {
		buffer.Write(text[copied:])
	}
	return copied > 0
}

// translateToEncodedOffsets converts spans of the output of decodeEscapes to spans of its input, text.
func translateToEncodedOffsets(spans []span, text []byte, set escapeSet) {
	if len(spans) == 0 {
		return
	}
	// A boundary is translated through the byte that it includes.
	type boundary struct {
		offset    *int
		byteIndex int
		isEnd     bool
	}
	pending := make([]boundary, 0, 2*len(spans))
	for i, match := range spans {
		pending = append(pending,
			boundary{&spans[i].start, match.start, false}, boundary{&spans[i].end, match.end - 1, true})
	}
	slices.SortFunc(pending, func(a, b boundary) int { return cmp.Compare(a.byteIndex, b.byteIndex) })
	shift := 0
	for found := range findEscapes(text, set) {
		for ; len(pending) > 0 && pending[0].byteIndex+shift < found.start+len(found.decoded); pending = pending[1:] {
			switch next := pending[0]; {
			case next.byteIndex+shift < found.start:
				*next.offset += shift
			case next.isEnd:
				*next.offset = found.end
			default:
				*next.offset = found.start
			}
		}
		shift += found.end - found.start - len(found.decoded)
	}
	for _, next := range pending {
		*next.offset += shift
	}
}

// decodeEscape appends the value of the escape at text[start] to dst. length is 0 if there is no escape.
func decodeEscape(dst, text []byte, start int) (decoded []byte, length int) {
	rest := text[start:]
	switch rest[0] {
	case '\\':
		return decodeBackslashEscape(dst, rest)
	case '%':
		return decodeHexByte(dst, rest, len("%"))
	case '&':
		return decodeCharacterReference(dst, rest)
	case '=':
		return decodeQuotedPrintable(dst, rest)
	}
	return dst, measureBase64LineBreak(text, start)
}

func decodeHexByte(dst, text []byte, prefixLength int) (decoded []byte, length int) {
	if length = prefixLength + 2; len(text) < length {
		return nil, 0
	}
	decoded, err := hex.AppendDecode(dst, text[prefixLength:length])
	if err != nil {
		return nil, 0
	}
	return decoded, length
}

// decodeQuotedPrintable decodes =XX or a soft line break.
func decodeQuotedPrintable(dst, text []byte) (decoded []byte, length int) {
	for _, lineBreak := range []string{"=\r\n", "=\n"} {
		if bytes.HasPrefix(text, []byte(lineBreak)) {
			return dst, len(lineBreak)
		}
	}
	return decodeHexByte(dst, text, len("="))
}

// decodeBackslashEscape decodes JSON's escapes, and the \xHH and \' of other languages' string literals.
func decodeBackslashEscape(dst, text []byte) (decoded []byte, length int) {
	const letters, values = `"\/'bfnrt`, "\"\\/'\b\f\n\r\t"
	if len(text) < 2 {
		return nil, 0
	}
	if index := strings.IndexByte(letters, text[1]); index >= 0 {
		return append(dst, values[index]), 2
	}
	if text[1] == 'x' {
		return decodeHexByte(dst, text, len(`\x`))
	}
	first, ok := parseUnicodeEscape(text)
	if !ok {
		return nil, 0
	}
	if utf16.IsSurrogate(first) {
		second, _ := parseUnicodeEscape(text[unicodeEscapeLength:])
		if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
			return utf8.AppendRune(dst, pair), 2 * unicodeEscapeLength
		}
	}
	return utf8.AppendRune(dst, first), unicodeEscapeLength
}

const unicodeEscapeLength = len(`\u0000`)

func parseUnicodeEscape(text []byte) (codeUnit rune, ok bool) {
	if len(text) < unicodeEscapeLength || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	var value [2]byte
	_, err := hex.Decode(value[:], text[2:unicodeEscapeLength])
	return rune(value[0])<<8 | rune(value[1]), err == nil
}

// decodeCharacterReference decodes an HTML or XML reference, such as &amp; or &#x2F;.
func decodeCharacterReference(dst, text []byte) (decoded []byte, length int) {
	const maxReferenceLength = 20
	end := 1
	for end < min(len(text), maxReferenceLength) && (isAlphanumeric(text[end]) || text[end] == '#') {
		end++
	}
	if end == len(text) || text[end] != ';' {
		return nil, 0
	}
	reference := string(text[:end+1])
	value := html.UnescapeString(reference)
	if utf8.RuneCountInString(value) != 1 {
		return nil, 0
	}
	return append(dst, value...), len(reference)
}

// measureBase64LineBreak returns the length of the line break at text[start] if it ends a line of base64, or 0.
func measureBase64LineBreak(text []byte, start int) int {
	const minLineLength = 60 // the shortest of the common widths: 60, 64 and 76
	if start < minLineLength {
		return 0
	}
	for _, c := range slices.Backward(text[start-minLineLength : start]) {
		if !isAlphanumeric(c) && c != '+' && c != '/' && c != '-' && c != '_' {
			return 0
		}
	}
	if bytes.HasPrefix(text[start:], []byte("\r\n")) {
		return 2
	}
	return 1
}

func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isLetter(c byte) bool       { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isAlphanumeric(c byte) bool { return isDigit(c) || isLetter(c) }
