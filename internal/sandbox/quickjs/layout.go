package quickjs

import "math"

// This file holds every assumption about the engine's memory layout: QuickJS-NG 0.15.1 on wasm32,
// with wasi-libc's dlmalloc. Direct heap access makes large values cheap. A wrong offset can corrupt
// only the guest's memory, and the tests compare every kind of value with the engine's own JSON.

// value is a NaN-boxed JSValue: a tag in the upper half, or a shifted float.
type value uint64

const (
	tagBigInt  value = (1<<32 - 9) << 32
	tagString  value = (1<<32 - 7) << 32
	tagRope    value = (1<<32 - 6) << 32
	tagInteger value = 0
	tagObject  value = (1<<32 - 1) << 32
	tagBool    value = 1 << 32
	null       value = 2 << 32
	undefined  value = 3 << 32
	exception  value = 6 << 32

	// All tags from tagFloat up to tagBigInt are floats.
	tagFloat   value = 8 << 32
	floatShift       = (0x7ff80000 + 10) << 32
)

func newInteger(n int32) value { return value(uint32(n)) }

func newBool(b bool) value {
	if b {
		return tagBool | 1
	}
	return tagBool
}

func newFloat(f float64) value { return value(math.Float64bits(f) - floatShift) }

func (v value) isFloat() bool { return v >= tagFloat && v < tagBigInt }

func (v value) getFloat() float64 { return math.Float64frombits(uint64(v) + floatShift) }

func (v value) getAddress() uint32 { return uint32(v) }

// isRefCounted reports whether v points to something that starts with a reference count.
func (v value) isRefCounted() bool { return v >= tagBigInt }

// Offsets and sizes in JSRuntime, JSContext, JSObject, JSShape, JSString and JSBigInt.
const (
	runtimeMallocCount = 20
	runtimeMallocSize  = 24
	runtimeAtoms       = 60
	mallocOverhead     = 8

	contextRandomState = 288

	// Objects, shapes and the context are on the collector's circular list.
	linkPrevious = 8
	linkNext     = 12

	objectFlags = 4
	objectShape = 16
	objectProps = 20
	arraySize   = 32
	arrayValues = 36
	arrayCount  = 40
	objectSize  = 48

	plainObjectFlags = 1<<16 | 0x01<<8 // class Object; extensible
	fastArrayFlags   = 2<<16 | 0x0d<<8 // class Array; extensible, exotic, fast

	kindFlags = 0xffff<<16 | 0x0c<<8 // class; exotic, fast

	shapePropSize  = 28
	shapePropCount = 32
	shapePrototype = 44
	// Each of a shape's properties is a word that ends in its flags, then its atom.
	shapeProps     = 48
	propFlagsShift = 26
	integerAtom    = 1 << 31

	propEnumerable        = 4
	propKindAndEnumerable = propEnumerable | 3<<4

	propPlain = 7        // configurable, writable, enumerable
	propLazy  = 7 | 3<<4 // the same, filled on first use
	// lazyKind, in the low bits of a lazy property's context, selects the host's hook.
	lazyKind = 1

	stringLength = 4
	stringWide   = 1 << 31
	stringKinds  = 8
	stringChars  = 20

	bigIntLength = 4
	bigIntLimbs  = 8
)

func (m *machine) isFlatString(text uint32) bool { return m.readUint32(text+stringKinds)>>28&3 == 0 }

// isStringAtom reports whether the property name is a flat string, and not a symbol.
func (m *machine) isStringAtom(name uint32) bool { return m.readUint32(name+stringKinds)>>28 == 1<<2 }

// A dlmalloc chunk has its size and two flags in the word before it.
const (
	chunkHeader   = 4
	chunkAlign    = 16
	previousInUse = 1
	inUse         = 2
)
