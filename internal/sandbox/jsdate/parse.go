// Package jsdate implements Date.parse with the results of Node.js in the UTC time zone.
// ECMAScript defines only the ISO format, and engines differ on every other string.
package jsdate

import (
	"slices"
	"strings"
	"time"
)

// maxMilliseconds is the largest magnitude of a Date's time value.
const maxMilliseconds = 8_640_000_000_000_000

// maxTextBytes bounds the time of a parse, which the sandbox cannot interrupt. A longer string is not a date.
const maxTextBytes = 64 << 10

var (
	monthPrefixes = strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")
	zoneHours     = map[string]int{
		"z": 0, "ut": 0, "utc": 0, "gmt": 0,
		"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8,
	}
	// clockLimits are the exclusive maxima of the hour, minute, second and millisecond.
	clockLimits = [4]int{24, 60, 60, 1000}
)

// zoneOffset is the offset from UTC; its sign is 0 if the string has none.
type zoneOffset struct {
	sign, hours, minutes int
	expectsMinutes       bool
}

func (z zoneOffset) isUTC() bool {
	return z.sign != 0 && z.hours == 0 && z.minutes == 0 && !z.expectsMinutes
}

type parser struct {
	scanner
	// dateFields has up to 3 numbers in the order written, and clockFields up to 4 from the hour down.
	dateFields, clockFields []int
	namedMonth              int
	// meridiem is "am", "pm" or "".
	meridiem         string
	zone             zoneOffset
	isISO, hasNumber bool
}

// ParseDate returns the Unix milliseconds of text, or false where Date.parse returns NaN.
func ParseDate(text string) (int64, bool) {
	if len(text) > maxTextBytes {
		return 0, false
	}
	p := parser{scanner: scanner{rest: text}, dateFields: make([]int, 0, 3), clockFields: make([]int, 0, 4)}
	p.readToken()
	if !p.parseISOPrefix() {
		return 0, false
	}
	p.hasNumber = len(p.dateFields) > 0
	for p.next.kind != endToken {
		if !p.parseLegacyToken(p.readToken()) {
			return 0, false
		}
	}
	return p.computeMilliseconds()
}

// parseISOPrefix consumes as much of the ISO format as matches. It returns false if the string cannot be a date.
func (p *parser) parseISOPrefix() bool {
	switch {
	case p.next.isSign():
		sign := p.readToken().getSign()
		if !p.next.hasDigits(6) {
			return true
		}
		year := p.readToken().number
		if sign < 0 && year == 0 {
			return true
		}
		p.dateFields = append(p.dateFields, sign*year)
	case p.next.hasDigits(4):
		p.dateFields = append(p.dateFields, p.readToken().number)
	default:
		return true
	}
	for _, maximum := range [...]int{12, 31} {
		if !p.skipToken("-") {
			break
		}
		field, ok := p.readField(1, maximum)
		if !ok {
			return true
		}
		p.dateFields = append(p.dateFields, field)
	}
	if p.skipToken("T") && (!p.parseISOClock() || !p.parseISOZone() || p.next.kind != endToken) {
		return false
	}
	p.isISO = p.next.kind == endToken
	return true
}

func (p *parser) parseISOClock() bool {
	for _, maximum := range [...]int{24, 59, 59} {
		if len(p.clockFields) > 0 && !p.skipToken(":") {
			return len(p.clockFields) == 2
		}
		field, ok := p.readField(0, maximum)
		if !ok {
			return false
		}
		p.clockFields = append(p.clockFields, field)
	}
	if !p.skipToken(".") {
		return true
	}
	fraction := p.readToken()
	p.clockFields = append(p.clockFields, fraction.getMilliseconds())
	return fraction.kind == numberToken && (p.clockFields[0] < 24 || fraction.number == 0)
}

func (p *parser) parseISOZone() bool {
	if p.skipToken("Z") || !p.next.isSign() {
		return true
	}
	p.zone.sign = p.readToken().getSign()
	if p.next.hasDigits(4) {
		digits := p.readToken().number
		p.zone.hours, p.zone.minutes = digits/100, digits%100
		return p.zone.hours < 24 && p.zone.minutes < 60
	}
	var ok bool
	if p.zone.hours, ok = p.readField(0, 23); !ok || !p.skipToken(":") {
		return false
	}
	p.zone.minutes, ok = p.readField(0, 59)
	return ok
}

func (p *parser) parseLegacyToken(current token) bool {
	switch {
	case current.kind == numberToken:
		p.hasNumber = true
		return p.parseLegacyNumber(current.number)
	case current.kind == wordToken:
		return p.parseLegacyWord(strings.ToLower(current.text))
	case current.isSign() && (p.zone.isUTC() || len(p.clockFields) > 0):
		p.hasNumber = true
		return p.parseLegacyOffset(current.getSign())
	default:
		return !p.hasNumber || !current.isSign() && current.text != ")"
	}
}

