// Package wasm rewrites the QuickJS module as it is loaded: it meters every
// loop, moves and guards the stack, swaps WASI for a few host functions, and
// patches defects of the engine.
package wasm

import (
	"errors"
	"fmt"
	"slices"
)

// HostModule is the name of the only module that the rewritten one imports.
const HostModule = "harbor"

// Memory is laid out as the module's own pages, then the stack, then the heap.
const (
	PageSize    = 64 << 10
	StackBottom = 3 * PageSize
	StackTop    = StackBottom + 512<<10
)

// Globals that the rewritten module exports.
const (
	// FuelGlobal counts down the loop steps until the next "tick".
	FuelGlobal = "fuel"
	// FloorGlobal is the address below which the stack calls "deeper".
	FloorGlobal = "floor"
)

// Table slots, and so C function pointers, of the two imports that C code calls back.
const (
	SlotMessage  = engineSlots
	SlotRejected = engineSlots + 1
	engineSlots  = 580
)

// Import is a function that the host supplies.
type Import struct {
	Name            string
	Params, Results []byte
}

const (
	importTick = iota
	importDeeper
	importSbrk
	importClock
	importLazy
	importMessage
	importRejected
	importParseDate
	importTranslateRegExp
	importParseNumber
)

// Imports lists every host function that the rewritten module can call.
var Imports = [...]Import{
	importTick:     {"tick", nil, []byte{I32}},
	importDeeper:   {"deeper", []byte{I32}, []byte{I32}},
	importSbrk:     {"sbrk", []byte{I32}, []byte{I32}},
	importClock:    {"clock", []byte{I32}, []byte{I32}},
	importLazy:     {"lazy", []byte{I32}, []byte{I64}},
	importMessage:  {"message", []byte{I32, I64, I32, I32}, []byte{I64}},
	importRejected: {"rejected", []byte{I32, I64, I64, I32, I32}, nil},

	importParseDate:       {"parseDate", []byte{I32}, []byte{I64}},
	importTranslateRegExp: {"translateRegExp", []byte{I32, I32, I32, I32, I32, I32}, []byte{I32}},
	importParseNumber:     {"parseNumber", []byte{I32}, nil},
}

const (
	stackPointer = 0
	errnoNoSys   = 52
)

// shiftFunctionIndex returns a function's new index, given that Imports precede all other functions.
func shiftFunctionIndex(index uint32) uint32 { return index + uint32(len(Imports)) }

type rewriter struct {
	sections        map[byte]*reader
	functionIndexes map[string]uint32
	// wasiImports holds the names of the old imports, which become stubs that return ENOSYS.
	wasiImports []string
	out         code
}

// RewriteModule returns the module as the sandbox runs it, exporting the named functions.
func RewriteModule(module []byte, exports []string) ([]byte, error) {
	return rewriteWithPatches(module, exports, (*rewriter).listPatches)
}

func rewriteWithPatches(module []byte, exports []string, listPatches func(*rewriter) []patch) ([]byte, error) {
	w := rewriter{sections: map[byte]*reader{}, functionIndexes: map[string]uint32{}, out: code(header)}
	if err := w.readSections(module); err != nil {
		return nil, err
	}
	w.writeFunctions()
	w.writeSection(sectionTable, code{1, 0x70, 1}.appendUnsigned(SlotRejected+1).appendUnsigned(SlotRejected+1))
	w.writeSection(sectionMemory, code{1, 0}.appendUnsigned(StackTop/PageSize))
	fuel, floor, scratch := w.writeGlobals()
	w.writeExports(exports, fuel, floor)
	w.writeElements()
	w.writeBodies(newMeter(fuel, floor, scratch), listPatches(&w))
	w.writeSection(sectionData, w.sections[sectionData].rest)
	for _, r := range w.sections {
		if r.err != nil {
			return nil, r.err
		}
	}
	return w.out, nil
}

func (w *rewriter) getFunctionIndex(name string) uint32 {
	index, ok := w.functionIndexes[name]
	if !ok {
		w.sections[sectionFunction].setError(fmt.Errorf("the module has no function %s", name))
	}
	return index
}

func (w *rewriter) writeSection(id byte, content code) {
	w.out = w.out.appendOps(id).appendSized(content)
}

