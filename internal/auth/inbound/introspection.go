package inbound

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/auth"
	"harbor/internal/auth/oauth"
	"harbor/internal/config"
	"harbor/internal/jsontree"
)

const (
	// introspectionNamespace is part of keys in the shared cache, so it must not change.
	introspectionNamespace = "auth.endpoint"
	// rejectionTTL is long enough for waiting replicas to read the rejection.
	rejectionTTL = time.Second
	// replicaWaitTimeout bounds the wait for another replica, which may have crashed.
	replicaWaitTimeout = 2 * time.Second
)

// introspector validates tokens at an introspection endpoint.
type introspector struct {
	endpointSettings
	validators *Validators
	name       string
	// requiresJSON is nil until the endpoint has accepted a token.
	requiresJSON atomic.Pointer[bool]
}

func newIntrospection(v *Validators, strategy config.Strategy) (*Authenticator, error) {
	settings := struct {
		endpointSettings
		requirements
		Audience        string            `json:"audience"`
		MetadataMapping map[string]string `json:"metadataMapping"`
	}{Method: http.MethodPost, TokenPassMode: "body", TokenParamName: "token", RefreshBufferSec: 300, TimeoutMS: 5000}
	if err := strategy.DecodeSettings(&settings); err != nil {
		return nil, err
	}
	settings.Protocol = cmp.Or(settings.Protocol, settings.getDefaultProtocol())
	switch {
	case settings.Host == "" || config.CheckURL(settings.buildURL("")) != nil:
		return nil, strategy.NewKeyError("host",
			`must be a host name or IP address; set "protocol" and "port" separately`)
	case settings.IntrospectionPath == "":
		return nil, strategy.NewKeyError("introspectionPath", "must be given, such as /oauth/introspect")
	case settings.ClientID == "" && settings.ClientSecret != "":
		return nil, strategy.NewKeyError("clientId", `must be given with "clientSecret"`)
	case settings.ClientID != "" && settings.TokenPassMode == "header":
		return nil, strategy.NewKeyError("tokenPassMode",
			`cannot be "header" with a "clientId", which needs the Authorization header too`)
	}
	settings.scopeClaim, settings.claimMapping = settings.ResponseMapping.Scope, settings.MetadataMapping
	shared := v.getSharedValidator(introspectionNamespace, settings.endpointSettings, func(name string) validator {
		return &introspector{endpointSettings: settings.endpointSettings, validators: v, name: name}
	})
	return &Authenticator{
		validator:     shared,
		lookupKey:     lookupKey{audience: trimSlash(settings.Audience)},
		endpointURL:   settings.getIntrospectionURL(),
		isForwardable: !v.isGatewayAudience(settings.Audience),
		requirements:  settings.requirements,

		mapsAccessToken: settings.ResponseMapping.AccessToken != "",
	}, nil
}

func (i *introspector) validateToken(ctx context.Context, token string) (*validatedToken, error) {
	key := i.validators.buildValidationKey(i.name, token)
	load := func(ctx context.Context, last *introspectionEntry) (*introspectionEntry, error) {
		return i.loadEntry(ctx, token, last)
	}
	result, err := i.validators.introspectionCache.GetOrLoad(ctx, key, replicaWaitTimeout, load)
	if err != nil {
		return nil, err
	}
	if err := result.getRejection(); err != nil {
		return nil, err
	}
	result.once.Do(func() { result.validated = i.newValidatedToken(token, result) })
	return result.validated, nil
}

