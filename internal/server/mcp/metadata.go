package mcp

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"harbor/internal/server/httpapi"
)

const metadataPath = "/.well-known/oauth-protected-resource"

// ProtectedResource is the endpoint's OAuth metadata (RFC 9728). It is served only if it has a URI and
// an authorization server.
type ProtectedResource struct {
	URI                  string   `json:"resource"`
	AuthorizationServers []string `json:"authorization_servers"`
	Scopes               []string `json:"scopes_supported,omitempty"`
	// ListServiceServers returns the default for AuthorizationServers, which changes on a reload. It may be nil.
	ListServiceServers func() []string `json:"-"`
}

func (p ProtectedResource) listServers() []string {
	if len(p.AuthorizationServers) > 0 || p.ListServiceServers == nil {
		return p.AuthorizationServers
	}
	return p.ListServiceServers()
}

// getMetadataURL returns the well-known URL of the metadata, or nil without a URI.
func (p ProtectedResource) getMetadataURL() *url.URL {
	resource, err := url.Parse(p.URI)
	if err != nil || resource.Host == "" {
		return nil
	}
	path := metadataPath + strings.TrimSuffix(resource.Path, "/")
	return &url.URL{Scheme: resource.Scheme, Host: resource.Host, Path: path}
}

// ListMetadataPaths returns the paths at which clients request the metadata.
func (p ProtectedResource) ListMetadataPaths() []string {
	metadataURL := p.getMetadataURL()
	if metadataURL == nil {
		return nil
	}
	return []string{metadataURL.Path, metadataPath, metadataPath + "/mcp", "/mcp" + metadataPath}
}

// WriteMetadata writes the metadata document.
func (p ProtectedResource) WriteMetadata(w http.ResponseWriter) {
	if p.AuthorizationServers = p.listServers(); len(p.AuthorizationServers) == 0 {
		problem := httpapi.Problem{Reason: "No service names an authorization server."}
		httpapi.WriteProblem(w, http.StatusNotFound, problem)
		return
	}
	w.Header().Set("Access-Control-Allow-Origin", "*")
	httpapi.WriteJSON(w, http.StatusOK, struct {
		ProtectedResource
		BearerMethods []string `json:"bearer_methods_supported"`
	}{p, []string{"header"}})
}

// invalidScope matches the scopes that RFC 6750, section 3, does not allow in a challenge.
var invalidScope = regexp.MustCompile(`[^!#-\[\]-~]|^$`)

// formatChallenge returns the WWW-Authenticate value that tells a client where to get a token for scopes.
func (p ProtectedResource) formatChallenge(scopes []string) string {
	challenge := `Bearer realm="harbor"`
	if metadataURL := p.getMetadataURL(); metadataURL != nil && len(p.listServers()) > 0 {
		challenge += ", resource_metadata=" + strconv.Quote(metadataURL.String())
		if scopes = slices.DeleteFunc(slices.Clone(scopes), invalidScope.MatchString); len(scopes) > 0 {
			challenge += ", scope=" + strconv.Quote(strings.Join(scopes, " "))
		}
	}
	return challenge
}
