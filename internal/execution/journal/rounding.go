package journal

import (
	"encoding/json/jsontext"
	"strconv"
	"strings"

	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
)

// matchesDigest reports whether digest is that of message. A format 1 journal may hold the digest
// of the message with its numbers rounded to doubles, with or without its large integers.
func matchesDigest(message sandbox.Message, digest string) bool {
	if hashMessage(message) == digest {
		return true
	}
	body := message.Body
	for _, includeIntegers := range []bool{false, true} {
		if message.Body = roundNumbers(body, includeIntegers); hashMessage(message) == digest {
			return true
		}
	}
	return false
}

// roundNumbers rewrites each number of the JSON text body as JSON.stringify writes its double.
func roundNumbers(body string, includeIntegers bool) string {
	decoder := jsontext.NewDecoder(strings.NewReader(body), jsontree.Lenient)
	var rounded []byte
	offset := 0
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return string(rounded) + body[offset:]
		}
		if token.Kind() != '0' {
			continue
		}
		literal, end := token.String(), int(decoder.InputOffset())
		if !includeIntegers && literal != "-0" && !strings.ContainsAny(literal, ".eE") {
			continue
		}
		rounded, offset = append(rounded, body[offset:end-len(literal)]...), end
		switch f, err := strconv.ParseFloat(literal, 64); {
		case err != nil:
			rounded = append(rounded, "null"...)
		case f == 0:
			rounded = append(rounded, '0')
		default:
			rounded = jsontext.AppendFloat(rounded, f, 64)
		}
	}
}
