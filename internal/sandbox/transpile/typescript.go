package transpile

import (
	"errors"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/go-sourcemap/sourcemap"

	"harbor/internal/apierror"
)

// ErrSlowToParse means that parsing a script as TypeScript may be slow, so it needs a process that can be killed.
var ErrSlowToParse = errors.New("the script may be slow to parse as TypeScript")

// maxParseCost corresponds to about 100 ms of parsing in the worst case.
const maxParseCost = 1 << 20

// isSlowToParse estimates the parser's backtracking from the text, since the parser cannot be
// interrupted. It may scan to the end from every "<", and it parses twice what
// follows each "? (a) : b =>", which can nest.
func isSlowToParse(body string) bool {
	annotations := 0
	for _, after := range strings.Split(body, ")")[1:] {
		after = strings.TrimLeftFunc(after, func(r rune) bool { return r <= ' ' || r > '~' })
		if strings.HasPrefix(after, ":") || strings.HasPrefix(after, "/") {
			annotations++
		}
	}
	conditions := strings.Count(body, "?") - 2*strings.Count(body, "??")
	doublings := min(annotations, conditions, strings.Count(body, "=>"), 21)
	return int64(len(body))*int64(strings.Count(body, "<")+1)<<doublings > maxParseCost
}

// stripTypes returns body as JavaScript, and the map back to its positions.
func stripTypes(body string) (string, positionMapper, error) {
	if insertions := parenthesizeObjects(splitStatements(scanTokens(body))); len(insertions) > 0 {
		if stripped, mapToOriginal, err := transformTypeScript(editedText{body, insertions}); err == nil {
			return stripped, mapToOriginal, nil
		}
	}
	return transformTypeScript(editedText{source: body})
}

func transformTypeScript(body editedText) (string, positionMapper, error) {
	result := api.Transform("async function $script() {\n"+body.String()+"\n}", api.TransformOptions{
		Loader:         api.LoaderTS,
		Sourcemap:      api.SourceMapExternal,
		SourcesContent: api.SourcesContentExclude,
		LegalComments:  api.LegalCommentsNone,
		Charset:        api.CharsetUTF8,
		LogLevel:       api.LogLevelSilent,
	})
	if len(result.Errors) > 0 {
		return "", nil, newSyntaxError(body, result.Errors[0])
	}
	positions, err := sourcemap.Parse("", result.Map)
	if err != nil {
		return "", nil, apierror.New(apierror.ScriptSyntax, "the script could not be read as TypeScript: %w", err)
	}
	_, inside, _ := strings.Cut(strings.TrimSuffix(string(result.Code), "}\n"), "\n")
	return inside, func(line, column int) (int, int) {
		_, _, line, column, _ = positions.Source(line+1, column-1)
		return body.locateUTF16(max(line-1, 1), column+1)
	}, nil
}

func newSyntaxError(body editedText, message api.Message) error {
	line, column := 1, 1
	if location := message.Location; location != nil {
		line, column = body.locateByte(max(location.Line-1, 1), location.Column+1)
	}
	err := apierror.New(apierror.ScriptSyntax, "%.300s (line %d, column %d)", message.Text, line, column)
	location := message.Location
	if location != nil && strings.HasPrefix(strings.TrimSpace(location.LineText), "import") {
		return err.WithHint("Scripts have no modules; use the globals that the tool describes.")
	}
	return err
}
