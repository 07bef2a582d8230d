package quickjs

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"harbor/internal/sandbox/wasm"
)

// export is one of the engine's C functions.
type export int

const (
	cInitialize export = iota
	cMalloc
	cFree
	cAddProperty
	jsNewRuntime
	jsNewContext
	jsSetGCThreshold
	jsTrackRejections
	jsNewCFunction
	jsEval
	jsCall
	jsExecutePendingJob
	jsGetException
	jsGetProperty
	jsNewObject
	jsNewArray
	jsValueToAtom
	jsFreeAtom
	jsNewBytes
	jsGetBytes
	jsToCString
	jsFreeCString
	jsFreeValue
)

var exportNames = [...]string{
	cInitialize:         "_initialize",
	cMalloc:             "malloc",
	cFree:               "free",
	cAddProperty:        "add_property",
	jsNewRuntime:        "JS_NewRuntime",
	jsNewContext:        "JS_NewContext",
	jsSetGCThreshold:    "JS_SetGCThreshold",
	jsTrackRejections:   "JS_SetHostPromiseRejectionTracker",
	jsNewCFunction:      "JS_NewCFunction2",
	jsEval:              "JS_Eval",
	jsCall:              "JS_Call",
	jsExecutePendingJob: "JS_ExecutePendingJob",
	jsGetException:      "JS_GetException",
	jsGetProperty:       "JS_GetPropertyUint32",
	jsNewObject:         "JS_NewObject",
	jsNewArray:          "JS_NewArray",
	jsValueToAtom:       "JS_ValueToAtom",
	jsFreeAtom:          "JS_FreeAtom",
	jsNewBytes:          "JS_NewUint8ArrayCopy",
	jsGetBytes:          "JS_GetUint8Array",
	jsToCString:         "JS_ToCStringLen2",
	jsFreeCString:       "JS_FreeCString",
	jsFreeValue:         "JS_FreeValue",
}

// instance is a copy of the engine. Between calls all of its state is in its
// memory, so any instance can start or continue any run.
type instance struct {
	// An instance is the context of its own calls, which is how host functions find it.
	context.Context
	module                       api.Module
	memory                       *linearMemory
	fuelGlobal, stackFloorGlobal api.MutableGlobal
	functions                    [len(exportNames)]api.Function
	// callFrames holds the arguments of each export; none is reentered through the host.
	callFrames [len(exportNames)][6]uint64

	machine   *machine
	idleSince time.Time
}

func (e *compiledModule) newInstance() (*instance, error) {
	memory, err := newLinearMemory()
	if err != nil {
		return nil, err
	}
	inst := &instance{Context: context.Background(), memory: memory}
	allocator := experimental.MemoryAllocatorFunc(func(_, _ uint64) experimental.LinearMemory { return memory })
	inst.module, err = e.runtime.InstantiateModule(experimental.WithMemoryAllocator(inst.Context, allocator),
		e.module, wazero.NewModuleConfig().WithName("").WithStartFunctions())
	if err != nil {
		memory.Free()
		return nil, err
	}
	inst.fuelGlobal = inst.module.ExportedGlobal(wasm.FuelGlobal).(api.MutableGlobal)
	inst.stackFloorGlobal = inst.module.ExportedGlobal(wasm.FloorGlobal).(api.MutableGlobal)
	return inst, nil
}

func (inst *instance) closeModule() { _ = inst.module.Close(inst.Context) }

// callExport runs an export. It panics with a trap's error, to unwind every frame of the run.
func (inst *instance) callExport(f export, args ...uint64) uint64 {
	if inst.functions[f] == nil {
		inst.functions[f] = inst.module.ExportedFunction(exportNames[f])
	}
	frame := inst.callFrames[f][:]
	copy(frame, args)
	if err := inst.functions[f].CallWithStack(inst, frame); err != nil {
		panic(err)
	}
	return frame[0]
}

// growMemory grows the memory to hold end bytes.
func (inst *instance) growMemory(end uint32) bool {
	currentSize := uint32(len(inst.memory.bytes))
	if end <= currentSize {
		return true
	}
	_, ok := inst.module.Memory().Grow((end - currentSize + wasm.PageSize - 1) / wasm.PageSize)
	return ok
}

// The guest supplies addresses, so these rely on Go's bounds checks.

func (inst *instance) sliceMemory(address, size uint32) []byte {
	return inst.memory.bytes[address:][:size]
}

func (inst *instance) readUint32(address uint32) uint32 {
	return binary.LittleEndian.Uint32(inst.memory.bytes[address:])
}

func (inst *instance) readUint64(address uint32) uint64 {
	return binary.LittleEndian.Uint64(inst.memory.bytes[address:])
}

func (inst *instance) writeUint32(address, n uint32) {
	binary.LittleEndian.PutUint32(inst.memory.bytes[address:], n)
}

func (inst *instance) writeUint64(address uint32, n uint64) {
	binary.LittleEndian.PutUint64(inst.memory.bytes[address:], n)
}

func (inst *instance) addUint32(address, n uint32) {
	inst.writeUint32(address, inst.readUint32(address)+n)
}