// writeFunctions writes the types, the new imports, and the old imports as functions.
func (w *rewriter) writeFunctions() {
	old := w.sections[sectionType]
	first := old.readCount()
	types := code{}.appendUnsigned(first + uint32(len(Imports))).appendOps(old.rest...)
	imports := code{}.appendUnsigned(uint32(len(Imports)))
	for i, imp := range Imports {
		types = types.appendOps(0x60).appendSized(imp.Params).appendSized(imp.Results)
		imports = imports.appendSized([]byte(HostModule)).appendSized([]byte(imp.Name)).
			appendIndexed(0, first+uint32(i))
	}
	w.writeSection(sectionType, types)
	w.writeSection(sectionImport, imports)

	defined := w.sections[sectionFunction]
	functions := code{}.appendUnsigned(uint32(len(w.wasiImports)) + defined.readCount())
	for r := w.sections[sectionImport]; r.hasMore(); {
		functions = functions.appendUnsigned(r.readUnsigned())
	}
	w.writeSection(sectionFunction, functions.appendOps(defined.rest...))
}

func (w *rewriter) writeGlobals() (fuel, floor, scratch uint32) {
	r := w.sections[sectionGlobal]
	count := r.readCount()
	mutable := func(value int32) code { return code{I32, 1}.pushConstant(value).appendOps(opEnd) }
	r.readBytes(3) // the stack pointer's type and the opcode of its value
	r.readUnsigned()
	r.readBytes(1)
	w.writeSection(sectionGlobal, slices.Concat(code{}.appendUnsigned(count+3), mutable(StackTop), r.rest, mutable(0),
		mutable(StackTop), mutable(0)))
	return count, count + 1, count + 2
}

func (w *rewriter) writeExports(names []string, fuel, floor uint32) {
	const function, memory, global = 0, 2, 3
	exports := code{}.appendUnsigned(uint32(len(names))+3).
		appendSized([]byte("memory")).appendIndexed(memory, 0).
		appendSized([]byte(FuelGlobal)).appendIndexed(global, fuel).
		appendSized([]byte(FloorGlobal)).appendIndexed(global, floor)
	for _, name := range names {
		exports = exports.appendSized([]byte(name)).
			appendIndexed(function, shiftFunctionIndex(w.getFunctionIndex(name)))
	}
	w.writeSection(sectionExport, exports)
}

func (w *rewriter) writeElements() {
	r := w.sections[sectionElement]
	oneSegmentAtSlotOne := code{1, 0}.pushConstant(1).appendOps(opEnd)
	if !slices.Equal(r.readBytes(uint32(len(oneSegmentAtSlotOne))), oneSegmentAtSlotOne) ||
		r.readCount() != engineSlots-1 {
		r.setError(errors.New("the module's function table does not have the expected layout"))
	}
	elements := oneSegmentAtSlotOne.appendUnsigned(SlotRejected)
	for r.hasMore() {
		elements = elements.appendUnsigned(shiftFunctionIndex(r.readUnsigned()))
	}
	w.writeSection(sectionElement, elements.appendUnsigned(importMessage).appendUnsigned(importRejected))
}

func (w *rewriter) writeBodies(m meter, allPatches []patch) {
	replaced := map[uint32]code{}
	for index := range w.wasiImports {
		replaced[uint32(index)] = code{}.pushConstant(errnoNoSys)
	}
	for name, body := range listReplacementBodies() {
		replaced[w.getFunctionIndex(name)] = body
	}
	patches := map[uint32][]patch{}
	for _, p := range allPatches {
		index := w.getFunctionIndex(p.function)
		patches[index] = append(patches[index], p)
	}
	r := w.sections[sectionCode]
	total := uint32(len(w.wasiImports)) + r.readCount()
	bodies := make(code, 0, len(r.rest)*9/8).appendUnsigned(total)
	var body code
	for index := range total {
		var original []byte
		if int(index) >= len(w.wasiImports) {
			original = r.readSizedBytes()
		}
		var err error
		if instructions, ok := replaced[index]; ok {
			body = body[:0].appendOps(0).appendOps(instructions...).appendOps(opEnd)
		} else if body, err = m.instrumentBody(body[:0], original); err == nil {
			body, err = applyPatches(body, patches[index])
		}
		if err != nil {
			r.setError(fmt.Errorf("function %d: %w", index, err))
			return
		}
		bodies = bodies.appendSized(body)
	}
	w.writeSection(sectionCode, bodies)
}
