package quickjs

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// encoding is the purpose of a JSON text; js/encoder.js and js/json.js have the same values.
type encoding int32

const (
	// The zero value is for a result or the console.
	_ encoding = iota
	// encodeRequest is for a call's arguments, where a value that JSON would change is an error.
	encodeRequest
	// encodeText is for the script's own JSON.stringify.
	encodeText
)

// maxRoundDigits is the most significant digits that a computed integer beyond 2^53 may have in a request.
// It admits Date.now() * 1e6.
const maxRoundDigits = 13

// numberLocation is where a number stands in the value that is being encoded.
type numberLocation struct {
	// holder is the address of the enclosing object or array, or 0.
	holder uint32
	// name is the property name or index within holder, and key the nearest property name.
	name, key string
}

// formatNumber returns the JSON for the double f. If a request cannot hold it, problem
// completes a sentence whose subject is the property. Other texts get one warning on the console.
func (m *machine) formatNumber(location numberLocation, f float64, purpose encoding) (text, problem string) {
	entry := m.literals.getEntry(f)
	literal, problem := m.findLiteral(location, f, entry)
	switch {
	case literal.isLossy, literal.text != "" && purpose == encodeRequest:
		return literal.text, ""
	case purpose == encodeRequest && problem == "":
		return formatDouble(f), m.literals.checkArgument(f)
	case purpose == encodeRequest, problem == "":
		return formatDouble(f), problem
	}
	if entry != nil && purpose == encodeText {
		entry.wasConflated = true
	}
	if !m.hasNumberWarning {
		m.hasNumberWarning = true
		m.writeConsole(fmt.Sprintf("Warning: the number at key %.100q %s", location.key, problem))
	}
	return formatDouble(f), ""
}

// findLiteral returns the received literal that f stands for at location, if it is not canonical.
func (m *machine) findLiteral(location numberLocation, f float64, entry *literalEntry) (_ literal, problem string) {
	table := &m.literals
	if table.hasDropped && table.fingerprints.mayContain(droppedKey, f) {
		return literal{}, "may have been rounded: the run has read too many high-precision numbers to keep " +
			"their digits; read fewer records in the run that writes"
	}
	if entry == nil || entry.wasRounded {
		return literal{}, ""
	}
	isOriginalHolder := m.isReceived(location.holder)
	if isOriginalHolder {
		slot := literalSlot{table.holderIDs[location.holder], location.name, math.Float64bits(f)}
		if received, exists := table.slots[slot]; exists {
			return received, ""
		}
	}
	candidates, hasKey := entry.byKey[location.key]
	hasCanonical := table.fingerprints.mayContain(location.key, f)
	if !hasKey {
		if hasCanonical && !table.fingerprints.isFull() || !isFinite(f) {
			return literal{}, ""
		}
		if isShort(f) {
			return literal{}, entry.checkShortDouble(f)
		}
		candidates, hasCanonical = entry.lossy, table.fingerprints.mayContain(anyKey, f)
	}
	switch {
	case hasCanonical && (!candidates.isLossy || hasKey && isOriginalHolder && !entry.wasConflated):
		return literal{}, ""
	case hasCanonical:
		return literal{}, describeAmbiguity(candidates.text, formatDouble(f))
	case candidates.conflicting != "":
		return literal{}, describeAmbiguity(candidates.text, candidates.conflicting)
	}
	return candidates.literal, ""
}

// checkShortDouble returns the problem, if any, with writing f under a key that it did not arrive with.
// A script could have typed or computed f, so neither its digits nor the received ones are a safe choice.
func (e *literalEntry) checkShortDouble(f float64) (problem string) {
	if e.excessPrecisionText == "" {
		return ""
	}
	return fmt.Sprintf("is ambiguous: it is either a copy of the received %.50s or the script's own %s, "+
		`which are one JavaScript number; give its digits with JSON.rawJSON("…")`,
		e.excessPrecisionText, formatDouble(f))
}

func describeAmbiguity(a, b string) string {
	return fmt.Sprintf("is ambiguous: %.50s and %.50s were both received, and are one JavaScript number; "+
		`use the object that it arrived in, or give its digits with JSON.rawJSON("…")`, a, b)
}

// checkArgument returns the problem, if any, with sending f as JavaScript formats it.
func (t *literalTable) checkArgument(f float64) (problem string) {
	if !isFinite(f) {
		return "is not a finite number"
	}
	if math.Abs(f) < maxSafeInteger {
		return ""
	}
	// From 1e21 on, JavaScript writes an exponent, which claims no exact integer.
	hasExactDigits := math.Abs(f) == maxSafeInteger || math.Abs(f) >= 1e21 ||
		countDigits(f) <= maxRoundDigits || t.getEntry(f) != nil
	if hasExactDigits && !t.fingerprints.mayContain(roundedIntegerKey, math.Abs(f)) {
		return ""
	}
	return fmt.Sprintf("is %s, an integer beyond 2^53 that may have been rounded; "+
		"write it as a BigInt (123n, BigInt(text)) or a string", formatDouble(f))
}

// handleParseNumber observes the text at stack[0], which the engine is about to convert to a number:
// a literal of the script, or the argument of Number, parseInt, parseFloat or BigInt.
func (m *machine) handleParseNumber(stack []uint64) {
	source := m.memory.bytes[uint32(stack[0]):]
	length := 0
	for length < maxBigIntDigits && strings.IndexByte("0123456789._eE+-", source[length]) >= 0 {
		length++
	}
	if length <= safeDigits && !m.literals.hasLossy {
		return
	}
	m.chargeSteps(length)
	text := strings.TrimPrefix(string(bytes.ReplaceAll(source[:length], []byte("_"), nil)), "+")
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return
	}
	if !strings.ContainsAny(text, ".eE") {
		m.literals.recordInteger(text, f)
	}
	// An int32 has its own tag, so it is never taken for a received double.
	entry := m.literals.getEntry(f)
	if entry != nil && entry.lossy.isLossy && f != float64(int32(f)) && !isSameValue(text, entry.lossy.text) {
		entry.wasRounded = true
	}
}

// resolveNumber serves js/json.js. It returns undefined if JSON.stringify gives v the right
// digits, those digits as a string if it does not, or an array that holds the problem.
func (m *machine) resolveNumber(holder, name, key, v value, purpose encoding) value {
	if !v.isFloat() {
		return undefined
	}
	var location numberLocation
	if m.literals.getEntry(v.getFloat()) != nil {
		location = numberLocation{holder.getAddress(), m.readString(name), m.readString(key)}
	}
	text, problem := m.formatNumber(location, v.getFloat(), purpose)
	switch {
	case problem != "":
		return m.newArray([]value{m.buildString(problem, false)})
	case text != formatDouble(v.getFloat()):
		return m.buildString(text, false)
	}
	return undefined
}
