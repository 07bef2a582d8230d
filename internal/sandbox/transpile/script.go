// Package transpile converts a script, in any accepted form, to one async function,
// and maps positions in that function back to the original source.
package transpile

import (
	"cmp"
	"iter"
	"regexp"
	"strings"
)

const (
	functionPrefix = "(async function (" + setResult + ") {\n"
	functionSuffix = "\n})"
)

// Program is an expression whose value is an async function. Its parameter is a function that records a
// completion value and returns it. If the async function resolves to a function that the script has not
// called, the script's result is what calling it gives. If it resolves to one that the script has called,
// or to undefined, the result is the last completion value.
type Program struct {
	Text string
	// body is the text within the function.
	body editedText
	// resultName is the identifier that a statement of body names as the result, if any.
	resultName string
	// entryName is the function that is the result because no statement can call it, if any.
	entryName string
	// mapToOriginal maps a position in body to the text that was sent, if they differ.
	mapToOriginal positionMapper
}

type positionMapper func(line, column int) (int, int)

// ListCandidates yields the interpretations of code, most likely first; the caller stops at the first
// that compiles. A final error says why code is not valid TypeScript either. Unless isKillable
// is set, that error is ErrSlowToParse if parsing code as TypeScript may be slow.
func ListCandidates(code string, isKillable bool) iter.Seq2[*Program, error] {
	return func(yield func(*Program, error) bool) {
		body, defaultName := removeExports(removeFence(code))
		yieldJavaScript := func() bool { return yieldPrograms(yield, body, defaultName, nil) }
		hasTypeArguments := strings.Contains(body, ">(") && typeArguments.MatchString(body)
		if !hasTypeArguments && !yieldJavaScript() {
			return
		}
		if !isKillable && isSlowToParse(body) {
			yield(nil, ErrSlowToParse)
			return
		}
		stripped, mapToOriginal, err := stripTypes(body)
		if err == nil {
			yieldPrograms(yield, stripped, defaultName, mapToOriginal)
		} else if !hasTypeArguments || yieldJavaScript() {
			yield(nil, err)
		}
	}
}

// typeArguments matches TypeScript that is also valid JavaScript: "new Set<string>(a)" would be two comparisons.
var typeArguments = regexp.MustCompile(`\w<[\w.,<>| ]+>\(`)

// yieldPrograms yields body with the insertions that give its result, if it has any, then as it is.
func yieldPrograms(yield func(*Program, error) bool, body, defaultName string, mapToOriginal positionMapper) bool {
	statements := splitStatements(scanTokens(body))
	resultName := findResultName(statements, defaultName)
	var tail, entryName string
	if defaultName != "" {
		tail = "\n;return " + defaultName
	} else if entryName = findEntryPoint(body, statements); entryName != "" {
		tail = "\n;if (typeof " + entryName + ` === "function") return ` + entryName
	}
	yieldProgram := func(insertions []insertion) bool {
		edited := editedText{body, insertions}
		text := functionPrefix + edited.String() + tail + functionSuffix
		return yield(&Program{text, edited, resultName, entryName, mapToOriginal}, nil)
	}

	var insertions []insertion
	switch last := len(statements) - 1; {
	case tail == "" && last >= 0 && statements[last].isExpression():
		insertions = wrapExpressions(findCalls(statements[:last], resultName), setResult+"(", ")")
		insertions = append(insertions, insertion{statements[last][0].start, "return "})
	case resultName != "" || defaultName != "":
		insertions = wrapExpressions(findCalls(statements, cmp.Or(resultName, defaultName)), setResult+"(", ")")
	case tail == "":
		insertions = wrapExpressions(findFinalExpressions(statements, 0), setResult+"((", "))")
	}
	return (len(insertions) == 0 || yieldProgram(insertions)) && yieldProgram(nil)
}

var fencePattern = regexp.MustCompile(
	"^[\\s\ufeff]*(```+|~~~+)(?:[ \t]*[\\w-]*[ \t]*\r?\n|(?:js|javascript|ts|typescript)\\b)?")

// removeFence replaces a Markdown fence with spaces, so that no position moves.
func removeFence(code string) string {
	trimmed := strings.TrimLeft(code, " \t\r\n\ufeff")
	if !strings.HasPrefix(trimmed, "```") && !strings.HasPrefix(trimmed, "~~~") {
		return code
	}
	match := fencePattern.FindStringSubmatch(code)
	inside := code[len(match[0]):]
	if end := strings.LastIndex(inside, match[1]); end >= 0 {
		inside = inside[:end]
	}
	return strings.Map(func(r rune) rune {
		if r == '\n' {
			return r
		}
		return ' '
	}, match[0]) + inside
}

// MayCall reports whether the script mentions the function name other than to declare it and to make it
// the result, so that a pending callback could still call it.
func (p *Program) MayCall(name string) bool {
	if name == "" || name == p.entryName {
		return false
	}
	useCount := countReferences(p.body.source, name) - 1
	if name == p.resultName {
		useCount--
	}
	return useCount > 0
}

// MapPosition maps the engine's line and byte column in Text to the line and column
// in the text that was sent. Both count from 1.
func (p *Program) MapPosition(line, column int) (int, int) {
	line, column = p.body.locateByte(max(line-1, 1), column)
	if p.mapToOriginal != nil {
		return p.mapToOriginal(line, column)
	}
	return line, column
}
