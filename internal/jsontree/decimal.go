package jsontree

import (
	"strconv"
	"strings"
)

// Decimal is the exact value of a JSON number: Digits × 10^Exponent. Equal numbers give equal Decimals.
type Decimal struct {
	Negative bool
	// Digits has no leading or trailing zero, and is empty for zero.
	Digits   string
	Exponent int64
}

// ParseDecimal reads a valid JSON number without rounding. An exponent beyond 32 bits is clamped.
func ParseDecimal(number string) Decimal {
	mantissa, negative := strings.CutPrefix(number, "-")
	var exponent int64
	if index := strings.IndexAny(mantissa, "eE"); index >= 0 {
		exponent, _ = strconv.ParseInt(mantissa[index+1:], 10, 32)
		mantissa = mantissa[:index]
	}
	integerPart, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(integerPart+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	if digits == "" {
		return Decimal{}
	}
	return Decimal{negative, digits, exponent + int64(len(padded)-len(digits)-len(fraction))}
}

// FormatPositional returns d without an exponent, or false if that takes more zeros than any double does.
func (d Decimal) FormatPositional() (string, bool) {
	const maxZeroCount = 324
	pointIndex := int64(len(d.Digits)) + d.Exponent
	var text string
	switch {
	case d.Digits == "":
		return "0", true
	case d.Exponent > maxZeroCount || pointIndex < -maxZeroCount:
		return "", false
	case d.IsInteger():
		text = d.Digits + strings.Repeat("0", int(d.Exponent))
	case pointIndex > 0:
		text = d.Digits[:pointIndex] + "." + d.Digits[pointIndex:]
	default:
		text = "0." + strings.Repeat("0", int(-pointIndex)) + d.Digits
	}
	if d.Negative {
		text = "-" + text
	}
	return text, true
}

// IsInteger reports whether d has no fractional part.
func (d Decimal) IsInteger() bool { return d.Exponent >= 0 }
