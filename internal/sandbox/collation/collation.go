// Package collation compares strings as localeCompare does for English. It adds to x/text's collator,
// whose tables are those of Unicode 6.2 and whose numeric, case and punctuation options differ from ICU's.
package collation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

// Collator compares strings. Its zero value is ready to use. It is not safe for concurrent use.
type Collator struct {
	// tag is that of the last comparison; a sort uses one many times.
	tag string
	// full compares at the tag's strength, and caseless at no more than the accent level.
	full, caseless                                    *collate.Collator
	numeric, ignorePunctuation, caseLevel, upperFirst bool
	buffer                                            collate.Buffer
}

// CompareStrings returns -1, 0 or 1. The Unicode extension of the BCP 47 tag holds the options: ks, kn, ka, kc
// and kf. It returns an error if the order depends on a character that has no collation data.
func (c *Collator) CompareStrings(a, b, tag string) (int, error) {
	if c.full == nil || c.tag != tag {
		c.configureForTag(tag)
	}
	a, b = c.normalizeText(a), c.normalizeText(b)
	if err := c.checkFirstDifference(a, b); err != nil {
		return 0, err
	}
	if c.caseLevel || c.upperFirst {
		if order := cmp.Or(c.caseless.CompareString(a, b), c.compareCase(a, b)); order != 0 {
			return order, nil
		}
	}
	return c.full.CompareString(a, b), nil
}

func (c *Collator) configureForTag(tag string) {
	option := language.Make(tag).TypeForKey
	strength := cmp.Or(option("ks"), "level3")
	newCollator := func(strength string) *collate.Collator { return collate.New(language.Make("en-u-ks-" + strength)) }
	*c = Collator{
		tag:               tag,
		full:              newCollator(strength),
		numeric:           option("kn") == "true",
		ignorePunctuation: option("ka") == "shifted",
		caseLevel:         option("kc") == "true",
	}
	c.upperFirst = option("kf") == "upper" && (c.caseLevel || strength == "level3")
	if c.caseLevel || c.upperFirst {
		c.caseless = newCollator(min(strength, "level2"))
	}
}

// normalizeText rewrites text so that the plain collator gives the order that the options specify.
func (c *Collator) normalizeText(text string) string {
	if c.numeric {
		text = encodeNumbers(text)
	}
	if c.ignorePunctuation {
		text = removePunctuation(text)
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r >= firstRemapped }) {
		text = c.remapCharacters(text)
	}
	return text
}

// maxNumberDigits is the length at which ICU splits a run of digits into several numbers.
const maxNumberDigits = 254

// encodeNumbers replaces each run of digits by its length and its ASCII digits, without leading zeros.
func encodeNumbers(text string) string {
	var encoded, digits []byte
	flush := func() {
		if len(digits) > 0 {
			encoded = fmt.Appendf(encoded, "%04d%s", len(digits), digits)
			digits = digits[:0]
		}
	}
	for _, r := range text {
		if !unicode.IsDigit(r) {
			flush()
			encoded = utf8.AppendRune(encoded, r)
			continue
		}
		if string(digits) == "0" {
			digits = digits[:0]
		}
		if digits = append(digits, '0'+getDigitValue(r)); len(digits) == maxNumberDigits {
			flush()
		}
	}
	flush()
	return string(encoded)
}

// getDigitValue relies on Unicode encoding every set of decimal digits contiguously, from zero.
func getDigitValue(digit rune) byte {
	zero := digit
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return byte((digit - zero) % 10)
}

// removePunctuation removes white space and punctuation, with the combining marks that follow them.
func removePunctuation(text string) string {
	removed := false
	return strings.Map(func(r rune) rune {
		if removed = unicode.IsSpace(r) || unicode.IsPunct(r) || removed && unicode.Is(unicode.Mn, r); removed {
			return -1
		}
		return r
	}, text)
}

// compareCase orders strings of the same base letters by the first letter that differs in case.
func (c *Collator) compareCase(a, b string) int {
	order := slices.Compare(listLetterCases(a), listLetterCases(b))
	if c.upperFirst {
		return -order
	}
	return order
}

// ligatures expands the letters that collate as two but have no decomposition.
var ligatures = strings.NewReplacer("ß", "ss", "ẞ", "SS", "æ", "ae", "Æ", "AE", "œ", "oe", "Œ", "OE")

// listLetterCases returns 1 for each upper-case letter of text, and 0 for each other letter.
func listLetterCases(text string) []byte {
	var cases []byte
	for _, r := range ligatures.Replace(norm.NFKD.String(text)) {
		if unicode.IsUpper(r) {
			cases = append(cases, 1)
		} else if unicode.IsLetter(r) {
			cases = append(cases, 0)
		}
	}
	return cases
}
