package quickjs

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"harbor/internal/jsontree"
)

const (
	// A value costs about as much to build as stepsPerValue loop steps.
	stepsPerValue = 8
	bytesPerStep  = 16
	// Longer integers become floats, as in JSON.parse: converting them is quadratic.
	maxBigIntDigits = 1000
)

// builder is the state of converting JSON to values in the heap.
type builder struct {
	arena, arenaSize uint32
	// members and items are stacks, shared by the objects and arrays being built.
	members []member
	items   []value
	units   []uint16
	shapes  map[uint64]*shape
	// invalidStrings holds the strings that arrived with invalid UTF-8, as decoded.
	invalidStrings    fingerprintSet
	hasInvalidStrings bool
	documentState
}

// buildValue builds the value that JSON.parse would, but with a BigInt for an integer beyond 2^53.
func (m *machine) buildValue(v jsontree.Value) value { return m.buildMember(memberOrigin{}, v) }

func (m *machine) buildMember(origin memberOrigin, v jsontree.Value) value {
	m.chargeSteps(stepsPerValue)
	switch v.GetKind() {
	case jsontree.Object:
		base, holder := len(m.members), holderState{}
		for key, child := range v.IteratePairs() {
			built := m.buildMember(memberOrigin{&holder, key, -1}, child)
			m.members = append(m.members, member{key: key.GetRaw(), value: built})
		}
		return m.markReceived(m.popObject(base), &holder)
	case jsontree.Array:
		index, holder := -1, holderState{}
		array := m.buildArray(v, func(item jsontree.Value) value {
			index++
			return m.buildMember(memberOrigin{&holder, origin.key, index}, item)
		})
		return m.markReceived(array, &holder)
	case jsontree.String:
		raw := v.GetRaw()
		return m.buildString(raw[1:len(raw)-1], true)
	case jsontree.Number:
		number := m.buildNumber(v.GetRaw())
		m.recordNumber(origin, v.GetRaw(), number)
		return number
	case jsontree.Bool:
		return newBool(v.IsTrue())
	case jsontree.Null:
		return null
	default:
		return undefined
	}
}

func (m *machine) buildArray(v jsontree.Value, build func(jsontree.Value) value) value {
	base := len(m.items)
	for item := range v.IterateItems() {
		built := build(item)
		m.items = append(m.items, built)
	}
	array := m.newArray(m.items[base:])
	m.items = m.items[:base]
	return array
}

// buildString builds a string from UTF-8 text, decoding JSON escapes if hasEscapes is set.
func (m *machine) buildString(text string, hasEscapes bool) value {
	m.chargeSteps(len(text) / bytesPerStep)
	if isUnescapedASCII(text) {
		s, buffer := m.newString(uint32(len(text)), false)
		copy(buffer, text)
		return s
	}
	m.units = appendUnits(m.units[:0], text, hasEscapes)
	if hasEscapes && !utf8.ValidString(text) && slices.Contains(m.units, utf8.RuneError) {
		m.recordInvalidString()
	}
	var all uint16
	for _, unit := range m.units {
		all |= unit
	}
	s, buffer := m.newString(uint32(len(m.units)), all > 0xff)
	for i, unit := range m.units {
		if all > 0xff {
			binary.LittleEndian.PutUint16(buffer[2*i:], unit)
		} else {
			buffer[i] = byte(unit)
		}
	}
	return s
}

// isUnescapedASCII reports whether text is ASCII without a backslash.
func isUnescapedASCII(text string) bool {
	for i := range len(text) {
		if c := text[i]; c >= utf8.RuneSelf || c == '\\' {
			return false
		}
	}
	return true
}

// appendUnits decodes to UTF-16. A library would replace the lone surrogates that JSON.parse keeps.
func appendUnits(units []uint16, text string, hasEscapes bool) []uint16 {
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case size == 1 && isEncodedSurrogate(text):
			units, size = append(units, 0xd000|uint16(text[1]&0x3f)<<6|uint16(text[2]&0x3f)), 3
		case r != '\\' || !hasEscapes:
			units = utf16.AppendRune(units, r)
		case text[1] == 'u':
			unit, _ := strconv.ParseUint(text[2:6], 16, 16)
			units, size = append(units, uint16(unit)), 6
		default:
			units, size = append(units, uint16("\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, text[1])])), 2
		}
		text = text[size:]
	}
	return units
}

// isEncodedSurrogate reports whether text starts with the three bytes that the engine writes for a lone surrogate.
func isEncodedSurrogate(text string) bool {
	return len(text) >= 3 && text[0] == 0xed && text[1]&0xe0 == 0xa0 && text[2]&0xc0 == 0x80
}

func (m *machine) buildNumber(text string) value {
	isInteger := true
	for i := range len(text) {
		isInteger = isInteger && text[i] != '.' && text[i] <= '9'
	}
	if isInteger && text != "-0" && len(text) <= maxBigIntDigits {
		n, err := strconv.ParseInt(text, 10, 64)
		switch {
		case err != nil || n > 1<<53 || n < -1<<53:
			return m.buildBigInt(text)
		case n >= math.MinInt32 && n <= math.MaxInt32:
			return newInteger(int32(n))
		}
	}
	f, _ := strconv.ParseFloat(text, 64) // out of range gives the right infinity
	return newFloat(f)
}

// buildBigInt writes the shortest two's complement form, in 32-bit limbs.
func (m *machine) buildBigInt(digits string) value {
	m.chargeSteps(len(digits))
	n, _ := new(big.Int).SetString(digits, 10)
	var signMask uint32
	if n.Sign() < 0 {
		n, signMask = n.Not(n), ^uint32(0)
	}
	limbs := uint32(n.BitLen()/32 + 1)
	bigEndian := n.FillBytes(make([]byte, 4*limbs))
	address := m.allocateBlock(bigIntLimbs + 4*limbs)
	m.writeUint32(address, 1)
	m.writeUint32(address+bigIntLength, limbs)
	for i := range limbs {
		m.writeUint32(address+bigIntLimbs+4*i, binary.BigEndian.Uint32(bigEndian[4*(limbs-1-i):])^signMask)
	}
	return tagBigInt | value(address)
}
