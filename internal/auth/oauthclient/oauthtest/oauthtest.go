// Package oauthtest runs an authorization server and a protected resource on loopback. It approves every
// login, and rotates refresh tokens.
package oauthtest

import (
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"golang.org/x/oauth2"
)

// Server is both servers. Change its fields only while no request is in flight.
type Server struct {
	// Issuer and Resource are the URLs of the servers.
	Issuer, Resource string
	// Documents are the metadata, by URL.
	Documents map[string]map[string]any
	// Challenge is the resource's WWW-Authenticate header.
	Challenge string
	// Secret, if set, is required of the client, and given to one that registers.
	Secret string
	// Down makes the issuer respond with 503.
	Down bool
	// TokenType is that of the tokens it issues.
	TokenType string
	// RejectsResource makes the token endpoint reject a resource parameter.
	RejectsResource bool
	// RequiresAccessType issues a refresh token only to a login with access_type=offline.
	RequiresAccessType bool

	mu        sync.Mutex
	fetched   []string
	logins    map[string]url.Values
	grants    []url.Values
	access    string
	refresh   string
	protected http.Handler
}

// NewServer starts a Server, with protected behind the resource's token check.
func NewServer(t testing.TB, protected http.Handler) *Server {
	s := &Server{logins: map[string]url.Values{}, protected: protected, Challenge: "Bearer", TokenType: "bearer"}
	issuer := httptest.NewServer(http.HandlerFunc(s.serveIssuer))
	resource := httptest.NewServer(http.HandlerFunc(s.serveResource))
	t.Cleanup(issuer.Close)
	t.Cleanup(resource.Close)
	s.Issuer, s.Resource = issuer.URL+"/tenant", resource.URL+"/mcp"
	s.Documents = map[string]map[string]any{
		resource.URL + "/.well-known/oauth-protected-resource/mcp": {
			"resource":              s.Resource,
			"authorization_servers": []string{s.Issuer},
		},
		issuer.URL + "/.well-known/oauth-authorization-server/tenant": {
			"issuer": s.Issuer, "authorization_endpoint": s.Issuer + "/authorize",
			"token_endpoint":        s.Issuer + "/token",
			"registration_endpoint": s.Issuer + "/register", "code_challenge_methods_supported": []string{"S256"},
			"token_endpoint_auth_methods_supported": []string{"none", "client_secret_basic"},
		},
	}
	return s
}

// ListGrants returns the forms of the token requests of one grant type.
func (s *Server) ListGrants(kind string) (forms []url.Values) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, form := range s.grants {
		if form.Get("grant_type") == kind {
			forms = append(forms, form)
		}
	}
	return forms
}

// ListFetchedPaths returns the paths of the metadata requests, in order.
func (s *Server) ListFetchedPaths() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fetched
}

// RevokeTokens revokes the access token, and the refresh token if all is set.
func (s *Server) RevokeTokens(all bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.access = ""; all {
		s.refresh = ""
	}
}

// VisitURL requests loginURL, and returns the redirect location.
func VisitURL(loginURL string) (string, error) {
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := browser.Get(loginURL)
	if err != nil {
		return "", err
	}
	resp.Body.Close()
	return resp.Header.Get("Location"), nil
}

// SimulateUser returns the ShowURL and Input of a login whose user pastes the redirect URL. edit, if not nil,
// modifies that URL first.
func SimulateUser(edit func(string) string) (show func(string), pasted io.Reader) {
	r, w := io.Pipe()
	return func(loginURL string) {
		redirect, err := VisitURL(loginURL)
		if edit != nil {
			redirect = edit(redirect)
		}
		go func() {
			fmt.Fprintln(w, redirect)
			w.CloseWithError(err)
		}()
	}, r
}

func (s *Server) serveResource(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	valid := s.access != "" && r.Header.Get("Authorization") == "Bearer "+s.access
	served := s.serveMetadata(w, r)
	s.mu.Unlock()
	if served {
		return
	}
	switch {
	case valid:
		s.protected.ServeHTTP(w, r)
	default:
		w.Header().Set("WWW-Authenticate", s.Challenge)
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func (s *Server) serveMetadata(w http.ResponseWriter, r *http.Request) bool {
	if !strings.Contains(r.URL.Path, "/.well-known/") {
		return false
	}
	s.fetched = append(s.fetched, r.URL.Path)
	if document, ok := s.Documents["http://"+r.Host+r.URL.Path]; ok {
		writeJSON(w, http.StatusOK, document)
	} else {
		http.NotFound(w, r)
	}
	return true
}

func (s *Server) serveIssuer(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Down {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	if s.serveMetadata(w, r) {
		return
	}
	switch r.URL.Path {
	case "/tenant/register":
		writeJSON(w, http.StatusCreated, map[string]any{"client_id": "registered", "client_secret": s.Secret})
	case "/tenant/authorize":
		code, login := rand.Text(), r.URL.Query()
		s.logins[code] = login
		params := url.Values{"code": {code}, "state": {login.Get("state")}, "iss": {s.Issuer}}
		http.Redirect(w, r, login.Get("redirect_uri")+"?"+params.Encode(), http.StatusFound)
	default:
		s.serveToken(w, r)
	}
}

func (s *Server) serveToken(w http.ResponseWriter, r *http.Request) {
	login := s.logins[r.PostFormValue("code")]
	form := r.PostForm
	s.grants = append(s.grants, form)
	valid := s.refresh != "" && form.Get("refresh_token") == s.refresh
	if form.Get("grant_type") == "authorization_code" {
		valid = login.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(form.Get("code_verifier")) &&
			login.Get("redirect_uri") == form.Get("redirect_uri")
	}
	switch _, secret, _ := r.BasicAuth(); {
	case secret != s.Secret:
		writeJSON(w, http.StatusUnauthorized,
			map[string]any{"error": "invalid_client", "error_description": "not " + secret})
	case s.RejectsResource && form.Has("resource"):
		writeJSON(w, http.StatusBadRequest, map[string]any{"error": "invalid_target"})
	case !valid:
		writeJSON(w, http.StatusBadRequest,
			map[string]any{"error": "invalid_grant", "error_description": "not " + form.Get("refresh_token")})
	default:
		s.access, s.refresh = "access-"+rand.Text(), "refresh-"+rand.Text()
		if s.RequiresAccessType && login != nil && login.Get("access_type") != "offline" {
			s.refresh = ""
		}
		writeJSON(w, http.StatusOK, map[string]any{
			"access_token":  s.access,
			"refresh_token": s.refresh,
			"token_type":    s.TokenType,
			"expires_in":    3600,
		})
	}
}

func writeJSON(w http.ResponseWriter, status int, document map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, document)
}
