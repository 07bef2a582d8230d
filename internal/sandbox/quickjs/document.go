package quickjs

import (
	"strconv"

	"harbor/internal/jsontree"
)

// Shorter strings cost less to build than to defer.
const minLazyStringBytes = 120

// documentState holds the parts of Job.Document that a run has built.
//
// Members that are objects, arrays or long strings use the engine's own lazy
// properties, which are indistinguishable from data properties.
type documentState struct {
	// deferred holds the JSON value of each lazy property.
	deferred []jsontree.Value
	// builtValues gives every path to one JSON object the same JavaScript object, which preserves cycles.
	builtValues map[jsontree.Value]value
	// references holds the $ref by which an object was reached.
	references map[value]string
}

func (m *machine) handleLazyProperty(stack []uint64) {
	stack[0] = uint64(m.buildLazyValue(m.deferred[uint32(stack[0])]))
}

// buildLazyValue builds one level of v.
func (m *machine) buildLazyValue(v jsontree.Value) value {
	if v.GetKind() != jsontree.Object && v.GetKind() != jsontree.Array {
		return m.buildValue(v)
	}
	if m.builtValues == nil {
		m.builtValues, m.references = map[jsontree.Value]value{}, map[value]string{}
	}
	if built, ok := m.builtValues[v]; ok {
		return m.retainValue(built)
	}
	// Only arrays are built eagerly, so only an array that refers to itself can see this placeholder.
	m.builtValues[v] = null
	var built value
	if v.GetKind() == jsontree.Array {
		built = m.buildArray(v, m.buildLazyValue)
	} else {
		built = m.buildLazyObject(v)
	}
	m.builtValues[v] = m.retainValue(built)
	return built
}

// buildLazyObject follows a reference. Keys beside "$ref" override the target's.
func (m *machine) buildLazyObject(v jsontree.Value) value {
	ref := v.GetMember("$ref")
	target := m.resolveReference(ref)
	var built value
	switch {
	case !target.IsPresent():
		return m.buildLazyMembers(v, jsontree.Value{})
	case target.GetKind() != jsontree.Object || v.CountElements() == 1:
		built = m.buildLazyValue(target)
	default:
		built = m.buildLazyMembers(target, v)
	}
	if ref.GetKind() == jsontree.String && built.isRefCounted() {
		m.references[built] = ref.GetText()
	}
	return built
}

func (m *machine) resolveReference(ref jsontree.Value) jsontree.Value {
	base := m.job.Document.Base
	switch {
	case ref.GetKind() == jsontree.Number && ref.GetRoot() == m.job.Document.Top:
		index, _ := strconv.ParseUint(ref.GetRaw(), 10, 32)
		return base.GetByIndex(uint32(index))
	case ref.GetKind() == jsontree.String && len(ref.GetText()) > 0 && ref.GetText()[0] == '#':
		return ref.GetRoot().GetByPointer(ref.GetText()[1:]).ResolveRef()
	default:
		return jsontree.Value{}
	}
}

func (m *machine) buildLazyMembers(v, overrides jsontree.Value) value {
	base := len(m.members)
	for key, child := range v.IteratePairs() {
		m.pushMember(key, child)
	}
	for key, child := range overrides.IteratePairs() {
		if key.GetRaw() != `"$ref"` {
			m.pushMember(key, child)
		}
	}
	return m.popObject(base)
}

func (m *machine) pushMember(key, child jsontree.Value) {
	current := member{key: key.GetRaw()}
	isComposite := child.GetKind() == jsontree.Object || child.GetKind() == jsontree.Array
	if isComposite || len(child.GetRaw()) > minLazyStringBytes {
		// A lazy property holds a reference to its context, and the handle.
		m.addUint32(m.context, 1)
		current.isLazy, current.value = true, value(len(m.deferred))<<32|value(m.context|lazyKind)
		m.deferred = append(m.deferred, child)
		m.chargeSteps(stepsPerValue)
	} else {
		current.value = m.buildMember(memberOrigin{key: key}, child)
	}
	m.members = append(m.members, current)
}
