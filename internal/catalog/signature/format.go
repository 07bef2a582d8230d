package signature

import (
	"encoding/base64"
	"net/mail"
	"net/netip"
	"net/url"
	"regexp"
	"regexp/syntax"
	"strings"
	"time"
	"unicode"
)

var formatSamples = map[string]string{
	"date":         "2025-01-31",
	"date-time":    "2025-01-31T12:00:00Z",
	"time":         "12:00:00Z",
	"duration":     "P1D",
	"email":        "user@example.com",
	"idn-email":    "user@example.com",
	"hostname":     "example.com",
	"ipv4":         "192.0.2.1",
	"ipv6":         "2001:db8::1",
	"uri":          "https://example.com",
	"url":          "https://example.com",
	"iri":          "https://example.com",
	"uuid":         "123e4567-e89b-42d3-a456-426614174000",
	"byte":         "ZXhhbXBsZQ==",
	"json-pointer": "/example",
	"int32":        "1",
	"int64":        "1",
	"uint64":       "1",
	"decimal":      "1",
}

// matchesFormat detects the examples in specs that contradict their own format.
func matchesFormat(format, text string) bool {
	var err error
	switch format {
	case "date":
		_, err = time.Parse(time.DateOnly, text)
	case "date-time":
		_, err = time.Parse(time.RFC3339, text)
	case "email":
		_, err = mail.ParseAddress(text)
	case "byte":
		_, err = base64.StdEncoding.DecodeString(text)
	case "ipv4", "ipv6":
		address, _ := netip.ParseAddr(text)
		return address.IsValid() && address.Is4() == (format == "ipv4")
	case "uri":
		u, err := url.Parse(text)
		return err == nil && u.IsAbs()
	case "uuid":
		return len(text) == len(formatSamples[format]) && strings.Trim(text, "0123456789abcdefABCDEF-") == ""
	}
	return err == nil
}

const maxPatternBytes = 1000

// compilePattern returns nil for a pattern that is empty, too large or unsupported by Go, such as a lookahead.
func compilePattern(pattern string) *regexp.Regexp {
	if pattern == "" || len(pattern) > maxPatternBytes {
		return nil
	}
	if parsed, err := syntax.Parse(pattern, syntax.Perl); err != nil || estimateProgramSize(parsed) > maxStringBytes {
		return nil
	}
	compiled, _ := regexp.Compile(pattern)
	return compiled
}

// estimateProgramSize approximates the size of a compiled pattern, in which each repetition is unrolled.
func estimateProgramSize(re *syntax.Regexp) int {
	if re.Op == syntax.OpLiteral {
		return len(re.Rune)
	}
	size := 1
	for _, sub := range re.Sub {
		size += estimateProgramSize(sub)
	}
	return size * max(re.Min, re.Max, 1)
}

// generateFromPattern returns a short string that should match pattern, of at least minLength if possible.
func generateFromPattern(pattern string, minLength, itemIndex int) string {
	parsed, err := syntax.Parse(pattern[:min(len(pattern), maxPatternBytes)], syntax.Perl)
	if err != nil {
		return ""
	}
	shortest := patternGenerator{itemIndex: itemIndex}
	shortest.appendMatch(parsed)
	padded := patternGenerator{itemIndex: itemIndex, remainingLength: max(minLength, 1) - len(shortest.out)}
	padded.appendMatch(parsed)
	return string(padded.out)
}

// patternGenerator selects each alternative by itemIndex, and repeats as few times as possible.
type patternGenerator struct {
	out       []rune
	itemIndex int
	// remainingLength is how many characters the optional repeats should still add.
	remainingLength int
}

func (s *patternGenerator) appendMatch(re *syntax.Regexp) {
	if len(s.out) > maxStringBytes {
		return
	}
	switch re.Op {
	case syntax.OpLiteral:
		s.out = append(s.out, re.Rune...)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		s.out = append(s.out, 'a')
	case syntax.OpCharClass:
		s.out = append(s.out, selectClassCharacter(re.Rune, rune(s.itemIndex)))
	case syntax.OpAlternate:
		s.appendMatch(re.Sub[s.itemIndex%len(re.Sub)])
	case syntax.OpStar:
		s.appendRepetition(re.Sub[0], 0, -1)
	case syntax.OpPlus:
		s.appendRepetition(re.Sub[0], 1, -1)
	case syntax.OpQuest:
		s.appendRepetition(re.Sub[0], 0, 1)
	case syntax.OpRepeat:
		s.appendRepetition(re.Sub[0], re.Min, re.Max)
	default:
		for _, sub := range re.Sub {
			s.appendMatch(sub)
		}
	}
}

func (s *patternGenerator) appendRepetition(re *syntax.Regexp, minimum, maximum int) {
	for i := 0; i < minimum || i != maximum && s.remainingLength > 0; i++ {
		before, remaining := len(s.out), s.remainingLength
		if s.appendMatch(re); len(s.out) == before {
			return
		}
		if i >= minimum {
			s.remainingLength = remaining - (len(s.out) - before)
		}
	}
}

// selectClassCharacter returns a plain character from a class, given as pairs of bounds.
func selectClassCharacter(ranges []rune, offset rune) rune {
	for _, r := range "a1A0" {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= r && r <= ranges[i+1] {
				return min(r+offset, ranges[i+1])
			}
		}
	}
	for i := 0; i < len(ranges); i += 2 {
		if r := max(ranges[i], '!'); r <= ranges[i+1] && unicode.IsPrint(r) {
			return r
		}
	}
	return ' '
}
