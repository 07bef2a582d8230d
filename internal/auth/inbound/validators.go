package inbound

import (
	"cmp"
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"harbor/internal/auth/authserver"
	"harbor/internal/auth/oauth"
	"harbor/internal/config"
	"harbor/internal/storage/cache"
	"harbor/internal/urlutil"
)

// Options configure Validators.
type Options struct {
	// ResourceURI and Audiences identify Harbor as the audience of a token.
	ResourceURI string
	Audiences   []string
	// AuthServers are the authorization servers that Harbor advertises.
	AuthServers []string
	// SharedIntrospection allows more than one introspection endpoint.
	SharedIntrospection bool
	TokenCache          config.Cache
	TokenCacheTTL       time.Duration
	// SecretKey is HARBOR_SECRET_KEY, and may be empty.
	SecretKey string
	// GetGatewayToken is called once, when the first bearer arrives.
	GetGatewayToken func() (string, error)
	// GetGeneratedKey returns the state directory's key. It may be nil.
	GetGeneratedKey func() ([]byte, error)
	// SSO decodes the access tokens that Harbor issues. It is nil without an "sso" block.
	SSO *authserver.Codec
	// Log may be nil.
	Log *slog.Logger
}

// Validators has the state that outlives a reload: fetched keys, cached validations and connections. It is
// safe for concurrent use.
type Validators struct {
	options Options
	log     *slog.Logger
	client  *http.Client
	// publicClient fetches discovered URLs that are not on the provider's host.
	publicClient *http.Client
	cache        *cache.Cache
	// getValidationSecret contributes to the cache key of a shared validation if HARBOR_SECRET_KEY is unset.
	getValidationSecret func() string

	// gateway authenticates the services that have no "auth" block.
	gateway          *Authenticator
	getGatewayDigest func() string
	// sso accepts every signed-in user. It is nil without an "sso" block.
	sso *Authenticator
	// authorizationServers are those of the last Directory's services.
	authorizationServers atomic.Pointer[[]string]

	jwtCache           cache.Memo[*validatedToken]
	introspectionCache cache.Memo[*introspectionResult]
	sessionCache       cache.Memo[session]

	mu               sync.Mutex
	sharedValidators map[string]validator
	// activeEndpoint is the only introspection endpoint of the last Directory.
	activeEndpoint string
}

// NewValidators opens no connection.
func NewValidators(options Options) (*Validators, error) {
	v := &Validators{
		options:          options,
		log:              cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		client:           oauth.NewHTTPClient(),
		sso:              newSSOAuthenticator(options.SSO),
		sharedValidators: map[string]validator{},
	}
	v.publicClient = oauth.NewHTTPClient()
	v.publicClient.Transport = urlutil.NewPublicTransport(v.publicClient.Transport.(*http.Transport), nil)
	if settings := v.options.TokenCache; settings.Type != cache.InMemory {
		var err error
		v.cache, err = cache.OpenCache(cache.Options{Backend: settings, Secret: v.options.SecretKey, Log: v.log})
		if err != nil {
			return nil, fmt.Errorf("TOKEN_CACHE_TYPE: %w", err)
		}
		v.introspectionCache.Shared, v.sessionCache.Shared = v.cache, v.cache
		if v.options.SecretKey == "" {
			v.getValidationSecret = sync.OnceValue(func() string {
				return v.loadValidationSecret(options.GetGeneratedKey)
			})
		}
	}
	v.getGatewayDigest = sync.OnceValue(func() string {
		token, err := options.GetGatewayToken()
		if err != nil {
			v.log.Warn("there is no gateway token, so only the local user can reach services without auth",
				"error", err)
			return ""
		}
		return hashToken(token)
	})
	v.gateway = &Authenticator{validator: gatewayToken{v}}
	return v, nil
}

// loadValidationSecret returns the generated key, or a random one for this process if there is none.
func (v *Validators) loadValidationSecret(loadKey func() ([]byte, error)) string {
	v.log.Info("HARBOR_SECRET_KEY is unset, so only replicas with the same state directory share token validations")
	if loadKey != nil {
		if key, err := loadKey(); err == nil {
			return string(key)
		}
	}
	return rand.Text()
}

// buildValidationKey returns the cache key of a token's validation. A forger chooses the token, so the
// key or the cache must contribute a secret. A session's key needs none: it contains the refresh token.
func (v *Validators) buildValidationKey(validatorName, token string) cache.Key {
	key := cache.NewKey("introspection", validatorName, token)
	if v.getValidationSecret != nil {
		return key.DeriveKey(v.getValidationSecret())
	}
	return key
}

// NewAuthenticator reads a service's "auth" block, which may be absent. It does no I/O.
func (v *Validators) NewAuthenticator(strategy config.Strategy) (*Authenticator, error) {
	if strategy.Type == "" {
		return v.gateway, nil
	}
	construct, err := config.SelectStrategy(strategy, strategies)
	if err != nil {
		return nil, err
	}
	authenticator, err := construct(v, strategy)
	if err != nil {
		return nil, err
	}
	authenticator.fingerprint = strategy.GetFingerprint()
	if authenticator.matchesFormat != nil {
		authenticator.lookupKey = lookupKey{fingerprint: authenticator.fingerprint}
	}
	return authenticator, nil
}

// Close releases connections.
func (v *Validators) Close() error {
	v.client.CloseIdleConnections()
	v.publicClient.CloseIdleConnections()
	if v.cache == nil {
		return nil
	}
	return v.cache.Close()
}

// getSharedValidator returns the validator for settings, which determine all its results. construct receives
// a name that is derived from namespace and settings. The name is part of keys in the shared cache.
func (v *Validators) getSharedValidator(namespace string, settings any, construct func(string) validator) validator {
	encoded, _ := json.Marshal(settings) // Structs of strings and numbers always encode.
	name := hashToken(namespace + string(encoded))
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.sharedValidators[name] == nil {
		v.sharedValidators[name] = construct(name)
	}
	return v.sharedValidators[name]
}
