package redact

import (
	"encoding/base64"
	"regexp"
	"strings"
)

var (
	passwordPair  = regexp.MustCompile(`^[\pL\w.@+\\-]*:(\S.*)?$`)
	camelCaseWord = regexp.MustCompile(`^[A-Z]?[a-z]+([A-Z][a-z]+)*$`)
	// accountName matches the name of a setting that holds a user with an optional password, as curl's -u does.
	accountName = regexp.MustCompile(`(^|_)(u|user|username|login|account|basic|auth)$`)
)

// extractPasswordPair returns the secrets in value if it is user:password. An image with its tag and
// a host with its port have that syntax too, so name or the password itself must indicate a credential.
func extractPasswordPair(name, value string) []Secret {
	if !passwordPair.MatchString(value) || IsLocation(value) {
		return nil
	}
	_, password, _ := strings.Cut(value, ":")
	var isCredential bool
	switch {
	case accountName.MatchString(toSnakeCase(name)):
		isCredential = hasHighEntropy(password) || len(password) <= 1 && LooksRandom(value)
	case IsSecretName(name):
		isCredential = selectScope(name, password) == ScopeByEntropy
	default:
		isCredential = !IsPublicName(name) && isGeneratedPassword(password)
	}
	if !isCredential {
		return nil
	}
	basicToken := base64.StdEncoding.EncodeToString([]byte(value))
	return append(splitBasicPair(value), Secret{Value: basicToken, Prefix: "Basic ", Scope: ScopeContext})
}

// isGeneratedPassword tells a password from a tag, a digest, a path or the rest of a URN.
func isGeneratedPassword(text string) bool {
	if len(text) < minSecretLength || strings.ContainsAny(text, ": ") || IsLocation(text) || IsReadable(text) {
		return false
	}
	for word := range splitWords(text) {
		isMixedCase := word != strings.ToLower(word) && word != strings.ToUpper(word)
		if isMixedCase && !camelCaseWord.MatchString(word) && countTransitions(word) >= minTransitions {
			return true
		}
	}
	return false
}
