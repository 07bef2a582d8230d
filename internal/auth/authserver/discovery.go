package authserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"harbor/internal/auth/oauth"
	"harbor/internal/config"
	"harbor/internal/urlutil"
)

const maxProviderResponseBytes = 1 << 20

// provider is the OpenID provider that the "sso" block names.
type provider struct {
	sso         *config.SSO
	callbackURL string
	transport   *urlutil.PublicTransport
	client      *http.Client
	endpoints   atomic.Pointer[providerEndpoints]
}

// providerEndpoints is the result of discovery.
type providerEndpoints struct {
	config      oauth2.Config
	verifier    *oidc.IDTokenVerifier
	userInfoURL string
	// authOptions are the parameters that make the provider issue a refresh token.
	authOptions []oauth2.AuthCodeOption
}

type providerMetadata struct {
	Scopes      []string `json:"scopes_supported"`
	AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
	JWKSURI     string   `json:"jwks_uri"`
	// EntraCloud is set only by Entra ID.
	EntraCloud string `json:"cloud_instance_name"`
}

func newProvider(sso *config.SSO, callbackURL string) *provider {
	p := &provider{sso: sso, callbackURL: callbackURL, client: oauth.NewHTTPClient()}
	p.transport = urlutil.NewPublicTransport(p.client.Transport.(*http.Transport), p.isIssuerHost)
	p.client.Transport, p.client.Timeout = p, requestTimeout
	return p
}

func (p *provider) isIssuerHost(target *url.URL) bool {
	issuer, _ := url.Parse(p.sso.Issuer) // Package config has validated it.
	return urlutil.GetHostname(target.Host) == urlutil.GetHostname(issuer.Host)
}

// RoundTrip limits the size of a response, which go-oidc does not.
func (p *provider) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := p.transport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxProviderResponseBytes)
	}
	return response, err
}

// newRequestContext makes go-oidc and x/oauth2 use the restricted client.
func (p *provider) newRequestContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(oidc.ClientContext(ctx, p.client), requestTimeout)
}

// discoverEndpoints caches the first success.
func (p *provider) discoverEndpoints(ctx context.Context) (*providerEndpoints, error) {
	if endpoints := p.endpoints.Load(); endpoints != nil {
		return endpoints, nil
	}
	ctx, cancel := p.newRequestContext(ctx)
	defer cancel()
	discovered, err := oidc.NewProvider(ctx, p.sso.Issuer)
	if mismatch, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
		return nil, newProtocolError("server_error",
			"sso.issuer is %q, but the provider's metadata has the issuer %.200q.", p.sso.Issuer, mismatch.Discovered)
	}
	var metadata providerMetadata
	if err == nil {
		err = discovered.Claims(&metadata)
	}
	if err != nil {
		return nil, newProtocolError("server_error", "The OpenID metadata of %s could not be read (%.100s). "+
			"Check sso.issuer, and that the provider is running.", p.sso.Issuer, urlutil.GetErrorCause(err).Error())
	}
	endpoints := &providerEndpoints{
		config: oauth2.Config{
			ClientID: p.sso.ClientID, ClientSecret: p.sso.ClientSecret, RedirectURL: p.callbackURL,
			Endpoint: discovered.Endpoint(), Scopes: p.sso.Scopes,
		},
		verifier:    discovered.Verifier(&oidc.Config{ClientID: p.sso.ClientID}),
		userInfoURL: discovered.UserInfoEndpoint(),
	}
	urls := []string{endpoints.config.Endpoint.AuthURL, endpoints.config.Endpoint.TokenURL, metadata.JWKSURI}
	if endpoints.userInfoURL != "" {
		urls = append(urls, endpoints.userInfoURL)
	}
	for _, text := range urls {
		if parsed, err := url.Parse(text); err != nil || !urlutil.IsSecureURL(parsed) ||
			parsed.Scheme != "https" && !p.isIssuerHost(parsed) {
			return nil, newProtocolError("server_error",
				"The metadata of sso.issuer has the endpoint %.200q, which is not an https URL.", text)
		}
	}
	endpoints.applyMetadata(metadata)
	p.endpoints.Store(endpoints)
	return endpoints, nil
}

func (e *providerEndpoints) applyMetadata(metadata providerMetadata) {
	e.config.Endpoint.AuthStyle = oauth2.AuthStyleInHeader
	if len(metadata.AuthMethods) > 0 && !slices.Contains(metadata.AuthMethods, "client_secret_basic") {
		e.config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	if e.config.Scopes == nil {
		e.config.Scopes = []string{oidc.ScopeOpenID}
		for _, scope := range []string{oidc.ScopeProfile, oidc.ScopeEmail, "groups", oidc.ScopeOfflineAccess} {
			isStandard := scope == oidc.ScopeProfile || scope == oidc.ScopeEmail
			if slices.Contains(metadata.Scopes, scope) || isStandard && metadata.Scopes == nil {
				e.config.Scopes = append(e.config.Scopes, scope)
			}
		}
	}
	// OpenID Connect requires prompt=consent for offline access. Entra ID does not, and there the
	// parameter blocks users who may not consent for themselves.
	if metadata.EntraCloud == "" {
		e.authOptions = append(e.authOptions, oauth2.ApprovalForce)
	}
	// Google has this parameter instead of the scope.
	if !slices.Contains(e.config.Scopes, oidc.ScopeOfflineAccess) {
		e.authOptions = append(e.authOptions, oauth2.AccessTypeOffline)
	}
}

func (e *providerEndpoints) buildAuthorizationURL(pending pendingSignIn) string {
	options := []oauth2.AuthCodeOption{oidc.Nonce(pending.Nonce), oauth2.S256ChallengeOption(pending.Verifier)}
	return e.config.AuthCodeURL(pending.State, append(options, e.authOptions...)...)
}

// CheckProvider verifies the issuer, the client's credentials and the callback URL, without a user.
func (s *Server) CheckProvider(ctx context.Context) error {
	p := s.provider
	ctx, cancel := p.newRequestContext(ctx)
	defer cancel()
	endpoints, err := p.discoverEndpoints(ctx)
	if err != nil {
		return err
	}
	// A provider authenticates the client before it rejects the code.
	probe := pendingSignIn{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	_, err = endpoints.exchangeCode(ctx, rand.Text(), probe.Verifier)
	if _, hasResponse := errors.AsType[*oauth2.RetrieveError](err); err != nil && !hasResponse ||
		isClientRejection(err) {
		return describeTokenError(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoints.buildAuthorizationURL(probe), nil)
	if err != nil {
		return err
	}
	// Only browsers need to reach this endpoint, so a connection failure is not an error.
	if status, _, _ := oauth.FetchJSON(p.client, request); status == http.StatusBadRequest {
		return fmt.Errorf("the provider rejects the sign-in request: register the redirect URI %s for "+
			"sso.clientId, or correct HARBOR_PUBLIC_URL", p.callbackURL)
	}
	return nil
}
