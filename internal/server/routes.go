package server

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/rs/cors"

	"harbor/internal/apierror"
	"harbor/internal/auth/authserver"
	"harbor/internal/execution/results"
	"harbor/internal/server/httpapi"
	"harbor/internal/urlutil"
)

// healthLoadTimeout limits how long /health waits for the service names of the first load.
const healthLoadTimeout = 900 * time.Millisecond

// AdminHandlers serve /console, and the downloads that link to it. Each authenticates its requests itself.
type AdminHandlers struct {
	Console, API, Downloads http.Handler
}

func (h AdminHandlers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/console/api/") {
		h.API.ServeHTTP(w, r)
		return
	}
	if strings.HasPrefix(r.URL.Path, results.DownloadPath) {
		h.Downloads.ServeHTTP(w, r)
		return
	}
	h.Console.ServeHTTP(w, r)
}

// router serves every HTTP route of one listener.
type router struct {
	opts       Options
	routes     map[string]http.Handler
	isLoopback bool
	drain      drainState
}

func newRouter(opts Options, isLoopback bool) *router {
	rt := &router{opts: opts, isLoopback: isLoopback}
	allowed := newHostAllowlist(opts.AllowedHosts)
	endpoint := allowed.requireHostAndOrigin(allowed.allowCrossOrigin(rt.drain.trackRequests(opts.MCP)))
	// Probes and scrapers reach a replica by its IP address, so their routes accept any Host.
	rt.routes = map[string]http.Handler{
		"/mcp":     endpoint,
		"/mcp/":    endpoint,
		"/console": allowed.requireHost(opts.Admin),
		"/health":  requireGetMethod(rt.serveHealth),
		"/ready":   requireGetMethod(rt.serveReady),
		"/metrics": requireGetMethod(rt.serveMetrics),
	}
	for _, path := range opts.Resource.ListMetadataPaths() {
		// The document is public, so a client on any origin may read it.
		rt.routes[path] = cors.AllowAll().Handler(requireGetMethod(rt.serveResourceMetadata))
	}
	if opts.AuthServer != nil {
		rt.routes[authserver.MetadataPath] = opts.AuthServer
		rt.routes[authserver.PathPrefix] = allowed.requireHost(rt.drain.trackRequests(opts.AuthServer))
	}
	return rt
}

func (rt *router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch route := rt.routes[r.URL.Path]; {
	case route != nil:
		route.ServeHTTP(w, r)
	case strings.HasPrefix(r.URL.Path, "/console/"), strings.HasPrefix(r.URL.Path, results.DownloadPath):
		rt.routes["/console"].ServeHTTP(w, r)
	case rt.opts.AuthServer != nil && strings.HasPrefix(r.URL.Path, authserver.PathPrefix):
		rt.routes[authserver.PathPrefix].ServeHTTP(w, r)
	default:
		problem := httpapi.Problem{Reason: "MCP clients connect to /mcp, and browsers to /console."}
		httpapi.WriteProblem(w, http.StatusNotFound, problem)
	}
}

func requireGetMethod(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			httpapi.WriteProblem(w, http.StatusMethodNotAllowed, httpapi.Problem{Reason: "Use GET."})
			return
		}
		next(w, r)
	})
}

func (rt *router) serveResourceMetadata(w http.ResponseWriter, r *http.Request) {
	// The services name their authorization servers, so wait for the first load.
	if snapshot, err := rt.opts.Registry.AcquireSnapshot(r.Context()); err == nil {
		snapshot.Release()
	}
	rt.opts.Resource.WriteMetadata(w)
}

type healthResponse struct {
	Status   string   `json:"status"`
	Services []string `json:"services,omitzero"`
}

func (rt *router) serveHealth(w http.ResponseWriter, r *http.Request) {
	body := healthResponse{Status: "ok"}
	// A local reverse proxy can expose a loopback listener, but its requests have a public Host.
	if rt.isLoopback && urlutil.IsLoopback(r.Host) {
		ctx, cancel := context.WithTimeout(r.Context(), healthLoadTimeout)
		defer cancel()
		// Acquiring a snapshot waits for the first load. A gateway that is still loading is alive.
		if snapshot, err := rt.opts.Registry.AcquireSnapshot(ctx); err == nil {
			snapshot.Release()
		}
		body.Services = rt.opts.Registry.ListNames()
	}
	httpapi.WriteJSON(w, http.StatusOK, body)
}

func (rt *router) serveReady(w http.ResponseWriter, _ *http.Request) {
	switch {
	case rt.drain.started.Load():
		httpapi.WriteJSON(w, http.StatusServiceUnavailable, healthResponse{Status: "draining"})
	case !rt.opts.Registry.IsReady():
		httpapi.WriteJSON(w, http.StatusServiceUnavailable, healthResponse{Status: "loading"})
	default:
		httpapi.WriteJSON(w, http.StatusOK, healthResponse{Status: "ready"})
	}
}

func (rt *router) serveMetrics(w http.ResponseWriter, r *http.Request) {
	token := httpapi.GetBearerToken(r)
	adminToken, _ := rt.opts.State.GetAdminToken() // On error, only MetricsToken is accepted.
	if httpapi.MatchToken(rt.opts.MetricsToken, token) || httpapi.MatchToken(adminToken, token) {
		rt.opts.Telemetry.GetMetricsHandler().ServeHTTP(w, r)
		return
	}
	kind, challenge := apierror.MissingToken, `Bearer realm="harbor-metrics"`
	if token != "" {
		kind, challenge = apierror.TokenInvalid, challenge+httpapi.InvalidTokenParameter
	}
	err := apierror.New(kind, "Send HARBOR_METRICS_TOKEN or the admin token as the bearer.")
	httpapi.WriteUnauthorized(w, challenge, err)
}
