// Package credential adds a secret to upstream requests, and redacts it from responses.
package credential

import (
	"context"
	"errors"

	"harbor/internal/apierror"
	"harbor/internal/auth"
	"harbor/internal/auth/oauthclient"
	"harbor/internal/config"
)

// Credential authenticates Harbor to one upstream. It is safe for concurrent use.
type Credential interface {
	// GetGrant returns the secret for one request. caller is nil for a connection that callers share. An error
	// is an *apierror.Error that is marked as unsent.
	GetGrant(ctx context.Context, caller *auth.Principal) (Grant, error)
	// GetSlot names the "header", "query" or "cookie" that grants fill, and which
	// scripts may therefore not set. Both are empty if there is none.
	GetSlot() (in, name string)
}

// Renewer is a Credential that may obtain a new grant after a 401.
type Renewer interface {
	// HandleRejection reports whether to retry with a new grant after the upstream rejected grant.
	HandleRejection(ctx context.Context, grant Grant) bool
}

// Options describe the upstream and the callers of a service. The upstream kind supplies them.
type Options struct {
	LookupEnv func(string) (string, bool)
	// Resource describes the upstream to the "oauth" credential.
	Resource oauthclient.Resource
	// SharesConnection is set if all callers use one connection, which therefore cannot carry a caller's token.
	SharesConnection bool
	// IsForwardable is set if the tokens that the service accepts are not addressed to Harbor.
	IsForwardable bool
	// ForwardsByDefault applies to a service without "credentials". If it is set, a caller's token
	// is forwarded when it is known to be issued for UpstreamURL. Otherwise no token is sent.
	ForwardsByDefault bool
	UpstreamURL       string
}

// strategies maps credentials.type to its constructor.
var strategies = map[string]func(*config.Service, Options) (Credential, error){
	"none":               newNone,
	"forward":            newForward,
	"bearer":             newBearer,
	"api-key":            newAPIKey,
	"basic":              newBasic,
	"client-credentials": newClientCredentials,
	"token-exchange":     newTokenExchange,
	"oauth":              newOAuth,
}

// NewCredential builds what a service's "credentials" block describes, or the default.
func NewCredential(service *config.Service, options Options) (Credential, error) {
	c, err := selectCredential(service, options)
	if err != nil {
		return nil, err
	}
	return addConfigRedaction(c, service.API), nil
}

func selectCredential(service *config.Service, options Options) (Credential, error) {
	if service.Credentials.Type == "" {
		if options.ForwardsByDefault {
			return forward{optional: true, upstreamURL: options.UpstreamURL}, nil
		}
		return none{}, nil
	}
	construct, err := config.SelectStrategy(service.Credentials, strategies)
	if err != nil {
		return nil, err
	}
	return construct(service, options)
}

// newUnsentError converts a failure to get a grant, after which the request is not sent.
func newUnsentError(err error) error {
	if errors.Is(err, auth.ErrNoToken) {
		err = apierror.New(apierror.PermissionDenied,
			"this service needs a token of its own, and one addressed to Harbor is never forwarded").
			WithHint("Call with a token that was issued for the service")
	}
	return apierror.FromError(err, apierror.UpstreamFailure).WithUnsent(true)
}

// authorizationSlot implements GetSlot for credentials that use the Authorization header.
type authorizationSlot struct{}

func (authorizationSlot) GetSlot() (in, name string) { return inHeader, "Authorization" }
