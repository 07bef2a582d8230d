// Package display formats text for a user, in the console and on the command line.
package display

import (
	"fmt"
	"strings"

	"harbor/internal/telemetry"
)

// EscapeInvisible escapes the control characters that would hide or reorder text in a browser or
// a terminal. It keeps line feeds.
func EscapeInvisible(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = telemetry.EscapeUnprintable(line)
	}
	return strings.Join(lines, "\n")
}

// FormatCount returns count and noun, which is plural unless count is 1.
func FormatCount(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
