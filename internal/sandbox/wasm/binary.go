package wasm

import (
	"encoding/binary"
	"errors"
)

// Section ids.
const (
	sectionCustom   = 0
	sectionType     = 1
	sectionImport   = 2
	sectionFunction = 3
	sectionTable    = 4
	sectionMemory   = 5
	sectionGlobal   = 6
	sectionExport   = 7
	sectionElement  = 9
	sectionCode     = 10
	sectionData     = 11
)

// Value types.
const (
	I32 = 0x7f
	I64 = 0x7e
)

const header = "\x00asm\x01\x00\x00\x00"

var errTruncated = errors.New("the module is truncated")

// reader walks the binary format. After its first error it reads as empty.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) hasMore() bool { return len(r.rest) > 0 }

func (r *reader) setError(err error) {
	if r.err == nil {
		r.err = err
	}
	r.rest = nil
}

func (r *reader) readBytes(n uint32) []byte {
	if uint64(n) > uint64(len(r.rest)) {
		r.setError(errTruncated)
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) readByte() byte {
	if b := r.readBytes(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

// readUnsigned reads a LEB128 number. It also skips a signed one.
func (r *reader) readUnsigned() uint32 {
	var value uint32
	for shift := 0; ; shift += 7 {
		b := r.readByte()
		value |= uint32(b&0x7f) << shift
		if b < 0x80 {
			return value
		}
	}
}

// readCount reads a vector's length, which cannot be more than the bytes left.
func (r *reader) readCount() uint32 {
	n := r.readUnsigned()
	if uint64(n) > uint64(len(r.rest)) {
		r.setError(errTruncated)
		return 0
	}
	return n
}

func (r *reader) readSizedBytes() []byte { return r.readBytes(r.readUnsigned()) }

// code builds instructions and sections.
type code []byte

func (c code) appendOps(bytes ...byte) code { return append(c, bytes...) }

func (c code) appendUnsigned(n uint32) code { return binary.AppendUvarint(c, uint64(n)) }

func (c code) appendSized(bytes []byte) code {
	return append(c.appendUnsigned(uint32(len(bytes))), bytes...)
}

func (c code) appendIndexed(op byte, index uint32) code { return c.appendOps(op).appendUnsigned(index) }

func (c code) pushConstant(n int32) code { return c.appendOps(opI32Const).appendSigned(int64(n)) }

// appendSigned appends n as a signed LEB128 number.
func (c code) appendSigned(n int64) code {
	for ; n < -0x40 || n >= 0x40; n >>= 7 {
		c = c.appendOps(byte(n) | 0x80)
	}
	return c.appendOps(byte(n) & 0x7f)
}
