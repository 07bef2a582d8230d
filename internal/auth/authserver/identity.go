package authserver

import (
	"cmp"
	"slices"
	"strings"

	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/textutil"
)

const (
	maxNameBytes = 100
	// maxIdentityBytes keeps an access token below the size limit of a bearer.
	maxIdentityBytes = 11 << 10
)

// Identity is a user as the provider describes them. Issuer and Subject identify the user; Email never does.
type Identity struct {
	Issuer  string `json:"iss"`
	Subject string `json:"sub"`
	Name    string `json:"name,omitzero"`
	// Email is empty unless the provider has verified it.
	Email  string   `json:"email,omitzero"`
	Groups []string `json:"groups"`
}

// GetPrincipalID returns the ID that a JWT from the provider would have.
func (i Identity) GetPrincipalID() string { return i.Issuer + "#sub=" + i.Subject }

// IsMemberOfAny reports whether the user is in at least one of groups.
func (i Identity) IsMemberOfAny(groups []string) bool {
	return slices.ContainsFunc(i.Groups, func(group string) bool { return slices.Contains(groups, group) })
}

// parseIdentity takes each claim from the first of documents that has it.
func parseIdentity(sso *config.SSO, subject string, documents []jsontree.Value) Identity {
	identity := Identity{Issuer: sso.Issuer, Subject: subject}
	for _, claims := range documents {
		name := cmp.Or(claims.GetMember("name").GetText(), claims.GetMember("preferred_username").GetText())
		identity.Name = cmp.Or(identity.Name, textutil.TruncateLine(name, maxNameBytes))
		// Some providers quote the boolean. Entra ID has xms_edov instead.
		isTrue := func(name string) bool { return strings.Trim(claims.GetMember(name).GetRaw(), `"`) == "true" }
		if isTrue("email_verified") || isTrue("xms_edov") {
			identity.Email = cmp.Or(identity.Email, claims.GetMember("email").GetText())
		}
		if identity.Groups == nil {
			identity.Groups = parseGroups(claims, sso.GroupsClaim)
		}
	}
	return identity
}

// parseGroups reads a string or an array of them. path is the exact name of a claim, or a dot path.
func parseGroups(claims jsontree.Value, path string) (groups []string) {
	claim := claims.GetMember(path)
	if !claim.IsPresent() {
		claim = claims.GetMember(strings.Split(path, ".")...)
	}
	if claim.GetKind() == jsontree.String {
		return []string{claim.GetText()}
	}
	for item := range claim.IterateItems() {
		groups = append(groups, item.GetText())
	}
	return groups
}

// checkAccess applies the allowlists to the user of an MCP client, or adminGroups to a user of the console.
func checkAccess(sso *config.SSO, identity Identity, isConsole bool) error {
	groups, key := sso.AllowedGroups, "sso.allowedGroups"
	if isConsole {
		groups, key = sso.AdminGroups, "sso.adminGroups"
	}
	hasDomain := func(domain string) bool {
		at := strings.LastIndexByte(identity.Email, '@')
		actual := identity.Email[at+1:]
		// Equal lengths exclude the non-ASCII characters that fold to ASCII letters.
		return at > 0 && len(actual) == len(domain) && strings.EqualFold(actual, domain)
	}
	switch {
	case (isConsole || len(groups) > 0) && !identity.IsMemberOfAny(groups):
		return newProtocolError("access_denied", "Your account is in none of the groups in %s. "+
			"The provider sent %d groups in the claim %q (sso.groupsClaim).", key, len(
			identity.Groups), sso.GroupsClaim)
	case len(sso.AllowedEmailDomains) > 0 && !slices.ContainsFunc(sso.AllowedEmailDomains, hasDomain):
		return newProtocolError("access_denied", "Your account has no verified address in sso.allowedEmailDomains.")
	case len(jsontree.MustEncode(identity)) > maxIdentityBytes:
		return newProtocolError("access_denied", "The provider sent %d groups, which exceed a token's %d bytes. "+
			"Filter the claim %q at the provider.", len(identity.Groups), maxIdentityBytes, sso.GroupsClaim)
	}
	return nil
}
