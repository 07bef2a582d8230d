package collation

import (
	"slices"
	"strings"
	"testing"
)

func TestCompareOrdersAscendingStrings(t *testing.T) {
	nines := strings.Repeat("9", 40)
	for _, c := range []struct {
		tag       string
		ascending []string
	}{
		{"", []string{"_", "🚀", "$", "₿", "10", "9", "a", "A", "á", "b", "中"}},
		{"", []string{"🌍", "🗿", "🤖", "🫠", "😀", "🙂", "🚀", "a"}},
		{"en-u-kn-true", []string{"0.9.1", "1.0.2", "1.1.0", "1.10.0", "2", "010", nines, "1" + nines, "a"}},
		{"en-u-kn-true", []string{"a", "a-1", "a0", "a0b", "a1", "A01", "a٢", "a10"}},
		{"en-u-kf-upper", []string{"AB", "Ab", "aB", "ab", "Áb"}},
		{"en-u-ka-shifted", []string{"$z", "ab", "a-c", "a d"}},
		{"en-u-kc-true-ks-level1", []string{"á", "A", "b"}},
	} {
		var collator Collator
		for i, a := range c.ascending {
			for _, b := range c.ascending[i+1:] {
				forward, _ := collator.CompareStrings(a, b, c.tag)
				backward, _ := collator.CompareStrings(b, a, c.tag)
				if forward != -1 || backward != 1 {
					t.Errorf("%q and %q with tag %q: actual %d and %d, expected -1 and 1", a, b, c.tag, forward,
						backward)
				}
			}
		}
	}
}

func TestCompareRejectsCharactersWithoutCollationData(t *testing.T) {
	_, err := new(Collator).CompareStrings("x\u3400", "x中", "")
	if err == nil || !strings.Contains(err.Error(), "U+3400") {
		t.Errorf("actual error %v, expected one that names U+3400", err)
	}
}

func TestHanOrderListsEveryIdeographOnce(t *testing.T) {
	for expected, actual := range slices.Sorted(slices.Values(getHanRanks())) {
		if int(actual) != expected {
			t.Fatalf("actual rank %d, expected %d", actual, expected)
		}
	}
}
