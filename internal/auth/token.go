package auth

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"harbor/internal/urlutil"
)

// ErrNoToken reports that a principal has no token that may be forwarded or exchanged.
var ErrNoToken = errors.New("the caller has no token that was issued for this service")

// Token describes the access token that a service accepted. The zero value means no token.
type Token struct {
	// GetValue refreshes the token if that is due. It is a function so that printing a Token cannot leak the value.
	GetValue  func(context.Context) (string, error)
	Audiences []string
	// HasGatewayAudience is set when the token is addressed to Harbor.
	HasGatewayAudience bool
	// IsServiceToken is set when the token belongs to the service regardless of Audiences.
	IsServiceToken bool
}

// GetSubjectToken returns the token to exchange at an identity provider. It is never the gateway token.
func (p *Principal) GetSubjectToken(ctx context.Context) (string, error) {
	if p == nil || p.Token.GetValue == nil {
		return "", ErrNoToken
	}
	return p.Token.GetValue(ctx)
}

// GetUpstreamToken is GetSubjectToken for a token that is not addressed to Harbor.
func (p *Principal) GetUpstreamToken(ctx context.Context) (string, error) {
	if p != nil && p.Token.HasGatewayAudience {
		return "", ErrNoToken
	}
	return p.GetSubjectToken(ctx)
}

// HasTokenFor reports whether the token of p is known to be issued for the API at upstreamURL.
func (p *Principal) HasTokenFor(upstreamURL string) bool {
	return p != nil && (p.Token.IsServiceToken || slices.ContainsFunc(p.Token.Audiences, func(audience string) bool {
		return IsUpstreamAudience(audience, upstreamURL)
	}))
}

// IsUpstreamAudience reports whether audience is upstreamURL or a parent path of it.
// Any other audience may be one of Harbor's that the settings do not list.
func IsUpstreamAudience(audience, upstreamURL string) bool {
	prefix := normalizeURL(audience)
	return prefix != "" && strings.HasPrefix(normalizeURL(upstreamURL), prefix)
}

// normalizeURL returns an HTTP URL's origin and path with a final slash, and "" for any other text.
func normalizeURL(text string) string {
	parsed, err := url.Parse(text)
	if err != nil || urlutil.GetOrigin(parsed) == "" {
		return ""
	}
	return urlutil.GetOrigin(parsed) + strings.TrimSuffix(parsed.EscapedPath(), "/") + "/"
}
