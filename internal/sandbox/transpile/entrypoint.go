package transpile

import "slices"

// findEntryPoint returns the name of a declared function that is meant to run although the script
// cannot call it: the only statement, or "main". A conditional call is the script's own decision.
func findEntryPoint(body string, statements []statement) string {
	if len(statements) == 1 {
		name := statements[0].getDeclaredName()
		if statements[0].declaresFunction() || name != "" && countReferences(body, name) == 1 {
			return name
		}
	}
	const name = "main"
	isDeclared := slices.ContainsFunc(statements, func(s statement) bool { return s.getDeclaredName() == name })
	if isDeclared && !isReachable(body, statements, name) {
		return name
	}
	return ""
}

// isReachable reports whether a top-level statement refers to name, directly or through declared functions.
func isReachable(body string, statements []statement, name string) bool {
	var pending []statement
	functions := map[string][]statement{}
	for _, s := range statements {
		declared := s.getDeclaredName()
		// Beside the declaration of name, "const main = wrap(f), r = main()" holds a call.
		switch {
		case s.declaresFunction() || declared == name && !s.hasToken(","):
			functions[declared] = append(functions[declared], s)
		case declared == name:
			pending = append(pending, s[2:])
		default:
			pending = append(pending, s)
		}
	}
	for i := 0; i < len(pending); i++ {
		s := pending[i]
		for _, reference := range listReferences(body[s[0].start:s[len(s)-1].end]) {
			if reference == name {
				return true
			}
			pending = append(pending, functions[reference]...)
			delete(functions, reference)
		}
	}
	return false
}

// getDeclaredName returns the name of the function or first variable that s declares, if any.
func (s statement) getDeclaredName() string {
	if isOneOf(s.getToken(0).text, "const let var") && s.getToken(1).isWord() {
		return s.getToken(1).text
	}
	name, _ := s.getFunctionName()
	return name
}

// declaresFunction reports whether s does nothing but bind a name to a function.
func (s statement) declaresFunction() bool {
	if s.isFunctionDeclaration() {
		return true
	}
	if s.getDeclaredName() == "" || s.getToken(2).text != "=" || s.hasToken(",") {
		return false
	}
	initializer := s.skipTokens(3).trimSemicolon()
	if _, isFunction := initializer.getFunctionName(); isFunction {
		return initializer.measureThroughBracket('{') == len(initializer)
	}
	return initializer.getToken(1).text == "=>" ||
		initializer.getToken(0).text == "async" && initializer.getToken(2).text == "=>"
}

func (s statement) hasToken(text string) bool {
	return slices.ContainsFunc(s, func(t token) bool { return t.text == text })
}
