package config

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"harbor/internal/urlutil"
)

// SSO is the "sso" block of gateway.json: the OpenID provider, and the users who may sign in.
type SSO struct {
	Issuer              string   `json:"issuer"`
	ClientID            string   `json:"clientId"`
	ClientSecret        string   `json:"clientSecret"`
	Scopes              []string `json:"scopes"`
	GroupsClaim         string   `json:"groupsClaim"`
	AllowedGroups       []string `json:"allowedGroups"`
	AllowedEmailDomains []string `json:"allowedEmailDomains"`
	AllowAllUsers       bool     `json:"allowAllUsers"`
	AdminGroups         []string `json:"adminGroups"`
}

// readSSO returns nil if block is absent.
func (s *Settings) readSSO(block node) (*SSO, error) {
	if !block.IsPresent() {
		return nil, nil
	}
	if secret := block.getChild("clientSecret"); !strings.Contains(secret.GetText(), "${") {
		return nil, secret.newError(`must be a reference to the secret: "${NAME}" or "${file:PATH}"`)
	}
	block, err := (&expander{settings: s}).expandBlock(block)
	if err != nil {
		return nil, err
	}
	sso := &SSO{}
	if err := block.decodeInto(sso); err != nil {
		return nil, err
	}
	sso.GroupsClaim = cmp.Or(sso.GroupsClaim, "groups")
	if err := sso.checkValues(block); err != nil {
		return nil, err
	}
	if publicURL := parseSecureURL(s.PublicURL); publicURL == nil || publicURL.Path != "" {
		return nil, block.newError("requires HARBOR_PUBLIC_URL, with https (or http on loopback) and no path, " +
			"such as https://harbor.example.com")
	}
	return sso, nil
}

func (sso *SSO) checkValues(block node) error {
	hasAllowlist := len(sso.AllowedGroups)+len(sso.AllowedEmailDomains) > 0
	isInvalidDomain := func(domain string) bool { return domain == "" || strings.ContainsAny(domain, "@*/ ") }
	switch {
	case parseSecureURL(sso.Issuer) == nil:
		return block.getChild("issuer").newError("must be an https URL, or an http URL on loopback")
	case sso.ClientID == "":
		return block.getChild("clientId").newError("is required")
	case sso.ClientSecret == "":
		return block.getChild("clientSecret").newError("must not be empty")
	case sso.Scopes != nil && !slices.Contains(sso.Scopes, "openid"):
		return block.getChild("scopes").newError(`must include "openid"`)
	case slices.ContainsFunc(sso.AllowedEmailDomains, isInvalidDomain):
		return block.getChild("allowedEmailDomains").newError(`must have domain names, such as "example.com"`)
	case hasAllowlist && sso.AllowAllUsers:
		return block.getChild("allowAllUsers").newError("cannot be combined with allowedGroups or allowedEmailDomains")
	case !hasAllowlist && !sso.AllowAllUsers:
		return block.newError("requires one of allowedGroups, allowedEmailDomains or allowAllUsers")
	}
	return nil
}

// parseSecureURL returns nil unless text is an https or loopback URL without user, query or fragment.
func parseSecureURL(text string) *url.URL {
	parsed, err := url.Parse(text)
	if err != nil || !urlutil.IsSecureURL(parsed) || parsed.User != nil || strings.ContainsAny(text, "?#") {
		return nil
	}
	return parsed
}
