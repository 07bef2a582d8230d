// Package jsregexp translates JavaScript regular expressions to the subset that the engine matches correctly,
// and rejects those that need a feature the engine lacks.
package jsregexp

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Flags are the flags that affect a pattern's translation. UnicodeSets (v) implies Unicode (u).
type Flags struct{ IgnoreCase, Unicode, UnicodeSets bool }

// maxPatternBytes bounds the time and memory of a translation, which runs outside the sandbox's limits.
const maxPatternBytes = 4 << 20

// The engine truncates a message to 63 bytes.
var (
	errTooLong       = errors.New("regular expressions over 4 MiB are not supported")
	errModifiers     = errors.New("regexp modifiers such as (?i:) are not supported; use flags")
	errDuplicateName = errors.New("duplicate group names are not supported; rename one group")
	errSetOperation  = errors.New("class set operations (--, &&) are not supported; use lookahead")
	errNestedClass   = errors.New("nested character classes are not supported; use one class")
	errClassString   = errors.New(`\q{} in a character class is not supported; use alternation`)
	//nolint:staticcheck // proper noun
	errStringProperty = errors.New("Unicode properties of strings are not supported")
	errFoldedNegation = errors.New(`\P{} in a class is not supported with flags iv; use [^\p{}]`)
	errUnescaped      = errors.New("with flag v, this punctuation must be escaped in a class")
)

var (
	modifierGroup  = regexp.MustCompile(`^\(\?([ims]+(-[ims]*)?|-[ims]+):`)
	namedGroup     = regexp.MustCompile(`^\(\?<([^=!>(][^>(]*)>`)
	bracedEscape   = regexp.MustCompile(`^\\[pPu]\{[\w=]*\}`)
	unknownScript  = regexp.MustCompile(`^\\[pP]\{(Script|sc|Script_Extensions|scx)=(Unknown|Zzzz)\}`)
	stringProperty = regexp.MustCompile(`^\\p\{(Basic_Emoji|Emoji_Keycap_Sequence|RGI_\w+)\}`)
)

// Punctuation that has its own rules in a class under the v flag.
const (
	syntaxCharacters    = "(){}/|"
	reservedPunctuators = "&-!#%,:;<=>@`~"
	reservedWhenDoubled = "!#$%*+,.:;<=>?@^`~"
)

// foldedNonWord is \W without U+017F and U+212A, which case-fold to the word characters s and k.
// The \s at each end keeps an adjacent hyphen a syntax error.
const foldedNonWord = `\s\x00-\x2f\x3a-\x40\x5b-\x5e\x60\x7b-\u017e\u0180-\u2129\u212b-\u{10ffff}\s`

type translator struct {
	Flags
	rest       string
	output     strings.Builder
	groupNames map[string]bool
}

// TranslatePattern returns a pattern that the engine matches as the standard matches pattern under flags.
// Syntax errors that the engine detects are left to it.
func TranslatePattern(pattern string, flags Flags) (string, error) {
	if !flags.Unicode && !strings.Contains(pattern, "(?") {
		return pattern, nil
	}
	if len(pattern) > maxPatternBytes {
		return "", errTooLong
	}
	t := translator{Flags: flags, rest: pattern, groupNames: map[string]bool{}}
	for t.rest != "" {
		var err error
		switch t.rest[0] {
		case '\\':
			err = t.translateEscape(false)
		case '[':
			err = t.translateClass()
		case '(':
			err = t.checkGroup()
			t.copyBytes(1)
		default:
			t.copyBytes(1)
		}
		if err != nil {
			return "", err
		}
	}
	return t.output.String(), nil
}

func (t *translator) copyBytes(count int) {
	t.output.WriteString(t.rest[:count])
	t.rest = t.rest[count:]
}

func (t *translator) checkGroup() error {
	if modifierGroup.MatchString(t.rest) {
		return errModifiers
	}
	if match := namedGroup.FindStringSubmatch(t.rest); match != nil {
		if t.groupNames[match[1]] {
			return errDuplicateName
		}
		t.groupNames[match[1]] = true
	}
	return nil
}

func (t *translator) translateEscape(inClass bool) error {
	if !t.Unicode || len(t.rest) < 2 {
		t.copyBytes(min(2, len(t.rest)))
		return nil
	}
	if t.UnicodeSets && stringProperty.MatchString(t.rest) {
		return errStringProperty
	}
	if t.UnicodeSets && inClass && strings.HasPrefix(t.rest, `\q{`) {
		return errClassString
	}
	letter := t.rest[1]
	escape := t.rest[:max(2, len(bracedEscape.FindString(t.rest)))]
	t.rest = t.rest[len(escape):]
	// Under v, \P is the complement of the case-folded property; under u, the complement is case-folded.
	isFoldedNegation := t.UnicodeSets && t.IgnoreCase && letter == 'P'
	// The engine has no table for the script Unknown, which is the union of three general categories.
	const unassigned = `\p{Cn}\p{Co}\p{Cs}`
	isUnknownScript := unknownScript.MatchString(escape)
	switch {
	case isUnknownScript && !inClass && letter == 'P':
		escape = "[^" + unassigned + "]"
	case isUnknownScript && !inClass:
		escape = "[" + unassigned + "]"
	case isUnknownScript && letter == 'p':
		escape = unassigned
	case isFoldedNegation && inClass:
		return errFoldedNegation
	case isFoldedNegation:
		escape = `[^\p` + escape[2:] + "]"
	case t.IgnoreCase && !inClass && (letter == 'p' || letter == 'P'):
		escape = "[" + escape + "]" // the engine case-folds a property only in a class
	case t.IgnoreCase && inClass && letter == 'W':
		escape = foldedNonWord
	case t.UnicodeSets && inClass && strings.IndexByte(reservedPunctuators, letter) >= 0:
		escape = fmt.Sprintf(`\x%02x`, letter)
	}
	if t.output.WriteString(escape); t.output.Len() > maxPatternBytes {
		return errTooLong
	}
	return nil
}

func (t *translator) translateClass() error {
	t.copyBytes(1)
	if strings.HasPrefix(t.rest, "^") {
		t.copyBytes(1)
	}
	for isFirst := true; t.rest != "" && t.rest[0] != ']'; isFirst = false {
		if t.rest[0] == '\\' {
			if err := t.translateEscape(true); err != nil {
				return err
			}
			continue
		}
		if t.UnicodeSets {
			if err := checkSetCharacter(t.rest, isFirst); err != nil {
				return err
			}
		}
		t.copyBytes(1)
	}
	return nil
}

// checkSetCharacter checks the unescaped character at the start of rest, in a class under the v flag.
func checkSetCharacter(rest string, isFirst bool) error {
	character := rest[0]
	isDoubled := len(rest) > 1 && rest[1] == character
	switch {
	case character == '[':
		return errNestedClass
	case isDoubled && (character == '-' || character == '&'):
		return errSetOperation
	case strings.IndexByte(syntaxCharacters, character) >= 0,
		isDoubled && strings.IndexByte(reservedWhenDoubled, character) >= 0,
		character == '-' && (isFirst || strings.HasPrefix(rest, "-]")):
		return errUnescaped
	}
	return nil
}
