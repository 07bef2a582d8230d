package inbound

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"

	"harbor/internal/apierror"
	"harbor/internal/auth"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/storage/cache"
)

// asymmetricAlgorithms excludes "none" and HMAC, whose secret would be the public key.
var asymmetricAlgorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512,
	jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// jwtTrustSettings determine whether a JWT is valid.
type jwtTrustSettings struct {
	JWKSURI           string `json:"jwksUri"`
	Issuer            string `json:"issuer"`
	ClockToleranceSec int    `json:"clockToleranceSec" range:"0,86400"`
	// requiresPublicAddress is set for a discovered JWKSURI that is not on the authorization server's host.
	requiresPublicAddress bool
}

type jwtSettings struct {
	jwtTrustSettings
	requirements
	Audience        string            `json:"audience"`
	ScopeClaim      string            `json:"scopeClaim"`
	MetadataMapping map[string]string `json:"metadataMapping"`
}

func newJWTSettings() jwtSettings { return jwtSettings{ClockToleranceSec: 30} }

func newJWTValidation(v *Validators, strategy config.Strategy) (*Authenticator, error) {
	settings := newJWTSettings()
	if err := strategy.DecodeSettings(&settings); err != nil {
		return nil, err
	}
	if err := config.CheckURL(settings.JWKSURI); err != nil {
		return nil, strategy.NewKeyError("jwksUri", "%v", err)
	}
	if trimSlash(settings.Issuer) == "" {
		return nil, strategy.NewKeyError("issuer", `must be given, as the tokens' "iss" claim has it`)
	}
	resolveTrust := func(context.Context) (jwtTrustSettings, error) { return settings.jwtTrustSettings, nil }
	return v.newJWTAuthenticator(strategy, settings, settings.jwtTrustSettings, resolveTrust)
}

// trustResolver completes the configured settings, by discovery if necessary.
type trustResolver func(context.Context) (jwtTrustSettings, error)

// newJWTAuthenticator shares one verifier among the services that have an equal source.
func (v *Validators) newJWTAuthenticator(
	strategy config.Strategy, settings jwtSettings, source any, resolveTrust trustResolver,
) (*Authenticator, error) {
	audience := trimSlash(cmp.Or(settings.Audience, v.options.ResourceURI))
	if audience == "" {
		return nil, strategy.NewKeyError("audience",
			"must be given, or HARBOR_RESOURCE_URI set; otherwise a token for any audience would be accepted")
	}
	settings.scopeClaim, settings.claimMapping = settings.ScopeClaim, settings.MetadataMapping
	verifier := v.getSharedValidator("jwt", source, func(name string) validator {
		return &jwtVerifier{v, name, newKeyCache(v, settings.Issuer, resolveTrust)}
	})
	return &Authenticator{
		validator:     verifier,
		lookupKey:     lookupKey{issuer: trimSlash(settings.Issuer), audience: audience},
		isForwardable: !v.isGatewayAudience(audience),
		requirements:  settings.requirements,

		authorizationServer: settings.Issuer,
	}, nil
}

// jwtVerifier checks a JWT's signature, issuer and validity period. An Authenticator checks its audience.
type jwtVerifier struct {
	validators *Validators
	name       string
	keys       *keyCache
}

func (j *jwtVerifier) validateToken(ctx context.Context, token string) (*validatedToken, error) {
	// The key version in the cache key invalidates the results of a revoked signing key.
	key := cache.NewKey("jwt", j.name, j.keys.getVersion(), token)
	load := func(ctx context.Context, _ *cache.Entry[*validatedToken]) (*cache.Entry[*validatedToken], error) {
		return j.loadEntry(ctx, token)
	}
	return j.validators.jwtCache.GetOrLoad(ctx, key, 0, load)
}

func (j *jwtVerifier) loadEntry(ctx context.Context, token string) (*cache.Entry[*validatedToken], error) {
	payload, trust, err := j.verifySignature(ctx, token)
	if err != nil {
		return nil, err
	}
	if rejection := checkJWTClaims(payload, trust); rejection != nil {
		return nil, rejection
	}
	audiences := getAudiences(payload)
	validated := &validatedToken{
		id:       buildPrincipalID(trust.Issuer, payload, token),
		document: payload,
		token: auth.Token{
			GetValue:           newTokenGetter(token),
			Audiences:          audiences,
			HasGatewayAudience: slices.ContainsFunc(audiences, j.validators.isGatewayAudience),
		},
	}
	expires, _ := parseUnixTime(payload.GetMember("exp"))
	return &cache.Entry[*validatedToken]{Value: validated, RefreshAt: j.validators.getValidationExpiry(expires)}, nil
}

