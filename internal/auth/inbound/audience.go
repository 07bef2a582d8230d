package inbound

import (
	"slices"
	"strings"

	"harbor/internal/auth"
)

// isGatewayAudience reports whether an audience names this gateway.
func (v *Validators) isGatewayAudience(audience string) bool {
	isEqual := func(other string) bool { return normalizeAudience(other) == normalizeAudience(audience) }
	return audience != "" && (isEqual(v.options.ResourceURI) || slices.ContainsFunc(v.options.Audiences, isEqual))
}

// normalizeAudience equates the aliases of one application: Entra ID uses "<id>" or "api://<id>".
func normalizeAudience(audience string) string {
	return strings.TrimPrefix(strings.ToLower(trimSlash(audience)), "api://")
}

// HasUnverifiedAudience reports whether the configured audience could be Harbor's rather than that of the API
// at upstreamURL. Tokens are then not forwarded by default.
func (a *Authenticator) HasUnverifiedAudience(upstreamURL string) bool {
	return a.isForwardable && a.lookupKey.audience != "" && !a.mapsAccessToken &&
		!auth.IsUpstreamAudience(a.lookupKey.audience, upstreamURL)
}
