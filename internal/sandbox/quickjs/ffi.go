package quickjs

import "errors"

// callWithContext calls an export that takes the context first and returns a value.
func (m *machine) callWithContext(f export, args ...uint64) value {
	var all [6]uint64
	all[0] = uint64(m.context)
	return value(m.callExport(f, all[:1+copy(all[1:], args)]...))
}

func (m *machine) allocateMemory(size int) uint32 {
	if size > m.job.MemoryBytes {
		m.abortRun(m.newHeapLimitError())
	}
	return uint32(m.callExport(cMalloc, uint64(size)))
}

// withCString calls use with the address of a NUL-terminated copy of text.
func (m *machine) withCString(text string, use func(address uint64) value) value {
	address := m.scratch
	if len(text) >= scratchBytes {
		address = m.allocateMemory(len(text) + 1)
	}
	buffer := m.sliceMemory(address, uint32(len(text)+1))
	buffer[copy(buffer, text)] = 0
	result := use(uint64(address))
	if address != m.scratch {
		m.callExport(cFree, uint64(address))
	}
	return result
}

func (m *machine) evaluateSource(source, file string) value {
	return m.withCString(source+"\x00"+file, func(address uint64) value {
		return m.callWithContext(jsEval, address, uint64(len(source)), address+uint64(len(source))+1, 0)
	})
}

// requireValue aborts the run if v, the result of one of Harbor's own calls into the engine, is an exception.
func (m *machine) requireValue(v value) value {
	if v == exception {
		m.abortRun(errors.New("the JavaScript runtime failed: " + m.readString(m.callWithContext(jsGetException))))
	}
	return v
}

// callFunction calls function, and releases the caller's references to args.
func (m *machine) callFunction(function value, args ...value) value {
	// The engine reads argv throughout the call, so it must not overlap the scratch string.
	argv := m.scratch + scratchBytes
	m.writeValues(argv, args)
	result := m.callWithContext(jsCall, uint64(function), uint64(undefined), uint64(len(args)), uint64(argv))
	m.requireValue(result)
	for _, arg := range args {
		m.releaseValue(arg)
	}
	return result
}

func (m *machine) retainValue(v value) value {
	if v.isRefCounted() {
		m.addUint32(v.getAddress(), 1)
	}
	return v
}

func (m *machine) releaseValue(v value) {
	if !v.isRefCounted() {
		return
	}
	if m.readUint32(v.getAddress()) > 1 {
		m.addUint32(v.getAddress(), ^uint32(0))
	} else {
		m.callWithContext(jsFreeValue, uint64(v))
	}
}

// readString copies a string out of the heap, as UTF-8 that may hold lone surrogates.
func (m *machine) readString(v value) string {
	if v == undefined {
		return ""
	}
	address := uint32(m.callWithContext(jsToCString, uint64(m.scratch), uint64(v), 0))
	if address == 0 {
		return ""
	}
	text := string(m.sliceMemory(address, m.readUint32(m.scratch)))
	m.callWithContext(jsFreeCString, uint64(address))
	m.chargeSteps(len(text) / bytesPerStep)
	return text
}

func (m *machine) newBytes(data []byte) value {
	m.chargeSteps(len(data) / bytesPerStep)
	return m.withCString(string(data), func(address uint64) value {
		return m.requireValue(m.callWithContext(jsNewBytes, address, uint64(len(data))))
	})
}

// readBytes returns a Uint8Array's contents, which are valid until the next call.
func (m *machine) readBytes(v value) []byte {
	address := uint32(m.callWithContext(jsGetBytes, uint64(m.scratch), uint64(v)))
	return m.sliceMemory(address, m.readUint32(m.scratch))
}
