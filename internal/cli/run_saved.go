package cli

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"os"

	"harbor/internal/catalog"
	"harbor/internal/jsontree"
)

// isSavedScriptName reports whether the argument of harbor run is SERVICE/SCRIPT. A file takes precedence.
func isSavedScriptName(argument string) bool {
	if _, _, ok := catalog.SplitScriptName(argument); !ok {
		return false
	}
	info, err := os.Stat(argument)
	return err != nil || info.IsDir()
}

// formatSavedScriptCall returns the code that runs the saved script name. input is JSON, or "" for none.
func formatSavedScriptCall(name, input string) (string, error) {
	input = cmp.Or(input, "{}")
	if !jsontext.Value(input).IsValid() {
		return "", newUsageError(`--input must be JSON, such as '{"days": 30}'`)
	}
	// Unlike a literal, JSON.parse keeps large integers exact.
	return fmt.Sprintf("return await scripts.run(%s, JSON.parse(%s))",
		jsontree.MustEncode(name), jsontree.MustEncode(input)), nil
}
