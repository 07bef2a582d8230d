package server

import (
	"fmt"
	"net/http"
	"net/url"

	"harbor/internal/server/httpapi"
	"harbor/internal/urlutil"
)

// hostAllowlist has the host names, besides loopback, by which the gateway may be reached. Rejecting other names keeps
// web pages from reaching it, directly or by DNS rebinding.
type hostAllowlist map[string]bool

func newHostAllowlist(entries []string) hostAllowlist {
	allowed := hostAllowlist{}
	for _, entry := range entries {
		if u, err := url.Parse(entry); err == nil && u.Host != "" {
			entry = u.Host
		}
		allowed[urlutil.GetHostname(entry)] = true
	}
	delete(allowed, "")
	return allowed
}

func (h hostAllowlist) allowsHost(hostport string) bool {
	return h[urlutil.GetHostname(hostport)] || urlutil.IsLoopback(hostport)
}

func (h hostAllowlist) allowsOrigin(origin string) bool {
	u, err := url.Parse(origin)
	return err == nil && h.allowsHost(u.Host)
}

// requireHost rejects a request whose Host header is not allowed.
func (h hostAllowlist) requireHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !h.allowsHost(r.Host) {
			writeForbidden(w, "Host", r.Host)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// requireHostAndOrigin also rejects a request whose Origin header is not allowed.
func (h hostAllowlist) requireHostAndOrigin(next http.Handler) http.Handler {
	return h.requireHost(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); origin != "" && !h.allowsOrigin(origin) {
			writeForbidden(w, "Origin", origin)
			return
		}
		next.ServeHTTP(w, r)
	}))
}

func writeForbidden(w http.ResponseWriter, header, value string) {
	const format = "The %s %.200q is not allowed. If it should be, add its host name to HARBOR_ALLOWED_HOSTS."
	httpapi.WriteProblem(w, http.StatusForbidden, httpapi.Problem{Reason: fmt.Sprintf(format, header, value)})
}
