package oauthclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"harbor/internal/auth/oauth"
	"harbor/internal/urlutil"
)

// Client authentication methods at the token endpoint (RFC 7591).
const (
	methodNone  = "none"
	methodBasic = "client_secret_basic"
	methodPost  = "client_secret_post"
)

// provider is an upstream together with its authorization server.
type provider struct {
	discoveredResource
	metadata oauthex.AuthServerMeta
}

// registration is Harbor's identity at an authorization server.
type registration struct {
	ID     string `json:"client_id,omitzero"`
	Secret string `json:"client_secret,omitzero"`
	Method string `json:"token_endpoint_auth_method,omitzero"`
}

// discoverProvider finds the endpoints of an upstream's authorization server.
func (c *Client) discoverProvider(ctx context.Context, upstream discoveredResource) (*provider, error) {
	issuer := upstream.Issuer
	if s := c.settings; s.TokenEndpoint != "" {
		return &provider{upstream, oauthex.AuthServerMeta{
			Issuer: issuer, AuthorizationEndpoint: s.AuthorizationEndpoint, TokenEndpoint: s.TokenEndpoint,
		}}, nil
	}
	origin := urlutil.GetOrigin(c.endpoint)
	metadata, err := oauth.DiscoverServer[oauthex.AuthServerMeta](ctx, c.fetchMetadata, issuer, oauth.OAuthFirst)
	switch {
	case err != nil:
		return nil, err
	case metadata == nil && c.resource.HasDefaultEndpoints && !upstream.hasMetadata && issuer == origin:
		return &provider{upstream, oauthex.AuthServerMeta{
			Issuer:                issuer,
			AuthorizationEndpoint: origin + "/authorize",
			TokenEndpoint:         origin + "/token",
			RegistrationEndpoint:  origin + "/register",
		}}, nil
	case metadata == nil:
		return nil, fmt.Errorf("%s publishes no OAuth metadata; "+
			"set issuer, authorizationEndpoint and tokenEndpoint", issuer)
	}
	if err := c.settings.checkMetadataIssuer(issuer, metadata.Issuer); err != nil {
		return nil, err
	}
	if !slices.Contains(metadata.CodeChallengeMethodsSupported, "S256") {
		return nil, fmt.Errorf("%s does not advertise PKCE with S256; "+
			"if it does support that, set issuer, authorizationEndpoint and tokenEndpoint", issuer)
	}
	err = cmp.Or(c.checkDiscoveredURL(metadata.AuthorizationEndpoint), c.checkDiscoveredURL(metadata.TokenEndpoint))
	return &provider{upstream, *metadata}, err
}

// registerClient registers a client (RFC 7591), which is public if the issuer supports that.
func (c *Client) registerClient(ctx context.Context, p *provider, redirect, scope string) (registration, error) {
	rawURL := p.metadata.RegistrationEndpoint
	if rawURL == "" {
		return registration{}, fmt.Errorf("%s does not register clients itself; "+
			"create one there that allows the redirect %s, and set clientId", p.Issuer, redirect)
	}
	if err := c.checkDiscoveredURL(rawURL); err != nil {
		return registration{}, err
	}
	method := cmp.Or(p.selectAuthMethod(methodNone, methodBasic, methodPost), methodNone)
	response, err := oauthex.RegisterClient(ctx, rawURL, &oauthex.ClientRegistrationMetadata{
		ClientName:              "Harbor",
		ApplicationType:         "native",
		RedirectURIs:            []string{redirect},
		GrantTypes:              []string{"authorization_code", "refresh_token"},
		ResponseTypes:           []string{"code"},
		TokenEndpointAuthMethod: method,
		Scope:                   scope,
	}, c.http)
	if err != nil && strings.Contains(err.Error(), "redirect_uri") {
		return registration{}, fmt.Errorf(`%s did not register a client with the redirect %s (%.200q); `+
			`set "redirectUri" to one that it allows, or create a client there and set clientId`,
			p.Issuer, redirect, err.Error())
	}
	if err != nil {
		return registration{}, fmt.Errorf("%s did not register a client (%.200q); create one there and set clientId",
			p.Issuer, err.Error())
	}
	if response.ClientSecret != "" && method == methodNone {
		// A client that receives a secret must use it, unless the response says that it is public.
		method = p.selectAuthMethod(methodBasic, methodPost, methodNone)
	}
	return registration{response.ClientID, response.ClientSecret, cmp.Or(response.TokenEndpointAuthMethod, method)}, nil
}

func (p *provider) selectAuthMethod(methods ...string) string {
	for _, method := range methods {
		if slices.Contains(p.metadata.TokenEndpointAuthMethodsSupported, method) {
			return method
		}
	}
	return ""
}

// getResourceIndicator returns the resource parameter (RFC 8707). It is empty unless required or published,
// because some issuers reject it.
func (c *Client) getResourceIndicator(p *provider) string {
	switch {
	case c.settings.omitsResource():
		return ""
	case c.resource.RequiresIndicator || p.hasMetadata:
		return cmp.Or(c.settings.Resource, p.Resource)
	}
	return c.settings.Resource
}

// errGrantRevoked means that a code or refresh token will never work again.
var errGrantRevoked = errors.New("the grant has expired or was revoked")

// redeemGrant exchanges a grant for tokens.
func (c *Client) redeemGrant(
	ctx context.Context, p *provider, client registration, grant url.Values,
) (*oauth2.Token, error) {
	if indicator := c.getResourceIndicator(p); indicator != "" {
		grant.Set("resource", indicator)
	}
	// Of the library's flows, only this one can add a resource to a refresh.
	request := clientcredentials.Config{
		ClientID:       client.ID,
		ClientSecret:   client.Secret,
		TokenURL:       p.metadata.TokenEndpoint,
		EndpointParams: grant,
	}
	switch method := cmp.Or(client.Method, p.selectAuthMethod(methodBasic, methodPost)); {
	case client.Secret == "" || method == methodNone:
		request.AuthStyle, request.ClientSecret = oauth2.AuthStyleInParams, ""
	case method == methodPost:
		request.AuthStyle = oauth2.AuthStyleInParams
	case method == methodBasic:
		request.AuthStyle = oauth2.AuthStyleInHeader
	}
	issued, err := oauth.RequestToken(context.WithValue(ctx, oauth2.HTTPClient, c.http), &request)
	if rejection, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The error omits the response body, because some issuers quote the grant in it. A dynamically
		// registered client can expire, which invalidates its grants.
		code := rejection.ErrorCode
		hint := c.formatRejectionHint(p, code, rejection.ErrorDescription)
		if code == oauth.InvalidGrant || code == oauth.InvalidClient && client.ID != c.settings.ClientID {
			return nil, fmt.Errorf("%s responded with %s: %w%s", p.Issuer, code, errGrantRevoked, hint)
		}
		return nil, fmt.Errorf("%s rejected the token request: HTTP %d %.40q%s",
			p.Issuer, rejection.Response.StatusCode, code, hint)
	}
	if err != nil {
		return nil, fmt.Errorf("the token request to %s failed: %w", p.Issuer, explainAddressError(err))
	}
	if err := c.settings.checkTokenType(issued.TokenType); err != nil {
		return nil, fmt.Errorf("%s gave %w", p.Issuer, err)
	}
	return issued, nil
}
