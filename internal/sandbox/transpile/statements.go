package transpile

import (
	"slices"
	"strings"
)

// statement is the tokens of one statement.
type statement []token

func (s statement) getToken(i int) token {
	if i < len(s) {
		return s[i]
	}
	return token{}
}

// skipTokens returns s without its first count tokens.
func (s statement) skipTokens(count int) statement { return s[min(count, len(s)):] }

// cutStatement returns the first statement of s, and the tokens after it.
func (s statement) cutStatement() (first, rest statement) {
	length := min(max(1, s.measureStatement()), len(s))
	return s[:length], s[length:]
}

func (s statement) trimSemicolon() statement {
	if len(s) > 1 && s[len(s)-1].text == ";" {
		return s[:len(s)-1]
	}
	return s
}

func (s statement) isLabeled() bool { return s.getToken(0).isWord() && s.getToken(1).text == ":" }

func (s statement) isFunctionDeclaration() bool {
	name, _ := s.getFunctionName()
	return name != ""
}

// isExpression reports whether "return" may go before s. Braces count as an
// object when they start as one; if that is wrong, the next candidate is used.
func (s statement) isExpression() bool {
	first := s.getToken(0)
	if first.startsWith('{') {
		inside := scanTokens(first.text[1:])
		return inside.getToken(0).text == "." || isOneOf(inside.getToken(1).text, ": , }")
	}
	if name, ok := s.getFunctionName(); ok {
		return name == ""
	}
	return len(s) > 0 && !s.isLabeled() && !isOneOf(first.text, statementKeywords)
}

const statementKeywords = "; break case catch class const continue debugger do else export finally for if import let " +
	"return switch throw try var while with"

// getFunctionName returns the name, which may be empty, of the function that s starts with.
func (s statement) getFunctionName() (name string, ok bool) {
	if s.getToken(0).text == "async" {
		s = s[1:]
	}
	if s.getToken(0).text != "function" {
		return "", false
	}
	if s.getToken(1).isWord() {
		return s.getToken(1).text, true
	}
	return "", true
}

// splitStatements groups tokens into statements, leaving out empty ones.
func splitStatements(tokens statement) []statement {
	var all []statement
	for len(tokens) > 0 {
		var first statement
		if first, tokens = tokens.cutStatement(); first[0].text != ";" {
			all = append(all, first)
		}
	}
	return all
}

// measureStatement counts the tokens of the first statement, with its "else", "catch" and "finally" clauses.
// A "case" or "default" label counts as a statement.
func (s statement) measureStatement() int {
	_, isFunction := s.getFunctionName()
	switch first := s.getToken(0).text; {
	case first == "if":
		n := 2 + s.skipTokens(2).measureStatement()
		if s.getToken(n).text == "else" {
			n += 1 + s.skipTokens(n+1).measureStatement()
		}
		return n
	case first == "try":
		n := s.measureThroughBracket('{')
		for isOneOf(s.getToken(n).text, "catch finally") {
			n += s.skipTokens(n).measureThroughBracket('{')
		}
		return n
	case first == "do":
		n := 1 + s.skipTokens(1).measureStatement()
		n += s.skipTokens(n).measureThroughBracket('(')
		if s.getToken(n).text == ";" {
			n++
		}
		return n
	case isOneOf(first, "for while with switch"):
		n := s.measureThroughBracket('(')
		return n + s.skipTokens(n).measureStatement()
	case isOneOf(first, "case default"):
		if colon := slices.IndexFunc(s, func(t token) bool { return t.text == ":" }); colon >= 0 {
			return colon + 1
		}
		return len(s)
	case s.isLabeled():
		return 2 + s.skipTokens(2).measureStatement()
	case isFunction, first == "class", s.getToken(0).startsWith('{') && !isOneOf(s.getToken(1).text, "as satisfies"):
		return s.measureThroughBracket('{')
	default:
		return s.measureSimpleStatement()
	}
}

func (s statement) measureThroughBracket(bracket byte) int {
	for i, t := range s {
		if t.startsWith(bracket) {
			return i + 1
		}
	}
	return len(s)
}

// measureSimpleStatement finds the semicolon, written or implied by a line break.
func (s statement) measureSimpleStatement() int {
	for i, t := range s {
		if t.text == ";" {
			return i + 1
		}
		if i == 0 || !t.isAfterLineBreak {
			continue
		}
		startsStatement := t.isWord() && !isOneOf(t.text, "in instanceof") ||
			strings.IndexByte("{\"'!~", t.text[0]) >= 0 || isOneOf(t.text, "++ --")
		// In TypeScript, a non-null assertion or type arguments can end a statement.
		if startsStatement && s[i-1].endsValue() || t.startsWith('{') && isOneOf(s[i-1].text, "! >") {
			return i
		}
	}
	return len(s)
}
