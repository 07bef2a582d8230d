package quickjs

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"

	reactor "github.com/aperturerobotics/go-quickjs-wasi-reactor"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"harbor/internal/sandbox/wasm"
)

// compiledModule is shared by all instances.
type compiledModule struct {
	runtime wazero.Runtime
	module  wazero.CompiledModule
}

// compileModule rewrites and compiles the engine, through the cache in dir if that is usable.
func compileModule(dir string, log *slog.Logger) (*compiledModule, error) {
	binary, err := wasm.RewriteModule(reactor.QuickJSWASM, exportNames[:])
	if err != nil {
		return nil, fmt.Errorf("rewriting the JavaScript engine: %w", err)
	}
	config := wazero.NewRuntimeConfig().WithDebugInfoEnabled(false)
	if dir != "" {
		cache, err := wazero.NewCompilationCacheWithDir(dir)
		if err == nil {
			var e *compiledModule
			if e, err = newCompiledModule(binary, config.WithCompilationCache(cache)); err == nil {
				return e, nil
			}
		}
		log.Warn("compiling the JavaScript engine without its cache", "dir", dir, "error", err)
	}
	return newCompiledModule(binary, config)
}

func newCompiledModule(binary []byte, config wazero.RuntimeConfig) (*compiledModule, error) {
	ctx := experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0))
	e := &compiledModule{runtime: wazero.NewRuntimeWithConfig(ctx, config)}
	handlers := map[string]func(*machine, []uint64){
		"tick":     (*machine).handleTick,
		"deeper":   (*machine).handleStackGrowth,
		"sbrk":     (*machine).handleSbrk,
		"clock":    (*machine).handleClock,
		"lazy":     (*machine).handleLazyProperty,
		"message":  (*machine).handleHostCall,
		"rejected": (*machine).handleRejection,

		"parseNumber":     (*machine).handleParseNumber,
		"parseDate":       (*machine).handleParseDate,
		"translateRegExp": (*machine).handleTranslateRegExp,
	}
	host := e.runtime.NewHostModuleBuilder(wasm.HostModule)
	for _, imp := range wasm.Imports {
		handle := handlers[imp.Name]
		host.NewFunctionBuilder().WithGoFunction(api.GoFunc(func(ctx context.Context, stack []uint64) {
			handle(ctx.(*instance).machine, stack)
		}), imp.Params, imp.Results).Export(imp.Name)
	}
	_, err := host.Instantiate(ctx)
	if err == nil {
		e.module, err = e.runtime.CompileModule(ctx, binary)
	}
	if err != nil {
		e.closeRuntime()
		return nil, fmt.Errorf("compiling the JavaScript engine: %w", err)
	}
	return e, nil
}

func (e *compiledModule) closeRuntime() { _ = e.runtime.Close(context.Background()) }