func (i *introspector) newValidatedToken(bearer string, result *introspectionResult) *validatedToken {
	document, accessClaims := result.Document, parseUnverifiedClaims(result.Session.Access)
	audiences := append(getAudiences(document), getAudiences(accessClaims)...)
	issuer := cmp.Or(document.GetMember("iss").GetText(), i.getIntrospectionURL())
	return &validatedToken{
		id:       buildPrincipalID(issuer, document, bearer),
		document: document,
		secrets:  []string{bearer, result.Session.Access, result.Session.Refresh},
		token: auth.Token{
			GetValue: func(ctx context.Context) (string, error) {
				return i.getAccessToken(ctx, bearer, result.Session)
			},
			Audiences:          audiences,
			HasGatewayAudience: slices.ContainsFunc(audiences, i.validators.isGatewayAudience),
			// The endpoint issued a token for forwarding, or the bearer has no audience
			// and Harbor advertises no authorization server that could have issued it for Harbor.
			IsServiceToken: result.Session.Access != bearer ||
				len(audiences) == 0 && len(i.validators.options.AuthServers) == 0,
		},
	}
}

func (i *introspector) loadEntry(
	ctx context.Context, token string, last *introspectionEntry,
) (*introspectionEntry, error) {
	document, rejection, err := i.introspectToken(ctx, token)
	if errors.Is(err, http.ErrSchemeMismatch) {
		err = fmt.Errorf(`%w; to send tokens without TLS, set "protocol": "http"`, err)
	}
	if err != nil {
		i.validators.log.Warn("could not introspect a token", "endpoint", i.getIntrospectionURL(), "error", err)
		return nil, newUnavailableError()
	}

	result := new(introspectionResult)
	entry := &introspectionEntry{Value: result, RefreshAt: time.Now().Add(rejectionTTL)}
	switch {
	case rejection == nil:
		result.Document, result.Session = document, i.parseSession(document, session{Access: token})
		entry.RefreshAt = i.validators.getValidationExpiry(result.Session.Expires)
	case last != nil && last.Value.Session.isRefreshable() && oauth.HasExpired(last.Value.Session):
		result.Session = last.Value.Session
		result.setRejection(newSessionExpiredError())
	default:
		result.setRejection(rejection)
	}
	if result.Session.isRefreshable() {
		entry.RetainUntil = result.Session.Expires.Add(sessionRetention)
	}
	return entry, nil
}

// introspectToken sets rejection if the endpoint rejected token, and err if it gave no result.
func (i *introspector) introspectToken(
	ctx context.Context, token string,
) (document jsontree.Value, rejection *apierror.Error, err error) {
	status, document, err := i.sendIntrospection(ctx, token)
	switch {
	case err != nil:
		return document, nil, err
	case status == http.StatusOK && document.GetKind() == jsontree.Object:
		// A response may omit the type that a JWT states itself.
		return document, cmp.Or(i.checkResponse(document), checkTokenType(parseUnverifiedClaims(token))), nil
	case i.isTokenRejection(status, document):
		return document, newInvalidTokenError("the identity provider rejected the token"), nil
	}
	return document, nil, fmt.Errorf("the response has status %d and no introspection result", status)
}

// isTokenRejection distinguishes a rejection of the token from a rejection of Harbor's client.
func (i *introspector) isTokenRejection(status int, document jsontree.Value) bool {
	if code := document.GetMember("error").GetText(); code == "invalid_client" || code == "unauthorized_client" {
		return false
	}
	return status == http.StatusBadRequest ||
		i.ClientID == "" && (status == http.StatusUnauthorized || status == http.StatusForbidden)
}

// checkResponse returns nil if document has "active": true, or has no "active" member and a future expiry.
func (i *introspector) checkResponse(document jsontree.Value) *apierror.Error {
	s, active := i.parseSession(document, session{}), document.GetMember("active")
	notBefore, _ := parseUnixTime(document.GetMember("nbf"))
	switch {
	case oauth.HasExpired(s):
		return newTokenExpiredError()
	case active.IsPresent() && !active.IsTrue(), !active.IsPresent() && s.Expires.IsZero():
		return newInvalidTokenError("the identity provider says that the token is not active")
	case time.Until(notBefore) > 30*time.Second:
		return newInvalidTokenError("the token is not valid yet")
	}
	return checkTokenType(document)
}
