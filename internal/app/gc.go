package app

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// gcHeadroom is the minimum number of bytes that may be allocated between collections.
	gcHeadroom = 32 << 20
	// gcMinHeap is the heap that the runtime assumes when it is smaller.
	gcMinHeap = 4 << 20
	// A process is idle if it allocates less than idleBytes between two checks.
	idleCheckInterval = 5 * time.Second
	idleBytes         = 1 << 20
)

// TuneGC configures the garbage collector for serving, unless GOGC is set. By default a live heap of a few MiB
// is collected every few dozen requests. A fixed, higher GOGC would also multiply a large heap, so the
// percentage is derived from the live heap size.
func TuneGC() {
	if os.Getenv("GOGC") == "" {
		updateGCPercent(0)
	}
	go releaseMemoryWhenIdle()
}

// releaseMemoryWhenIdle returns unused memory to the operating system after a burst of load. An idle runtime would
// retain it for minutes, because no allocation triggers a collection.
func releaseMemoryWhenIdle() {
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var seen, trimmed uint64
	for range time.Tick(idleCheckInterval) {
		metrics.Read(allocated)
		now := allocated[0].Value.Uint64()
		if now-seen < idleBytes && now-trimmed > gcMinHeap {
			runtime.GC() // Pooled buffers outlive one collection.
			debug.FreeOSMemory()
			trimmed = now
		}
		seen = now
	}
}

func updateGCPercent(previous int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := computeGCPercent(live[0].Value.Uint64())
	if percent != previous {
		debug.SetGCPercent(percent)
	}
	// This object is unreachable, so its cleanup runs after the next collection.
	runtime.AddCleanup(new(*byte), updateGCPercent, percent)
}

// computeGCPercent moves in steps, since each change stops the world.
func computeGCPercent(live uint64) int {
	return 100 * int(max(1, gcHeadroom/max(live, gcMinHeap)))
}
