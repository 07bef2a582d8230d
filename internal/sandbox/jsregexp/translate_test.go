package jsregexp

import (
	"errors"
	"strings"
	"testing"
)

func TestTranslatePatternRewritesOrRejects(t *testing.T) {
	sets := Flags{Unicode: true, UnicodeSets: true}
	foldedSets := Flags{IgnoreCase: true, Unicode: true, UnicodeSets: true}
	for _, c := range []struct {
		pattern       string
		flags         Flags
		expected      string
		expectedError error
	}{
		{`[(?i:]\(?i:(?:a)(?<=a>)(?<=a>)`, Flags{}, `[(?i:]\(?i:(?:a)(?<=a>)(?<=a>)`, nil},
		{`[[a--b&&]\p{L}`, Flags{Unicode: true}, `[[a--b&&]\p{L}`, nil},
		{`[^^a-z\u{1F600}\p{L}\[&\&]`, sets, `[^^a-z\u{1F600}\p{L}\[&\x26]`, nil},
		{`\p{Lu}\P{Lu}[\p{Lu}]`, foldedSets, `[\p{Lu}][^\p{Lu}][\p{Lu}]`, nil},
		{`(?s-i:a)`, Flags{}, "", errModifiers},
		{`(?<a>1)|(?<a>2)`, Flags{}, "", errDuplicateName},
		{`[a&&b]`, sets, "", errSetOperation},
		{`[a(]`, sets, "", errUnescaped},
		{`[a!!]`, sets, "", errUnescaped},
		{strings.Repeat("(?", maxPatternBytes), Flags{}, "", errTooLong},
		{"[" + strings.Repeat(`\W`, 1<<16), foldedSets, "", errTooLong},
		{`[-a]`, sets, "", errUnescaped},
	} {
		actual, err := TranslatePattern(c.pattern, c.flags)
		if actual != c.expected || !errors.Is(err, c.expectedError) {
			t.Errorf("TranslatePattern(%.80q): actual %.80q, %v, expected %q, %v",
				c.pattern, actual, err, c.expected, c.expectedError)
		}
	}
}

func FuzzTranslate(f *testing.F) {
	f.Add(`(?<a>[^\p{L}\&-])\P{sc=Unknown}\`, true, true)
	f.Fuzz(func(t *testing.T, pattern string, ignoreCase, unicodeSets bool) {
		actual, err := TranslatePattern(pattern,
			Flags{IgnoreCase: ignoreCase, Unicode: unicodeSets, UnicodeSets: unicodeSets})
		if err != nil && len(err.Error()) > 63 {
			t.Errorf("the engine would truncate the message %q", err)
		}
		if err == nil && !unicodeSets && actual != pattern {
			t.Errorf("TranslatePattern(%q) outside Unicode mode: actual %q, expected no change", pattern, actual)
		}
	})
}
