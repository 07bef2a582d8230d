// Package console is the web console: a few server-rendered pages behind the admin token.
package console

import (
	"context"
	"log/slog"
	"net/http"
	"sync"

	"harbor/internal/auth/authserver"
	"harbor/internal/execution/approval"
	"harbor/internal/execution/results"
	"harbor/internal/server/adminapi"
	"harbor/internal/service"
	"harbor/internal/storage/store"
	"harbor/internal/telemetry"
	"harbor/internal/toolset"
)

// maxRequestBytes allows the longest script, form-encoded.
const maxRequestBytes = 1 << 20

// Options are the parts of a gateway that its console shows.
type Options struct {
	// PublicURL is HARBOR_PUBLIC_URL, or empty.
	PublicURL string
	// ShareRuns copies recent runs to Records, for the consoles of other processes.
	ShareRuns bool
	// AdminAPI has the admin token, and records decisions.
	AdminAPI *adminapi.Handler
	// SSO signs in the members of adminGroups. It may be nil.
	SSO      *authserver.Server
	Registry *service.Registry
	// Playground is the unified toolset.
	Playground *toolset.Toolset
	Approvals  approval.Service
	// Records is the one that Approvals uses.
	Records   *store.EncryptedStore
	Results   *results.Store
	Telemetry *telemetry.Telemetry
	Log       *slog.Logger
}

// Console is the handler for the pages below /console. It checks the admin
// token itself.
type Console struct {
	opts    Options
	handler func() http.Handler
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// NewConsole returns a console without blocking. Close it before opts.Records.
func NewConsole(opts Options) *Console {
	ctx, stop := context.WithCancel(context.Background())
	c := &Console{opts: opts, stop: stop}
	c.handler = sync.OnceValue(c.newHandler)
	if opts.ShareRuns {
		c.workers.Go(func() { c.runHistoryLoop(ctx) })
	}
	return c
}

// contentPolicy allows no script at all, and nothing from another origin.
const contentPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func (c *Console) newHandler() http.Handler {
	mux := http.NewServeMux()
	for _, name := range []string{"style.css", "icon.svg"} {
		mux.HandleFunc("GET /console/"+name, func(w http.ResponseWriter, r *http.Request) {
			http.ServeFileFS(w, r, web, "web/"+name)
		})
	}
	mux.HandleFunc("GET /console/signin", c.signInByLink)
	mux.HandleFunc("POST /console/signin", c.signInByToken)
	mux.HandleFunc("POST /console/signout", c.signOut)
	for pattern, build := range map[string]pageFunc{
		"GET /console":                                      c.buildServicesPage,
		"GET /console/{$}":                                  c.buildServicesPage,
		"GET /console/services/{service}":                   c.buildServicePage,
		"GET /console/services/{service}/operations/{name}": c.buildOperationPage,
		"GET /console/services/{service}/skills/{id}":       c.buildSkillPage,
		"GET /console/approvals":                            c.buildApprovalsPage,
		"GET /console/approvals/{id}":                       c.buildApprovalPage,
		"POST /console/approvals/{id}":                      c.submitDecision,
		"GET /console/results/{id}":                         c.buildDownloadPage,
		"GET /console/runs":                                 c.buildRunsPage,
		"GET /console/runs/{id}":                            c.buildRunPage,
		"GET /console/playground":                           c.buildPlaygroundPage,
		"POST /console/playground":                          c.buildPlaygroundPage,
		"GET /console/": func(*http.Request) (page, error) {
			return page{}, notFoundError("page")
		},
	} {
		mux.Handle(pattern, c.requireSession(build))
	}
	sameOrigin := http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, maxRequestBytes))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		sameOrigin.ServeHTTP(w, r)
	})
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) { c.handler().ServeHTTP(w, r) }

// Close stops the console's background work.
func (c *Console) Close() {
	c.stop()
	c.workers.Wait()
}
