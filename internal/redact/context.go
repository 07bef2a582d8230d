package redact

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// maxContextLength bounds how far before a value its name is searched for.
const maxContextLength = 160

// matchesContext reports whether match, an occurrence of s.Value in text, is a whole word in s's credential context.
func (s Secret) matchesContext(text []byte, match span) bool {
	before, after := text[max(0, match.start-maxContextLength):match.start], text[match.end:]
	if continuesWord(after) {
		return false
	}
	if s.Prefix != "" && endsWithWord(before, s.Prefix) && bytes.HasPrefix(after, []byte(s.Suffix)) {
		return true
	}
	name := findPrecedingName(before)
	if slices.ContainsFunc(s.Names, func(expected string) bool { return isSameName(name, expected) }) {
		return true
	}
	// A ScopeContext value may be an identifier, and a very short one follows any word by chance.
	if s.Scope == ScopeContext || len(s.Value) < gramLength {
		return false
	}
	return s.isLabeledBy(name) || s.isLabeledBy(findPrecedingWord(before))
}

var (
	passwordLabels = []string{"password", "passwd", "passphrase", "passcode", "pwd"}
	tokenLabels    = []string{"token", "secret", "apikey", "api_key", "api-key", "credential"}
	// passwordAbbreviation is case-sensitive, so that it matches dbPass and not bypass.
	passwordAbbreviation = regexp.MustCompile(`(^|[_-])(?i:pass|pw)$|[a-z](Pass|Pw)$`)
)

// isLabeledBy reports whether label, such as dbPassword or access_token, names the type of credential that s is.
func (s Secret) isLabeledBy(label []byte) bool {
	if isPasswordLabel(string(label)) {
		return true
	}
	return hasAnySuffix(string(label), tokenLabels) && !slices.ContainsFunc(s.Names, isPasswordLabel)
}

func isPasswordLabel(label string) bool {
	return hasAnySuffix(label, passwordLabels) ||
		hasAnySuffix(label, []string{"pass", "pw"}) && passwordAbbreviation.MatchString(label)
}

// hasAnySuffix ignores case.
func hasAnySuffix(text string, suffixes []string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool {
		return strings.EqualFold(text[max(0, len(text)-len(suffix)):], suffix)
	})
}

// findPrecedingWord returns the noun that introduces a value in prose, as in: password V, password is "V".
func findPrecedingWord(before []byte) []byte {
	before, hasSpace := bytes.CutSuffix(bytes.TrimRight(before, "\"'`(<*"), []byte(" "))
	before = bytes.TrimSuffix(bytes.TrimSuffix(bytes.TrimRight(before, " :"), []byte(" is")), []byte(" was"))
	word := before[findWordStart(before):]
	if !hasSpace || bytes.EqualFold(word, []byte("pass")) { // In prose, "pass" is a verb.
		return nil
	}
	return word
}

// findWordStart returns the offset of the word that text ends with, or len(text).
func findWordStart(text []byte) int {
	start := len(text)
	for start > 0 && isWordByte(text[start-1]) {
		start--
	}
	return start
}

// endsWithWord reports whether text ends with word, in any case, with "+" for a space, and not within a longer word.
func endsWithWord(text []byte, word string) bool {
	start := len(text) - len(word)
	if start < 0 || start > 0 && isAlphanumeric(text[start-1]) && isAlphanumeric(word[0]) {
		return false
	}
	actual := string(text[start:])
	return strings.EqualFold(actual, word) || strings.EqualFold(strings.ReplaceAll(actual, "+", " "), word)
}

func isWordByte(c byte) bool { return isAlphanumeric(c) || c == '_' || c == '-' }

// continuesWord reports whether after extends the preceding value to a longer word, host name or number.
func continuesWord(after []byte) bool {
	if len(after) > 1 && after[0] == '.' {
		return isAlphanumeric(after[1])
	}
	return len(after) > 0 && isWordByte(after[0])
}

// nameValuePair matches the start of {"name": "N", "value": "V"} or <header name="N" value="V">, up to V.
var nameValuePair = regexp.MustCompile(`(?i)([\w-]+)["'],?\s*["']?value["']?\s*[:=]\s*["']$`)

// findPrecedingName returns the name that before assigns to the value after it, or nil. It recognizes
// name=V, name: V, "name": ["V"], 'name' => 'V', <name>V, ["name", "V"], --name V and nameValuePair.
func findPrecedingName(before []byte) []byte {
	nameEnd := len(bytes.TrimRight(before, " \t\r\n\"'[]:=>,"))
	name, separator := before[findWordStart(before[:nameEnd]):nameEnd], before[nameEnd:]
	if len(name) == 0 || len(separator) == 0 {
		return nil
	}
	if bytes.EqualFold(name, []byte("value")) {
		if groups := nameValuePair.FindSubmatch(before); groups != nil {
			return groups[1]
		}
	}
	isAssignment := bytes.ContainsAny(separator, ":=>") && !bytes.ContainsAny(separator, ",")
	// In a list, a plain word such as "key" is more likely an element than the next element's name.
	isFlagOrHeader := name[0] == '-' || bytes.ContainsAny(name, "-") && bytes.ContainsAny(separator, ",")
	if isAssignment || isFlagOrHeader {
		return name
	}
	return nil
}

// isSameName compares names without regard to case, hyphens, underscores or the HTTP_ prefix of CGI.
func isSameName(actual []byte, expected string) bool {
	remaining := []byte(expected)
	for _, c := range bytes.TrimPrefix(actual, []byte("HTTP_")) {
		if !isAlphanumeric(c) {
			continue
		}
		if remaining = bytes.TrimLeft(remaining, "-_"); len(remaining) == 0 || remaining[0]|0x20 != c|0x20 {
			return false
		}
		remaining = remaining[1:]
	}
	return len(actual) > 0 && len(remaining) == 0
}
