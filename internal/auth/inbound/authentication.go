// Package inbound validates bearer tokens, and decides which services accept them.
package inbound

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"harbor/internal/apierror"
	"harbor/internal/auth"
)

// maxTokenBytes is far above the size of any real token.
const maxTokenBytes = 16 << 10

// authentication memoizes the validations of one request's bearer. It is safe for concurrent use.
type authentication struct {
	directory *Directory
	bearer    auth.Bearer
	// lookupKeys identify the local authenticators that the token matches. If there is one, the token is not
	// sent to any introspection endpoint.
	lookupKeys []lookupKey

	mu          sync.Mutex
	validations map[validator]func() (*validatedToken, error)
}

var localUser = &auth.Principal{ID: auth.LocalID, IsLocal: true}

// AuthenticateBearer returns the principal of bearer, if any service accepts it. The error kind is
// MissingToken, TokenInvalid, TokenExpired or SessionExpired for a rejection, and IntrospectionFailed
// if the identity provider is unavailable. The local user is never rejected here.
func (d *Directory) AuthenticateBearer(ctx context.Context, bearer auth.Bearer) (*auth.Principal, error) {
	a := &authentication{directory: d, bearer: bearer, lookupKeys: d.findLookupKeys(bearer.Token)}
	a.validations = map[validator]func() (*validatedToken, error){}
	principal := *localUser
	if !bearer.Local {
		validated, err := a.validateBearer(ctx)
		if err != nil {
			return nil, err
		}
		principal = validated.getPrincipal()
	}
	principal.Authorize = a.authorizeService
	return &principal, nil
}

func (a *authentication) validateBearer(ctx context.Context) (*validatedToken, error) {
	if err := checkTokenSyntax(a.bearer.Token); err != nil {
		return nil, err
	}
	if len(a.lookupKeys) > 0 {
		return a.tryAuthenticators(ctx, a.directory.local, a.lookupKeys)
	}
	return a.introspectBearer(ctx)
}

// authorizeService fails as AuthenticateBearer does. An unknown service rejects every bearer.
func (a *authentication) authorizeService(ctx context.Context, service string) (*auth.Principal, error) {
	authenticator := a.directory.byService[service]
	if authenticator == a.directory.validators.gateway && a.bearer.Local {
		return localUser, nil
	}
	if err := checkTokenSyntax(a.bearer.Token); err != nil {
		return nil, err
	}
	switch {
	case authenticator == nil:
		return nil, newNotAcceptedError()
	case authenticator.endpointURL == "" && !slices.Contains(a.lookupKeys, authenticator.lookupKey):
		return nil, newNotAcceptedError()
	case authenticator.endpointURL != "" && len(a.lookupKeys) > 0:
		return nil, newNotAcceptedError()
	}
	validated, err := a.applyAuthenticator(ctx, authenticator)
	if err != nil {
		return nil, err
	}
	return authenticator.buildPrincipal(validated), nil
}

// introspectBearer queries all endpoints concurrently, and returns when one accepts the token.
func (a *authentication) introspectBearer(ctx context.Context) (*validatedToken, error) {
	type decision struct {
		validated *validatedToken
		err       error
	}
	results := make(chan decision, len(a.directory.remote))
	for validator, authenticators := range a.directory.remote {
		introspect := func() {
			validated, err := a.validateOnce(ctx, validator)
			if err != nil {
				results <- decision{nil, err}
				return
			}
			keys := []lookupKey{{}}
			for _, audience := range getAudiences(validated.document) {
				keys = append(keys, lookupKey{audience: audience})
			}
			validated, err = a.tryAuthenticators(ctx, authenticators, keys)
			results <- decision{validated, err}
		}
		if len(a.directory.remote) == 1 {
			introspect()
		} else {
			go introspect()
		}
	}
	var rejection error
	for range len(a.directory.remote) {
		result := <-results
		if result.err == nil {
			return result.validated, nil
		}
		rejection = selectPriorityError(rejection, result.err)
	}
	return nil, selectPriorityError(rejection, newNotAcceptedError())
}

func (a *authentication) tryAuthenticators(
	ctx context.Context, authenticators map[lookupKey][]*Authenticator, keys []lookupKey,
) (*validatedToken, error) {
	var rejection error
	for _, key := range keys {
		for _, authenticator := range authenticators[key] {
			validated, err := a.applyAuthenticator(ctx, authenticator)
			if err == nil {
				return validated, nil
			}
			rejection = selectPriorityError(rejection, err)
		}
	}
	return nil, selectPriorityError(rejection, newNotAcceptedError())
}

func (a *authentication) applyAuthenticator(
	ctx context.Context, authenticator *Authenticator,
) (*validatedToken, error) {
	validated, err := a.validateOnce(ctx, authenticator.validator)
	if err != nil {
		return nil, err
	}
	expected := authenticator.lookupKey.audience
	if expected != "" && !slices.Contains(getAudiences(validated.document), expected) {
		return nil, newNotAcceptedError()
	}
	return validated, authenticator.checkRequirements(validated)
}

// validateOnce calls each validator once, so an unresponsive provider costs one timeout for all its services.
func (a *authentication) validateOnce(ctx context.Context, v validator) (*validatedToken, error) {
	a.mu.Lock()
	if a.validations[v] == nil {
		a.validations[v] = sync.OnceValues(func() (*validatedToken, error) {
			validated, err := v.validateToken(ctx, a.bearer.Token)
			if err != nil && apierror.GetKind(err) == 0 {
				return nil, newUnavailableError() // The request context ended first.
			}
			return validated, err
		})
	}
	result := a.validations[v]
	a.mu.Unlock()
	return result()
}

func checkTokenSyntax(token string) error {
	switch {
	case token == "":
		return apierror.New(apierror.MissingToken, "no bearer token was given").
			WithHint(`Send "Authorization: Bearer <token>", or over stdio set MCP_TOKEN`)
	case len(token) > maxTokenBytes:
		return newInvalidTokenError(fmt.Sprintf("the token has %d bytes; the limit is %d", len(token), maxTokenBytes))
	}
	for _, c := range []byte(token) {
		if c < ' ' || c == 0x7f {
			return newInvalidTokenError("the token has a control character")
		}
	}
	return nil
}
