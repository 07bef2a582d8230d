// Package redact removes secrets from what an upstream sends, and decides what counts as a secret.
package redact

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Scope says where an occurrence of a Secret's value is redacted.
type Scope int

const (
	// ScopeByEntropy is ScopeEverywhere for a high-entropy value, and otherwise ScopeContext
	// extended to generic labels such as "password".
	ScopeByEntropy Scope = iota
	// ScopeContext is only after one of Names, or between Prefix and Suffix.
	ScopeContext
	// ScopeEverywhere is every occurrence. A value of under four bytes gets ScopeContext.
	ScopeEverywhere
)

// Secret is a value to redact, with the context that identifies it as a credential.
type Secret struct {
	Value string
	// Names are the headers, parameters, variables or flags that carry Value.
	Names []string
	// Prefix and Suffix enclose Value in its credential, such as "Bearer " and "", or "user:" and "@".
	Prefix, Suffix string
	Scope          Scope
}

// Redactor removes a set of secrets. It is safe for concurrent use, and the zero value removes nothing.
type Redactor struct {
	matchers []func() *matcher
}

// New returns a Redactor for secrets. It builds its index on first use.
func New(secrets ...Secret) Redactor {
	if len(secrets) == 0 {
		return Redactor{}
	}
	return Redactor{[]func() *matcher{sync.OnceValue(func() *matcher { return newMatcher(secrets) })}}
}

// Join returns a Redactor for the secrets of both r and other.
func (r Redactor) Join(other Redactor) Redactor {
	if len(r.matchers) == 0 {
		return other
	}
	return Redactor{append(slices.Clip(r.matchers), other.matchers...)}
}

// Redact replaces each secret in text with Marker, and reports whether there was one. It does not modify text.
// In JSON it edits only the contents of strings, so the result is valid and every other byte is unchanged.
func (r Redactor) Redact(text []byte) (result []byte, redacted bool) {
	spans := r.findSpans(text, true, 0)
	if len(spans) == 0 {
		return text, false
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	if spans = restrictToJSONStrings(text, spans); len(spans) == 0 {
		return text, false
	}
	result = make([]byte, 0, len(text)+len(Marker))
	copied := 0
	for _, match := range spans {
		if match.start >= copied { // overlapping spans share one Marker
			result = append(append(result, text[copied:match.start]...), Marker...)
		}
		copied = max(copied, match.end)
	}
	return append(result, text[copied:]...), true
}

// RedactString is Redact for a message.
func (r Redactor) RedactString(text string) string {
	result, _ := r.Redact([]byte(text))
	return string(result)
}

// RedactHeader redacts the values of header in place, and reports whether one had a secret.
func (r Redactor) RedactHeader(header http.Header) (redacted bool) {
	if len(r.matchers) == 0 {
		return false
	}
	line := make([]byte, 0, 256)
	for name, values := range header {
		for i, value := range values {
			line = append(append(append(line[:0], name...), ": "...), value...) // the name is the value's context
			if result, found := r.Redact(line); found {
				_, values[i], _ = strings.Cut(string(result), ": ")
				redacted = true
			}
		}
	}
	return redacted
}

// span is a half-open range of byte offsets.
type span struct{ start, end int }

// maxEscapeDepth is how many nested layers of escapes are decoded.
const maxEscapeDepth = 6

var decodeBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// findSpans searches text, and then text with one layer of escapes decoded. Every layer
// is searched because decoding can also split a secret, as in "100%" followed by "ab12".
func (r Redactor) findSpans(text []byte, withContextScope bool, depth int) (spans []span) {
	if len(r.matchers) == 0 {
		return nil
	}
	for _, getMatcher := range r.matchers {
		spans = getMatcher().appendMatches(spans, text, withContextScope)
	}
	if depth == maxEscapeDepth {
		return spans
	}
	buffer := decodeBuffers.Get().(*bytes.Buffer)
	defer decodeBuffers.Put(buffer)
	set, hasEscapes := decodeLayer(buffer, text)
	if !hasEscapes {
		return spans
	}
	decodedSpans := r.findSpans(buffer.Bytes(), withContextScope, depth+1)
	translateToEncodedOffsets(decodedSpans, text, set)
	return append(spans, decodedSpans...)
}
