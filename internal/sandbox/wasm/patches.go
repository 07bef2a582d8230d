package wasm

import (
	"bytes"
	"fmt"
	"slices"
)

// patch edits one function of the engine after it is metered.
type patch struct {
	// reason is the upstream commit, or the defect where there is none.
	reason   string
	function string
	// find must occur exactly once in the function. If it is empty, replace runs before the body.
	find, replace code
}

// insertAfter returns a patch that keeps find and appends addition to it.
func insertAfter(reason, function string, find, addition code) patch {
	return patch{reason, function, find, slices.Concat(find, addition)}
}

// insertPrologue returns a patch that runs prologue before the function's body.
func insertPrologue(reason, function string, prologue code) patch {
	return patch{reason: reason, function: function, replace: prologue}
}

// applyPatches returns a function body with patches applied in order.
func applyPatches(body code, patches []patch) (code, error) {
	for _, p := range patches {
		r := reader{rest: body}
		r.skipLocals()
		start := len(body) - len(r.rest)
		if len(p.find) > 0 {
			if matchCount := bytes.Count(r.rest, p.find); matchCount != 1 {
				return nil, fmt.Errorf("patch %q matches %s %d times, expected 1", p.reason, p.function, matchCount)
			}
			start += bytes.Index(r.rest, p.find)
		}
		body = slices.Replace(body, start, start+len(p.find), p.replace...)
	}
	return body, nil
}

// callEngine returns a call to the engine's function with that name.
func (w *rewriter) callEngine(name string) code {
	return code{}.appendIndexed(opCall, shiftFunctionIndex(w.getFunctionIndex(name)))
}

func callWithParameter(param, functionIndex uint32) code {
	return getLocals(param).appendIndexed(opCall, functionIndex)
}

// listReplacementBodies returns new bodies for functions of the engine and of WASI.
func listReplacementBodies() map[string]code {
	return map[string]code{
		"clock_time_get": callWithParameter(2, importClock),
		"proc_exit":      {opUnreachable},
		// The only constructor reads the environment, and exits if it cannot.
		"__wasm_call_ctors": {},
		// With the host owning the break, a run's heap does not depend on how far memory grew before.
		"sbrk": callWithParameter(0, importSbrk),
		// Scripts have no modules, so their kind of lazy property is free for the host.
		"js_module_ns_autoinit": callWithParameter(3, importLazy),
		// The original returns 0, which hides allocations from the garbage collector and makes every append reallocate.
		"js__malloc_usable_size": getLocals(0).appendOps(opIf, I32).
			getLocals(0).pushConstant(4).appendOps(opI32Sub, opI32Load, 2, 0).pushConstant(-8).appendOps(opI32And).
			pushConstant(4).appendOps(opI32Sub).
			appendOps(opElse).pushConstant(0).appendOps(opEnd),
	}
}

// listPatches returns every patch of the engine.
func (w *rewriter) listPatches() []patch {
	return slices.Concat(w.listSandboxPatches(), w.listBackports(), w.listCorrections())
}

// listSandboxPatches returns the patches that the sandbox needs with any version of the engine.
func (w *rewriter) listSandboxPatches() []patch {
	const tooLarge = 1<<31 - 1<<20
	return []patch{
		// The parser notes positions only at calls, operators and some statements, so
		// an error in "const x = a.b.c" would name an earlier line.
		insertPrologue("expressions have no source position", "js_parse_assign_expr2",
			getLocals(0).appendOps(w.callEngine("emit_source_loc")...)),
		insertPrologue("the runtime calls an entry point only if the script has not", "JS_CallInternal",
			buildCalledFlagPrologue()),
		insertPrologue("the host tracks the numbers that a script rounds", "js_atof",
			callWithParameter(1, importParseNumber)),
		// A script could catch that failure.
		insertPrologue("malloc rejects 2 GiB without calling sbrk", "dlmalloc",
			getLocals(0).pushConstant(tooLarge).appendOps(opI32GtU).
				runIf(callWithParameter(0, importSbrk).appendOps(opDrop))),
		// The parameters are (ctx, this, argc, argv); this and argc are reused as temporaries.
		insertPrologue("Date.parse differs from V8 outside the ISO format", "js_Date_parse", slices.Concat(
			getLocals(0, 3).accessMemory(opI64Load, 0), w.callEngine("JS_ToString"),
			code{}.appendIndexed(opLocalTee, 1).testTag(tagException).runIf(getLocals(1).appendOps(opReturn)),
			getLocals(0).pushConstant(0).getLocals(1).pushConstant(0), w.callEngine("JS_ToCStringLen2"),
			code{}.appendIndexed(opLocalTee, 2).appendIndexed(opCall, importParseDate),
			getLocals(0, 2), w.callEngine("JS_FreeCString"),
			getLocals(0, 1), w.callEngine("JS_FreeValue"), code{opReturn})),
	}
}
