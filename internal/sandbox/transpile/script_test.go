package transpile

import (
	"strings"
	"testing"
)

// FuzzListCandidates checks that every text gives candidates or an error, and that each
// position in a candidate maps to a position in the text.
func FuzzListCandidates(f *testing.F) {
	for _, seed := range []string{
		"", "```", "```js\n1\n```", "export", "export default", "export\ndefault 1",
		"{", "}", "{}", "`${`${", "'\\", "/[/", "/*",
		"if", "for await", "a:", "async", "function", "class", "x\n++\ny", "a.\nb",
		"let a: T = <T>1\na", "f<T>(", "\xff\u2028\u00a0é",
		"if (a) {b} else if", "try {a} catch {", "switch (a) {case 1: b; break; default:", "do", "f().g(); f",
		"export {f as default}", "module.exports =", "let a: T\n{a: 1} as T",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, code string) {
		candidateCount := 0
		for program, err := range ListCandidates(code, false) {
			if candidateCount++; err != nil {
				break
			}
			for line := range strings.Count(program.Text, "\n") + 2 {
				if line, column := program.MapPosition(line, len(code)/2); line < 1 || column < 1 {
					t.Fatalf("line %d, column %d", line, column)
				}
			}
		}
		if candidateCount == 0 {
			t.Error("there is neither a candidate nor an error")
		}
	})
}
