package quickjs

// maxArenaBytes is the largest chunk that the host requests from malloc for small blocks.
const maxArenaBytes = 16 << 10

// allocateBlock returns a block that the engine can later free or resize as its own.
// It splits blocks off one large chunk, which avoids a call into the guest for each.
func (m *machine) allocateBlock(size uint32) uint32 {
	chunkSize := (size + chunkHeader + chunkAlign - 1) &^ (chunkAlign - 1)
	if m.arena == 0 || m.readUint32(m.arena-chunkHeader)&^(chunkAlign-1) <= chunkSize {
		if m.arena != 0 {
			m.callExport(cFree, uint64(m.arena))
		}
		// Start small: most runs need little, and a waiting run keeps its arena.
		m.arenaSize = min(2*m.arenaSize+512, maxArenaBytes)
		m.arena = m.allocateMemory(int(max(chunkSize+chunkAlign, m.arenaSize)))
	}
	block, header := m.arena, m.readUint32(m.arena-chunkHeader)
	m.arena += chunkSize
	m.writeUint32(block-chunkHeader, chunkSize|inUse|header&previousInUse)
	m.writeUint32(m.arena-chunkHeader, (header&^(chunkAlign-1)-chunkSize)|inUse|previousInUse)
	m.addUint32(m.runtime+runtimeMallocCount, 1)
	m.addUint32(m.runtime+runtimeMallocSize, chunkSize-chunkHeader+mallocOverhead)
	return block
}

// newObject makes a JSObject with one reference, on the collector's list.
func (m *machine) newObject(flags, shape, slots uint32) (object, props uint32) {
	object, props = m.allocateBlock(objectSize), m.allocateBlock(8*slots)
	clear(m.sliceMemory(object, objectSize))
	m.writeUint32(object, 1)
	m.writeUint32(object+objectFlags, flags)
	m.writeUint32(object+objectShape, shape)
	m.writeUint32(object+objectProps, props)
	m.addUint32(shape, 1)

	link, anchor := object+linkPrevious, m.context+linkPrevious
	next := m.readUint32(m.context + linkNext)
	m.writeUint32(object+linkPrevious, anchor)
	m.writeUint32(object+linkNext, next)
	m.writeUint32(next, link)
	m.writeUint32(m.context+linkNext, link)
	return object, props
}

// newArray takes ownership of the references in items.
func (m *machine) newArray(items []value) value {
	count := uint32(len(items))
	var values uint32
	if count > 0 {
		values = m.allocateBlock(8 * count)
		m.writeValues(values, items)
	}
	array, props := m.newObject(fastArrayFlags, m.arrayShape, m.readUint32(m.arrayShape+shapePropSize))
	m.writeUint64(props, uint64(count))
	m.writeUint32(array+arraySize, count)
	m.writeUint32(array+arrayValues, values)
	m.writeUint32(array+arrayCount, count)
	return tagObject | value(array)
}

func (m *machine) writeValues(address uint32, values []value) {
	for i, v := range values {
		m.writeUint64(address+8*uint32(i), uint64(v))
	}
}

// newString returns a string of length characters, and the buffer that the caller must fill.
func (m *machine) newString(length uint32, isWide bool) (value, []byte) {
	size, flags := length+1, uint32(0)
	if isWide {
		size, flags = 2*length, stringWide
	}
	address := m.allocateBlock(stringChars + size)
	block := m.sliceMemory(address, stringChars+size)
	clear(block[:stringChars])
	block[len(block)-1] = 0
	m.writeUint32(address, 1)
	m.writeUint32(address+stringLength, length|flags)
	return tagString | value(address), block[stringChars:]
}
