package quickjs

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// recordInvalidString notes the string in m.units, whose invalid UTF-8 was replaced with U+FFFD.
func (m *machine) recordInvalidString() {
	m.hasInvalidStrings = true
	m.invalidStrings.addPair(string(utf16.Decode(m.units)), 0)
}

// isInvalidString reports whether text arrived with invalid UTF-8, so that sending it back would change its bytes.
func (m *machine) isInvalidString(text string) bool {
	return m.hasInvalidStrings && strings.ContainsRune(text, utf8.RuneError) && m.invalidStrings.mayContain(text, 0)
}
