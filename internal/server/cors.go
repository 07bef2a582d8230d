package server

import (
	"net/http"

	"github.com/rs/cors"
)

const preflightMaxAgeSeconds = 600

// allowCrossOrigin lets a page on an allowed origin call next. It skips requests that have no Origin header.
func (h hostAllowlist) allowCrossOrigin(next http.Handler) http.Handler {
	withCORS := cors.New(cors.Options{
		AllowOriginFunc: h.allowsOrigin,
		AllowedMethods:  []string{http.MethodGet, http.MethodPost, http.MethodDelete},
		// MCP derives header names from a tool's parameters.
		AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"WWW-Authenticate", "Retry-After"},
		MaxAge:         preflightMaxAgeSeconds,
	}).Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Origin") == "" {
			next.ServeHTTP(w, r)
			return
		}
		withCORS.ServeHTTP(w, r)
	})
}
