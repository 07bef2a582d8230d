package inbound

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"harbor/internal/auth"
	"harbor/internal/jsontree"
)

// validatedToken is the result of a successful validation.
type validatedToken struct {
	id string
	// document is a JWT payload or an introspection response.
	document jsontree.Value
	// secrets are strings in the document that must not become claims.
	secrets []string
	token   auth.Token

	once      sync.Once
	principal auth.Principal
}

// buildPrincipalID is the issuer with the subject, else with the client, else the token's hash.
func buildPrincipalID(issuer string, document jsontree.Value, token string) string {
	if subject := document.GetMember("sub").GetText(); subject != "" {
		return issuer + "#sub=" + subject
	}
	if client := cmp.Or(document.GetMember("client_id").GetText(), document.GetMember("azp").GetText()); client != "" {
		return issuer + "#client=" + client
	}
	return "token:" + hashToken(token)[:32]
}

func newTokenGetter(token string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return token, nil }
}

func (v *validatedToken) getScopes(claim string) []string {
	value := lookupClaim(v.document, claim)
	if claim == "" {
		value = findFirstClaim(v.document, "scope", "scp")
	}
	if value.GetKind() == jsontree.String {
		return strings.Fields(value.GetText())
	}
	return readStrings(value)
}

// getPrincipal returns the principal that the standard claims describe, without a token.
func (v *validatedToken) getPrincipal() auth.Principal {
	v.once.Do(func() {
		claims, _ := v.convertClaim(v.document).(map[string]any)
		getText := func(name string) string {
			text, _ := claims[name].(string)
			return text
		}
		v.principal = auth.Principal{
			ID:     v.id,
			Name:   cmp.Or(getText("name"), getText("preferred_username"), getText("username")),
			Groups: readStrings(v.document.GetMember("groups")),
			Scopes: v.getScopes(""),
			Claims: claims,
		}
		// Some providers let a user enter any email address, and quote the boolean.
		if claims["email_verified"] != false && getText("email_verified") != "false" {
			v.principal.Email = getText("email")
		}
	})
	return v.principal
}

// convertClaim converts a claim to the Go values that policy evaluates. A secret becomes nil.
func (v *validatedToken) convertClaim(value jsontree.Value) any {
	switch value.GetKind() {
	case jsontree.Object:
		members := make(map[string]any, value.CountElements())
		for name, member := range value.IterateMembers() {
			members[name] = v.convertClaim(member)
		}
		return members
	case jsontree.Array:
		items := make([]any, 0, value.CountElements())
		for item := range value.IterateItems() {
			items = append(items, v.convertClaim(item))
		}
		return items
	case jsontree.String:
		if text := value.GetText(); text == "" || !slices.Contains(v.secrets, text) {
			return text
		}
	case jsontree.Number:
		if integer, err := strconv.ParseInt(value.GetRaw(), 10, 64); err == nil {
			return integer
		}
		number, _ := strconv.ParseFloat(value.GetRaw(), 64)
		return number
	case jsontree.Bool:
		return value.IsTrue()
	}
	return nil
}

// lookupClaim follows a dot path. A member with that exact name takes precedence, because claim names are
// often URLs.
func lookupClaim(document jsontree.Value, path string) jsontree.Value {
	if value := document.GetMember(path); value.IsPresent() {
		return value
	}
	return document.GetMember(strings.Split(path, ".")...)
}

// findFirstClaim returns the first value found at any of the paths, skipping empty paths.
func findFirstClaim(document jsontree.Value, paths ...string) jsontree.Value {
	for _, path := range paths {
		if value := lookupClaim(document, path); path != "" && value.IsPresent() && value.GetKind() != jsontree.Null {
			return value
		}
	}
	return jsontree.Value{}
}

// readStrings reads a claim that is a string or an array of them.
func readStrings(value jsontree.Value) []string {
	if value.GetKind() == jsontree.String {
		return []string{value.GetText()}
	}
	var all []string
	for item := range value.IterateItems() {
		all = append(all, item.GetText())
	}
	return all
}

// parseSeconds accepts a number or a numeric string, and clamps it to the range of a Duration.
func parseSeconds(value jsontree.Value) (time.Duration, bool) {
	n, err := strconv.ParseFloat(value.GetText(), 64)
	return time.Duration(max(min(n, 9e9), 0) * float64(time.Second)), err == nil
}

// parseUnixTime reads a Unix time.
func parseUnixTime(value jsontree.Value) (time.Time, bool) {
	sinceEpoch, ok := parseSeconds(value)
	return time.Unix(0, 0).Add(sinceEpoch), ok
}

// getAudiences returns the "aud" claim without final slashes.
func getAudiences(document jsontree.Value) []string {
	all := readStrings(document.GetMember("aud"))
	for i := range all {
		all[i] = trimSlash(all[i])
	}
	return all
}

func trimSlash(name string) string { return strings.TrimSuffix(name, "/") }
