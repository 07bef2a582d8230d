package inbound

import (
	"slices"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/jsontree"
)

// tokenTypeClaims are the names under which providers state a token's type.
var tokenTypeClaims = []string{"token_type", "tokenType", "token_use", "token_usage", "tokenName", "typ"}

const (
	refreshTokenDescription = "a refresh token"
	idTokenDescription      = "an ID token"
)

// rejectedTokenTypes maps a normalized type to its description. It is a denylist, because
// providers have many names for access tokens ("Bearer", "DPoP", "bot", "user").
var rejectedTokenTypes = map[string]string{
	"refresh":            refreshTokenDescription,
	"offline":            refreshTokenDescription,
	"id":                 idTokenDescription,
	"identity":           idTokenDescription,
	"serializedid":       idTokenDescription,
	"logout":             "a logout token",
	"authorizationcode":  "an authorization code",
	"initialaccess":      "a client registration token",
	"registrationaccess": "a client registration token",
}

var separatorRemover = strings.NewReplacer("_", "", "-", "", " ", "")

// normalizeTokenType maps "Refresh", "refresh_token" and RFC 8693's URN for it to "refresh".
func normalizeTokenType(tokenType string) string {
	tokenType = tokenType[strings.LastIndexByte(tokenType, ':')+1:]
	return strings.TrimSuffix(separatorRemover.Replace(strings.ToLower(tokenType)), "token")
}

// checkTokenType returns an error if claims, which are a JWT's payload or an
// introspection response, describe something other than an access token.
func checkTokenType(claims jsontree.Value) *apierror.Error {
	for _, name := range tokenTypeClaims {
		if description := rejectedTokenTypes[normalizeTokenType(claims.GetMember(name).GetText())]; description != "" {
			return newTokenTypeError(description)
		}
	}
	// Applications use "type" for other purposes too, so only this value counts.
	if normalizeTokenType(claims.GetMember("type").GetText()) == "refresh" {
		return newTokenTypeError(refreshTokenDescription)
	}
	if hasIDTokenClaims(claims) {
		return newTokenTypeError(idTokenDescription)
	}
	return nil
}

// hasIDTokenClaims recognizes an ID token that does not state its type.
func hasIDTokenClaims(claims jsontree.Value) bool {
	hasAnyClaim := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return claims.GetMember(name).IsPresent() })
	}
	switch {
	case hasAnyClaim("at_hash", "c_hash"):
		return true
	case hasAnyClaim("scope", "scp"), claims.GetMember("typ").GetText() == "Bearer":
		return false // Some providers copy the nonce into access tokens.
	}
	// Entra ID puts "uti" in both types of token, and the calling client only in access tokens.
	return hasAnyClaim("nonce") || hasAnyClaim("uti") && !hasAnyClaim("azp", "appid")
}

func newTokenTypeError(description string) *apierror.Error {
	return newInvalidTokenError("the token is " + description + ", not an access token")
}
