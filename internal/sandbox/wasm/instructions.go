package wasm

// Opcodes that only patches use.
const (
	opElse      = 0x05
	opBr        = 0x0c
	opBrIf      = 0x0d
	opReturn    = 0x0f
	opDrop      = 0x1a
	opSelect    = 0x1b
	opLocalSet  = 0x21
	opLocalTee  = 0x22
	opI64Load   = 0x29
	opI32Load8  = 0x2d
	opI32Load16 = 0x2f
	opI64Load32 = 0x35
	opI32Store  = 0x36
	opI64Store  = 0x37
	opI32Store8 = 0x3a
	opI64Const  = 0x42
	opI32Eqz    = 0x45
	opI32Eq     = 0x46
	opI32Ne     = 0x47
	opI32LtU    = 0x49
	opI32GtU    = 0x4b
	opI64Eq     = 0x51
	opI32Add    = 0x6a
	opI32Or     = 0x72
	opI32Xor    = 0x73
	opI32Shl    = 0x74
	opI64And    = 0x83
	opI64Or     = 0x84
	opI64ShrU   = 0x88
	opI32Wrap   = 0xa7
	opI64Extend = 0xad
)

// Tags of a NaN-boxed JSValue, which are its upper 32 bits.
const (
	tagString    = -7
	tagRope      = -6
	tagObject    = -1
	tagBool      = 1
	tagNull      = 2
	tagUndefined = 3
	tagException = 6
)

// getLocals starts an instruction sequence by pushing locals.
func getLocals(indexes ...uint32) code { return code{}.getLocals(indexes...) }

func (c code) getLocals(indexes ...uint32) code {
	for _, index := range indexes {
		c = c.appendIndexed(opLocalGet, index)
	}
	return c
}

// accessMemory appends a load or store with natural alignment, as the engine's compiler encodes it.
func (c code) accessMemory(op byte, offset uint32) code {
	alignments := map[byte]byte{
		opI32Load8: 0, opI32Store8: 0, opI32Load16: 1, opI32Load: 2, opI32Store: 2, opI64Load: 3, opI64Store: 3,
	}
	return c.appendOps(op, alignments[op]).appendUnsigned(offset)
}

// pushTag pushes the JSValue that has tag and a zero payload.
func (c code) pushTag(tag int32) code { return c.appendOps(opI64Const).appendSigned(int64(tag) << 32) }

// testTag replaces the JSValue on the operand stack by whether it has tag.
func (c code) testTag(tag int32) code {
	return c.appendOps(opI64Const, 32, opI64ShrU, opI32Wrap).pushConstant(tag).appendOps(opI32Eq)
}

// runIf appends body, which runs if the top of the operand stack is not zero.
func (c code) runIf(body code) code {
	return c.appendOps(opIf, noResult).appendOps(body...).appendOps(opEnd)
}
