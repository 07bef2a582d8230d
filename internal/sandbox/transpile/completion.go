package transpile

import "slices"

// setResult is the parameter of a Program's function. It returns its argument, and records it as the
// completion value. Unlike "return" it has no effect on control flow, so it is safe in any statement.
const setResult = "$setResult"

// maxCompletionDepth bounds how often nested blocks are scanned again.
const maxCompletionDepth = 16

// findFinalExpressions returns the expression statements that can be the last of statements to run.
// It descends into blocks, if, try and switch, but not into loops.
func findFinalExpressions(statements []statement, depth int) []statement {
	statements = slices.DeleteFunc(slices.Clone(statements), statement.isFunctionDeclaration)
	var expressions []statement
	for i, s := range statements {
		if i+1 < len(statements) && !isOneOf(statements[i+1].getToken(0).text, "break case default") {
			continue
		}
		if s.isExpression() {
			expressions = append(expressions, s)
		} else {
			expressions = append(expressions, findNestedExpressions(s, depth+1)...)
		}
	}
	return expressions
}

// findNestedExpressions is findFinalExpressions for one statement, in which a leading brace opens a block.
func findNestedExpressions(s statement, depth int) []statement {
	if depth > maxCompletionDepth {
		return nil
	}
	var expressions []statement
	for s.getToken(0).text == "if" {
		consequent, rest := s.skipTokens(2).cutStatement()
		expressions = append(expressions, findNestedExpressions(consequent, depth+1)...)
		s = rest.skipTokens(1)
	}
	switch first := s.getToken(0); {
	case first.startsWith('{'):
		return append(expressions, findFinalExpressions(splitStatements(first.scanContent()), depth)...)
	case isOneOf(first.text, "try switch"):
		for i, t := range s {
			if t.startsWith('{') && s[i-1].text != "finally" {
				expressions = append(expressions, findFinalExpressions(splitStatements(t.scanContent()), depth)...)
			}
		}
	case s.isLabeled():
		return append(expressions, findNestedExpressions(s.skipTokens(2), depth+1)...)
	case s.isExpression():
		return append(expressions, s)
	}
	return expressions
}

// findCalls returns each top-level call of the function name, with the methods chained to it.
func findCalls(statements []statement, name string) []statement {
	var calls []statement
	for _, s := range statements {
		for i := 0; i < len(s); i++ {
			isCall := s[i].text == name && s.getToken(i+1).startsWith('(')
			if !isCall || i > 0 && isOneOf(s[i-1].text, "function new * .") {
				continue
			}
			end := i + 2
			for s.getToken(end).text == "." && s.getToken(end+2).startsWith('(') {
				end += 3
			}
			calls = append(calls, s[i:end])
			i = end - 1
		}
	}
	return calls
}

// wrapExpressions returns the insertions that put prefix and suffix around each of expressions.
func wrapExpressions(expressions []statement, prefix, suffix string) []insertion {
	var insertions []insertion
	for _, s := range expressions {
		s = s.trimSemicolon()
		insertions = append(insertions, insertion{s[0].start, prefix}, insertion{s[len(s)-1].end, suffix})
	}
	return insertions
}

// parenthesizeObjects returns the insertions that keep a final object literal from being parsed as a block.
func parenthesizeObjects(statements []statement) []insertion {
	isNotObject := func(s statement) bool { return !s[0].startsWith('{') }
	objects := slices.DeleteFunc(findFinalExpressions(statements, 0), isNotObject)
	return wrapExpressions(objects, ";(", ")")
}
