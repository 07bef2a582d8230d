package transpile

import (
	"strings"
	"unicode/utf16"
)

// insertion is text, without line breaks, to insert at a byte offset.
type insertion struct {
	offset int
	text   string
}

// editedText is a source text and the insertions into it, ordered by offset.
type editedText struct {
	source     string
	insertions []insertion
}

func (e editedText) String() string {
	var text strings.Builder
	copied := 0
	for _, each := range e.insertions {
		text.WriteString(e.source[copied:each.offset])
		text.WriteString(each.text)
		copied = each.offset
	}
	return text.String() + e.source[copied:]
}

// findLine returns line number line of the source, counted from 1, and its byte offset.
func (e editedText) findLine(line int) (text string, offset int) {
	for text = range strings.Lines(e.source) {
		if line--; line <= 0 {
			return text, offset
		}
		offset += len(text)
	}
	return "", offset
}

// locateByte maps a line and a byte column of the edited text to the line and UTF-16 column of the source.
// All count from 1. A position after the last line maps to the end of the source.
func (e editedText) locateByte(line, column int) (int, int) {
	if lineCount := strings.Count(e.source, "\n") + 1; line > lineCount {
		line, column = lineCount, len(e.String())+1
	}
	text, start := e.findLine(line)
	offset := start + max(column-1, 0)
	for _, each := range e.insertions {
		if each.offset >= start && each.offset < offset {
			offset = max(offset-len(each.text), each.offset)
		}
	}
	return line, len(utf16.Encode([]rune(text[:min(offset-start, len(text))]))) + 1
}

// locateUTF16 is locateByte for a column in UTF-16 code units.
func (e editedText) locateUTF16(line, column int) (int, int) {
	text, _ := editedText{source: e.String()}.findLine(line)
	units := utf16.Encode([]rune(text))
	return e.locateByte(line, len(string(utf16.Decode(units[:min(max(column-1, 0), len(units))])))+1)
}
