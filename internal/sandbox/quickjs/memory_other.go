//go:build !unix

package quickjs

import "slices"

// linearMemory is an instance's memory, on the Go heap.
type linearMemory struct{ bytes []byte }

func newLinearMemory() (*linearMemory, error) { return &linearMemory{}, nil }

// Reallocate implements experimental.LinearMemory.
func (m *linearMemory) Reallocate(size uint64) []byte {
	m.bytes = slices.Grow(m.bytes, int(size)-len(m.bytes))[:size]
	return m.bytes
}

// Free implements experimental.LinearMemory.
func (m *linearMemory) Free() { m.bytes = nil }
