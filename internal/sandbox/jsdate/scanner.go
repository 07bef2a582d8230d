package jsdate

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	endToken tokenKind = iota
	numberToken
	wordToken
	spaceToken
	// symbolToken is any other character, or a comment in parentheses.
	symbolToken
)

// significantDigits is how many digits of a number count, after its leading zeros.
const significantDigits = 9

type token struct {
	kind tokenKind
	text string
	// number is the value of a numberToken.
	number int
}

func (t token) isSign() bool { return t.text == "+" || t.text == "-" }

func (t token) getSign() int {
	if t.text == "-" {
		return -1
	}
	return 1
}

// hasDigits reports whether t is a number of exactly digitCount digits.
func (t token) hasDigits(digitCount int) bool {
	return t.kind == numberToken && len(t.text) == digitCount
}

// getMilliseconds interprets a number as the digits after the decimal point of the seconds.
func (t token) getMilliseconds() int {
	milliseconds := t.number * 1000
	for range min(len(t.text), significantDigits) {
		milliseconds /= 10
	}
	return milliseconds
}

// scanner splits a date string into tokens, with one token of lookahead.
type scanner struct {
	next token
	rest string
}

func isSpace(r rune) bool { return r == '\ufeff' || r != '\u0085' && unicode.IsSpace(r) }

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

func isWordCharacter(r rune) bool { return r >= 'A' && !isSpace(r) }

// readToken returns the lookahead token and scans the one after it.
func (s *scanner) readToken() token {
	current := s.next
	first, length := utf8.DecodeRuneInString(s.rest)
	s.next = token{kind: symbolToken}
	switch {
	case s.rest == "":
		s.next.kind = endToken
	case isDigit(first):
		length = len(s.rest) - len(strings.TrimLeftFunc(s.rest, isDigit))
		s.next.kind = numberToken
		digits := strings.TrimLeft(s.rest[:length], "0")
		for _, digit := range digits[:min(len(digits), significantDigits)] {
			s.next.number = s.next.number*10 + int(digit-'0')
		}
	case isWordCharacter(first):
		length = len(s.rest) - len(strings.TrimLeftFunc(s.rest, isWordCharacter))
		s.next.kind = wordToken
	case isSpace(first):
		s.next.kind = spaceToken
	case first == '(':
		length = measureComment(s.rest)
	}
	s.next.text, s.rest = s.rest[:length], s.rest[length:]
	return current
}

// measureComment returns the length of the balanced parentheses that text starts with, or of text if they are open.
func measureComment(text string) int {
	depth := 0
	for index, character := range text {
		switch character {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 {
			return index + 1
		}
	}
	return len(text)
}

// skipToken consumes the next token if its text is expected, in either case.
func (s *scanner) skipToken(expected string) bool {
	matches := strings.EqualFold(s.next.text, expected)
	if matches {
		s.readToken()
	}
	return matches
}

// readField consumes a number of two digits between minimum and maximum.
func (s *scanner) readField(minimum, maximum int) (int, bool) {
	if !s.next.hasDigits(2) || s.next.number < minimum || s.next.number > maximum {
		return 0, false
	}
	return s.readToken().number, true
}