// continuesClock reports whether number is valid as the next field after the hour.
func (p *parser) continuesClock(number int) bool {
	index := len(p.clockFields)
	return index > 0 && index < len(clockLimits) && number < clockLimits[index]
}

// finishClock appends the clock's last fields and pads it with zeros.
func (p *parser) finishClock(fields ...int) {
	p.clockFields = append(append(p.clockFields, fields...), 0, 0, 0, 0)[:len(clockLimits)]
}

func (p *parser) parseLegacyNumber(number int) bool {
	switch {
	case p.skipToken(":"):
		p.clockFields = append(p.clockFields, number)
		if p.skipToken(":") {
			p.clockFields = append(p.clockFields, 0)
			return len(p.clockFields) == 2
		}
		p.skipToken(".")
		return len(p.clockFields) <= len(clockLimits)
	case p.skipToken(".") && p.continuesClock(number):
		fraction := p.readToken()
		p.finishClock(number, fraction.getMilliseconds())
		return fraction.kind == numberToken
	case p.zone.expectsMinutes && number < 60:
		p.zone.minutes, p.zone.expectsMinutes = number, false
		return true
	case p.continuesClock(number):
		p.finishClock(number)
		return p.next.kind == endToken || p.next.kind == spaceToken || p.next.isSign() ||
			strings.EqualFold(p.next.text, "Z")
	default:
		p.dateFields = append(p.dateFields, number)
		p.skipToken("-")
		return len(p.dateFields) <= 3
	}
}

func (p *parser) parseLegacyWord(word string) bool {
	month := slices.Index(monthPrefixes, word[:min(len(word), 3)]) + 1
	hours, isZone := zoneHours[word]
	switch {
	case (word == "am" || word == "pm") && len(p.clockFields) > 0:
		p.meridiem = word
	case month > 0:
		p.namedMonth = month
		p.skipToken("-")
	case isZone && p.hasNumber:
		p.zone = zoneOffset{sign: -1, hours: -hours}
	default:
		// Other words, such as weekdays, are ignored before the first number if they do not touch it.
		return !p.hasNumber && p.next.kind != numberToken
	}
	return true
}

func (p *parser) parseLegacyOffset(sign int) bool {
	var digits token
	if p.next.kind == numberToken {
		digits = p.readToken()
	}
	p.zone = zoneOffset{sign: sign, hours: digits.number, expectsMinutes: p.next.text == ":"}
	if p.zone.expectsMinutes {
		return true
	}
	if len(digits.text) > 2 {
		p.zone.hours, p.zone.minutes = digits.number/100, digits.number%100
	}
	return len(digits.text) >= 1 && len(digits.text) <= 4
}

func isDayOfMonth(number int) bool { return number >= 1 && number <= 31 }

// resolveDate assigns dateFields to the year, month and day. Missing fields are 1.
func (p *parser) resolveDate() (year, month, day int) {
	fields := [3]int{1, 1, 1}
	copy(fields[:], p.dateFields)
	startsWithYear := p.isISO || !isDayOfMonth(fields[0])
	switch {
	case p.namedMonth > 0 && startsWithYear:
		year, month, day = fields[0], p.namedMonth, fields[1]
	case p.namedMonth > 0:
		year, month, day = fields[1], p.namedMonth, fields[0]
	case startsWithYear:
		year, month, day = fields[0], fields[1], fields[2]
	default:
		year, month, day = fields[2], fields[0], fields[1]
	}
	if !p.isISO && year >= 0 && year < 50 {
		year += 2000
	} else if !p.isISO && year >= 50 && year < 100 {
		year += 1900
	}
	return year, month, day
}

// resolveClock returns the hour, minute, second and millisecond, and whether they are in range.
func (p *parser) resolveClock() (clock [4]int, ok bool) {
	copy(clock[:], p.clockFields)
	if p.meridiem != "" {
		if clock[0] > 12 {
			return clock, false
		}
		clock[0] %= 12
	}
	if p.meridiem == "pm" {
		clock[0] += 12
	}
	for index, limit := range clockLimits {
		if clock[index] >= limit {
			return clock, clock == [4]int{24}
		}
	}
	return clock, true
}

func (p *parser) computeMilliseconds() (int64, bool) {
	const maxYear, maxOffsetSeconds = 1_000_000, 1<<31 - 1
	year, month, day := p.resolveDate()
	clock, ok := p.resolveClock()
	offsetSeconds := int64(uint32(p.zone.hours)*3600 + uint32(p.zone.minutes)*60) // wraps, as in Node.js
	if !ok || len(p.dateFields) == 0 || year > maxYear || month < 1 || month > 12 || !isDayOfMonth(day) ||
		offsetSeconds > maxOffsetSeconds {
		return 0, false
	}
	milliseconds := time.Date(year, time.Month(month), day, clock[0], clock[1], clock[2], 0, time.UTC).UnixMilli() +
		int64(clock[3]) - int64(p.zone.sign)*offsetSeconds*1000
	return milliseconds, milliseconds >= -maxMilliseconds && milliseconds <= maxMilliseconds
}
