package app

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"harbor/internal/auth/inbound"
	"harbor/internal/catalog/search"
	"harbor/internal/config"
	"harbor/internal/invoke/idempotency"
	"harbor/internal/server/mcp"
	"harbor/internal/service"
	"harbor/internal/service/loader"
	"harbor/internal/storage/statedir"
)

// Services is a registry with its loader, and what the services share.
type Services struct {
	Registry *service.Registry
	Loader   *loader.Loader

	validators        *inbound.Validators
	idempotencyCaches *idempotency.Caches
}

// OpenServices loads nothing and opens no connection. log may be nil.
func OpenServices(settings *config.Settings, state *statedir.Directory, log *slog.Logger) (*Services, error) {
	log = cmp.Or(log, slog.New(slog.DiscardHandler))
	validators, err := inbound.NewValidators(inbound.Options{
		ResourceURI:         settings.ResourceURI,
		Audiences:           settings.Audiences,
		AuthServers:         settings.AuthServers,
		SharedIntrospection: settings.SharedIntrospection,
		TokenCache:          settings.TokenCache,
		TokenCacheTTL:       settings.TokenCacheTTL,
		SecretKey:           settings.SecretKey,
		GetGatewayToken:     state.GetToken,
		GetGeneratedKey:     state.GetSecretKey,
		SSO:                 newSSOCodec(settings, state),
		Log:                 log,
	})
	if err != nil {
		return nil, err
	}
	s := &Services{
		Registry:          service.NewRegistry(log),
		validators:        validators,
		idempotencyCaches: idempotency.NewCaches(settings, log),
	}
	s.Loader = loader.NewLoader(loader.Options{
		ServicesDir: settings.ServicesDir, ServicesOptional: settings.ServicesOptional,
		GatewayFile: settings.ConfigFile, ReadGateway: settings.ReadGateway, LookupEnv: settings.LookupEnv,
		Registry: s.Registry, Validators: validators, IdempotencyCaches: s.idempotencyCaches, Log: log,
	})
	return s, nil
}

// Close stops the loader, and then closes the services and what they share.
func (s *Services) Close() error {
	s.Loader.Close()
	s.Registry.Close()
	return errors.Join(s.validators.Close(), s.idempotencyCaches.Close())
}

// CheckServices checks the store and the SSO provider, and loads every service, as a gateway does when it starts.
func CheckServices(ctx context.Context, opts Options) (statuses []service.Status, err error) {
	storage, err := OpenStorage(opts.Settings, OpenStateDirectory(opts.Settings), nil)
	if err != nil {
		return nil, err
	}
	defer storage.Close()
	if err := storage.CheckConfig(ctx); err != nil {
		return nil, err
	}
	if err := checkSSO(ctx, opts.Settings, storage); err != nil {
		return nil, err
	}
	err = useServices(ctx, opts, func(registry *service.Registry) error {
		statuses = registry.ListStatuses(ctx)
		return ctx.Err()
	})
	return statuses, err
}

// SearchServices returns at most limit hits from the services that the local user may use.
func SearchServices(ctx context.Context, opts Options, query string, limit int) (hits []search.Hit, err error) {
	err = useServices(ctx, opts, func(registry *service.Registry) error {
		view, release, err := newAuthenticator(opts.Settings, registry).AuthenticateLocalUser(ctx)
		if err != nil {
			return err
		}
		defer release()
		var scopes []search.Scope
		for _, access := range view.ListServices(ctx) {
			serviceCatalog, _ := access.Upstream.GetCatalog(ctx) // The upstream logs the error.
			scopes = append(scopes, access.GetSearchScope(serviceCatalog))
		}
		hits = search.FindHits(query, limit, scopes)
		return ctx.Err()
	})
	return hits, err
}

// useServices loads the services once, without a sandbox or a store, and closes them when use returns.
func useServices(ctx context.Context, opts Options, use func(*service.Registry) error) (err error) {
	services, err := OpenServices(opts.Settings, OpenStateDirectory(opts.Settings), opts.Log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, services.Close()) }()
	if err := services.Loader.LoadServices(ctx); err != nil {
		return err
	}
	return use(services.Registry)
}

func newAuthenticator(settings *config.Settings, registry *service.Registry) mcp.Authenticator {
	return mcp.Authenticator{Registry: registry, LocalToken: settings.ClientToken}
}
