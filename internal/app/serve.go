package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"strings"

	"harbor/internal/server"
	"harbor/internal/server/adminapi"
	"harbor/internal/server/console"
	"harbor/internal/server/download"
	"harbor/internal/server/mcp"
	"harbor/internal/toolset"
	"harbor/internal/urlutil"
)

// ServeListener serves HTTP on listener, reloading services as they change, until ctx ends and the
// requests in flight have completed. Call it or ServeStdio once.
func (a *App) ServeListener(ctx context.Context, listener net.Listener) error {
	if err := a.Settings.SSOError; err != nil {
		return errors.Join(err, listener.Close())
	}
	if err := a.startServices(ctx); err != nil {
		return errors.Join(err, listener.Close())
	}
	return server.ServeListener(ctx, listener, server.Options{
		MCP:          a.newMCPServer(a.getConsoleURL(listener.Addr().String())).NewHTTPHandler(),
		Resource:     a.getProtectedResource(),
		Admin:        a.admin,
		AuthServer:   a.authServer,
		AllowedHosts: append([]string{a.Settings.PublicURL}, a.Settings.AllowedHosts...),
		MetricsToken: a.Settings.MetricsToken,
		State:        a.State, Registry: a.Registry, Telemetry: a.Telemetry, Log: a.log,
	})
}

// ServeStdio is ServeListener for the one client that is connected to in and out.
func (a *App) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	if err := a.startServices(ctx); err != nil {
		return err
	}
	if a.Settings.PublicURL != "" {
		return a.newMCPServer(mcp.FixedConsoleURL(a.Settings.PublicURL)).ServeStdio(ctx, in, out)
	}
	loopback := &server.LoopbackConsole{Admin: a.admin, Log: a.log}
	defer loopback.Close()
	return a.newMCPServer(loopback).ServeStdio(ctx, in, out)
}

// CallTool runs a tool for the local user, as for a client over stdio. Approval links refer to an
// HTTP gateway with the same settings.
func (a *App) CallTool(ctx context.Context, tool string, args []byte) *toolset.Result {
	return a.getLocalServer().CallLocalTool(ctx, tool, args)
}

func (a *App) startServices(ctx context.Context) error {
	if err := a.storage.CheckConfig(ctx); err != nil {
		return err
	}
	// Requests need the services while the server drains, so only Close stops the reloading.
	a.Loader.StartWatching()
	a.toolset.AdoptJobs()
	return nil
}

func (a *App) newMCPServer(locator mcp.ConsoleLocator) *mcp.Server {
	return mcp.NewServer(mcp.Options{
		Version: GetVersion(), Authenticator: newAuthenticator(a.Settings, a.Registry),
		Resource: a.getProtectedResource(), Toolset: a.toolset, Console: locator, Telemetry: a.Telemetry, Log: a.log,
	})
}

func (a *App) newAdminHandlers(playground *toolset.Toolset) server.AdminHandlers {
	api := adminapi.NewHandler(adminapi.Options{
		PublicURL: a.Settings.PublicURL, State: a.State, Approvals: a.Approvals, Log: a.log,
	})
	pages := console.NewConsole(console.Options{
		PublicURL: a.Settings.PublicURL, AdminAPI: api, Registry: a.Registry, Playground: playground,
		Approvals: a.Approvals, Records: a.storage.records, Telemetry: a.Telemetry, Log: a.log,
		Results: a.storage.Results, SSO: a.authServer,
		// A single HTTP gateway shows its own runs from memory.
		ShareRuns: a.Settings.Stdio || strings.Contains(a.Settings.Store, "://"),
	})
	a.onClose(func() error { pages.Close(); return nil })
	downloads := download.NewHandler(download.Options{
		Results: a.storage.Results, Registry: a.Registry, State: a.State, Telemetry: a.Telemetry,
	})
	return server.AdminHandlers{Console: pages, API: api, Downloads: downloads}
}

// getConsoleURL returns the origin of approval links for a gateway that listens on listenAddress.
func (a *App) getConsoleURL(listenAddress string) mcp.FixedConsoleURL {
	return mcp.FixedConsoleURL(cmp.Or(a.Settings.PublicURL, urlutil.FormatListenURL(listenAddress)))
}

func (a *App) getProtectedResource() mcp.ProtectedResource {
	settings := a.Settings
	resource := mcp.ProtectedResource{
		URI: settings.ResourceURI, AuthorizationServers: settings.AuthServers, Scopes: settings.ScopesSupported,
		ListServiceServers: a.validators.ListAuthorizationServers,
	}
	if resource.URI == "" && settings.PublicURL != "" {
		resource.URI = settings.PublicURL + "/mcp"
	}
	if settings.SSO != nil {
		// Clients use the first server.
		resource.AuthorizationServers = append([]string{settings.PublicURL}, settings.AuthServers...)
	}
	return resource
}
