package schema

import (
	"strconv"
	"strings"

	"harbor/internal/jsontree"
)

// enum is a set of allowed values. It compares values as text, because enums often disagree with their own type.
type enum struct {
	values  []jsontree.Value
	hasNull bool
	texts   map[string]bool
	// byFoldedText indexes the values by their case-folded text.
	byFoldedText map[string]jsontree.Value
}

func (e *enum) addValues(values []jsontree.Value) {
	if e.texts == nil {
		e.texts, e.byFoldedText = map[string]bool{}, map[string]jsontree.Value{}
	}
	e.values = append(e.values, values...)
	for _, v := range values {
		e.hasNull = e.hasNull || v.GetKind() == jsontree.Null
		if text := v.GetText(); isScalar(v) && !e.texts[text] {
			e.texts[text], e.byFoldedText[foldCase(text)] = true, v
		}
	}
}

func (e *enum) hasValue(v jsontree.Value) bool {
	return len(e.values) > 0 && (v.GetKind() == jsontree.Null && e.hasNull || isScalar(v) && e.texts[v.GetText()])
}

// findIgnoringCase returns the value that equals text apart from case and outer spaces, or Missing.
func (e *enum) findIgnoringCase(text string) jsontree.Value {
	return e.byFoldedText[foldCase(strings.TrimSpace(text))]
}

func (e *enum) String() string {
	const maxListedCount = 20
	var texts []string
	for _, v := range e.values[:min(len(e.values), maxListedCount)] {
		texts = append(texts, formatEnumValue(v))
	}
	if len(e.values) > maxListedCount {
		texts = append(texts, "and "+strconv.Itoa(len(e.values)-maxListedCount)+" more")
	}
	return strings.Join(texts, ", ")
}

// formatEnumValue truncates only a value that is too long for a model to copy.
func formatEnumValue(v jsontree.Value) string {
	const maxListedBytes = 256
	if len(v.GetRaw()) <= maxListedBytes {
		return v.GetRaw()
	}
	return TruncateQuote(v.GetRaw())
}

func isScalar(v jsontree.Value) bool {
	return v.GetKind() > jsontree.Null && v.GetKind() < jsontree.Array
}
