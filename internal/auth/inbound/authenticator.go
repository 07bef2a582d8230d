package inbound

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/auth"
	"harbor/internal/config"
)

// validator validates tokens for all services that trust the same source.
type validator interface {
	// validateToken fails with IntrospectionFailed if the source is unavailable.
	validateToken(ctx context.Context, token string) (*validatedToken, error)
}

// strategies maps auth.type to its constructor, which does no I/O.
var strategies = map[string]func(*Validators, config.Strategy) (*Authenticator, error){
	"static-token":        newStaticToken,
	"jwt-validation":      newJWTValidation,
	"oauth-2.1":           newOAuthDiscovery,
	"oauth-introspection": newIntrospection,
	"sso":                 newSSO,
}

// Authenticator is the compiled "auth" block of a service.
type Authenticator struct {
	validator validator
	// lookupKey matches the tokens that this authenticator may accept.
	lookupKey lookupKey
	// matchesFormat replaces lookupKey for local validation of tokens that are neither static nor JWTs. It
	// reports from the syntax of a token whether to validate it.
	matchesFormat func(token string) bool
	// endpointURL receives the tokens. It is empty for local validation.
	endpointURL string
	// isForwardable is set when the tokens are issued for the service, not for Harbor.
	isForwardable bool
	// mapsAccessToken is set when the introspection response supplies the token to forward.
	mapsAccessToken bool
	// fingerprint is equal for authenticators with equal settings.
	fingerprint string
	// groups are those of which the principal must be in one. It is nil for no such limit.
	groups []string
	// authorizationServer is where a client gets a token. It is empty if the config does not say.
	authorizationServer string
	requirements
}

// lookupKey indexes authenticators by token hash, by issuer and audience, or by fingerprint.
type lookupKey struct{ digest, issuer, audience, fingerprint string }

// requirements are the scopes that a service requires of a valid token, and the claims that it reads.
type requirements struct {
	RequiredScopes []string `json:"requiredScopes"`

	scopeClaim   string
	claimMapping map[string]string
}

// ScopeError is the cause of a rejection for a missing scope.
type ScopeError struct{ Required []string }

func (*ScopeError) Error() string { return "the token lacks a required scope" }

// IsForwardable reports whether the accepted tokens are issued for the service, not for Harbor.
func (a *Authenticator) IsForwardable() bool { return a.isForwardable }

func (a *Authenticator) checkRequirements(validated *validatedToken) error {
	isAllowedGroup := func(group string) bool { return slices.Contains(a.groups, group) }
	if a.groups != nil && !slices.ContainsFunc(validated.getPrincipal().Groups, isAllowedGroup) {
		return newNotAcceptedError()
	}
	for _, scope := range a.RequiredScopes {
		if !slices.Contains(validated.getScopes(a.scopeClaim), scope) {
			return apierror.New(apierror.TokenInvalid, "%w", &ScopeError{a.RequiredScopes}).
				WithHint("Get one with: %s", strings.Join(a.RequiredScopes, " "))
		}
	}
	return nil
}

// buildPrincipal applies the service's scope claim and claim mapping, and attaches the token.
func (a *Authenticator) buildPrincipal(validated *validatedToken) *auth.Principal {
	principal := validated.getPrincipal()
	principal.Scopes, principal.Token = validated.getScopes(a.scopeClaim), validated.token
	if len(a.claimMapping) > 0 {
		claims := make(map[string]any, len(principal.Claims)+len(a.claimMapping))
		maps.Copy(claims, principal.Claims)
		for name, path := range a.claimMapping {
			if value := lookupClaim(validated.document, path); value.IsPresent() {
				claims[name] = validated.convertClaim(value)
			}
		}
		principal.Claims = claims
	}
	return &principal
}

func hashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}
