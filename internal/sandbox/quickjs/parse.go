package quickjs

import (
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
)

// parseJSON serves JSON.parse. It returns undefined for text that it leaves to the engine: text that
// is invalid, nested too deeply, or so long that its index would be out of proportion to the heap limit.
func (m *machine) parseJSON(source value, shouldRecord bool) value {
	text := m.readString(source)
	if len(text) > min(m.job.MemoryBytes/4, sandbox.MaxMessageBytes) {
		return undefined
	}
	m.chargeSteps(len(text) / bytesPerStep)
	parsed, err := jsontree.ParseJSON([]byte(text))
	if err != nil {
		return undefined
	}
	if !shouldRecord && parsed.GetKind() == jsontree.Number {
		return m.buildNumber(parsed.GetRaw())
	}
	return m.buildValue(parsed)
}
