package oauthclient

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"harbor/internal/auth/oauth"
	"harbor/internal/urlutil"
)

// Resource describes the upstream that a Client gets tokens for. The upstream kind supplies it.
type Resource struct {
	// URL is the configured URL that tokens are bound to, and URLKey is its config key.
	URL, URLKey string
	// MissingURLHint tells the user what to do if URL is empty.
	MissingURLHint string
	// RequiresTLS rejects a URL that is plain HTTP and not on loopback.
	RequiresTLS bool
	// RequiresIndicator sends the resource parameter (RFC 8707) even if the upstream publishes no metadata.
	RequiresIndicator bool
	// HasDefaultEndpoints uses /authorize, /token and /register if the upstream publishes no metadata.
	HasDefaultEndpoints bool
	// ProbeBodies are JSON requests that are posted to URL without a token, until one gets a challenge.
	ProbeBodies []string
}

// binding identifies the issuer and the resource of a token.
type binding struct {
	Issuer   string `json:"issuer"`
	Resource string `json:"resource"`
}

// discoveredResource is the authorization metadata of an upstream.
type discoveredResource struct {
	binding
	scopes []string
	// hasMetadata is set if it has protected resource metadata (RFC 9728).
	hasMetadata bool
}

// ParseBearerChallenge returns the parameters of a response's Bearer challenge, or nil.
func ParseBearerChallenge(header http.Header) map[string]string {
	// A header that does not parse offers no challenge.
	challenges, _ := oauthex.ParseWWWAuthenticate(header.Values("WWW-Authenticate"))
	for _, challenge := range challenges {
		if challenge.Scheme == "bearer" {
			return challenge.Params
		}
	}
	return nil
}

// discoverResource finds the upstream's resource identifier and its authorization server.
func (c *Client) discoverResource(ctx context.Context) (discoveredResource, error) {
	// The query is omitted, because it may contain a key.
	resourceURL := urlutil.GetOrigin(c.endpoint) + c.endpoint.EscapedPath()
	found := discoveredResource{binding: binding{cmp.Or(c.settings.Issuer, urlutil.GetOrigin(c.endpoint)), resourceURL}}
	if c.settings.TokenEndpoint != "" {
		return found, nil
	}
	challenge, err := c.requestChallenge(ctx)
	if err != nil {
		return found, err
	}
	found.scopes = strings.Fields(challenge["scope"])

	const wellKnown = "/.well-known/oauth-protected-resource"
	metadataURLs := slices.Compact([]string{
		urlutil.GetOrigin(c.endpoint) + wellKnown + strings.TrimSuffix(c.endpoint.EscapedPath(), "/"),
		urlutil.GetOrigin(c.endpoint) + wellKnown,
	})
	explicitURL := cmp.Or(c.settings.ResourceMetadataURL, challenge["resource_metadata"])
	if explicitURL != "" {
		metadataURLs = []string{explicitURL}
	}
	metadata, err := oauth.FindMetadata[oauthex.ProtectedResourceMetadata](
		ctx, c.fetchMetadata, metadataURLs, "resource")
	switch {
	case err != nil:
		return found, err
	case metadata == nil && explicitURL != "":
		return found, fmt.Errorf("there is no protected resource metadata at %q", explicitURL)
	case metadata == nil:
		return found, nil
	case !coversEndpoint(metadata.Resource, resourceURL) &&
		(c.settings.Resource == "" || metadata.Resource != c.settings.Resource):
		return found, fmt.Errorf("the server's OAuth metadata is for %q, not for %s; check %s, "+
			`or set "resource" to that if it identifies the same server`,
			metadata.Resource, resourceURL, c.resource.URLKey)
	}
	found.Resource, found.hasMetadata = metadata.Resource, true
	if len(found.scopes) == 0 {
		found.scopes = metadata.ScopesSupported
	}
	found.Issuer, err = c.chooseIssuer(metadata.AuthorizationServers)
	return found, err
}

func (c *Client) chooseIssuer(offered []string) (string, error) {
	configured := c.settings.Issuer
	switch {
	case configured == "" && len(offered) == 1:
		return offered[0], c.checkDiscoveredURL(offered[0])
	case configured == "":
		return "", fmt.Errorf(`the server offers the authorization servers %q; set "issuer" to the one to use`, offered)
	case len(offered) > 0 && !oauthex.MatchesResource(offered, configured):
		return "", fmt.Errorf(`"issuer" is %s, but the server offers only %q`, configured, offered)
	}
	return configured, nil
}

func (c *Client) requestChallenge(ctx context.Context) (map[string]string, error) {
	for _, body := range c.resource.ProbeBodies {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint.String(), strings.NewReader(body))
		if err != nil {
			return nil, err
		}
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set("Accept", "application/json, text/event-stream")
		resp, err := c.http.Do(req)
		if err != nil {
			return nil, newUnreachableError(req.URL, err)
		}
		resp.Body.Close()
		if resp.StatusCode == http.StatusUnauthorized {
			return ParseBearerChallenge(resp.Header), nil
		}
	}
	return nil, nil
}

// coversEndpoint reports whether a resource identifier names the endpoint, or a path above it.
// One with a fragment could not be sent as a resource (RFC 8707).
func coversEndpoint(identifier, endpoint string) bool {
	u, err := url.Parse(identifier)
	return err == nil && u.Fragment == "" &&
		strings.HasPrefix(endpoint+"/", urlutil.GetOrigin(u)+strings.TrimSuffix(u.EscapedPath(), "/")+"/")
}

// isSameIdentifier compares identifiers, which servers write with or without a last slash.
func isSameIdentifier(a, b string) bool { return oauthex.MatchesResource([]string{a}, b) }
