package redact

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"slices"
	"strings"
)

const (
	gramLength = 4
	maxStride  = 16
)

// matcher finds many patterns in one pass. It reads one 4-gram of the text in every stride bytes: each
// occurrence of a pattern covers a sampled position, with one of the pattern's first stride 4-grams.
type matcher struct {
	patterns [][]byte
	stride   int
	// buckets and grams are a chained hash table. A link is an index into grams plus one, and 0 ends a chain.
	buckets   []int32
	grams     []gram
	hashShift int

	contextPatterns []contextPattern
}

// gram is the 4-gram at offset in patterns[patternIndex].
type gram struct{ patternIndex, offset, next int32 }

// contextPattern is one variant of a Secret with ScopeContext.
type contextPattern struct {
	text   []byte
	secret Secret
}

func newMatcher(secrets []Secret) *matcher {
	m := &matcher{stride: maxStride}
	for _, secret := range secrets {
		if secret.Value == "" {
			continue
		}
		everywhere := secret.Scope == ScopeEverywhere || secret.Scope == ScopeByEntropy && hasHighEntropy(secret.Value)
		for _, variant := range listVariants(secret.Value) {
			if everywhere && len(variant) >= gramLength {
				m.addPattern(variant)
			} else if len(variant) > 0 {
				m.contextPatterns = append(m.contextPatterns, contextPattern{variant, secret})
			}
		}
		if everywhere && len(secret.Value) >= minSecretLength {
			m.addEncodedPatterns([]byte(secret.Value))
		}
	}
	m.buildIndex()
	return m
}

// listVariants returns value as it can appear in a decoded layer: decoding also alters
// any part of value that resembles an escape, and a form encodes a space as "+".
func listVariants(value string) [][]byte {
	variants := [][]byte{[]byte(value)}
	for range maxEscapeDepth {
		var decoded bytes.Buffer
		if _, hasEscapes := decodeLayer(&decoded, variants[len(variants)-1]); !hasEscapes {
			break
		}
		variants = append(variants, decoded.Bytes())
	}
	for _, variant := range variants {
		if bytes.Contains(variant, []byte(" ")) {
			variants = append(variants, bytes.ReplaceAll(variant, []byte(" "), []byte("+")))
		}
	}
	return variants
}

// addEncodedPatterns adds value in hexadecimal, and in base64 and base64url at each of the three alignments.
func (m *matcher) addEncodedPatterns(value []byte) {
	hexadecimal := hex.AppendEncode(nil, value)
	m.addPattern(hexadecimal)
	m.addPattern(bytes.ToUpper(hexadecimal))
	padded := append([]byte{0, 0}, value...)
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for alignment := range 3 {
			aligned := padded[2-alignment:]
			// The characters at either end also encode bits of the adjacent bytes.
			m.addPattern(encoding.AppendEncode(nil, aligned)[(alignment*8+5)/6 : len(aligned)*8/6])
		}
		m.addPattern(encoding.AppendEncode(nil, value))
	}
}

func (m *matcher) addPattern(pattern []byte) {
	if !slices.ContainsFunc(m.patterns, func(known []byte) bool { return bytes.Equal(known, pattern) }) {
		m.patterns = append(m.patterns, pattern)
		m.stride = min(m.stride, len(pattern)-gramLength+1)
	}
}

func (m *matcher) buildIndex() {
	gramCount := len(m.patterns) * m.stride
	hashBits := bits.Len(uint(gramCount)) + 3
	m.buckets, m.grams, m.hashShift = make([]int32, 1<<hashBits), make([]gram, 0, gramCount), 32-hashBits
	for patternIndex, pattern := range m.patterns {
		for offset := range m.stride {
			bucket := m.findBucket(pattern[offset:])
			m.grams = append(m.grams, gram{int32(patternIndex), int32(offset), *bucket})
			*bucket = int32(len(m.grams))
		}
	}
}

// findBucket returns the bucket of the 4-gram at the start of text, by Fibonacci hashing.
func (m *matcher) findBucket(text []byte) *int32 {
	return &m.buckets[binary.LittleEndian.Uint32(text)*0x9E3779B1>>m.hashShift]
}

// appendMatches appends the spans of text that are secrets.
func (m *matcher) appendMatches(spans []span, text []byte, withContextScope bool) []span {
	for offset := 0; len(m.patterns) > 0 && offset+gramLength <= len(text); offset += m.stride {
		for link := *m.findBucket(text[offset:]); link != 0; link = m.grams[link-1].next {
			candidate := m.grams[link-1]
			pattern, start := m.patterns[candidate.patternIndex], offset-int(candidate.offset)
			if match := (span{start, start + len(pattern)}); start >= 0 && bytes.HasPrefix(text[start:], pattern) &&
				!isJSONNumber(text, match) {
				spans = append(spans, match)
			}
		}
	}
	if !withContextScope {
		return spans
	}
	for _, pattern := range m.contextPatterns {
		for start := 0; ; start++ {
			index := bytes.Index(text[start:], pattern.text)
			if index < 0 {
				break
			}
			start += index
			if match := (span{start, start + len(pattern.text)}); pattern.secret.matchesContext(text, match) &&
				!isJSONNumber(text, match) {
				spans = append(spans, match)
			}
		}
	}
	return spans
}

// isJSONNumber reports whether match is within a number that is an object's member or an array's element.
// It checks only the adjacent bytes, so that it also holds for JSON within a string or an event stream.
func isJSONNumber(text []byte, match span) bool {
	const numberBytes, maxNumberLength = "0123456789.-", 64
	if len(bytes.TrimLeft(text[match.start:match.end], numberBytes)) > 0 {
		return false
	}
	before := bytes.TrimRight(text[max(0, match.start-maxNumberLength):match.start], numberBytes)
	before = bytes.TrimRight(before, " \t\r\n")
	return slices.ContainsFunc([]string{`":`, `" :`, "[", ","}, func(suffix string) bool {
		return strings.HasSuffix(string(before), suffix)
	})
}
