package quickjs

import (
	"encoding/json/jsontext"
	"math"
	"strconv"
	"strings"

	"harbor/internal/jsontree"
)

const (
	// Every decimal of up to safeDigits significant digits survives conversion to a double.
	safeDigits = 15
	// maxSafeInteger is the end of the range in which every integer is a double.
	maxSafeInteger = 1 << 53

	// These bound the host memory of a literalTable.
	maxLiteralBytes = 16 << 20
	literalOverhead = 384
	maxSlotBytes    = 16 << 20
	slotOverhead    = 128
)

// literalTable records the JSON number literals that a run has read, since a double cannot carry its own.
// A literal is canonical if JavaScript formats its double the same way, lossy if that changes
// its value (0.1000000000000000000001, 1e400), and a variant otherwise (1.0, 1E3, -0).
//
// The engine tags int32 values apart from doubles. Only doubles are looked up, so the 1 that a
// script types or counts is never taken for a received 1.0.
type literalTable struct {
	// entries is keyed by the bits of a double. Like slots, it has no canonical literals.
	entries map[uint64]*literalEntry
	// slots holds each literal by the object or array that it arrived in.
	slots map[literalSlot]literal
	// holderIDs maps the address of such an object to its ID in slots.
	holderIDs    map[uint32]uint32
	lastHolderID uint32

	entryBytes, slotBytes int
	hasLossy              bool
	// hasDropped is set once a lossy literal has exceeded maxLiteralBytes.
	hasDropped bool
	// fingerprints holds what needs no text.
	fingerprints fingerprintSet
}

type literal struct {
	text    string
	isLossy bool
}

type literalSlot struct {
	holderID uint32
	name     string
	bits     uint64
}

// literalEntry holds the lossy and variant literals of one double.
type literalEntry struct {
	// byKey maps the nearest property name to its literals.
	byKey map[string]literalSet
	// lossy holds the lossy literals of every key.
	lossy literalSet
	// excessPrecisionText is the first lossy literal that is not an expansion of the double, if the double is short.
	excessPrecisionText string
	// wasRounded is set once the script has parsed other digits into the double, as Number(x.toFixed(6)) does.
	wasRounded bool
	// wasConflated is set once JSON.stringify has written an ambiguous number, which JSON.parse may read back.
	wasConflated bool
}

// literalSet is the first literal of a double, and the latest one that has another value.
type literalSet struct {
	literal
	conflicting string
}

func (s literalSet) addLiteral(added literal) literalSet {
	if s.text == "" {
		return literalSet{literal: added}
	}
	if (s.isLossy || added.isLossy) && !isSameValue(s.text, added.text) {
		s.isLossy, s.conflicting = true, added.text
	}
	return s
}

// Pseudo-keys for fingerprints. Invalid UTF-8 keeps them apart from property names.
const (
	anyKey            = "\xffany"
	roundedIntegerKey = "\xffinteger"
	droppedKey        = "\xffdropped"
)

func (t *literalTable) getEntry(f float64) *literalEntry { return t.entries[math.Float64bits(f)] }

// recordLiteral notes that text became the double f.
func (t *literalTable) recordLiteral(origin memberOrigin, text string, f float64) {
	key := origin.key.GetText()
	if isCanonical(text, f) {
		t.fingerprints.addPair(key, f)
		t.fingerprints.addPair(anyKey, f)
		return
	}
	if t.entries == nil {
		t.entries, t.slots, t.holderIDs = map[uint64]*literalEntry{}, map[literalSlot]literal{}, map[uint32]uint32{}
	}
	var received literal
	if entry := t.getEntry(f); entry != nil && entry.byKey[key].text == text && entry.byKey[key].conflicting == "" {
		received = entry.byKey[key].literal
	} else {
		// A substring would keep the whole response alive.
		received = literal{strings.Clone(text), isLossy(text, f)}
		t.addToEntry(key, received, f)
	}
	if origin.holder != nil {
		t.addSlot(origin, received, f)
	}
}

