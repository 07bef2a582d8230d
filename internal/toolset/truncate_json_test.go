package toolset

import (
	"encoding/json/jsontext"
	"strings"
	"testing"

	"harbor/internal/jsontree"

	"pgregory.net/rapid"
)

func TestTruncateJSONIsValidAndWithinLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		longString := rapid.Map(rapid.String(), func(s string) string { return strings.Repeat(s, 60) })
		text := jsontree.MustEncode(map[string]any{
			"error": longString.Draw(t, "error"),
			"calls": rapid.SliceOf(rapid.MapOf(rapid.String(), longString)).Draw(t, "calls"),
		})
		limit := rapid.IntRange(minJSONBytes, 8000).Draw(t, "limit")
		actual, omissions := truncateJSON(text, limit)
		if len(actual) > limit || !jsontext.Value(actual).IsValid() || (omissions != nil) != (len(text) > limit) {
			t.Fatalf("%d bytes with omissions %q: %s", len(actual), omissions, actual)
		}
	})
}
