package inbound

import (
	"context"
	"errors"

	"harbor/internal/auth/authserver"
	"harbor/internal/config"
	"harbor/internal/jsontree"
)

// ssoToken accepts the access tokens that Harbor issues to users.
type ssoToken struct{ codec *authserver.Codec }

func newSSO(v *Validators, strategy config.Strategy) (*Authenticator, error) {
	var settings struct {
		Groups []string `json:"groups"`
	}
	if err := strategy.DecodeSettings(&settings); err != nil {
		return nil, err
	}
	if settings.Groups != nil && len(settings.Groups) == 0 {
		return nil, strategy.NewKeyError("groups", "must not be empty; remove it to accept every signed-in user")
	}
	if v.sso == nil {
		return nil, strategy.NewKeyError("type", `"sso" requires a valid "sso" block in gateway.json`)
	}
	return &Authenticator{validator: v.sso.validator, groups: settings.Groups, lookupKey: v.sso.lookupKey}, nil
}

// newSSOAuthenticator returns the authenticator that accepts every signed-in user, or nil if codec is nil.
// With it, a user who may use no service gets an empty list instead of a 401, which would repeat the sign-in.
func newSSOAuthenticator(codec *authserver.Codec) *Authenticator {
	if codec == nil {
		return nil
	}
	return &Authenticator{
		validator: ssoToken{codec}, lookupKey: lookupKey{fingerprint: "sso"}, matchesFormat: authserver.HasTokenPrefix,
	}
}

// validateToken leaves the result's token unset, so that it can be neither forwarded nor exchanged.
func (s ssoToken) validateToken(_ context.Context, token string) (*validatedToken, error) {
	identity, err := s.codec.DecodeAccessToken(token)
	switch {
	case errors.Is(err, authserver.ErrExpired):
		return nil, newTokenExpiredError()
	case errors.Is(err, authserver.ErrInvalid):
		return nil, newNotAcceptedError()
	case err != nil:
		return nil, err
	}
	return &validatedToken{id: identity.GetPrincipalID(),
		document: jsontree.MustParse(jsontree.MustEncode(identity))}, nil
}