func (t *literalTable) addToEntry(key string, received literal, f float64) {
	t.hasLossy = t.hasLossy || received.isLossy
	entry := t.getEntry(f)
	if entry == nil {
		entry = &literalEntry{byKey: map[string]literalSet{}}
	}
	if received.isLossy && entry.excessPrecisionText == "" && isFinite(f) && isShort(f) &&
		!isExpansion(received.text, f) {
		entry.excessPrecisionText = received.text
	}
	previous, exists := entry.byKey[key]
	if previous.conflicting != "" {
		return
	}
	byteCount := t.entryBytes + len(key) + len(received.text) + literalOverhead
	if received.isLossy && byteCount > maxLiteralBytes {
		t.hasDropped = true
		t.fingerprints.addPair(droppedKey, f)
		return
	}
	// Variants leave half of the capacity to lossy literals, and past it count as canonical.
	if !received.isLossy && byteCount > maxLiteralBytes/2 {
		t.fingerprints.addPair(key, f)
		t.fingerprints.addPair(anyKey, f)
		return
	}
	literals := previous.addLiteral(received)
	if !exists || literals.conflicting != "" {
		t.entryBytes = byteCount
	}
	if received.isLossy {
		entry.lossy = entry.lossy.addLiteral(received)
	} else {
		t.fingerprints.addPair(anyKey, f)
	}
	entry.byKey[strings.Clone(key)] = literals
	t.entries[math.Float64bits(f)] = entry
}

func (t *literalTable) addSlot(origin memberOrigin, received literal, f float64) {
	name := origin.key.GetText()
	if origin.index >= 0 {
		name = strconv.Itoa(origin.index)
	}
	if t.slotBytes += len(name) + len(received.text) + slotOverhead; t.slotBytes > maxSlotBytes {
		origin.holder.isIncomplete = true
		return
	}
	if origin.holder.id == 0 {
		t.lastHolderID++
		origin.holder.id = t.lastHolderID
	}
	t.slots[literalSlot{origin.holder.id, strings.Clone(name), math.Float64bits(f)}] = received
}

// recordInteger notes the double f if it has other digits than the integer literal text.
func (t *literalTable) recordInteger(text string, f float64) {
	if math.Abs(f) >= maxSafeInteger && isFinite(f) && !isSameValue(text, formatDouble(f)) {
		t.fingerprints.addPair(roundedIntegerKey, math.Abs(f))
	}
}

// formatDouble formats f as JSON.stringify does.
func formatDouble(f float64) string {
	switch {
	case !isFinite(f):
		return "null"
	case f == 0:
		return "0" // -0 too
	}
	var buffer [32]byte
	return string(jsontext.AppendFloat(buffer[:0], f, 64))
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

func isSameValue(a, b string) bool { return jsontree.ParseDecimal(a) == jsontree.ParseDecimal(b) }

// isShort reports whether the finite double f formats to at most safeDigits significant digits.
func isShort(f float64) bool { return countDigits(f) <= safeDigits }

func countDigits(f float64) int { return len(jsontree.ParseDecimal(formatDouble(f)).Digits) }

// isExpansion reports whether text is the exact value of f, rounded to as many digits as text has.
// Its source was then a double too, as for 19.989999999999998437, which is 19.99.
func isExpansion(text string, f float64) bool {
	digitCount := len(jsontree.ParseDecimal(text).Digits)
	return isSameValue(text, strconv.FormatFloat(f, 'e', digitCount-1, 64))
}

func isCanonical(text string, f float64) bool {
	// JavaScript uses an exponent below 1e-6.
	if len(text) <= safeDigits && text[len(text)-1] != '0' && math.Abs(f) >= 1e-6 && !strings.ContainsAny(text, "eE") {
		return true
	}
	return text == formatDouble(f)
}

func isLossy(text string, f float64) bool {
	if !isFinite(f) {
		return true
	}
	if isSameValue(text, formatDouble(f)) {
		return false
	}
	// A server that formats doubles with %.17g writes 0.1 as 0.10000000000000001, and reads both alike.
	return !isShort(f) || !isSameValue(text, strconv.FormatFloat(f, 'e', 16, 64))
}
