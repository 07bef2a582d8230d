package quickjs

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"harbor/internal/sandbox"
	"harbor/internal/sandbox/js"
	"harbor/internal/sandbox/wasm"
)

// image is the engine's memory just after a prelude ran. Every run starts as a copy.
type image struct {
	// static is what lies below the stack, and heap what lies above it.
	static, heap []byte
	handles
}

// handles are addresses and values within an image, and so within each of its copies.
type handles struct {
	runtime, context uint32
	// scratch holds one short string, followed by a call's arguments.
	scratch                     uint32
	arrayShape, objectPrototype uint32
	// translatedPattern is the allocation that holds the last translated regular expression, or 0.
	translatedPattern uint32
	// The entry points of js/runtime.js.
	startFunction, dispatchFunction, reportFunction value
}

const scratchBytes = 1024

// imageKey selects an image. One with the web globals parsed is slower to copy,
// but saves milliseconds for a script that uses them.
type imageKey struct {
	prelude       string
	hasWebGlobals bool
}

// webGlobalMarkers suggest that a script uses the web globals.
var webGlobalMarkers = []string{
	"URL", "TextEncoder", "TextDecoder", "structuredClone", "new Blob", "new File", "toLocale", "localeCompare",
}

func selectImageKey(job *sandbox.Job) imageKey {
	isInCode := func(marker string) bool { return strings.Contains(job.Code, marker) }
	return imageKey{job.Prelude, slices.ContainsFunc(webGlobalMarkers, isInCode)}
}

// newImage runs a prelude in a new instance.
func (e *Engine) newImage(key imageKey) (*image, error) {
	m := newMachine(context.Background(), e, &sandbox.Job{MemoryBytes: 16 << 20}, nil)
	m.image = &image{}
	defer m.closeRun()
	inst, err := e.module.newInstance()
	if err != nil {
		return nil, err
	}
	e.instances.countNewInstance()
	m.attachInstance(inst)
	err = m.runGuarded(func() {
		m.callExport(cInitialize)
		m.runtime = uint32(m.callExport(jsNewRuntime))
		m.context = uint32(m.callExport(jsNewContext, uint64(m.runtime)))
		m.scratch = m.allocateMemory(scratchBytes + 8*hostCallArity)
		m.callExport(jsTrackRejections, uint64(m.runtime), wasm.SlotRejected, 0)
		m.arrayShape = m.readUint32(m.callWithContext(jsNewArray).getAddress() + objectShape)
		emptyShape := m.readUint32(m.callWithContext(jsNewObject).getAddress() + objectShape)
		m.objectPrototype = m.readUint32(emptyShape + shapePrototype)

		m.installBackports()
		message := m.callWithContext(jsNewCFunction, wasm.SlotMessage, 0, hostCallArity, 0, 0)
		runtime := m.requireValue(m.evaluateSource(js.Runtime, "harbor"))
		entries := m.callFunction(runtime, message, m.requireValue(m.evaluateSource(key.prelude, "harbor")))
		var parseWeb value
		for i, entry := range []*value{&m.startFunction, &m.dispatchFunction, &m.reportFunction, &parseWeb} {
			*entry = m.callWithContext(jsGetProperty, uint64(entries), uint64(i))
		}
		if key.hasWebGlobals {
			m.callFunction(parseWeb)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("starting the JavaScript engine: %w", err)
	}
	return &image{
		static:  slices.Clone(inst.sliceMemory(0, wasm.StackBottom)),
		heap:    slices.Clone(inst.sliceMemory(wasm.StackTop, m.heapEnd-wasm.StackTop)),
		handles: m.handles,
	}, nil
}

// loadImage acquires an instance, grows it to the run's heap size, and copies the image into it.
func (m *machine) loadImage() error {
	inst, err := m.engine.instances.acquireInstance(m.engine.module)
	if err != nil {
		return err
	}
	m.attachInstance(inst)
	if !inst.growMemory(m.heapEnd) {
		return sandbox.NewCapacityError()
	}
	copy(inst.memory.bytes, m.image.static)
	copy(inst.memory.bytes[wasm.StackTop:], m.image.heap)
	return nil
}

func (m *machine) attachInstance(inst *instance) {
	m.instance, inst.machine = inst, m
	m.stackFloor = wasm.StackTop
	inst.stackFloorGlobal.Set(wasm.StackTop)
	inst.fuelGlobal.Set(fuelPerTick)
}

// releaseInstance zeroes the stack and heap that the run used, and returns the instance to the pool.
func (m *machine) releaseInstance() {
	inst := m.instance
	m.instance, inst.machine = nil, nil
	if m.abortCause != nil || len(inst.memory.bytes) > maxIdleInstanceBytes {
		m.engine.instances.discardInstance(inst)
		return
	}
	clear(inst.memory.bytes[m.stackFloor-redZoneBytes : wasm.StackTop])
	clear(inst.memory.bytes[wasm.StackTop:m.heapEnd])
	m.engine.instances.releaseInstance(inst)
}

// deltaBlockBytes is the unit in which a waiting run's memory is compared with its image.
const deltaBlockBytes = 256

// heapDelta holds the blocks in which a parked run's memory differs from its image.
type heapDelta struct {
	offsets []uint32
	blocks  []byte
}

// parkRun saves the run's changes to the image, and releases its instance.
func (m *machine) parkRun() *heapDelta {
	delta := &heapDelta{}
	var zero [deltaBlockBytes]byte
	findChangedBlocks := func(from, to uint32, original []byte) {
		for address := from; address < to; address += deltaBlockBytes {
			baseline := zero[:]
			if len(original) > 0 {
				baseline, original = original[:deltaBlockBytes], original[deltaBlockBytes:]
			}
			if !bytes.Equal(baseline, m.sliceMemory(address, deltaBlockBytes)) {
				delta.offsets = append(delta.offsets, address)
			}
		}
	}
	findChangedBlocks(0, wasm.StackBottom, m.image.static)
	findChangedBlocks(wasm.StackTop, m.heapEnd, m.image.heap)
	delta.blocks = make([]byte, 0, len(delta.offsets)*deltaBlockBytes)
	for _, address := range delta.offsets {
		delta.blocks = append(delta.blocks, m.sliceMemory(address, deltaBlockBytes)...)
	}
	m.releaseInstance()
	return delta
}

func (m *machine) unparkRun(delta *heapDelta) error {
	if err := m.loadImage(); err != nil {
		return err
	}
	for i, address := range delta.offsets {
		copy(m.sliceMemory(address, deltaBlockBytes), delta.blocks[i*deltaBlockBytes:])
	}
	return nil
}
