package openapi

import (
	"bytes"
	"mime"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"harbor/internal/catalog/schema"
	"harbor/internal/upstream/openapi/spec"
)

var (
	xmlEncodingDeclaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)["']`)
	utf8ByteOrderMark      = []byte("\uFEFF")
)

// decodeText returns body as UTF-8 without a byte-order mark, or false if it is not text that decodes.
func decodeText(body []byte, contentType string) ([]byte, bool) {
	// A charset marks a vendor's own text, but some servers add one to their images too.
	if len(body) > 0 && !spec.IsText(contentType) {
		hasCharset := strings.Contains(contentType, "charset=") && schema.GetMediaTypeEssence(contentType) != binaryType
		isUndeclaredText := contentType == "" && xmlEncodingDeclaration.Match(body)
		if !isUndeclaredText && (contentType != "" && !hasCharset || !utf8.Valid(body)) {
			return nil, false
		}
	}
	if encoding, name := charset.Lookup(findCharset(body, contentType)); encoding != nil && name != "utf-8" {
		text, err := encoding.NewDecoder().Bytes(body)
		// A decoder writes U+FFFD for the bytes that its charset lacks.
		return bytes.TrimPrefix(text, utf8ByteOrderMark), err == nil && !bytes.Contains(text, []byte("\uFFFD"))
	}
	return bytes.TrimPrefix(body, utf8ByteOrderMark), utf8.Valid(body)
}

// findCharset returns the label that a byte-order mark, contentType or the document gives, in that order, or "".
// A contentType of UTF-8, which is often a server's default, does not count if body contradicts it.
func findCharset(body []byte, contentType string) string {
	switch {
	case bytes.HasPrefix(body, utf8ByteOrderMark), bytes.HasPrefix(body, []byte("\xff\xfe\x00\x00")):
		return "" // The second is UTF-32, which is left as bytes.
	case bytes.HasPrefix(body, []byte("\xff\xfe")):
		return "utf-16le"
	case bytes.HasPrefix(body, []byte("\xfe\xff")):
		return "utf-16be"
	}
	if strings.Contains(contentType, ";") {
		_, params, _ := mime.ParseMediaType(contentType)
		encoding, name := charset.Lookup(params["charset"])
		// JSON is UTF-8 (RFC 8259, section 8.1), so a legacy label counts only if body is not.
		if schema.GetFormat(contentType) == schema.JSON && !strings.HasPrefix(name, "utf-16") && utf8.Valid(body) {
			return ""
		}
		if encoding != nil && (name != "utf-8" || utf8.Valid(body)) {
			return name
		}
	}
	if match := xmlEncodingDeclaration.FindSubmatch(body[:min(len(body), 256)]); match != nil {
		// A declaration that can be read as ASCII is not in UTF-16, whatever it says.
		if label := strings.ToLower(string(match[1])); !strings.HasPrefix(label, "utf-16") {
			return label
		}
	}
	if isHTML(contentType) && (!utf8.Valid(body) || bytes.IndexByte(body, 0x1b) >= 0) {
		_, name, _ := charset.DetermineEncoding(body, "text/html")
		return name
	}
	return ""
}

func isHTML(contentType string) bool {
	essence := schema.GetMediaTypeEssence(contentType)
	return essence == "text/html" || essence == "application/xhtml+xml"
}
