package redact

import (
	"encoding/base64"
	"iter"
	"regexp"
	"strings"
)

// passwordNames are the Secret.Names of a password that has no name of its own.
var passwordNames = []string{"password", "passwd", "pwd"}

var (
	// assignment matches name=value, "name": "value" and Name: value, up to the value.
	assignment = regexp.MustCompile(`^([\w-]+):|([\w.-]+)(?:["']?\s*=|["']\s*:|:\s)`)
	// assignedValue matches a quoted value, or an unquoted one with its authentication scheme.
	assignedValue = regexp.MustCompile(
		`^\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|((?i:(?:bearer|basic|token) )?[^\s;&,"'{}]+))`)
	// prefixedToken matches the formats that issuers give their tokens for scanners to recognize, and JWTs.
	prefixedToken = regexp.MustCompile(
		`(?:^|[^\w-])((?:sk|rk|gh[pousr]|github_pat|glpat|xox[a-z])[-_][\w-]+|eyJ[\w-]+\.[\w-]+\.[\w-]+)`)
	// endpointName matches the name of an identity provider's URL, whose random segment is a tenant's id.
	endpointName   = regexp.MustCompile(`(auth|authorization|authentication|token)_(\w+_)?(url|uri|endpoint|issuer)$`)
	schemeAndToken = regexp.MustCompile(`^([A-Za-z][\w-]*) +(\S+)$`)
	switchValue    = regexp.MustCompile(`^(?i:true|false|null|none|yes|no|on|off)$`)
)

// ExtractSecrets returns the secrets in one setting, such as a header, a variable or a flag: value
// if name is a secret's name, and any credential within value. name may be empty.
func ExtractSecrets(name, value string) []Secret {
	value = strings.TrimSpace(value)
	secrets := extractUserInfo(value)
	if len(secrets) == 0 {
		secrets = extractPasswordPair(name, value)
	}
	if IsSecretName(name) {
		secrets = append(secrets, extractNamedValue(name, value)...)
	} else if strings.HasPrefix(strings.ToLower(value), "bearer ") {
		secrets = append(secrets, SplitCredential(name, value)...)
	}
	for _, match := range assignment.FindAllStringSubmatchIndex(value, -1) {
		innerName := string(assignment.ExpandString(nil, "$1$2", value, match))
		if groups := assignedValue.FindStringSubmatch(value[match[1]:]); groups != nil && IsSecretName(innerName) {
			innerValue := strings.Join(groups[1:], "")
			secrets = append(secrets, extractNamedValue(innerName, innerValue)...)
			secrets = append(secrets, extractPasswordPair(innerName, innerValue)...)
		}
	}
	for _, groups := range prefixedToken.FindAllStringSubmatch(value, -1) {
		if LooksRandom(groups[1]) && !IsReadable(groups[1]) {
			secrets = append(secrets, Secret{Value: groups[1], Scope: ScopeEverywhere})
		}
	}
	return secrets
}

// ContainsTokenPrefix reports whether a word of text starts like a well-known token, such as sk- or ghp_.
func ContainsTokenPrefix(text string) bool { return prefixedToken.MatchString(text) }

// SplitCredential returns the secrets in value, a credential that is sent under name, such as "Token abc".
func SplitCredential(name, value string) []Secret {
	whole := Secret{Value: value, Names: []string{name}}
	groups := schemeAndToken.FindStringSubmatch(value)
	if groups == nil {
		return []Secret{whole}
	}
	token := Secret{Value: groups[2], Names: whole.Names, Prefix: groups[1] + " "}
	switch strings.ToLower(groups[1]) {
	case "bearer", "token":
		token.Names = append(token.Names, "token", "access_token")
		return []Secret{token}
	case "basic":
		if pair, err := base64.StdEncoding.DecodeString(token.Value); err == nil {
			return append(splitBasicPair(string(pair)), token)
		}
	}
	// The first word is an unknown scheme, or part of a passphrase.
	return []Secret{whole, token}
}

func splitBasicPair(pair string) []Secret {
	username, password, _ := strings.Cut(pair, ":")
	if len(password) <= 1 {
		// Some APIs take their key as the username, with no password or a dummy.
		return []Secret{{Value: username, Names: []string{"username"}}}
	}
	return []Secret{{Value: password, Names: passwordNames, Prefix: username + ":"}}
}

// FindRandomParts returns the path segments, parameter values and words of text for which LooksRandom holds.
func FindRandomParts(text string) (parts []string) {
	for part := range splitAtAny(text, " \t\r\n/?&=;,") {
		if LooksRandom(part) {
			parts = append(parts, part)
		}
	}
	return parts
}

func splitAtAny(text, separators string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(c rune) bool { return strings.ContainsRune(separators, c) })
}

func extractNamedValue(name, value string) (secrets []Secret) {
	var parts []string
	switch {
	case urlPrefix.MatchString(value) && !endpointName.MatchString(toSnakeCase(name)):
		// A webhook has its key in the path.
		parts = FindRandomParts(value[len(urlPrefix.FindString(value)):])
	case IsLocation(value), switchValue.MatchString(value):
		return nil
	default:
		secrets = SplitCredential(name, value)
		for i := range secrets {
			secrets[i].Scope = selectScope(name, secrets[i].Value)
		}
		if !strings.HasPrefix(value, "{") {
			parts = splitCompoundValue(value)
		}
	}
	for _, part := range parts {
		secrets = append(secrets, Secret{Value: part, Scope: ScopeEverywhere})
	}
	return secrets
}

// splitCompoundValue returns the random items of a list of keys or cookies, and the lines of a PEM key.
func splitCompoundValue(value string) (parts []string) {
	for item := range splitAtAny(value, " \r\n;,") {
		if _, cookieValue, ok := strings.Cut(item, "="); ok && LooksRandom(cookieValue) {
			item = cookieValue
		}
		if item != value && LooksRandom(item) {
			parts = append(parts, item)
		}
	}
	return parts
}
