package oauthclient

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	"harbor/internal/auth/oauth"
	"harbor/internal/config"
)

// This file handles issuers that deviate from MCP's authorization profile.

const (
	redirectHint = `set "redirectUri" to the redirect that the client is registered with`
	resourceHint = `set "sendResource" to false, or "resource" to the value that it expects`
	offlineHint  = `if it needs a scope or a parameter for one, such as access_type=offline, ` +
		`set "scopes" or "authorizationParams"`
)

// reservedParams are the authorization request parameters that the flow or another key sets.
var reservedParams = []string{
	"response_type", "response_mode", "client_id", "client_secret", "redirect_uri", "scope", "state",
	"code_challenge", "code_challenge_method", "resource",
}

// offlineParams request a refresh token from issuers that ignore offline_access, by authorization endpoint host.
var offlineParams = map[string]map[string]string{
	"accounts.google.com": {"access_type": "offline", "prompt": "consent"},
	"www.dropbox.com":     {"token_access_type": "offline"},
}

// checkDeviations validates the keys that configure a deviating issuer.
func (s *settings) checkDeviations(block config.Strategy) error {
	redirect, err := url.Parse(s.RedirectURI)
	switch {
	case s.RedirectURI != "" && (err != nil || !isSecure(redirect) || strings.ContainsAny(s.RedirectURI, "?#")):
		return block.NewKeyError("redirectUri",
			"must be an https URL, or http on a loopback address, with no query or fragment")
	case s.MetadataIssuer != "" && s.Issuer == "":
		// Otherwise the upstream could name any server, whose metadata could then claim to be metadataIssuer.
		return block.NewKeyError("issuer", "is required with metadataIssuer")
	case s.Resource != "" && s.omitsResource():
		return block.NewKeyError("resource", "has no effect when sendResource is false")
	case slices.ContainsFunc(s.TokenTypes, requiresProof):
		return block.NewKeyError("tokenTypes", "cannot include DPoP or MAC, whose tokens are not bearer tokens")
	}
	for _, name := range reservedParams {
		if _, isSet := s.AuthorizationParams[name]; isSet {
			return block.NewKeyError("authorizationParams", "cannot set %s, which Harbor sets itself", name)
		}
	}
	return nil
}

func (s *settings) omitsResource() bool { return s.SendResource != nil && !*s.SendResource }

// requiresProof reports whether tokens of tokenType need a proof of possession with each request.
func requiresProof(tokenType string) bool {
	return strings.EqualFold(tokenType, "DPoP") || strings.EqualFold(tokenType, "MAC")
}

// checkTokenType accepts Bearer and the types in tokenTypes.
func (s *settings) checkTokenType(tokenType string) error {
	if slices.ContainsFunc(s.TokenTypes, func(accepted string) bool { return strings.EqualFold(accepted, tokenType) }) {
		return nil
	}
	err := oauth.CheckBearer(&oauth2.Token{TokenType: tokenType})
	if err == nil || requiresProof(tokenType) {
		return err
	}
	return fmt.Errorf(`%w; if it is sent as one, set "tokenTypes" to [%.20q]`, err, tokenType)
}

// checkMetadataIssuer requires the metadata of issuer to name issuer (RFC 8414, section 3.3) or metadataIssuer.
func (s *settings) checkMetadataIssuer(issuer, named string) error {
	if isSameIdentifier(named, issuer) || isSameIdentifier(named, cmp.Or(s.MetadataIssuer, issuer)) {
		return nil
	}
	return fmt.Errorf(`the OAuth metadata of %[1]s names another issuer, %[2]q; `+
		`if both are the same provider, set "issuer" to %[1]q and "metadataIssuer" to %[2]q`, issuer, named)
}

// formatRejectionHint returns a message suffix that names the key for an OAuth error response, or "".
func (c *Client) formatRejectionHint(p *provider, code, description string) string {
	text := strings.ToLower(code + " " + description)
	switch {
	case strings.Contains(text, "redirect"):
		return "; " + redirectHint
	case code == "invalid_scope":
		return `; set "scopes" to those that it offers`
	case code == "access_denied" || c.getResourceIndicator(p) == "":
		return ""
	case code == "invalid_target" || code == "invalid_request" || strings.Contains(text, "resource"):
		return "; if it rejects the resource parameter, " + resourceHint
	}
	return ""
}
