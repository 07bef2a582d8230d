package oauthclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/auth/oauth"
	"harbor/internal/jsontree"
	"harbor/internal/urlutil"
)

const maxRedirects = 5

// fetchMetadata implements oauth.FetchFunc. A transient failure is an error, because the next URL
// could have a different document.
func (c *Client) fetchMetadata(ctx context.Context, metadataURL string) (int, jsontree.Value, error) {
	if err := c.checkDiscoveredURL(metadataURL); err != nil {
		return 0, jsontree.Value{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, metadataURL, nil)
	if err != nil {
		return 0, jsontree.Value{}, err
	}
	request.Header.Set("Accept", "application/json")
	status, document, err := oauth.FetchJSON(c.http, request)
	switch {
	case err != nil:
		err = newUnreachableError(request.URL, err)
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		err = apierror.New(apierror.UpstreamFailure, "%s responded with HTTP %d", metadataURL, status).
			WithRetryable(true)
	}
	return status, document, err
}

// checkDiscoveredURL checks a URL that an upstream supplied. A remote server may not direct Harbor to plain
// HTTP or to loopback.
func (c *Client) checkDiscoveredURL(rawURL string) error {
	u, err := url.Parse(rawURL)
	switch {
	case err != nil || u.Host == "":
		return fmt.Errorf("the OAuth metadata has %q where it needs a URL", rawURL)
	case strings.Contains(rawURL, "#"):
		return fmt.Errorf("the OAuth URL %q is rejected, because it has a fragment", rawURL)
	case urlutil.GetOrigin(u) == urlutil.GetOrigin(c.endpoint):
		return nil
	case !isSecure(u):
		return fmt.Errorf("the OAuth URL %q is rejected, because it is not https", rawURL)
	case urlutil.IsLoopback(u.Host) && !c.isTrustedURL(u):
		return fmt.Errorf(`a remote server named the loopback URL %q; to trust it, set "issuer"`, rawURL)
	}
	return nil
}

// isTrustedURL reports whether target may resolve to an address that is not public: the config
// names its origin, or both it and the upstream are on loopback.
func (c *Client) isTrustedURL(target *url.URL) bool {
	s := &c.settings
	return urlutil.IsLoopback(target.Host) && urlutil.IsLoopback(c.endpoint.Host) ||
		urlutil.MatchOrigins(c.endpoint.String(), s.Issuer, s.ResourceMetadataURL, s.TokenEndpoint)(target)
}

// explainAddressError adds the config keys to an error for a discovered address that is not public.
func explainAddressError(err error) error {
	if !errors.Is(err, urlutil.ErrNotPublic) {
		return err
	}
	return fmt.Errorf(`%w; to trust a private address, set "issuer", "resourceMetadataUrl" or "tokenEndpoint"`, err)
}

// checkRedirect keeps a POST, which may carry a secret, on its own origin.
func (c *Client) checkRedirect(req *http.Request, via []*http.Request) error {
	isCrossOrigin := urlutil.GetOrigin(req.URL) != urlutil.GetOrigin(via[0].URL)
	if len(via) > maxRedirects || via[0].Method != http.MethodGet && isCrossOrigin {
		return http.ErrUseLastResponse
	}
	return c.checkDiscoveredURL(req.URL.String())
}

// newUnreachableError names only the host, because the URL may contain a key.
func newUnreachableError(u *url.URL, err error) error {
	err = urlutil.GetErrorCause(err)
	if errors.Is(err, urlutil.ErrNotPublic) {
		return apierror.New(apierror.UpstreamFailure, "OAuth discovery at %s: %w", u.Host, explainAddressError(err))
	}
	return apierror.New(apierror.UpstreamFailure, "cannot reach %s: %w", u.Host, err).WithRetryable(true)
}

func isSecure(u *url.URL) bool {
	return u.Scheme == "https" && u.Host != "" || u.Scheme == "http" && urlutil.IsLoopback(u.Host)
}
