package authserver

import (
	"crypto/rand"
	"html/template"
	"net/http"

	"golang.org/x/oauth2"
)

// signInCookiePrefix precedes the state parameter, so one browser can have several sign-ins in progress.
const signInCookiePrefix = "harbor_signin_"

// pendingSignIn is the content of the cookie that binds the provider's response to the browser that consented.
type pendingSignIn struct {
	// Request is set for an MCP client, and ConsolePath for the console.
	Request     authorizationRequest `json:"request,omitzero"`
	ConsolePath string               `json:"console,omitzero"`
	// State, Nonce and Verifier are Harbor's own, as a client of the provider.
	State    string `json:"state"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
}

func (s *Server) redirectToProvider(w http.ResponseWriter, r *http.Request, pending pendingSignIn) error {
	endpoints, err := s.provider.discoverEndpoints(r.Context())
	if err != nil {
		return err
	}
	pending.State, pending.Nonce, pending.Verifier = rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	cookie, err := s.opts.Codec.encodeValue(signInPurpose, pending, signInLifetime)
	if err != nil {
		return err
	}
	s.setCookie(w, signInCookiePrefix+pending.State, cookie, signInLifetime)
	http.Redirect(w, r, endpoints.buildAuthorizationURL(pending), http.StatusSeeOther)
	return nil
}

func (s *Server) completeSignIn(w http.ResponseWriter, r *http.Request) error {
	state := r.URL.Query().Get("state")
	pending, err := s.opts.Codec.decodeValue[pendingSignIn](signInPurpose, s.readCookie(r, signInCookiePrefix+state))
	if err != nil || pending.State != state {
		return newSignInExpiredError()
	}
	s.deleteCookie(w, signInCookiePrefix+state)
	if pending.ConsolePath != "" {
		return s.completeConsoleSignIn(w, r, pending)
	}
	code, err := s.issueCode(r, pending)
	if err != nil {
		public := s.convertError(err)
		// The redirect URI has a validated scheme, which the template would reject if it is private-use.
		public.ReturnURL = template.URL(s.buildResponseURL(pending.Request, "error", public.Code))
		return public
	}
	http.Redirect(w, r, s.buildResponseURL(pending.Request, "code", code), http.StatusSeeOther)
	return nil
}

func (s *Server) issueCode(r *http.Request, pending pendingSignIn) (string, error) {
	key, err := s.createGrant(r, pending, codeLifetime)
	if err != nil {
		return "", err
	}
	code := authorizationCode{key, pending.Request.CodeChallenge, hashText(pending.Request.RedirectURI)}
	return s.opts.Codec.encodeValue(codePurpose, code, codeLifetime)
}
