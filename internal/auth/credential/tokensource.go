package credential

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"harbor/internal/apierror"
	"harbor/internal/auth"
	"harbor/internal/auth/oauth"
	"harbor/internal/config"
	"harbor/internal/storage/cache"
)

const (
	tokenRequestTimeout = 10 * time.Second
	// defaultLifetime applies if the response has no expires_in.
	defaultLifetime = 5 * time.Minute
	refreshMargin   = time.Minute
	accessTokenType = "urn:ietf:params:oauth:token-type:access_token"
)

var (
	// getProviderClient returns a shared client, so that a reload leaks no connections.
	getProviderClient = sync.OnceValue(oauth.NewHTTPClient)
	// errorCodePattern matches the only part of an error response that is shown. The rest may contain a
	// secret.
	errorCodePattern = regexp.MustCompile(`^(invalid|unauthorized|unsupported|access)_[a-z_]{1,20}$`)
	// clientErrorCodes concern Harbor's client, not the caller.
	clientErrorCodes = []string{"invalid_client", "unauthorized_client", "unsupported_grant_type"}
)

// tokenSource gets tokens from a token endpoint: one for the service, or, by
// exchange (RFC 8693), one for each caller's token.
type tokenSource struct {
	authorizationSlot
	client     clientcredentials.Config
	isExchange bool
	tokens     cache.Memo[*issuedToken]
	// authStyle is the oauth2.AuthStyle that has worked, if any has.
	authStyle atomic.Int32
}

type issuedToken struct {
	*secretGrant
	key       cache.Key
	expiresAt time.Time
}

// GetExpiry implements oauth.Token.
func (t *issuedToken) GetExpiry() time.Time { return t.expiresAt }

func newClientCredentials(service *config.Service, _ Options) (Credential, error) {
	return newTokenSource(service.Credentials, false)
}

func newTokenExchange(service *config.Service, options Options) (Credential, error) {
	switch {
	case options.SharesConnection:
		return nil, service.Credentials.NewKeyError("type", `callers share the connection to this upstream, `+
			`so use "client-credentials", "bearer" or "oauth"`)
	case service.Auth.Type == "":
		return nil, service.Credentials.NewKeyError("type",
			`there is no caller's token to exchange unless the service has an "auth"`)
	}
	return newTokenSource(service.Credentials, true)
}

func newTokenSource(strategy config.Strategy, exchange bool) (Credential, error) {
	var settings struct {
		TokenURL     string   `json:"tokenUrl"`
		ClientID     string   `json:"clientId"`
		ClientSecret string   `json:"clientSecret"`
		Scopes       []string `json:"scopes"`
		Audience     string   `json:"audience"`
	}
	if err := strategy.DecodeSettings(&settings); err != nil {
		return nil, err
	}
	if err := config.CheckURL(settings.TokenURL); err != nil {
		return nil, strategy.NewKeyError("tokenUrl", "%v", err)
	}
	if settings.ClientID == "" {
		return nil, strategy.NewKeyError("clientId", "must be given")
	}
	c := &tokenSource{isExchange: exchange}
	c.client = clientcredentials.Config{
		TokenURL:       settings.TokenURL,
		ClientID:       settings.ClientID,
		ClientSecret:   settings.ClientSecret,
		Scopes:         settings.Scopes,
		EndpointParams: url.Values{},
	}
	if settings.Audience != "" {
		c.client.EndpointParams.Set("audience", settings.Audience)
	}
	return c, nil
}

func (c *tokenSource) GetGrant(ctx context.Context, caller *auth.Principal) (_ Grant, err error) {
	var subject string
	if c.isExchange {
		if subject, err = caller.GetSubjectToken(ctx); err != nil {
			return nil, newUnsentError(err)
		}
	}
	key := cache.NewKey("issued", subject)
	load := func(ctx context.Context, last *cache.Entry[*issuedToken]) (*cache.Entry[*issuedToken], error) {
		var current *issuedToken
		if last != nil {
			current = last.Value
		}
		token, refreshAt, err := oauth.RefreshToken(current, refreshMargin, func() (*issuedToken, error) {
			return c.fetchToken(ctx, key, subject)
		})
		return &cache.Entry[*issuedToken]{Value: token, RefreshAt: refreshAt}, err
	}
	token, err := c.tokens.GetOrLoad(ctx, key, 0, load)
	if err != nil {
		return nil, newUnsentError(err)
	}
	return token, nil
}

func (c *tokenSource) HandleRejection(_ context.Context, grant Grant) bool {
	rejected, ok := grant.(*issuedToken)
	if ok {
		c.tokens.DeleteEntry(rejected.key, func(cached *issuedToken) bool { return cached == rejected })
	}
	return ok
}

func (c *tokenSource) fetchToken(ctx context.Context, key cache.Key, subject string) (*issuedToken, error) {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, getProviderClient())
	ctx, cancel := context.WithTimeout(ctx, tokenRequestTimeout)
	defer cancel()
	client := c.client
	if c.isExchange {
		client.EndpointParams = url.Values{
			"grant_type":         {"urn:ietf:params:oauth:grant-type:token-exchange"},
			"subject_token":      {subject},
			"subject_token_type": {accessTokenType},
			// Without this, the issuer may return an ID token or a refresh token.
			"requested_token_type": {accessTokenType},
		}
		maps.Copy(client.EndpointParams, c.client.EndpointParams)
	}
	client.AuthStyle = oauth2.AuthStyle(c.authStyle.Load())
	token, err := oauth.RequestToken(ctx, &client)
	if err != nil {
		return nil, c.explainTokenError(err)
	}
	c.authStyle.Store(int32(client.AuthStyle))
	if !isValidHeaderValue(token.AccessToken) || token.AccessToken == subject {
		return nil, apierror.New(apierror.UpstreamFailure, "the token endpoint gave no new token for the service")
	}
	if err := oauth.CheckBearer(token); err != nil {
		return nil, apierror.New(apierror.UpstreamFailure, "the token endpoint gave %w", err)
	}
	if token.Expiry.IsZero() {
		token.Expiry = time.Now().Add(defaultLifetime)
	}
	return &issuedToken{secretGrant: newBearerGrant(token.AccessToken), key: key, expiresAt: token.Expiry}, nil
}

func (c *tokenSource) explainTokenError(err error) error {
	rejection, hasResponse := errors.AsType[*oauth2.RetrieveError](err)
	if !hasResponse {
		return apierror.New(apierror.UpstreamFailure, "the token endpoint could not be reached, or gave no token").
			WithHint(`Try again; if it persists, check the service's "tokenUrl"`).WithRetryable(true)
	}
	status := rejection.Response.StatusCode
	summary := strings.TrimSpace(strconv.Itoa(status) + " " + errorCodePattern.FindString(rejection.ErrorCode))
	failure := apierror.New(apierror.UpstreamFailure, "the token endpoint responded with %s", summary)
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
		return failure.WithRetryable(true)
	}
	if c.isExchange && !slices.Contains(clientErrorCodes, rejection.ErrorCode) && status != http.StatusNotFound {
		// The failure is specific to this caller, so it must not open the circuit breaker.
		return failure.WithKind(apierror.PermissionDenied).
			WithHint("It rejected the exchange of the caller's token for this service")
	}
	return failure.WithHint(`Check the service's "credentials"`)
}
