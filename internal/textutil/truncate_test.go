package textutil

import "testing"

func TestTruncation(t *testing.T) {
	for _, test := range []struct{ actual, expected string }{
		{GetPrefix("aé", 2), "a"},
		{GetPrefix("abc", -1), ""},
		{TruncateText("abcdef", 6), "abcdef"},
		{TruncateText("abédefg", 6), "ab…"},
		{TruncateLine(" a\n\tb ", 3), "a b"},
		{TruncateLine("a b c d e", 6), "a b…"},
	} {
		if test.actual != test.expected {
			t.Errorf("expected %q, actual %q", test.expected, test.actual)
		}
	}
}
