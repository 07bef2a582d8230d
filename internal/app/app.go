// Package app assembles a gateway from its settings. The commands, the demo and
// the tests all use this one assembly.
package app

import (
	"cmp"
	"errors"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"harbor/internal/auth/authserver"
	"harbor/internal/auth/inbound"
	"harbor/internal/config"
	"harbor/internal/digest"
	"harbor/internal/execution/approval"
	"harbor/internal/sandbox/pool"
	"harbor/internal/server"
	"harbor/internal/server/mcp"
	"harbor/internal/service"
	"harbor/internal/service/loader"
	"harbor/internal/storage/statedir"
	"harbor/internal/telemetry"
	"harbor/internal/toolset"
)

// Options configure a gateway. Only Settings is required.
type Options struct {
	Settings *config.Settings
	Log      *slog.Logger
	// Audit receives the audit log, unless the settings turn that off.
	Audit io.Writer
	// JobWaitTimeout is as in toolset.Options.
	JobWaitTimeout time.Duration
}

// App is a gateway. Its services load when ServeListener or ServeStdio is called; to use CallTool without
// either, call Loader.LoadServices first.
type App struct {
	Settings  *config.Settings
	State     *statedir.Directory
	Registry  *service.Registry
	Loader    *loader.Loader
	Telemetry *telemetry.Telemetry
	Approvals approval.Service

	log        *slog.Logger
	storage    *Storage
	toolset    *toolset.Toolset
	admin      server.AdminHandlers
	validators *inbound.Validators
	// authServer is nil without an "sso" block.
	authServer *authserver.Server
	// getLocalServer returns the server behind CallTool.
	getLocalServer func() *mcp.Server
	closers        []func() error
}

// NewApp does not block: slow initialization happens in the background, or on first use.
func NewApp(opts Options) (*App, error) {
	a := &App{
		Settings: opts.Settings,
		State:    OpenStateDirectory(opts.Settings),
		log:      cmp.Or(opts.Log, slog.New(slog.DiscardHandler)),
	}
	if !a.Settings.Audit {
		opts.Audit = nil
	}
	if err := a.createComponents(opts.Audit, opts.JobWaitTimeout); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (a *App) createComponents(audit io.Writer, jobWaitTimeout time.Duration) (err error) {
	settings := a.Settings
	a.Telemetry, err = telemetry.NewTelemetry(telemetry.Options{
		Audit: audit, TraceLogPath: settings.TraceLogPath, AgentName: settings.AgentName, Version: GetVersion(),
		Log: a.log,
	})
	if err != nil {
		return err
	}
	a.onClose(a.Telemetry.Close)

	if a.storage, err = OpenStorage(settings, a.State, a.log); err != nil {
		return err
	}
	a.onClose(a.storage.Close)
	a.Approvals = a.storage.Approvals

	services, err := OpenServices(settings, a.State, a.log)
	if err != nil {
		return err
	}
	a.onClose(services.Close)
	a.Registry, a.Loader, a.validators = services.Registry, services.Loader, services.validators
	if a.authServer = newAuthServer(settings, a.State, a.storage, a.log); a.authServer != nil {
		a.onClose(func() error { a.authServer.Close(); return nil })
	}

	executor := a.storage.NewExecutor()
	executor.Sandbox = a.newSandbox()
	jobs := toolset.NewJobRunner(toolset.JobOptions{
		GatewayID:  digest.HashFieldsShort(settings.ServicesDir, settings.ConfigFile),
		MaxRunning: max(executor.Sandbox.GetMaxRuns()/4, 1),
		Registry:   a.Registry, Checkpoints: executor.Checkpoints, Log: a.log,
	})
	a.onClose(jobs.Close)
	toolOptions := toolset.Options{
		Name: settings.Tools, ExecutionEnabled: settings.ExecutionEnabled,
		Limits: settings.Sandbox, RunTimeout: settings.RunTimeout, Telemetry: a.Telemetry,
		Executor: executor, Jobs: jobs, JobWaitTimeout: jobWaitTimeout,
	}
	if a.toolset, err = toolset.NewToolset(toolOptions); err != nil {
		return err
	}
	toolOptions.Name = config.Unified
	playground, err := toolset.NewToolset(toolOptions)
	if err != nil {
		return err
	}

	a.admin = a.newAdminHandlers(playground)
	a.getLocalServer = sync.OnceValue(func() *mcp.Server { return a.newMCPServer(a.getConsoleURL(settings.Listen)) })
	return nil
}

func (a *App) newSandbox() *pool.Pool {
	cacheDir, err := a.State.GetPath("engine")
	if err != nil {
		a.log.Debug("the compiled engine will not be cached", "error", err)
	}
	scripts := pool.NewPool(pool.Options{
		CacheDir: cacheDir, Isolation: a.Settings.Isolation,
		MaxRuns: a.Settings.MaxRuns, MaxMemoryMB: a.Settings.MaxSandboxMemoryMB, Log: a.log,
	})
	a.onClose(func() error { scripts.Close(); return nil })
	a.Telemetry.AddGauge("harbor_sandbox_memory_bytes", "Heap that running scripts hold.",
		func() float64 { return float64(scripts.GetStats().MemoryBytes) })
	a.Telemetry.AddGauge("harbor_services", "Services being served.",
		func() float64 { return float64(len(a.Registry.ListNames())) })
	return scripts
}

func (a *App) onClose(closer func() error) { a.closers = append(a.closers, closer) }

// Close closes the components in reverse order of creation, so the audit log is flushed last.
func (a *App) Close() error {
	var errs []error
	for _, closer := range slices.Backward(a.closers) {
		errs = append(errs, closer())
	}
	a.closers = nil
	return errors.Join(errs...)
}
