package credential

import (
	"context"
	"strings"
	"sync/atomic"

	"harbor/internal/auth"
	"harbor/internal/auth/oauthclient"
	"harbor/internal/config"
)

// loginCredential sends the token from "harbor auth login".
type loginCredential struct {
	authorizationSlot
	client *oauthclient.Client
	// lastGrant is cached because its redactor is expensive to build.
	lastGrant atomic.Pointer[secretGrant]
}

func newOAuth(service *config.Service, options Options) (Credential, error) {
	client, err := oauthclient.NewClient(service, options.Resource, options.LookupEnv)
	if err != nil {
		return nil, err
	}
	return &loginCredential{client: client}, nil
}

func (s *loginCredential) GetGrant(ctx context.Context, _ *auth.Principal) (Grant, error) {
	token, err := s.client.GetToken(ctx)
	if err != nil {
		return nil, newUnsentError(err)
	}
	grant := s.lastGrant.Load()
	if grant == nil || grant.value != bearerPrefix+token {
		grant = newBearerGrant(token)
		s.lastGrant.Store(grant)
	}
	return grant, nil
}

func (s *loginCredential) HandleRejection(ctx context.Context, grant Grant) bool {
	rejected, ok := grant.(*secretGrant)
	return ok && s.client.ReplaceToken(ctx, strings.TrimPrefix(rejected.value, bearerPrefix))
}
