package credential

import (
	"context"
	"errors"

	"harbor/internal/auth"
	"harbor/internal/config"
)

// forward sends the caller's token to the upstream.
type forward struct {
	authorizationSlot
	// optional is set for the default credential, which omits a token that is not known to be issued for
	// upstreamURL.
	optional    bool
	upstreamURL string
}

func newForward(service *config.Service, options Options) (Credential, error) {
	strategy := service.Credentials
	switch {
	case options.SharesConnection:
		return nil, strategy.NewKeyError("type", `callers share the connection to this upstream, `+
			`so a caller's token is never forwarded; use "bearer" or "oauth"`)
	case !options.IsForwardable:
		return nil, strategy.NewKeyError("type",
			`this service's callers have tokens addressed to Harbor, which are never forwarded; `+
				`give it an "auth" with its own token or audience, or use other credentials such as "token-exchange"`)
	}
	return forward{}, strategy.DecodeSettings(&struct{}{})
}

func (f forward) GetGrant(ctx context.Context, caller *auth.Principal) (Grant, error) {
	if f.optional && !caller.HasTokenFor(f.upstreamURL) {
		return none{}, nil
	}
	token, err := caller.GetUpstreamToken(ctx)
	switch {
	case err == nil:
		return newBearerGrant(token), nil
	case f.optional && errors.Is(err, auth.ErrNoToken):
		return none{}, nil
	}
	return nil, newUnsentError(err)
}
