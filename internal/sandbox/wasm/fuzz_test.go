package wasm

import (
	"bytes"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"
)

// buildMinimalModule has everything that RewriteModule requires, and a last function, "f", with instructions.
func buildMinimalModule(instructions []byte) []byte {
	const imported = 2
	functions := []Import{
		{"clock_time_get", []byte{I32, I64, I32}, []byte{I32}},
		{"proc_exit", []byte{I32}, nil},
		{"__wasm_call_ctors", nil, nil},
		{"sbrk", []byte{I32}, []byte{I32}},
		{"js_module_ns_autoinit", []byte{I32, I32, I32, I32}, []byte{I64}},
		{"js__malloc_usable_size", []byte{I32}, []byte{I32}},
		{"f", []byte{I32, I64}, nil},
	}
	functionCount, definedCount := byte(len(functions)), byte(len(functions)-imported)
	types, imports, defined, bodies, names := code{functionCount}, code{imported}, code{definedCount},
		code{definedCount}, code{definedCount}
	for i, f := range functions {
		types = types.appendOps(0x60).appendSized(f.Params).appendSized(f.Results)
		if i < imported {
			imports = imports.appendSized([]byte("wasi")).appendSized([]byte(f.Name)).appendOps(0, byte(i))
			continue
		}
		body := code{opUnreachable}
		if f.Name == "f" {
			body = instructions
		}
		defined, names = defined.appendOps(byte(i)), names.appendOps(byte(i)).appendSized([]byte(f.Name))
		bodies = bodies.appendSized(code{0}.appendOps(body...).appendOps(opEnd))
	}
	return code(header).appendOps(sectionType).appendSized(types).appendOps(sectionImport).appendSized(imports).
		appendOps(sectionFunction).appendSized(defined).
		appendOps(sectionTable).appendSized(code{1, 0x70, 0}.appendUnsigned(engineSlots)).
		appendOps(sectionMemory).appendSized(code{1, 0, 1}).
		appendOps(sectionGlobal).appendSized(code{1, I32, 1}.pushConstant(PageSize).appendOps(opEnd)).
		appendOps(sectionExport).appendSized(code{0}).
		appendOps(sectionElement).
		appendSized(code{1, 0}.pushConstant(1).appendOps(opEnd).appendSized(make([]byte, engineSlots-1))).
		appendOps(sectionCode).appendSized(bodies).appendOps(sectionData).appendSized(code{0}).
		appendOps(sectionCustom).appendSized(code{}.appendSized([]byte("name")).appendOps(1).appendSized(names))
}

// rewriteUnpatched omits the patches, which match only the engine's own functions.
func rewriteUnpatched(module []byte, exports []string) ([]byte, error) {
	return rewriteWithPatches(module, exports, func(*rewriter) []patch { return nil })
}

var validBodies = []code{
	{opLoop, noResult, opCall, 2, 0x0c, 0, opEnd},
	code{}.appendIndexed(opGlobalGet, stackPointer).pushConstant(16).appendOps(opI32Sub).
		appendIndexed(opGlobalSet, stackPointer),
	code{}.pushConstant(0).pushConstant(0).appendIndexed(opLocalGet, 0).appendOps(opPrefix, memoryFill, 0),
	code{}.pushConstant(0).pushConstant(8).pushConstant(-1).appendOps(opPrefix, memoryCopy, 0, 0),
	code{opBlock, noResult}.appendIndexed(opLocalGet, 0).appendOps(opBrTable, 2, 0, 1, 0, opEnd),
	{opUnreachable, 0x43, 3, 3, 3, 3, opPrefix, 0, opI32Load, 2, 3, 0x11, 2, 0},
}

func newValidator(t testing.TB) func(module []byte) error {
	ctx := t.Context()
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter())
	t.Cleanup(func() { runtime.Close(ctx) })
	return func(module []byte) error {
		compiled, err := runtime.CompileModule(ctx, module)
		if err != nil {
			return err
		}
		return compiled.Close(ctx)
	}
}

func TestFuzzSeedsAreValidAndRewritable(t *testing.T) {
	validate := newValidator(t)
	for _, body := range validBodies {
		_, err := rewriteUnpatched(buildMinimalModule(body), []string{"f"})
		if invalid := validate(buildMinimalModule(body)); err != nil || invalid != nil {
			t.Errorf("%x: %v, %v", body, err, invalid)
		}
	}
}

// FuzzRewrite uses the input as a function's instructions, and then overwrites part of a module with it.
func FuzzRewrite(f *testing.F) {
	for i, body := range validBodies {
		f.Add(uint32(i*40), []byte(body))
	}
	f.Add(uint32(0), []byte{opLoop, 0x64, 0, opUnreachable, opEnd, opUnreachable})
	validate, emptyModule := newValidator(f), buildMinimalModule(nil)
	f.Fuzz(func(t *testing.T, offset uint32, change []byte) {
		module := buildMinimalModule(change)
		if out, err := rewriteUnpatched(module, []string{"f"}); err == nil && validate(module) == nil {
			if err := validate(out); err != nil {
				t.Errorf("a valid module became invalid: %v", err)
			}
		}
		module = slices.Clone(emptyModule)
		copy(module[offset%uint32(len(module)):], change)
		if out, err := rewriteUnpatched(module, nil); err == nil && !bytes.HasPrefix(out, []byte(header)) {
			t.Error("the result lacks the module header")
		}
	})
}
