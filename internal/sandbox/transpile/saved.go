package transpile

import (
	"fmt"

	"github.com/evanw/esbuild/pkg/api"
)

// SyntaxError is a syntax error at a position of the source. Line and Column count from 1.
type SyntaxError struct {
	Message      string
	Line, Column int
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("%s (line %d, column %d)", e.Message, e.Line, e.Column)
}

// CompileJavaScript returns the Program of code without an engine, or a *SyntaxError. It rejects TypeScript, so
// line n+1 of the Program's Text is always line n of code.
func CompileJavaScript(code string) (compiled *Program, err error) {
	body, defaultName := removeExports(code)
	// The last candidate has no insertions, so its error is the one to report.
	yieldPrograms(func(program *Program, _ error) bool {
		if err = program.checkSyntax(); err == nil {
			compiled = program
		}
		return err != nil
	}, body, defaultName, nil)
	return compiled, err
}

func (p *Program) checkSyntax() error {
	result := api.Transform(p.Text, api.TransformOptions{Loader: api.LoaderJS, LogLevel: api.LogLevelSilent})
	if len(result.Errors) == 0 {
		return nil
	}
	first := result.Errors[0]
	err := &SyntaxError{Message: fmt.Sprintf("%.300s", first.Text), Line: 1, Column: 1}
	if first.Location != nil {
		err.Line, err.Column = p.MapPosition(first.Location.Line, first.Location.Column+1)
	}
	return err
}
