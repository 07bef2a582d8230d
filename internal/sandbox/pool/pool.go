// Package pool admits scripts within the gateway's limits, and runs each in this process or in a worker.
package pool

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"

	"harbor/internal/apierror"
	"harbor/internal/sandbox"
	"harbor/internal/sandbox/quickjs"
	"harbor/internal/sandbox/transpile"
	"harbor/internal/sandbox/worker"
)

// Options configure a Pool. Zero values select the defaults.
type Options struct {
	// CacheDir stores the compiled engine between starts.
	CacheDir string
	// Isolation is "process" to run each script in its own worker.
	Isolation string
	// MaxRuns and MaxMemoryMB bound all runs together.
	MaxRuns, MaxMemoryMB int
	Log                  *slog.Logger
}

const (
	defaultMaxRuns = 2048
	// defaultMaxIsolatedRuns is lower because a process is far larger than a heap.
	defaultMaxIsolatedRuns = 64
	defaultMaxMemoryMB     = 1024
	// maxSlowParses bounds the workers for scripts that may be slow to parse, without process isolation.
	maxSlowParses = 8
)

// Pool runs jobs. It is safe for concurrent use.
type Pool struct {
	maxRuns        int64
	runCount       atomic.Int64
	slowParseCount atomic.Int32
	memory         memoryBudget
	launcher       *worker.Launcher

	// ready is closed once engine and compileErr are set. With process isolation, engine stays nil.
	ready      chan struct{}
	engine     *quickjs.Engine
	compileErr error
}

// Stats is a pool's current load.
type Stats struct {
	Runs        int
	MemoryBytes int64
}

// NewPool returns immediately and compiles the engine in the background.
func NewPool(options Options) *Pool {
	p := &Pool{maxRuns: int64(cmp.Or(options.MaxRuns, defaultMaxRuns)), ready: make(chan struct{})}
	p.memory.maxBytes = int64(cmp.Or(options.MaxMemoryMB, defaultMaxMemoryMB)) << 20
	p.launcher = worker.NewLauncher(options.CacheDir, &p.memory)
	isIsolated, log := options.Isolation == "process", cmp.Or(options.Log, slog.Default())
	if isIsolated {
		p.maxRuns = int64(cmp.Or(options.MaxRuns, defaultMaxIsolatedRuns))
	}
	go func() {
		defer close(p.ready)
		if !isIsolated {
			p.engine, p.compileErr = quickjs.NewEngine(
				quickjs.Options{CacheDir: options.CacheDir, Memory: &p.memory, Log: log})
		} else if p.compileErr = quickjs.WarmCache(options.CacheDir, log); p.compileErr == nil {
			p.launcher.KeepSpareWorkers()
		}
	}()
	return p
}

// WaitUntilReady waits until the engine is compiled, so that compilation need not count toward a run's deadline.
func (p *Pool) WaitUntilReady(ctx context.Context) error {
	select {
	case <-p.ready:
		return p.compileErr
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// RunJob runs job to completion. If ctx ends first, the error is its cause.
// The Output holds the console even if there is an error.
func (p *Pool) RunJob(ctx context.Context, job *sandbox.Job, host sandbox.Host) (sandbox.Output, error) {
	if size := len(job.Code); size > sandbox.MaxCodeBytes {
		return sandbox.Output{}, apierror.New(apierror.ScriptSyntax,
			"the script is %d bytes, and the limit is %d", size, sandbox.MaxCodeBytes).
			WithHint("Fetch or compute large data in the script instead of writing it out.")
	}
	defer p.runCount.Add(-1)
	if p.runCount.Add(1) > p.maxRuns {
		return sandbox.Output{}, sandbox.NewCapacityError()
	}
	if err := p.WaitUntilReady(ctx); err != nil {
		return sandbox.Output{}, err
	}
	if p.engine == nil {
		return p.launcher.RunJob(ctx, job, host)
	}
	output, err := p.engine.RunJob(ctx, job, host)
	if !errors.Is(err, transpile.ErrSlowToParse) {
		return output, err
	}
	defer p.slowParseCount.Add(-1)
	if p.slowParseCount.Add(1) > maxSlowParses {
		return sandbox.Output{}, sandbox.NewCapacityError()
	}
	return p.launcher.RunJob(ctx, job, host)
}

// GetMaxRuns returns the maximum number of concurrent runs.
func (p *Pool) GetMaxRuns() int { return int(p.maxRuns) }

// GetStats returns the number of runs in progress and their total heap size.
func (p *Pool) GetStats() Stats {
	return Stats{Runs: int(p.runCount.Load()), MemoryBytes: p.memory.usedBytes.Load()}
}

// Close frees the idle instances and spare workers. Runs in progress are not affected.
func (p *Pool) Close() {
	p.launcher.Close()
	select {
	case <-p.ready:
		if p.engine != nil {
			p.engine.Close()
		}
	default: // no instance exists before the engine is compiled
	}
}

// memoryBudget implements sandbox.MemoryBudget for all runs of a Pool.
type memoryBudget struct {
	maxBytes  int64
	usedBytes atomic.Int64
}

func (b *memoryBudget) ReserveMemory(additionalBytes, heapBytes int64) bool {
	limit := b.maxBytes
	if heapBytes > sandbox.SmallHeapBytes {
		limit -= limit / 4
	}
	if b.usedBytes.Add(additionalBytes) > limit {
		b.usedBytes.Add(-additionalBytes)
		return false
	}
	return true
}

func (b *memoryBudget) ReleaseMemory(byteCount int64) { b.usedBytes.Add(-byteCount) }
