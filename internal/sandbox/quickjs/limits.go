package quickjs

import (
	"harbor/internal/apierror"
	"harbor/internal/sandbox"
	"harbor/internal/sandbox/wasm"
)

const (
	// redZoneBytes is what a leaf function may use below the stack pointer without moving it.
	redZoneBytes = 1 << 10
	// stackStepBytes is how far stackFloor is lowered at a time; only the stack above it needs zeroing.
	stackStepBytes = 8 << 10
)

// abortRun ends the run from within a host function.
func (m *machine) abortRun(err error) {
	if m.abortCause == nil {
		m.abortCause = err
	}
	panic(err)
}

func (m *machine) handleTick(stack []uint64) {
	m.yieldProcessor()
	stack[0] = fuelPerTick
}

func (m *machine) yieldProcessor() {
	if err := m.cpuUsage.recordTick(m.ctx, m.engine.scheduler); err != nil {
		m.abortRun(err)
	}
}

// chargeSteps accounts for work that the host does on the script's behalf.
func (m *machine) chargeSteps(steps int) {
	if m.chargedSteps += steps; m.chargedSteps >= fuelPerTick {
		m.chargedSteps = 0
		m.yieldProcessor()
	}
}

func (m *machine) handleStackGrowth(stack []uint64) {
	const lowest = wasm.StackBottom + redZoneBytes
	pointer := int32(stack[0])
	if pointer < lowest {
		m.abortRun(newStackLimitError())
	}
	m.stackFloor = uint32(max(pointer-stackStepBytes, lowest))
	stack[0] = uint64(m.stackFloor)
}

func (m *machine) handleSbrk(stack []uint64) {
	previous := m.heapEnd
	m.growHeap(uint32(stack[0]))
	if !m.growMemory(m.heapEnd) {
		m.abortRun(sandbox.NewCapacityError())
	}
	stack[0] = uint64(previous)
}

// growHeap moves the end of the heap. The limit counts what the script adds to its image.
func (m *machine) growHeap(additionalBytes uint32) {
	size := int64(m.heapEnd-wasm.StackTop) + int64(additionalBytes)
	if size-int64(len(m.image.heap)) > int64(m.job.MemoryBytes) {
		m.abortRun(m.newHeapLimitError())
	}
	if !m.engine.options.Memory.ReserveMemory(int64(additionalBytes), size) {
		m.abortRun(sandbox.NewCapacityError())
	}
	m.heapEnd += additionalBytes
}

func (m *machine) newHeapLimitError() error {
	return apierror.New(apierror.HeapLimit,
		"the script exceeded its limit of %d MiB of memory (sandbox.memoryLimitMb)", m.job.MemoryBytes>>20).
		WithHint("Ask for smaller pages, and keep only the fields you need from each.")
}

func newStackLimitError() error {
	return apierror.New(apierror.StackLimit, "the script exceeded its limit of %d KiB of stack",
		(wasm.StackTop-wasm.StackBottom)>>10).
		WithHint("Look for endless recursion; when walking schemas, which have cycles, " +
			"keep a Set of those already seen.")
}
