//go:build unix

package quickjs

import "golang.org/x/sys/unix"

// initialMappingBytes is address space only: a page becomes resident when it is first accessed.
const initialMappingBytes = 96 << 20

// linearMemory keeps an instance's memory off the Go heap, where it would
// double the collector's target and be copied each time it grew.
type linearMemory struct {
	bytes, mapping []byte
}

func newLinearMemory() (*linearMemory, error) {
	mapping, err := mapMemory(initialMappingBytes)
	return &linearMemory{mapping: mapping}, err
}

func mapMemory(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
}

// Reallocate implements experimental.LinearMemory.
func (m *linearMemory) Reallocate(size uint64) []byte {
	if size > uint64(len(m.mapping)) {
		larger, err := mapMemory(2 * int(size))
		if err != nil {
			return nil
		}
		copy(larger, m.bytes)
		m.Free()
		m.mapping = larger
	}
	m.bytes = m.mapping[:size:size]
	return m.bytes
}

// Free implements experimental.LinearMemory.
func (m *linearMemory) Free() {
	_ = unix.Munmap(m.mapping)
	m.bytes, m.mapping = nil, nil
}
