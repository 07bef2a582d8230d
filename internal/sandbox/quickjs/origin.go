package quickjs

import (
	"strconv"

	"harbor/internal/jsontree"
	"harbor/internal/sandbox/wasm"
)

// receivedFlag marks the objects and arrays that were built from JSON. The engine sets this bit only on calls.
const receivedFlag = wasm.CalledFlag

// recordNumber adds text, which was built as number, to the run's table.
func (m *machine) recordNumber(origin memberOrigin, text string, number value) {
	switch {
	case number.isFloat():
		m.literals.recordLiteral(origin, text, number.getFloat())
	case number.isRefCounted():
		rounded, _ := strconv.ParseFloat(text, 64)
		m.literals.recordInteger(text, rounded)
	}
}

// memberOrigin is the location of a value in the JSON that is being built.
type memberOrigin struct {
	// holder is nil for the root.
	holder *holderState
	// key is the nearest property name.
	key jsontree.Value
	// index is -1 in an object.
	index int
}

// holderState describes the literals of an object or array that is being built.
type holderState struct {
	// id is 0 until one of its literals has a slot.
	id uint32
	// isIncomplete is set if one of its literals exceeded the capacity of the table.
	isIncomplete bool
}

// markReceived ties object to its slots. An address is reused once its object is freed, but the flag is not.
func (m *machine) markReceived(object value, holder *holderState) value {
	if holder.isIncomplete {
		return object
	}
	address := object.getAddress()
	m.writeUint32(address+objectFlags, m.readUint32(address+objectFlags)|receivedFlag)
	if holder.id == 0 {
		delete(m.literals.holderIDs, address)
	} else {
		m.literals.holderIDs[address] = holder.id
	}
	return object
}

// isReceived reports whether the object at address was built from JSON, and not by the script.
func (m *machine) isReceived(address uint32) bool {
	return address != 0 && m.readUint32(address+objectFlags)&receivedFlag != 0
}
