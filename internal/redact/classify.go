package redact

import (
	"iter"
	"regexp"
	"strings"
)

const (
	// credentialWords name a secret wherever they are a word of a name.
	credentialWords = `[a-z]*(token|secrets?|passwords?|passwd|passphrase|passcode|credentials?|creds)|` +
		`authorization|bearer|cookies?|jwt|cred|(user|db)?(pass|pwd|pw)|pat|` +
		`(api|access|app|application|license|master|private|subscription)_?keys?`
	// ambiguousWords name a secret or an identifier, such as a project's key.
	ambiguousWords = `[a-z]*keys?|o?auth|authentication|session(id)?|signature|sig|pin|private|dsn|webhook`
	// publicWords end the name of something about a secret, such as TOKEN_FILE, or of an ordinary setting.
	publicWords = `file|path|dir|directory|email|user|username|name|type|mode|method|region|version|language|host|` +
		`port|domain|scopes?|prefix|ttl|timeout|limit|enabled|(client|tenant|account|project|org|organization)_id`
)

var (
	secretName     = regexp.MustCompile(`(^|_)(` + credentialWords + `|` + ambiguousWords + `)\d*(_|$)`)
	credentialName = regexp.MustCompile(`(^|_)(` + credentialWords + `)\d*(_|$)`)
	publicName     = regexp.MustCompile(`(^|_)(` + publicWords + `)$`)
	wordBoundary   = regexp.MustCompile(`([a-z])([A-Z])|[^A-Za-z0-9]+`)
)

// toSnakeCase normalizes a header, variable, flag or property name.
func toSnakeCase(name string) string {
	return strings.ToLower(wordBoundary.ReplaceAllString(name, "${1}_${2}"))
}

// IsSecretName reports whether a header, variable, flag or parameter is named like one that holds a secret.
func IsSecretName(name string) bool {
	name = toSnakeCase(name)
	return secretName.MatchString(name) && !publicName.MatchString(name)
}

// IsPublicName reports whether name says that its value is not a secret, as X-Api-Version and TEAM_ID do.
func IsPublicName(name string) bool {
	normalized := toSnakeCase(name)
	return publicName.MatchString(normalized) || strings.HasSuffix(normalized, "_id") && !IsSecretName(name)
}

const (
	// minSecretLength is the length below which any value occurs in data by chance.
	minSecretLength = 8
	minRandomLength = 16
	minTransitions  = 4
)

// LooksRandom tells a key from a region, a version, a date or a number. A key has at least 16 bytes, and
// either 16 alphanumerics in a row or four transitions to a digit, from a digit or to an uppercase letter.
func LooksRandom(value string) bool {
	if len(value) < minRandomLength {
		return false
	}
	transitions := 0
	for word := range splitWords(value) {
		if len(word) >= minRandomLength && strings.Trim(word, "0123456789") != "" {
			return true
		}
		transitions += countTransitions(word)
	}
	return transitions >= minTransitions
}

// splitWords yields the runs of ASCII letters and digits in value.
func splitWords(value string) iter.Seq[string] {
	return strings.FieldsFuncSeq(value, func(c rune) bool { return c > 'z' || !isAlphanumeric(byte(c)) })
}

// countTransitions counts the transitions to a digit, from a digit or to an uppercase letter in word.
func countTransitions(word string) (transitionCount int) {
	for i := 1; i < len(word); i++ {
		if previous, c := word[i-1], word[i]; isDigit(previous) != isDigit(c) || previous >= 'a' && c < 'a' {
			transitionCount++
		}
	}
	return transitionCount
}

var (
	// readableText is words with optional trailing digits, numbers and abbreviations such as k8s, with separators.
	readableText = regexp.MustCompile(`^[-_]*(((\p{Lu}?\p{Ll}{1,23}(\p{Lu}\p{Ll}{2,23})*|\p{Lu}{1,14})\d{0,4}|\d+|` +
		`\pL\d\pL)([-_. ]+|$))+$`)
	consonantRun = regexp.MustCompile(`(?i)[b-df-hj-np-tv-xz]{6}`)
)

// IsReadable reports whether value consists of words and numbers, as marketing-emea-2024 does.
func IsReadable(value string) bool {
	return readableText.MatchString(value) && !consonantRun.MatchString(value)
}

// hasHighEntropy reports whether value, which is known to be a secret, is unlikely to be ordinary data too.
func hasHighEntropy(value string) bool {
	const minPassphraseLength = 20
	switch {
	case len(value) < minSecretLength:
		return false
	case len(value) >= minPassphraseLength, LooksRandom(value), !IsReadable(value):
		return true
	case strings.Trim(value, "0123456789") == "":
		return len(value) >= minRandomLength
	}
	// A phrase such as "staging-token" describes itself as a secret.
	return strings.ContainsAny(value, "-_") && credentialName.MatchString(toSnakeCase(value))
}

// selectScope returns the scope of value, which is under a name for which IsSecretName holds.
func selectScope(name, value string) Scope {
	const minAmbiguousLength = 12
	if credentialName.MatchString(toSnakeCase(name)) || len(value) >= minAmbiguousLength && !IsReadable(value) {
		return ScopeByEntropy
	}
	return ScopeContext
}
