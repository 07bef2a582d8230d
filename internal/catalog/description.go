package catalog

import (
	"strings"
	"unicode/utf8"

	"harbor/internal/textutil"
)

const maxSummaryBytes = 200

// IsRead reports whether an upper-case HTTP method is safe (RFC 9110).
func IsRead(method string) bool {
	return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "QUERY"
}

// SummarizeDescription returns a description's first sentence, on one line and of bounded length.
func SummarizeDescription(description string) string {
	var words []string
	size := 0
	for line := range strings.Lines(description) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			if len(words) > 0 {
				break
			}
			continue
		}
		for word := range strings.FieldsSeq(line) {
			words = append(words, word)
			if size += len(word) + 1; size > maxSummaryBytes || endsSentence(word) {
				return textutil.TruncateLine(strings.Join(words, " "), maxSummaryBytes)
			}
		}
	}
	if len(words) == 0 { // There are only headings.
		return textutil.TruncateLine(strings.TrimLeft(description, "# \t\r\n"), maxSummaryBytes)
	}
	return strings.Join(words, " ")
}

func endsSentence(word string) bool {
	switch strings.TrimLeft(word, "(") {
	case "e.g.", "i.e.", "vs.", "U.S.":
		return false
	}
	last, _ := utf8.DecodeLastRuneInString(word)
	return strings.ContainsRune(".!?。", last)
}
