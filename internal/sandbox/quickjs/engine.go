// Package quickjs runs scripts in this process, in QuickJS compiled to WebAssembly.
// It is the only package that reads and writes the engine's heap.
package quickjs

import (
	"context"
	"log/slog"
	"sync"

	"harbor/internal/sandbox"
)

// Options configure an Engine.
type Options struct {
	// CacheDir stores the compiled module between starts. It may be empty.
	CacheDir string
	Memory   sandbox.MemoryBudget
	// IsKillable permits TypeScript parsing that may be slow, since this process can be killed at its deadline.
	IsKillable bool
	Log        *slog.Logger
}

// Engine runs jobs. It is safe for concurrent use.
type Engine struct {
	options   Options
	module    *compiledModule
	images    sync.Map // imageKey → func() (*image, error)
	instances instancePool
	scheduler *scheduler
}

// NewEngine compiles the module, which takes seconds unless it is cached.
func NewEngine(options Options) (*Engine, error) {
	module, err := compileModule(options.CacheDir, options.Log)
	if err != nil {
		return nil, err
	}
	return &Engine{options: options, module: module, scheduler: newScheduler()}, nil
}

// WarmCache compiles the module into cacheDir, for other processes to load.
func WarmCache(cacheDir string, log *slog.Logger) error {
	module, err := compileModule(cacheDir, log)
	if err == nil {
		module.closeRuntime()
	}
	return err
}

// RunJob runs job until it finishes or ctx ends. Without Options.IsKillable, the error may be
// transpile.ErrSlowToParse, in which case no code has run.
func (e *Engine) RunJob(ctx context.Context, job *sandbox.Job, host sandbox.Host) (sandbox.Output, error) {
	img, err := e.getImage(selectImageKey(job))
	if err != nil {
		return sandbox.Output{}, err
	}
	m := newMachine(ctx, e, job, host)
	defer m.closeRun()
	err = m.runScript(img)
	return m.getOutput(), err
}

func (e *Engine) getImage(key imageKey) (*image, error) {
	load, exists := e.images.Load(key)
	if !exists {
		load, _ = e.images.LoadOrStore(key, sync.OnceValues(func() (*image, error) { return e.newImage(key) }))
	}
	img, err := load.(func() (*image, error))()
	if err != nil {
		e.images.Delete(key) // a memory shortage may be transient
	}
	return img, err
}

// Close frees the idle instances. Runs in progress are not affected.
func (e *Engine) Close() { e.instances.closeIdleInstances(0) }
