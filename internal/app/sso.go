package app

import (
	"context"
	"log/slog"

	"harbor/internal/auth/authserver"
	"harbor/internal/config"
	"harbor/internal/storage/statedir"
)

// newSSOCodec returns nil without a valid "sso" block.
func newSSOCodec(settings *config.Settings, state *statedir.Directory) *authserver.Codec {
	if settings.SSO == nil {
		return nil
	}
	return authserver.NewCodec(settings.SSO, settings.ResourceURI, state.GetSecretKey)
}

// newAuthServer returns nil without a valid "sso" block.
func newAuthServer(
	settings *config.Settings, state *statedir.Directory, storage *Storage, log *slog.Logger,
) *authserver.Server {
	if settings.SSO == nil {
		return nil
	}
	return authserver.NewServer(authserver.Options{
		SSO: settings.SSO, PublicURL: settings.PublicURL, ResourceURI: settings.ResourceURI,
		Codec: newSSOCodec(settings, state), Records: storage.records, Log: log,
	})
}

// checkSSO checks the "sso" block, if there is one, against the provider.
func checkSSO(ctx context.Context, settings *config.Settings, storage *Storage) error {
	server := newAuthServer(settings, OpenStateDirectory(settings), storage, nil)
	if server == nil {
		return settings.SSOError
	}
	defer server.Close()
	return server.CheckProvider(ctx)
}
