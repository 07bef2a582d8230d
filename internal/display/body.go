package display

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"harbor/internal/textutil"
)

const (
	maxTextBytes   = 256 << 10
	maxBinaryBytes = 256
	maxIndentDepth = 16
)

// DescribeBody formats a request body for an approver, and states what it omits.
func DescribeBody(body []byte) string {
	if !utf8.Valid(body) {
		return fmt.Sprintf("%d bytes that are not all text, SHA-256 %x, beginning:\n%s",
			len(body), sha256.Sum256(body), strings.TrimSpace(hex.Dump(body[:min(len(body), maxBinaryBytes)])))
	}
	if len(body) > maxTextBytes {
		return fmt.Sprintf("Only the first %d of %d bytes are shown; "+
			"`harbor approvals list --json` has them all.\n\n%s",
			maxTextBytes, len(body), EscapeInvisible(textutil.GetPrefix(string(body), maxTextBytes)))
	}
	return EscapeInvisible(IndentJSON(string(body)))
}

// IndentJSON formats JSON without changing member order or number literals. Other text is unchanged.
func IndentJSON(text string) string {
	// Indenting deep nesting would multiply the size by the depth.
	for tokens := jsontext.NewDecoder(strings.NewReader(text)); ; {
		if _, err := tokens.ReadToken(); errors.Is(err, io.EOF) {
			break
		} else if err != nil || tokens.StackDepth() > maxIndentDepth {
			return text
		}
	}
	value := jsontext.Value(text)
	if err := value.Indent(jsontext.WithIndent("  ")); err != nil {
		return text
	}
	return string(value)
}
