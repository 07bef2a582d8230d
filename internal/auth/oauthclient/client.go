// Package oauthclient signs Harbor in to an upstream as an OAuth client, and refreshes the tokens in a file
// that several processes may share.
package oauthclient

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/config"
	"harbor/internal/urlutil"
)

// requestTimeout bounds each request for metadata or a token.
const requestTimeout = 10 * time.Second

// settings are the keys of an "oauth" credential.
type settings struct {
	TokenFile             string   `json:"tokenFile"`
	ClientID              string   `json:"clientId"`
	ClientSecretEnv       string   `json:"clientSecretEnv"`
	Scopes                []string `json:"scopes"`
	Issuer                string   `json:"issuer"`
	ResourceMetadataURL   string   `json:"resourceMetadataUrl"`
	AuthorizationEndpoint string   `json:"authorizationEndpoint"`
	TokenEndpoint         string   `json:"tokenEndpoint"`

	MetadataIssuer      string            `json:"metadataIssuer"`
	RedirectURI         string            `json:"redirectUri"`
	AuthorizationParams map[string]string `json:"authorizationParams"`
	TokenTypes          []string          `json:"tokenTypes"`
	Resource            string            `json:"resource"`
	SendResource        *bool             `json:"sendResource"`
}

// Client is one service's OAuth client. It is safe for concurrent use.
type Client struct {
	settings settings
	service  string
	resource Resource
	// endpoint is resource.URL, parsed.
	endpoint  *url.URL
	http      *http.Client
	lookupEnv func(string) (string, bool)

	cached atomic.Pointer[loadResult]

	// mu serializes access to the token file, and protects the fields below.
	mu sync.Mutex
	// verifiedBinding is the last binding that matched discovery.
	verifiedBinding binding
	// revokedToken is a refresh token that the issuer rejected permanently.
	revokedToken string
	// unsaved is set while the token file is out of date.
	unsaved *unsavedRefresh
	// replacedAt is the time of the last refresh that a 401 caused.
	replacedAt time.Time
}

// NewClient checks a service's "oauth" credential. It does no I/O.
func NewClient(service *config.Service, resource Resource, lookupEnv func(string) (string, bool)) (*Client, error) {
	c := &Client{service: service.Name, resource: resource, lookupEnv: lookupEnv}
	block, s := service.Credentials, &c.settings
	if err := block.DecodeSettings(s); err != nil {
		return nil, err
	}
	c.endpoint, _ = url.Parse(resource.URL)
	switch manual := s.TokenEndpoint != ""; {
	case c.endpoint == nil || c.endpoint.Host == "":
		return nil, block.NewKeyError("type", `is "oauth", whose tokens are bound to a configured URL: %s`,
			resource.MissingURLHint)
	case resource.RequiresTLS && !isSecure(c.endpoint):
		return nil, block.NewKeyError("type",
			`is "oauth", whose tokens require TLS: make %s https, or http on a loopback address`, resource.URLKey)
	case s.TokenFile == "":
		return nil, block.NewKeyError("tokenFile", "is required: name the file in which to keep the tokens")
	case manual != (s.AuthorizationEndpoint != ""):
		return nil, block.NewKeyError("tokenEndpoint", "and authorizationEndpoint go together: give both or neither")
	case manual && s.Issuer == "":
		return nil, block.NewKeyError("issuer", "is required when the endpoints are given")
	case (manual || s.ClientSecretEnv != "") && s.ClientID == "":
		return nil, block.NewKeyError("clientId", "is required with clientSecretEnv or tokenEndpoint")
	}
	for _, setting := range [][2]string{
		{"issuer", s.Issuer}, {"resourceMetadataUrl", s.ResourceMetadataURL},
		{"authorizationEndpoint", s.AuthorizationEndpoint}, {"tokenEndpoint", s.TokenEndpoint},
	} {
		key, value := setting[0], setting[1]
		if u, err := url.Parse(value); value != "" && (err != nil || !isSecure(u) || strings.Contains(value, "#")) {
			return nil, block.NewKeyError(key, "must be an https URL, or http on a loopback address, with no fragment")
		}
	}
	if err := s.checkDeviations(block); err != nil {
		return nil, err
	}
	if !filepath.IsAbs(s.TokenFile) {
		s.TokenFile = filepath.Join(service.Dir, s.TokenFile)
	}
	base := http.DefaultTransport.(*http.Transport)
	if service.MCP != nil && service.MCP.TLS != (config.TLS{}) {
		clientConfig, err := service.MCP.TLS.LoadClientConfig("mcp")
		if err != nil {
			return nil, err
		}
		base = base.Clone()
		base.TLSClientConfig = clientConfig
	}
	transport := urlutil.NewPublicTransport(base, c.isTrustedURL)
	c.http = &http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: c.checkRedirect}
	return c, nil
}

// GetTokenFile returns the path of the token file.
func (c *Client) GetTokenFile() string { return c.settings.TokenFile }

// FormatLoginCommand returns the command that signs in to service.
func FormatLoginCommand(service string) string { return "harbor auth login --server " + service }

// newLoginError returns an error that only a new login resolves.
func (c *Client) newLoginError(format string, args ...any) error {
	return apierror.New(apierror.SessionExpired, format, args...).WithHint("Run `%s`", FormatLoginCommand(c.service))
}

// getConfiguredClient returns the client from clientId and clientSecretEnv.
func (c *Client) getConfiguredClient() (registration, error) {
	client := registration{ID: c.settings.ClientID}
	if name := c.settings.ClientSecretEnv; name != "" {
		if client.Secret, _ = c.lookupEnv(name); client.Secret == "" {
			return client, fmt.Errorf("the variable %s, which clientSecretEnv names, is not set", name)
		}
	}
	return client, nil
}

// runDetached completes work even if ctx ends, because an interrupted refresh loses a rotated token.
func runDetached[T any](ctx context.Context, work func(context.Context) T) (result T, err error) {
	done := make(chan T, 1)
	go func() { done <- work(context.WithoutCancel(ctx)) }()
	select {
	case result = <-done:
		return result, nil
	case <-ctx.Done():
		return result, ctx.Err()
	}
}
