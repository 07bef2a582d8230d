package redact

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
)

var (
	// userInfo matches the user and password of a URL, or of a DSN such as user:password@tcp(host).
	userInfo = regexp.MustCompile(`(?:://|^)([^\s:/@"]*)(?::([^\s/"]+))?@(tcp\(|unix\(|/)?`)
	// userInfoWithSlash is userInfo for a password with an unescaped slash, which database clients accept.
	userInfoWithSlash = regexp.MustCompile(`(?:://|^)([^\s:/@"]*):([^\s"]*/[^\s"]*)@(tcp\(|unix\(|/)?`)
	// notUserInfo matches what userInfoWithSlash must not span: a query, an HTTP host with its port, a scheme.
	notUserInfo = regexp.MustCompile(
		`\?\w+=[^\s,"]*|(?:^|[\s,;="'(])(?:(?:http|ws)s?://[^\s:/@"]*:\d+/|[\w+.:-]*(://))`)
)

// extractUserInfo returns the passwords of the URLs and DSNs in value, and any key given as a user.
func extractUserInfo(value string) (secrets []Secret) {
	if !strings.Contains(value, "@") {
		return nil
	}
	matches := append(userInfo.FindAllStringSubmatch(value, -1),
		userInfoWithSlash.FindAllStringSubmatch(notUserInfo.ReplaceAllString(value, " $1"), -1)...)
	for _, groups := range matches {
		user, password := groups[1], groups[2]
		if !strings.HasPrefix(groups[0], "://") && groups[3] == "" {
			continue // such as npm:package@1
		}
		if password != "" {
			secrets = append(secrets, listPasswordSecrets(user, password)...)
		} else if LooksRandom(user) {
			secrets = append(secrets, Secret{Value: user, Scope: ScopeEverywhere})
		}
	}
	return secrets
}

// listPasswordSecrets returns password as written, percent-decoded, and as an HTTP Basic token.
func listPasswordSecrets(user, password string) []Secret {
	secret := Secret{Value: password, Names: passwordNames, Prefix: user + ":", Suffix: "@"}
	secrets := []Secret{secret}
	if decoded, err := url.PathUnescape(password); err == nil && decoded != password {
		secret.Value = decoded
		secrets = append(secrets, secret)
	}
	basicToken := base64.StdEncoding.EncodeToString([]byte(secret.Prefix + secret.Value))
	return append(secrets, Secret{Value: basicToken, Prefix: "Basic ", Scope: ScopeContext})
}
