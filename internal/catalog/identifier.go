package catalog

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsIdentifier reports whether name may follow a dot in JavaScript.
func IsIdentifier(name string) bool {
	for i, r := range name {
		if r != '_' && r != '$' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r)) {
			return false
		}
	}
	return name != ""
}

// ToIdentifier returns name as it is if it is an identifier, and else camel-cased:
// "my-api" is "myApi", and "2fa" is "_2fa".
func ToIdentifier(name string) string {
	if IsIdentifier(name) {
		return name
	}
	var out strings.Builder
	out.Grow(len(name) + 1)
	for word := range strings.FieldsFuncSeq(name, isWordSeparator) {
		first, size := utf8.DecodeRuneInString(word)
		switch {
		case out.Len() > 0:
			first = unicode.ToUpper(first)
		case unicode.IsDigit(first):
			out.WriteByte('_')
		case word == strings.ToUpper(word):
			out.WriteString(strings.ToLower(word))
			continue
		default:
			first = unicode.ToLower(first)
		}
		out.WriteRune(first)
		out.WriteString(word[size:])
	}
	if out.Len() == 0 {
		return "_"
	}
	return out.String()
}

func isWordSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// splitName splits an id or a name at its dots and slashes.
func splitName(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '/' })
}

// escapeReservedName renames the properties that JavaScript itself reads from an object: awaiting or printing a service
// must not call one of its operations.
func escapeReservedName(part string) string {
	switch part {
	case "then", "constructor", "__proto__", "toJSON", "toString", "valueOf":
		return part + "_"
	}
	return part
}

// NormalizeName converts an operation id to dotted identifiers.
func NormalizeName(id string) string {
	all := splitName(id)
	for i, part := range all {
		all[i] = escapeReservedName(ToIdentifier(part))
	}
	return strings.Join(all, ".")
}
