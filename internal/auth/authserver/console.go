package authserver

import (
	"net/http"
	"strings"
	"time"
)

// ConsoleSignInPath starts an admin's sign-in. Its parameter "next" is the console page to return to.
const ConsoleSignInPath = PathPrefix + "console"

const (
	consoleCookie          = "harbor_console_sso"
	consoleSessionLifetime = 12 * time.Hour
)

// HasAdminGroups reports whether anyone may sign in to the console. s may be nil.
func (s *Server) HasAdminGroups() bool { return s != nil && len(s.opts.SSO.AdminGroups) > 0 }

func (s *Server) startConsoleSignIn(w http.ResponseWriter, r *http.Request) error {
	next := r.FormValue("next")
	if !strings.HasPrefix(next, "/console/") || strings.Contains(next, "..") || len(next) > maxRedirectURIBytes ||
		!isPrintableASCII(next) {
		next = "/console"
	}
	return s.redirectToProvider(w, r, pendingSignIn{ConsolePath: next})
}

func (s *Server) completeConsoleSignIn(w http.ResponseWriter, r *http.Request, pending pendingSignIn) error {
	key, err := s.createGrant(r, pending, consoleSessionLifetime)
	if err != nil {
		return err
	}
	cookie, err := s.opts.Codec.encodeValue(consolePurpose, key, consoleSessionLifetime)
	if err != nil {
		return err
	}
	s.setCookie(w, consoleCookie, cookie, consoleSessionLifetime)
	http.Redirect(w, r, pending.ConsolePath, http.StatusSeeOther)
	return nil
}

// AuthenticateAdmin returns the member of adminGroups whose console session r has. s may be nil.
func (s *Server) AuthenticateAdmin(r *http.Request) (Identity, bool) {
	key, ok := s.readConsoleCookie(r)
	if !ok {
		return Identity{}, false
	}
	g, err := s.readGrant(r.Context(), key)
	if err == nil && time.Since(g.AttemptedAt) >= accessTokenLifetime {
		g, err = s.renewGrant(r.Context(), g, consoleSessionLifetime, func(*grant) {})
	}
	if err != nil || checkAccess(s.opts.SSO, g.Session.Identity, true) != nil {
		return Identity{}, false
	}
	return g.Session.Identity, true
}

// SignOutAdmin ends the console session that r has, if any. s may be nil.
func (s *Server) SignOutAdmin(w http.ResponseWriter, r *http.Request) {
	key, ok := s.readConsoleCookie(r)
	if !ok {
		return
	}
	s.deleteCookie(w, consoleCookie)
	if err := s.deleteGrant(r.Context(), key); err != nil {
		s.opts.Log.Warn("could not delete a console session", "error", err)
	}
}

func (s *Server) readConsoleCookie(r *http.Request) (grantKey string, ok bool) {
	if !s.HasAdminGroups() {
		return "", false
	}
	grantKey, err := s.opts.Codec.decodeValue[string](consolePurpose, s.readCookie(r, consoleCookie))
	return grantKey, err == nil
}