func checkJWTClaims(payload jsontree.Value, trust jwtTrustSettings) *apierror.Error {
	now, tolerance := time.Now(), time.Duration(trust.ClockToleranceSec)*time.Second
	exp, nbf := payload.GetMember("exp"), payload.GetMember("nbf")
	expires, _ := parseUnixTime(exp)
	notBefore, _ := parseUnixTime(nbf)
	switch {
	case payload.GetMember("iss").GetText() != trust.Issuer:
		return newInvalidTokenError("the token is from another issuer")
	case !exp.IsPresent():
		return newInvalidTokenError("the token has no expiry")
	case exp.GetKind() != jsontree.Number, nbf.IsPresent() && nbf.GetKind() != jsontree.Number:
		return newInvalidTokenError(`the token's "exp" or "nbf" is not a number`)
	case !now.Before(expires.Add(tolerance)):
		return newTokenExpiredError()
	case now.Before(notBefore.Add(-tolerance)):
		return newInvalidTokenError("the token is not valid yet")
	}
	return checkTokenType(payload)
}

// verifySignature returns the payload of a token that one of the provider's keys signed.
func (j *jwtVerifier) verifySignature(
	ctx context.Context, token string,
) (payload jsontree.Value, trust jwtTrustSettings, err error) {
	signed, err := jose.ParseSignedCompact(token, asymmetricAlgorithms)
	if err != nil {
		return payload, trust, newInvalidTokenError("the token is not a JWT signed with an asymmetric algorithm")
	}
	if !mayBeAccessToken(signed.Signatures[0].Protected) {
		return payload, trust, newInvalidTokenError(`the token's "typ" says that it is not an access token`)
	}
	current := j.keys.current.Load()
	text, ok := current.verifySignature(signed)
	// The provider may have a new key, even under a known key ID. A forged token is more likely in that case,
	// so it must not consume the fetch burst that new key IDs need.
	hasKeyID := current.hasKeyID(signed)
	if !ok && (!hasKeyID || time.Since(current.fetchedAt) > fetchInterval) {
		if current, err = j.keys.refreshKeys(ctx, current, hasKeyID); err != nil {
			return payload, trust, err
		}
		text, ok = current.verifySignature(signed)
	}
	if !ok {
		return payload, trust, newInvalidTokenError("the token's signature matches none of the issuer's keys")
	}
	payload, err = jsontree.ParseJSON(text)
	if err != nil {
		return payload, trust, newInvalidTokenError("the token's payload is not JSON")
	}
	return payload, current.trust, nil
}

// mayBeAccessToken excludes the issuer's other JWTs, such as logout tokens. RFC 9068 allows only at+jwt, but
// many providers omit the type.
func mayBeAccessToken(header jose.Header) bool {
	kind, _ := header.ExtraHeaders[jose.HeaderType].(string)
	kind = strings.TrimPrefix(strings.ToLower(kind), "application/")
	return kind == "at+jwt" || !strings.HasSuffix(kind, "+jwt") && rejectedTokenTypes[normalizeTokenType(kind)] == ""
}

// parseUnverifiedClaims returns a JWT's payload unverified, and Missing for any other token.
func parseUnverifiedClaims(token string) jsontree.Value {
	_, rest, _ := strings.Cut(token, ".")
	encoded, _, isJWT := strings.Cut(rest, ".")
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	if !isJWT || err != nil {
		return jsontree.Value{}
	}
	payload, _ := jsontree.ParseJSON(text)
	return payload
}

// getValidationExpiry returns when a new validation expires. expires is zero if unknown.
func (v *Validators) getValidationExpiry(expires time.Time) time.Time {
	until := time.Now().Add(v.options.TokenCacheTTL)
	if !expires.IsZero() && expires.Before(until) {
		return expires
	}
	return until
}
