package oauth

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"harbor/internal/jsontree"
	"harbor/internal/urlutil"
)

const (
	oauthMetadataPath  = "/.well-known/oauth-authorization-server"
	openIDMetadataPath = "/.well-known/openid-configuration"
)

// FetchFunc sends a GET request under the caller's URL checks and timeout. An error ends the discovery.
type FetchFunc func(ctx context.Context, url string) (status int, document jsontree.Value, err error)

// MetadataOrder selects the document to use when an authorization server publishes several.
type MetadataOrder int

const (
	// OAuthFirst is the order that MCP specifies for clients.
	OAuthFirst MetadataOrder = iota
	// OpenIDFirst suits token validation, because only OpenID metadata must have jwks_uri.
	OpenIDFirst
)

// DiscoverServer returns the metadata of an authorization server, or nil if it publishes none. It tries the
// URLs of RFC 8414 and OpenID Connect, and their combinations. The caller checks the metadata's issuer.
func DiscoverServer[T any](ctx context.Context, fetch FetchFunc, issuer string, order MetadataOrder) (*T, error) {
	parsed, err := url.Parse(issuer)
	if err != nil || parsed.Host == "" {
		return nil, fmt.Errorf("the issuer %q is not a URL", issuer)
	}
	origin, path := urlutil.GetOrigin(parsed), strings.TrimSuffix(parsed.EscapedPath(), "/")
	oauthURL, openIDURL := origin+oauthMetadataPath+path, origin+path+openIDMetadataPath
	urls := []string{oauthURL}
	if path != "" {
		urls = append(urls, origin+openIDMetadataPath+path)
	}
	if order == OpenIDFirst {
		urls = slices.Insert(urls, 0, openIDURL)
	} else {
		urls = append(urls, openIDURL)
	}
	if path != "" {
		urls = append(urls, origin+path+oauthMetadataPath)
	}
	return FindMetadata[T](ctx, fetch, urls, "issuer")
}

// FindMetadata decodes the first JSON document at urls that has requiredMember. It returns nil if there is none.
func FindMetadata[T any](ctx context.Context, fetch FetchFunc, urls []string, requiredMember string) (*T, error) {
	for _, metadataURL := range urls {
		status, document, err := fetch(ctx, metadataURL)
		if err != nil {
			return nil, err
		}
		if status != http.StatusOK || !document.GetMember(requiredMember).IsPresent() {
			continue
		}
		var metadata T
		if json.Unmarshal([]byte(document.GetRaw()), &metadata, jsontext.AllowDuplicateNames(true)) == nil {
			return &metadata, nil
		}
	}
	return nil, nil
}
