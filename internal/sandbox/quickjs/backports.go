package quickjs

import (
	"bytes"
	"io/fs"
	"math"

	"harbor/internal/sandbox/js"
	"harbor/internal/sandbox/jsdate"
	"harbor/internal/sandbox/jsregexp"
	"harbor/internal/sandbox/wasm"
)

// installBackports calls the function that each file of js/backports evaluates to.
func (m *machine) installBackports() {
	names, err := fs.Glob(js.Modules, "backports/*.js")
	m.abortOnError(err)
	for _, name := range names {
		source, err := js.Modules.ReadFile(name)
		m.abortOnError(err)
		install := m.requireValue(m.evaluateSource(string(source), "harbor"))
		m.callFunction(install)
		m.releaseValue(install)
	}
}

// handleParseDate implements Date.parse for the NUL-terminated string at stack[0].
func (m *machine) handleParseDate(stack []uint64) {
	const canonicalNaN = 0x7ff8 << 48 // the only NaN that a JSValue may hold
	text, _, _ := bytes.Cut(m.memory.bytes[uint32(stack[0]):], []byte{0})
	m.chargeSteps(len(text))
	result := math.Float64frombits(canonicalNaN)
	if milliseconds, ok := jsdate.ParseDate(string(text)); ok {
		result = float64(milliseconds)
	}
	stack[0] = uint64(newFloat(result))
}

// handleTranslateRegExp takes the first six arguments of lre_compile. It returns the address of the pattern to compile
// and stores its length, or returns 0 and stores an error message.
func (m *machine) handleTranslateRegExp(stack []uint64) {
	lengthAddress, flags := uint32(stack[0]), uint32(stack[5])
	address, length := uint32(stack[3]), uint32(stack[4])
	m.chargeSteps(int(length))
	pattern := string(m.sliceMemory(address, length))
	translated, err := jsregexp.TranslatePattern(pattern, jsregexp.Flags{
		IgnoreCase:  flags&wasm.RegExpIgnoreCase != 0,
		Unicode:     flags&wasm.RegExpUnicode != 0,
		UnicodeSets: flags&wasm.RegExpUnicodeSets != 0,
	})
	if err != nil {
		message := m.sliceMemory(uint32(stack[1]), uint32(stack[2]))
		message[copy(message[:len(message)-1], err.Error())] = 0
		stack[0] = 0
		return
	}
	if translated != pattern {
		m.callExport(cFree, uint64(m.translatedPattern))
		m.translatedPattern = m.allocateMemory(len(translated) + 1)
		address, length = m.translatedPattern, uint32(len(translated))
		copy(m.sliceMemory(address, length+1), translated+"\x00")
	}
	m.writeUint32(lengthAddress, length)
	stack[0] = uint64(address)
}
