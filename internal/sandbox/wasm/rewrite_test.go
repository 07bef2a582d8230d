package wasm

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	quickjs "github.com/aperturerobotics/go-quickjs-wasi-reactor"
	"github.com/tetratelabs/wazero"
)

func TestRewrittenModuleImportsOnlyHostFunctions(t *testing.T) {
	module, err := RewriteModule(quickjs.QuickJSWASM, []string{"JS_Eval"})
	if err != nil {
		t.Fatal(err)
	}
	runtime := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	defer runtime.Close(t.Context())
	compiled, err := runtime.CompileModule(t.Context(), module)
	if err != nil {
		t.Fatal(err)
	}
	var imports []string
	for _, f := range compiled.ImportedFunctions() {
		module, name, _ := f.Import()
		imports = append(imports, module+"."+name)
	}
	expected := strings.Fields("harbor.tick harbor.deeper harbor.sbrk harbor.clock harbor.lazy " +
		"harbor.message harbor.rejected harbor.parseDate harbor.translateRegExp harbor.parseNumber")
	if !slices.Equal(imports, expected) || len(compiled.ExportedFunctions()) != 1 {
		t.Errorf("imports %v and exports %v", imports, compiled.ExportedFunctions())
	}
}

func TestUnsupportedInstructionsAreRejected(t *testing.T) {
	if _, err := RewriteModule(quickjs.QuickJSWASM, []string{"JS_Missing"}); err == nil {
		t.Error("a missing export was accepted")
	}
	for name, body := range map[string]code{
		"a tail call":                 {0, 0x12, 0, opEnd},
		"SIMD":                        {0, 0xfd, 0, opEnd},
		"memory.init":                 {0, opPrefix, 8, 0, 0, opEnd},
		"a truncated body":            {0, opI32Const},
		"a loop of a reference type":  {0, opLoop, 0x64, 0, opUnreachable, opEnd, opEnd},
		"the same in a padded LEB128": {0, opBlock, 0xe4, 0x7f, 0, opUnreachable, opEnd, opEnd},
		"a local of a reference type": {1, 1, 0x63, 0, opEnd},
		"a second memory":             {0, opI32Load, 0x42, 1, 0, opEnd},
	} {
		if _, err := newMeter(2, 3, 4).instrumentBody(nil, body); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestOperandsAreNotDecodedAsInstructions(t *testing.T) {
	m := newMeter(2, 3, 4)
	// 3 is also the opcode of loop.
	body := code{1, 3, I32}.pushConstant(3).appendIndexed(opLocalGet, 3).appendOps(0x44, 3, 3, 3, 3, 3, 3, 3, 3).
		appendOps(opBrTable, 3, 3, 3, 3, 3).appendOps(opLoop, noResult)
	actual, err := m.instrumentBody(nil, body.appendOps(opEnd, opEnd))
	if expected := slices.Concat(body, m.countdown, code{opEnd, opEnd}); err != nil || !bytes.Equal(actual, expected) {
		t.Errorf("actual %x, %v\nexpected %x", actual, err, expected)
	}
}

func TestPatchMustMatchExactlyOnce(t *testing.T) {
	for matchCount, body := range []code{{0, opEnd}, {0, opDrop, opEnd}, {0, opDrop, opDrop, opEnd}} {
		_, err := applyPatches(body, []patch{{reason: "test", function: "f", find: code{opDrop}}})
		if (err == nil) != (matchCount == 1) {
			t.Errorf("with %d matches, the error is %v", matchCount, err)
		}
	}
}
