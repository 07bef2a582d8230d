package jsontree

import (
	"math/big"
	"regexp"
	"testing"
)

func FuzzDecimalEqualsRational(f *testing.F) {
	for _, seed := range []string{
		"0", "-0.0", "1.10", "100", "-1.5e-7", "12.5E+1", "1.2345678901234567890123e5", "0.001e3",
	} {
		f.Add(seed)
	}
	number := regexp.MustCompile(`^-?(0|[1-9]\d{0,40})(\.\d{1,40})?([eE][-+]?\d{1,2})?$`)
	f.Fuzz(func(t *testing.T, literal string) {
		if !number.MatchString(literal) {
			t.Skip()
		}
		decimal := ParseDecimal(literal)
		text, _ := decimal.FormatPositional()
		expected, _ := new(big.Rat).SetString(literal)
		actual, ok := new(big.Rat).SetString(text)
		if !ok || actual.Cmp(expected) != 0 || decimal.IsInteger() != expected.IsInt() ||
			ParseDecimal(text) != decimal {
			t.Errorf("%s gives %+v and %q", literal, decimal, text)
		}
	})
}
