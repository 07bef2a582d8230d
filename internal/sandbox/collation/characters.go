package collation

import (
	_ "embed"
	"fmt"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// firstRemapped is the lowest code point that remapCharacters can change: the Arabic-Indic digit zero.
const firstRemapped = 0x660

const lastPrivateUse = 0x10fffd

// The block of CJK Unified Ideographs.
const firstHan, lastHan = 0x4e00, 0x9fff

// hanOrder lists that block in radical-stroke order, as ranges of hexadecimal code points.
//
//go:embed han_order.txt
var hanOrder string

// getHanRanks returns the index in hanOrder of each ideograph, by its offset from firstHan.
var getHanRanks = sync.OnceValue(func() []uint16 {
	ranks := make([]uint16, lastHan-firstHan+1)
	var rank uint16
	for field := range strings.FieldsSeq(hanOrder) {
		var first, last int
		_, _ = fmt.Sscanf(field, "%x-%x", &first, &last) // a single code point leaves last at 0
		for r := first; r <= max(first, last); r++ {
			ranks[r-firstHan] = rank
			rank++
		}
	}
	return ranks
})

// remapCharacters corrects the order of ideographs and of recent symbols. The collator sorts both after
// all letters, by code point. An ideograph becomes the one whose code point has its rank, and a symbol
// gets as its prefix the known symbol that it follows.
func (c *Collator) remapCharacters(text string) string {
	var remapped strings.Builder
	for _, r := range text {
		switch {
		case r >= firstHan && r <= lastHan:
			r = firstHan + rune(getHanRanks()[r-firstHan])
		case unicode.IsDigit(r) && norm.NFKD.IsNormalString(string(r)):
			r = '0' + rune(getDigitValue(r)) // the digits of all scripts are equal
		case r == utf8.RuneError:
			r = lastPrivateUse // U+FFFD and unpaired surrogates sort after all letters
		case isRecentSymbolRange(r) && !c.hasCollationData(r):
			remapped.WriteRune(c.findPrecedingSymbol(r))
		}
		remapped.WriteRune(r)
	}
	return remapped.String()
}

// isRecentSymbolRange reports whether r is in a range of currency symbols or emoji that has grown
// since Unicode 6.2.
func isRecentSymbolRange(r rune) bool {
	return r >= 0x20bb && r <= 0x20cf || r >= 0x23f4 && r <= 0x23ff ||
		r >= 0x1f300 && r <= 0x1f7ff || r >= 0x1f900 && r <= 0x1faff
}

func (c *Collator) findPrecedingSymbol(r rune) rune {
	// The supplemental pictographs follow the first block of pictographs, before the emoticons.
	if r >= 0x1f900 {
		return 0x1f5ff
	}
	for !c.hasCollationData(r) {
		r--
	}
	return r
}

// hasCollationData reports whether the tables have r. The weight derived for any other code point
// takes three bytes of a sort key, of which the first has its high bit set.
func (c *Collator) hasCollationData(r rune) bool {
	c.buffer.Reset()
	key := c.full.KeyFromString(&c.buffer, string(r))
	return len(key) == 0 || key[0] < 0x80
}

// checkFirstDifference returns an error if a and b first differ in two characters outside ASCII, of which
// one has no known position. Against ASCII, the derived weight of a letter gives the right order.
func (c *Collator) checkFirstDifference(a, b string) error {
	for a != "" && b != "" {
		left, leftSize := utf8.DecodeRuneInString(a)
		right, rightSize := utf8.DecodeRuneInString(b)
		a, b = a[leftSize:], b[rightSize:]
		if unicode.ToLower(left) == unicode.ToLower(right) {
			continue
		}
		for _, r := range [...]rune{left, right} {
			if min(left, right) >= utf8.RuneSelf && !c.hasKnownPosition(r) {
				return fmt.Errorf("the character %U is not supported by localeCompare in this sandbox", r)
			}
		}
		break
	}
	return nil
}

// hasKnownPosition is also true for private-use and unassigned code points, which ICU sorts by value too.
func (c *Collator) hasKnownPosition(r rune) bool {
	return r >= firstHan && r <= lastHan || isRecentSymbolRange(r) || !unicode.IsGraphic(r) || c.hasCollationData(r)
}
