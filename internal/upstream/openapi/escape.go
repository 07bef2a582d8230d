package openapi

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
)

// escaper percent-encodes all but the unreserved characters and a few more.
// net/url has no way to choose those few.
type escaper struct {
	isUnescaped [256]bool
	// spaceAsPlus writes a space as "+".
	spaceAsPlus bool
}

var (
	queryEscape    = newEscaper("", false)
	segmentEscape  = newEscaper(":@", false)
	segmentsEscape = newEscaper(":@/", false)
	quotedEscape   = newEscaper(":@'", false)
	listEscape     = newEscaper(":@,=", false)
	matrixEscape   = newEscaper(":@,=;", false)
	literalEscape  = newEscaper(":@!$&'()*+,;=", false)
	// reservedEscape still escapes what would end the value: "&", "#", ";" and "+".
	reservedEscape = newEscaper(":/?@!$'()*,=", false)
	formEscape     = newEscaper("", true)
	nameEscape     = newEscaper("[]$", false)
	cookieEscape   = newEscaper(",:/=@", false)
)

func newEscaper(extra string, plus bool) *escaper {
	e := &escaper{spaceAsPlus: plus}
	for _, c := range []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~" + extra) {
		e.isUnescaped[c] = true
	}
	return e
}

func (e *escaper) appendEscaped(dst []byte, text string) []byte {
	const hex = "0123456789ABCDEF"
	for i := range len(text) {
		switch c := text[i]; {
		case e.isUnescaped[c]:
			dst = append(dst, c)
		case c == ' ' && e.spaceAsPlus:
			dst = append(dst, '+')
		default:
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		}
	}
	return dst
}

// appendPair appends name=value to a query or form, where value is values joined by sep.
func appendPair(dst []byte, e *escaper, name, sep string, values ...string) []byte {
	if len(dst) > 0 {
		dst = append(dst, '&')
	}
	dst = append(nameEscape.appendEscaped(dst, name), '=')
	for i, value := range values {
		if i > 0 && (sep == "," || sep == "|") {
			dst = append(dst, sep...)
		} else if i > 0 {
			dst = e.appendEscaped(dst, sep)
		}
		dst = e.appendEscaped(dst, value)
	}
	return dst
}

// pair is a decoded name=value.
type pair struct{ name, value string }

// parsePairs is url.ParseQuery with order preserved. It skips a malformed pair, and returns its error.
func parsePairs(query string) (pairs []pair, err error) {
	if strings.Count(query, "&") >= maxFields {
		return nil, errTooManyFields
	}
	for text := range strings.SplitSeq(query, "&") {
		rawName, rawValue, _ := strings.Cut(text, "=")
		name, nameErr := url.QueryUnescape(rawName)
		value, valueErr := url.QueryUnescape(rawValue)
		if unescapeErr := cmp.Or(nameErr, valueErr); unescapeErr != nil {
			err = unescapeErr
		} else if text != "" {
			pairs = append(pairs, pair{name, value})
		}
	}
	return pairs, err
}

var errTooManyFields = fmt.Errorf("it has more than %d fields", maxFields)
