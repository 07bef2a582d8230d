package wasm

import (
	"errors"
	"fmt"
)

// Opcodes that the rewrite reads or writes.
const (
	opUnreachable = 0x00
	opBlock       = 0x02
	opLoop        = 0x03
	opIf          = 0x04
	opEnd         = 0x0b
	opBrTable     = 0x0e
	opCall        = 0x10
	opLocalGet    = 0x20
	opGlobalGet   = 0x23
	opGlobalSet   = 0x24
	opI32Load     = 0x28
	opI32Const    = 0x41
	opI32LtS      = 0x48
	opI32Sub      = 0x6b
	opI32And      = 0x71
	opI32ShrU     = 0x76
	opPrefix      = 0xfc

	memoryCopy = 10
	memoryFill = 11
	noResult   = 0x40
	f64        = 0x7c
	// memoryIndexFlag is the bit of an alignment that says a memory's index follows.
	memoryIndexFlag = 0x40
)

// bytesPerStepShift is log2 of the bytes of bulk memory that cost as much fuel as one loop step.
const bytesPerStepShift = 4

// meter adds the checks to function bodies.
type meter struct {
	countdown, stackCheck, bulkCharge code
}

func newMeter(fuel, floor, scratch uint32) meter {
	chargeFuel := func(amount code) code {
		return code{}.appendIndexed(opGlobalGet, fuel).appendOps(amount...).appendOps(opI32Sub).
			appendIndexed(opGlobalSet, fuel)
	}
	return meter{
		countdown: chargeFuel(code{}.pushConstant(1)).
			appendIndexed(opGlobalGet, fuel).pushConstant(0).appendOps(opI32LtS, opIf, noResult).
			appendIndexed(opCall, importTick).appendIndexed(opGlobalSet, fuel).appendOps(opEnd),
		// The comparison is signed, so a stack pointer that wrapped below zero is caught too.
		stackCheck: code{}.appendIndexed(opGlobalGet, stackPointer).appendIndexed(opGlobalGet, floor).
			appendOps(opI32LtS, opIf, noResult).
			appendIndexed(opGlobalGet, stackPointer).appendIndexed(opCall, importDeeper).
			appendIndexed(opGlobalSet, floor).appendOps(opEnd),
		// The length is on top of the operand stack, and is put back.
		bulkCharge: code{}.appendIndexed(opGlobalSet, scratch).
			appendOps(chargeFuel(code{}.appendIndexed(opGlobalGet, scratch).pushConstant(bytesPerStepShift).
				appendOps(opI32ShrU))...).
			appendIndexed(opGlobalGet, scratch),
	}
}

// instrumentBody copies a function's body, adding the checks and renumbering its calls.
// It rejects any instruction that it does not know, so nothing goes unmetered.
func (m meter) instrumentBody(out code, body []byte) (code, error) {
	r := reader{rest: body}
	r.skipLocals()
	copied := 0
	flush := func(end int) {
		out = append(out, body[copied:end]...)
		copied = end
	}
	for r.hasMore() {
		start := len(body) - len(r.rest)
		switch op := r.readByte(); op {
		case opLoop:
			r.skipType()
			flush(len(body) - len(r.rest))
			out = out.appendOps(m.countdown...)
		case opGlobalSet:
			if r.readUnsigned() == stackPointer {
				flush(len(body) - len(r.rest))
				out = out.appendOps(m.stackCheck...)
			}
		case opCall:
			flush(start)
			out = out.appendIndexed(opCall, shiftFunctionIndex(r.readUnsigned()))
			copied = len(body) - len(r.rest)
		case opPrefix:
			if r.skipPrefixed() {
				flush(start)
				out = out.appendOps(m.bulkCharge...)
			}
		default:
			r.skipOperands(op)
		}
	}
	flush(len(body))
	return out, r.err
}

// skipLocals skips the declarations at the start of a function's body.
func (r *reader) skipLocals() {
	for range r.readCount() {
		r.readUnsigned()
		r.skipType()
	}
}

// skipType skips a local's or a block's type. A reference type may have
// an operand, which would be decoded as an instruction.
func (r *reader) skipType() {
	before := r.rest
	if r.readUnsigned(); r.err != nil {
		return
	}
	// The last byte of an index has no sign bit.
	last := before[len(before)-len(r.rest)-1]
	if last >= noResult && before[0] != noResult && (before[0] < f64 || before[0] > I32) {
		r.setError(fmt.Errorf("type %#x is not supported", before[0]))
	}
}

// skipPrefixed skips a 0xfc instruction and reports whether it is a bulk one.
func (r *reader) skipPrefixed() (bulk bool) {
	switch op := r.readUnsigned(); {
	case op == memoryCopy:
		r.readUnsigned()
		r.readUnsigned()
	case op == memoryFill:
		r.readUnsigned()
	case op > 7:
		r.setError(fmt.Errorf("instruction 0xfc %d is not supported", op))
	default: // saturating conversions
		return false
	}
	return true
}

func (r *reader) skipOperands(op byte) {
	switch {
	case op <= 0x01, op == 0x05, op == opEnd, op == 0x0f, op == 0x1a, op == 0x1b, op >= 0x45 && op <= 0xc4:
		return // Plain control, drop, select and arithmetic instructions have no operands.
	case op == opBlock, op == opIf:
		r.skipType()
	case op == 0x0c, op == 0x0d, op >= opLocalGet && op <= opGlobalGet, op >= 0x3f && op <= 0x42:
		r.readUnsigned() // a label, index or integer
	case op == 0x11: // call_indirect
		r.readUnsigned()
		r.readUnsigned()
	case op >= opI32Load && op <= 0x3e: // loads and stores
		if r.readUnsigned() >= memoryIndexFlag {
			r.setError(errors.New("a second memory is not supported"))
		}
		r.readUnsigned()
	case op == opBrTable:
		for range r.readCount() + 1 {
			r.readUnsigned()
		}
	case op == 0x43:
		r.readBytes(4)
	case op == 0x44:
		r.readBytes(8)
	default:
		r.setError(fmt.Errorf("instruction %#x is not supported", op))
	}
}
