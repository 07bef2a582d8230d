package redact

import (
	"io"
	"mime/quotedprintable"
	"net/url"
	"strings"
	"testing"
)

func encodeQuotedPrintable(text string) string {
	var encoded strings.Builder
	writer := quotedprintable.NewWriter(&encoded)
	_, _ = io.WriteString(writer, text) // a strings.Builder cannot fail
	_ = writer.Close()
	return encoded.String()
}

func TestQuotedPrintableIsRedacted(t *testing.T) {
	const secret = "41k3x=9Qé/m7Z=41tR2v=="
	redactor := New(ExtractSecrets("API_KEY", secret)...)
	assertRedaction(t, redactor, `key=3D«41k3x=3D9Q=C3=A9/m7Z=3D41tR2v=3D=3D»&page=20`)
	assertRedaction(t, redactor, `key=«`+url.QueryEscape(secret)+`»&page=20`)
	// The padding moves a soft line break through each offset of the secret.
	for paddingLength := range 80 {
		for _, echoed := range []string{secret, url.QueryEscape(secret)} {
			message := encodeQuotedPrintable(strings.Repeat(".", paddingLength) + echoed + "!")
			for _, text := range []string{message, quoteJSON(message), strings.ReplaceAll(message, "\r", "")} {
				if actual := redactor.RedactString(text); strings.Trim(actual, ".!=\r\n\\rn\"") != Marker {
					t.Fatalf("RedactString(%q) = %q, expected only padding and the marker", text, actual)
				}
			}
		}
	}
}
