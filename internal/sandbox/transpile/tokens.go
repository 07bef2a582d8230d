package transpile

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// token is a top-level token of a script. A pair of brackets with its content is one token.
type token struct {
	text string
	// start and end are byte offsets in the script.
	start, end int
	// isAfterLineBreak is set when a line ends before the token.
	isAfterLineBreak bool
}

func (t token) isWord() bool { return t.text != "" && isWordByte(t.text[0]) }

func (t token) startsWith(bracket byte) bool { return t.text != "" && t.text[0] == bracket }

// prefixKeywords must be followed by an operand or a statement.
const prefixKeywords = "await case const delete do else extends in instanceof let new of return throw typeof " +
	"var void yield"

// endsValue reports whether an expression can end with t.
func (t token) endsValue() bool {
	if t.isWord() {
		return !isOneOf(t.text, prefixKeywords)
	}
	return t.text == "++" || t.text == "--" || len(t.text) > 1 && strings.IndexByte("([{\"'`/", t.text[0]) >= 0
}

func isWordByte(c byte) bool {
	isLetter := c|0x20 >= 'a' && c|0x20 <= 'z'
	return isLetter || c >= '0' && c <= '9' || c == '_' || c == '$' || c == '#' || c >= utf8.RuneSelf
}

func isOneOf(word, list string) bool {
	for each := range strings.SplitSeq(list, " ") {
		if each == word {
			return true
		}
	}
	return false
}

// scanner recognizes only enough JavaScript to find statement boundaries. The engine
// validates the syntax, so on invalid text the scanner need only terminate.
type scanner struct {
	source string
	offset int
	depth  int
	// onReference, if set, gets each word at any depth that is not a property name.
	onReference func(name string)
}

func scanTokens(source string) statement { return (&scanner{source: source}).readTokens() }

// scanContent returns the tokens between the brackets of t.
func (t token) scanContent() statement {
	tokens := scanTokens(t.text[1:max(len(t.text)-1, 1)])
	for i := range tokens {
		tokens[i].start += t.start + 1
		tokens[i].end += t.start + 1
	}
	return tokens
}

// countReferences counts name among the references in source.
func countReferences(source, name string) int {
	count := 0
	s := scanner{source: source, onReference: func(reference string) {
		if reference == name {
			count++
		}
	}}
	s.readTokens()
	return count
}

// listReferences returns the words of source outside comments, strings and property names.
func listReferences(source string) []string {
	var names []string
	s := scanner{source: source, onReference: func(name string) { names = append(names, name) }}
	s.readTokens()
	return names
}

// maxDepth bounds the scanner's recursion; the engine reaches its stack limit earlier.
const maxDepth = 2000

// readTokens reads up to the closing bracket or the end. It collects only at the top level.
func (s *scanner) readTokens() []token {
	var all []token
	var previous, beforePrevious token
	for {
		t := token{isAfterLineBreak: s.skipSpace(), start: s.offset}
		if s.offset >= len(s.source) {
			return all
		}
		c := s.source[s.offset]
		s.offset++
		switch {
		case c == ')' || c == ']' || c == '}':
			if s.depth > 0 {
				return nil
			}
		case c == '(' || c == '[' || c == '{':
			s.skipBrackets()
		case c == '"' || c == '\'' || c == '`':
			s.skipQuoted(c)
		case c == '/' && startsRegExp(beforePrevious, previous):
			s.skipRegExp()
		case isWordByte(c):
			s.skipWord()
		case (c == '+' || c == '-') && s.peekByte() == c, c == '=' && s.peekByte() == '>':
			s.offset++
		}
		s.offset = min(s.offset, len(s.source))
		t.text, t.end = s.source[t.start:s.offset], s.offset
		if previous.text == "." && beforePrevious.text != "." && t.isWord() {
			t.text = "property" // never a keyword
		} else if s.onReference != nil && t.isWord() && !s.isObjectKey(previous) {
			s.onReference(t.text)
		}
		if s.depth == 0 {
			all = append(all, t)
		}
		beforePrevious, previous = previous, t
	}
}

// isObjectKey reports whether the word just read, which follows previous, is a key or a label.
func (s *scanner) isObjectKey(previous token) bool {
	isFirstInEntry := previous.text == "" || previous.text == ","
	return isFirstInEntry && strings.HasPrefix(strings.TrimLeft(s.source[s.offset:], " \t"), ":")
}

func startsRegExp(beforePrevious, previous token) bool {
	isAfterCondition := previous.startsWith('(') && isOneOf(beforePrevious.text, "if for while")
	return !previous.endsValue() || previous.startsWith('{') || isAfterCondition
}

func (s *scanner) peekByte() byte {
	if s.offset < len(s.source) {
		return s.source[s.offset]
	}
	return 0
}

func (s *scanner) skipBrackets() {
	s.depth++
	if s.depth > maxDepth {
		s.offset = len(s.source)
	}
	s.readTokens()
	s.depth--
}

func (s *scanner) skipWord() {
	for s.offset < len(s.source) && isWordByte(s.source[s.offset]) {
		r, size := utf8.DecodeRuneInString(s.source[s.offset:])
		if unicode.IsSpace(r) {
			return
		}
		s.offset += size
	}
}

func (s *scanner) skipSpace() (lineBreak bool) {
	for s.offset < len(s.source) {
		rest := s.source[s.offset:]
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case strings.HasPrefix(rest, "//"):
			comment, _, _ := strings.Cut(rest, "\n")
			size = len(comment)
		case strings.HasPrefix(rest, "/*"):
			comment, _, _ := strings.Cut(rest[2:], "*/")
			size = min(len(comment)+4, len(rest))
		case !unicode.IsSpace(r) && r != '\ufeff':
			return lineBreak
		}
		lineBreak = lineBreak || strings.ContainsAny(rest[:size], "\n\r")
		s.offset += size
	}
	return lineBreak
}

func (s *scanner) skipQuoted(quote byte) {
	for s.offset < len(s.source) {
		c := s.source[s.offset]
		s.offset++
		switch {
		case c == quote:
			return
		case c == '\\':
			s.offset++
		case c == '$' && quote == '`' && s.peekByte() == '{':
			s.offset++
			s.skipBrackets()
		}
	}
}

func (s *scanner) skipRegExp() {
	for inClass := false; s.offset < len(s.source) && s.peekByte() != '\n'; {
		c := s.source[s.offset]
		s.offset++
		switch {
		case c == '\\':
			s.offset++
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			s.skipWord()
			return
		}
	}
}
