package quickjs

import (
	"slices"
	"strings"
)

// Objects with more keys are usually maps, whose shape does not repeat.
const (
	maxCachedShapeKeys = 160
	maxCachedShapes    = 1024
)

// member is a property of an object that is being built.
type member struct {
	// key is a JSON string, quotes included.
	key   string
	value value
	// isLazy marks a value that is only a handle for handleLazyProperty.
	isLazy bool
}

// shape is the engine's layout for objects with these members' keys.
type shape struct {
	members            []member
	address, slotCount uint32
}

// popObject builds an object from m.members[base:], and removes them from the stack.
func (m *machine) popObject(base int) value {
	members := m.members[base:]
	m.members = m.members[:base]

	hash := hashKeys(members)
	cached := m.shapes[hash]
	isSameKey := func(a, b member) bool { return a.key == b.key && a.isLazy == b.isLazy }
	if cached != nil && slices.EqualFunc(cached.members, members, isSameKey) {
		object, props := m.newObject(plainObjectFlags, cached.address, cached.slotCount)
		for i := range members {
			m.writeUint64(props+8*uint32(i), uint64(members[i].value))
		}
		return tagObject | value(object)
	}

	object, hasUniqueKeys := m.defineObject(members)
	if hasUniqueKeys && cached == nil && len(members) <= maxCachedShapeKeys && len(m.shapes) < maxCachedShapes {
		m.cacheShape(hash, members, m.readUint32(object.getAddress()+objectShape))
	}
	return object
}

// hashKeys samples each key, which distinguishes most shapes; popObject compares the full keys.
func hashKeys(members []member) uint64 {
	var hash uint64
	for i := range members {
		key := members[i].key
		sample := uint64(len(key))<<25 | uint64(key[1])<<17 | uint64(key[len(key)/2])<<9 | uint64(key[len(key)-2])<<1
		if members[i].isLazy {
			sample++
		}
		hash = (hash ^ sample) * 0x100000001b3
	}
	return hash
}

func (m *machine) cacheShape(hash uint64, members []member, address uint32) {
	if m.shapes == nil {
		m.shapes = map[uint64]*shape{}
	}
	members = slices.Clone(members)
	for i := range members {
		members[i].key = strings.Clone(members[i].key) // a substring would retain the whole response
	}
	// The engine changes a shape in place only when nothing else refers to it.
	m.addUint32(address, 1)
	m.shapes[hash] = &shape{members, address, m.readUint32(address + shapePropSize)}
}

// defineObject has the engine add each property, and reports whether no key was repeated.
func (m *machine) defineObject(members []member) (object value, hasUniqueKeys bool) {
	type property struct {
		atom uint64
		member
	}
	properties := make([]property, 0, len(members))
	position := make(map[uint64]int, len(members))
	for _, current := range members {
		atom := m.internKey(current.key)
		if index, isRepeated := position[atom]; isRepeated {
			m.callWithContext(jsFreeAtom, atom)
			m.releaseMember(properties[index].member)
			properties[index].member = current
			continue
		}
		position[atom] = len(properties)
		properties = append(properties, property{atom, current})
	}
	object = m.requireValue(m.callWithContext(jsNewObject))
	for _, p := range properties {
		flags := uint64(propPlain)
		if p.isLazy {
			flags = propLazy
		}
		slot := m.callWithContext(cAddProperty, uint64(object.getAddress()), p.atom, flags)
		m.writeUint64(uint32(slot), uint64(p.value))
		m.callWithContext(jsFreeAtom, p.atom)
	}
	return object, len(properties) == len(members)
}

func (m *machine) releaseMember(current member) {
	if !current.isLazy {
		m.releaseValue(current.value)
	}
}

// internKey returns the atom of a JSON key. It builds a string first, to reuse its decoding of escapes.
func (m *machine) internKey(key string) uint64 {
	name := m.buildString(key[1:len(key)-1], true)
	atom := uint64(uint32(m.callWithContext(jsValueToAtom, uint64(name))))
	m.releaseValue(name)
	return atom
}
