package quickjs

import (
	"encoding/binary"
	"encoding/json/jsontext"
	"math"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
)

// maxWriteDepth leaves cycles, and so their error, to the engine.
const maxWriteDepth = 100

// jsonWriter is JSON.stringify for plain data, read directly from the heap, which is several times
// faster than the engine's. Its methods return false for any value that could run code, is an error
// or needs special handling. It does not modify the heap, so the engine can then encode the value instead.
type jsonWriter struct {
	*machine
	encoded []byte
	limit   int
	purpose encoding
	// key is the address of the nearest property name, and holder that of the enclosing object or array, or 0.
	key, holder uint32
	// index is the current index in holder, or -1 if that is an object.
	index int
	// stringBuffer holds the last decoded string.
	stringBuffer []byte
}

func (w *jsonWriter) writeValue(v value, depth int) bool {
	w.chargeSteps(stepsPerValue)
	switch tag := v &^ math.MaxUint32; {
	case len(w.encoded) > w.limit || depth > maxWriteDepth:
		return false
	case tag == tagInteger:
		w.encoded = strconv.AppendInt(w.encoded, int64(int32(v)), 10)
	case tag == tagBool:
		w.encoded = strconv.AppendBool(w.encoded, v != tagBool)
	case v == undefined && w.purpose == encodeRequest:
		return false
	case v == null, v == undefined:
		w.encoded = append(w.encoded, "null"...)
	case tag == tagString && w.isFlatString(v.getAddress()):
		return w.writeFlatString(v.getAddress())
	case tag == tagString, tag == tagRope:
		text := w.readString(v)
		w.encoded = jsontree.AppendString(w.encoded, text)
		return utf8.ValidString(text) && (w.purpose != encodeRequest || !w.isInvalidString(text))
	case tag == tagObject:
		return w.writeObject(v.getAddress(), depth)
	case v.isFloat():
		return w.writeDouble(v.getFloat())
	default:
		return false
	}
	return true
}

func (w *jsonWriter) writeDouble(f float64) bool {
	location := numberLocation{holder: w.holder}
	if w.literals.getEntry(f) != nil {
		if w.key != 0 {
			location.key = w.readString(tagString | value(w.key))
		}
		if location.name = location.key; w.index >= 0 {
			location.name = strconv.Itoa(w.index)
		}
	}
	text, problem := w.formatNumber(location, f, w.purpose)
	w.encoded = append(w.encoded, text...)
	return problem == ""
}

// writeFlatString writes a string whose characters follow its header, unless it has a lone surrogate.
func (w *jsonWriter) writeFlatString(address uint32) bool {
	length := w.readUint32(address + stringLength)
	w.stringBuffer = w.stringBuffer[:0]
	if length&stringWide == 0 {
		for _, c := range w.sliceMemory(address+stringChars, length) {
			w.stringBuffer = utf8.AppendRune(w.stringBuffer, rune(c))
		}
	}
	for units := w.getWideChars(address, length); len(units) > 0; units = units[2:] {
		r := rune(binary.LittleEndian.Uint16(units))
		if utf16.IsSurrogate(r) {
			if units = units[2:]; len(units) == 0 {
				return false
			}
			if r = utf16.DecodeRune(r, rune(binary.LittleEndian.Uint16(units))); r == utf8.RuneError {
				return false
			}
		}
		w.stringBuffer = utf8.AppendRune(w.stringBuffer, r)
	}
	w.chargeSteps(len(w.stringBuffer) / 4)
	w.encoded, _ = jsontext.AppendQuote(w.encoded, w.stringBuffer) // it is valid UTF-8
	return w.purpose != encodeRequest || !w.hasInvalidStrings || !w.isInvalidString(string(w.stringBuffer))
}

func (w *jsonWriter) getWideChars(address, length uint32) []byte {
	if length&stringWide == 0 {
		return nil
	}
	return w.sliceMemory(address+stringChars, 2*(length&^stringWide))
}

func (w *jsonWriter) writeObject(address uint32, depth int) bool {
	shape, props := w.readUint32(address+objectShape), w.readUint32(address+objectProps)
	switch flags := w.readUint32(address + objectFlags); {
	case flags&kindFlags == fastArrayFlags&kindFlags && shape == w.arrayShape &&
		w.readUint64(props) == uint64(w.readUint32(address+arrayCount)):
		return w.writeItems(address, depth)
	case flags&kindFlags == plainObjectFlags&kindFlags && w.readUint32(shape+shapePrototype) == w.objectPrototype:
		return w.writeMembers(address, shape, props, depth)
	default:
		return false
	}
}

func (w *jsonWriter) writeItems(array uint32, depth int) bool {
	values, count := w.readUint32(array+arrayValues), w.readUint32(array+arrayCount)
	w.encoded = append(w.encoded, '[')
	for i := range count {
		if i > 0 {
			w.encoded = append(w.encoded, ',')
		}
		w.holder, w.index = array, int(i)
		if !w.writeValue(value(w.readUint64(values+8*i)), depth+1) {
			return false
		}
	}
	w.encoded = append(w.encoded, ']')
	return true
}

func (w *jsonWriter) writeMembers(object, shape, props uint32, depth int) bool {
	w.encoded = append(w.encoded, '{')
	first, outerKey := len(w.encoded), w.key
	for i := range w.readUint32(shape + shapePropCount) {
		flags, atom := w.readUint32(shape+shapeProps+8*i)>>propFlagsShift, w.readUint32(shape+shapeProps+8*i+4)
		member := value(w.readUint64(props + 8*i))
		w.chargeSteps(1)
		if atom == 0 { // deleted
			continue
		}
		if flags&propKindAndEnumerable != propEnumerable || atom&integerAtom != 0 {
			return false
		}
		if member == undefined {
			continue
		}
		if len(w.encoded) > first {
			w.encoded = append(w.encoded, ',')
		}
		// JavaScript orders numeric keys first. A toJSON method fails below, as any function value does.
		key := w.readUint32(w.readUint32(w.runtime+runtimeAtoms) + 4*atom)
		if !w.isStringAtom(key) || !w.writeFlatString(key) || startsWithDigit(w.stringBuffer) {
			return false
		}
		w.encoded = append(w.encoded, ':')
		w.holder, w.key, w.index = object, key, -1
		if !w.writeValue(member, depth+1) {
			return false
		}
	}
	w.encoded, w.key = append(w.encoded, '}'), outerKey
	return true
}

func startsWithDigit(text []byte) bool { return len(text) > 0 && text[0] >= '0' && text[0] <= '9' }

// encodePlainJSON returns v as a JSON string, or undefined if v is not plain data or exceeds limit bytes.
func (m *machine) encodePlainJSON(v value, limit int, purpose encoding) value {
	w := jsonWriter{machine: m, limit: min(limit, sandbox.MaxMessageBytes), purpose: purpose}
	w.encoded, w.stringBuffer = make([]byte, 0, 256), make([]byte, 0, 64)
	if !w.writeValue(v, 0) {
		return undefined
	}
	return m.buildString(string(w.encoded), false)
}
