package inbound

import (
	"context"
	"crypto/subtle"
	"strings"

	"harbor/internal/auth"
	"harbor/internal/config"
	"harbor/internal/jsontree"
)

// staticToken accepts the one token that has its digest.
type staticToken struct {
	validators *Validators
	digest     string
}

func newStaticToken(v *Validators, strategy config.Strategy) (*Authenticator, error) {
	var settings struct {
		Token string `json:"token"`
		requirements
	}
	if err := strategy.DecodeSettings(&settings); err != nil {
		return nil, err
	}
	token := strings.TrimSpace(settings.Token)
	if token == "" {
		return nil, strategy.NewKeyError("token", "must not be empty")
	}
	checker := staticToken{v, hashToken(token)}
	return &Authenticator{
		validator:     checker,
		lookupKey:     lookupKey{digest: checker.digest},
		isForwardable: true,
		requirements:  settings.requirements,
	}, nil
}

func (s staticToken) validateToken(_ context.Context, token string) (*validatedToken, error) {
	given := hashToken(token)
	if !equalConstantTime(given, s.digest) {
		return nil, newNotAcceptedError()
	}
	p := &validatedToken{id: buildPrincipalID("", jsontree.Value{}, token), token: auth.Token{IsServiceToken: true}}
	// The gateway token is never forwarded, even if a service's config repeats it.
	if !equalConstantTime(given, s.validators.getGatewayDigest()) {
		p.token.GetValue = newTokenGetter(token)
	}
	return p, nil
}

// gatewayToken accepts HARBOR_TOKEN, which may not have been generated yet.
type gatewayToken struct{ validators *Validators }

func (g gatewayToken) validateToken(ctx context.Context, token string) (*validatedToken, error) {
	return staticToken{g.validators, g.validators.getGatewayDigest()}.validateToken(ctx, token)
}

func equalConstantTime(a, b string) bool {
	return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1
}
