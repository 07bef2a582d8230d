package transpile

import "strings"

// defaultVariable holds the default export.
const defaultVariable = "$default"

// removeExports rewrites "export" and "module.exports =" in place, so that no position moves.
// defaultName is the variable or function that holds the default export, if there is one.
func removeExports(body string) (_, defaultName string) {
	if !strings.Contains(body, "export") {
		return body, ""
	}
	edited := []byte(body)
	eraseTokens := func(tokens ...token) {
		for _, t := range tokens {
			for i := t.start; i < t.end; i++ {
				if edited[i] != '\n' {
					edited[i] = ' '
				}
			}
		}
	}
	// A script that mentions "module" again has a variable of its own by that name.
	isCommonJS := countReferences(body, "module") == 1
	tokens := scanTokens(body)
	for i, t := range tokens {
		rest := tokens.skipTokens(i + 1)
		switch next := rest.getToken(0); {
		case t.text == "module" && isCommonJS && isExportsAssignment(body, tokens.skipTokens(i)):
			copy(edited[t.start:], "var "+defaultVariable+"  ")
			defaultName = defaultVariable
		case t.text == "export" && next.text == "default":
			eraseTokens(t, next)
			// A named function stays a declaration, which the rest of the script may call.
			if defaultName, _ = rest.skipTokens(1).getFunctionName(); defaultName == "" {
				copy(edited[t.start:], "var "+defaultVariable+" =")
				defaultName = defaultVariable
			}
		case t.text == "export" && next.startsWith('{') && rest.getToken(1).text != "from":
			eraseTokens(t, next)
			edited[t.start] = ';'
			specifiers := next.scanContent()
			for j, specifier := range specifiers {
				if specifiers.getToken(j+1).text == "as" && specifiers.getToken(j+2).text == "default" {
					defaultName = specifier.text
				}
			}
		case t.text == "export":
			eraseTokens(t)
		}
	}
	return string(edited), defaultName
}

// isExportsAssignment reports whether tokens start with "module.exports =" and a value that is not an
// object literal. An object of named exports does not say which function to run.
func isExportsAssignment(body string, tokens statement) bool {
	return tokens.getToken(3).text == "=" && body[tokens[0].start:tokens[2].end] == "module.exports" &&
		!tokens.getToken(4).startsWith('{')
}

// findResultName returns the identifier that statements assign to defaultVariable, return or end with, if any.
func findResultName(statements []statement, defaultName string) string {
	var expression statement
	for _, s := range statements {
		switch {
		case s.getToken(0).text == "var" && s.getToken(1).text == defaultVariable:
			expression = s.skipTokens(3)
		case defaultName == "" && s.getToken(0).text == "return":
			expression = s.skipTokens(1)
		case defaultName == "":
			expression = s
		}
	}
	if expression = expression.trimSemicolon(); len(expression) == 1 && expression[0].isWord() {
		return expression[0].text
	}
	return ""
}
