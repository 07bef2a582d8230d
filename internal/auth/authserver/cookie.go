package authserver

import (
	"net/http"
	"strings"
	"time"
)

func (s *Server) usesHTTPS() bool {
	return strings.HasPrefix(strings.ToLower(s.opts.PublicURL), "https:")
}

// formatCookieName adds the prefix that keeps a sibling subdomain from setting the cookie.
func (s *Server) formatCookieName(name string) string {
	if s.usesHTTPS() {
		return "__Host-" + name
	}
	return name
}

// setCookie uses SameSite=Lax, because the redirect from the provider is a cross-site navigation.
func (s *Server) setCookie(w http.ResponseWriter, name, value string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: s.formatCookieName(name), Value: value, Path: "/", MaxAge: int(lifetime.Seconds()),
		Secure: s.usesHTTPS(), HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

func (s *Server) deleteCookie(w http.ResponseWriter, name string) {
	s.setCookie(w, name, "", -time.Second)
}

// readCookie returns "" if the cookie is absent.
func (s *Server) readCookie(r *http.Request, name string) string {
	cookie, err := r.Cookie(s.formatCookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}
