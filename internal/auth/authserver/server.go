// Package authserver is the OAuth 2.1 authorization server for /mcp. It authenticates users as one OpenID
// client of the company's provider, and issues its own tokens to MCP clients.
package authserver

import (
	"cmp"
	"log/slog"
	"net/http"
	"time"

	"github.com/rs/cors"

	"harbor/internal/auth/oauth"
	"harbor/internal/config"
	"harbor/internal/storage/store"
	"harbor/internal/urlutil"
)

// MetadataPath is the path of the RFC 8414 document. All other routes are below PathPrefix.
const (
	MetadataPath = "/.well-known/oauth-authorization-server"
	PathPrefix   = "/auth/"
)

const (
	authorizePath = PathPrefix + "authorize"
	consentPath   = PathPrefix + "consent"
	callbackPath  = PathPrefix + "callback"
	tokenPath     = PathPrefix + "token"
	registerPath  = PathPrefix + "register"
	revokePath    = PathPrefix + "revoke"

	maxRequestBytes = 32 << 10
	// requestTimeout bounds one exchange with the provider or with the host of a client's metadata.
	requestTimeout = 8 * time.Second
)

// Options configure a Server. All but Log are required.
type Options struct {
	SSO *config.SSO
	// PublicURL is the issuer identifier, and ResourceURI is the only resource that tokens are issued for.
	PublicURL, ResourceURI string
	Codec                  *Codec
	Records                *store.EncryptedStore
	Log                    *slog.Logger
}

// Server is the HTTP handler of the authorization server. It is safe for concurrent use.
type Server struct {
	http.Handler
	opts     Options
	provider *provider
	// metadataClient fetches client ID metadata documents, whose URLs an anonymous party chooses.
	metadataClient    *http.Client
	metadataSemaphore chan struct{}
}

// NewServer does no I/O.
func NewServer(opts Options) *Server {
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	s := &Server{
		opts:              opts,
		provider:          newProvider(opts.SSO, opts.PublicURL+callbackPath),
		metadataClient:    oauth.NewHTTPClient(),
		metadataSemaphore: make(chan struct{}, maxConcurrentMetadataFetches),
	}
	s.metadataClient.Transport = urlutil.NewPublicTransport(s.metadataClient.Transport.(*http.Transport), nil)

	mux := http.NewServeMux()
	mux.Handle("GET "+authorizePath, s.newPageHandler(s.showConsent))
	mux.Handle("POST "+consentPath, http.NewCrossOriginProtection().Handler(s.newPageHandler(s.submitConsent)))
	mux.Handle("GET "+callbackPath, s.newPageHandler(s.completeSignIn))
	mux.Handle("GET "+ConsoleSignInPath, s.newPageHandler(s.startConsoleSignIn))
	// These endpoints read no cookie, so a client on any origin may call them.
	for _, route := range []struct {
		method, path string
		endpoint     endpointFunc
	}{
		{http.MethodGet, MetadataPath, s.serveMetadata},
		{http.MethodPost, registerPath, s.registerClient},
		{http.MethodPost, tokenPath, s.issueTokens},
		{http.MethodPost, revokePath, s.revokeToken},
	} {
		handler := cors.AllowAll().Handler(s.newJSONHandler(route.endpoint))
		mux.Handle(route.method+" "+route.path, handler)
		mux.Handle("OPTIONS "+route.path, handler)
	}
	s.Handler = http.MaxBytesHandler(mux, maxRequestBytes)
	return s
}

// Close releases connections.
func (s *Server) Close() {
	s.provider.transport.CloseIdleConnections()
	s.metadataClient.CloseIdleConnections()
}

func (s *Server) serveMetadata(w http.ResponseWriter, _ *http.Request) error {
	issuer := s.opts.PublicURL
	writeJSON(w, http.StatusOK, map[string]any{
		"issuer":                 issuer,
		"authorization_endpoint": issuer + authorizePath,
		"token_endpoint":         issuer + tokenPath,
		"registration_endpoint":  issuer + registerPath,
		"revocation_endpoint":    issuer + revokePath,

		"response_types_supported":                       []string{"code"},
		"response_modes_supported":                       []string{"query"},
		"grant_types_supported":                          grantTypes,
		"code_challenge_methods_supported":               []string{"S256"},
		"token_endpoint_auth_methods_supported":          []string{"none"},
		"revocation_endpoint_auth_methods_supported":     []string{"none"},
		"client_id_metadata_document_supported":          true,
		"authorization_response_iss_parameter_supported": true,
	})
	return nil
}
