// Package server is the HTTP listener: its routes, its Host and Origin checks, and draining.
// The handlers are in the subpackages mcp, console and adminapi.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"harbor/internal/auth/authserver"
	"harbor/internal/server/mcp"
	"harbor/internal/service"
	"harbor/internal/storage/statedir"
	"harbor/internal/telemetry"
	"harbor/internal/urlutil"
)

const readHeaderTimeout = 10 * time.Second

// Options are the handlers and dependencies of a listener's routes.
type Options struct {
	// MCP serves /mcp, and Resource is its OAuth metadata.
	MCP      http.Handler
	Resource mcp.ProtectedResource
	Admin    AdminHandlers
	// AuthServer is nil without an "sso" block.
	AuthServer *authserver.Server
	// AllowedHosts has the host names or URLs, besides loopback, by which the gateway may be reached.
	AllowedHosts []string
	// MetricsToken grants access to /metrics, as State's admin token does. It may be empty.
	MetricsToken string
	State        *statedir.Directory
	Registry     *service.Registry
	Telemetry    *telemetry.Telemetry
	Log          *slog.Logger
}

// ServeListener serves HTTP on listener until ctx ends. Then it drains: /ready fails, and
// ServeListener returns once every request has received its response.
func ServeListener(ctx context.Context, listener net.Listener, opts Options) error {
	rt := newRouter(opts, urlutil.IsLoopback(listener.Addr().String()))
	server := &http.Server{
		Handler:           rt,
		ReadHeaderTimeout: readHeaderTimeout,
		ReadTimeout:       time.Minute,
		// Longer than the idle timeouts of load balancers, so that they close connections first.
		IdleTimeout:    11 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       slog.NewLogLogger(opts.Log.Handler(), slog.LevelWarn),
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	select {
	case err := <-stopped:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}

	opts.Log.Info("draining")
	rt.drain.started.Store(true)
	rt.drain.waitUntilIdle()
	// Shutdown drops a request that arrives on an open connection, so wait for the connections that were
	// accepted just before the listener closed.
	_ = listener.Close()
	if err := <-stopped; !errors.Is(err, net.ErrClosed) {
		opts.Log.Debug("the listener stopped", "error", err)
	}
	rt.drain.waitUntilIdle()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(ctx); err != nil {
		return errors.Join(fmt.Errorf("requests were still open after %s: %w", drainTimeout, err), server.Close())
	}
	return nil
}
