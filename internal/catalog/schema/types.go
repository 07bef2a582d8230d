package schema

import (
	"strings"

	"harbor/internal/jsontree"
)

// Types is a set of JSON Schema types. The empty set allows any value.
type Types uint8

// The types. Number does not include Integer: a schema of type "number" has only Number.
const (
	String Types = 1 << iota
	Integer
	Number
	Boolean
	Array
	Object
	Null
)

const numeric = Integer | Number

var typeNames = [...]string{"string", "integer", "number", "boolean", "array", "object", "null"}

// HasType reports whether t includes any of other.
func (t Types) HasType(other Types) bool { return t&other != 0 }

func (t Types) String() string {
	var names []string
	for i, name := range typeNames {
		if t.HasType(1 << i) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// intersectTypes intersects two sets. Sets that contradict each other are joined instead,
// since the spec cannot have meant that nothing is valid.
func (t Types) intersectTypes(other Types) Types {
	both := t & other
	if t.HasType(numeric) && other.HasType(numeric) && !both.HasType(numeric) {
		both |= Integer
	}
	if both&^Null == 0 {
		return t | other
	}
	return both | (t|other)&Null
}

// parseDeclaredTypes reads "type", which is a name or a list of names.
func parseDeclaredTypes(v jsontree.Value) Types {
	var t Types
	for item := range v.IterateItems() {
		if item.GetKind() == jsontree.Null { // YAML's unquoted null
			t |= Null
		}
		t |= parseDeclaredTypes(item)
	}
	for i, name := range typeNames {
		if strings.EqualFold(v.GetText(), name) {
			t |= 1 << i
		}
	}
	return t
}

// getValueType returns the one type that describes v best.
func getValueType(v jsontree.Value) Types {
	if v.GetKind() == jsontree.Number && isInteger(v.GetRaw()) {
		return Integer
	}
	return typeByKind[v.GetKind()]
}

var typeByKind = [...]Types{
	jsontree.Null: Null, jsontree.Bool: Boolean, jsontree.Number: Number,
	jsontree.String: String, jsontree.Array: Array, jsontree.Object: Object,
}

func isInteger(number string) bool {
	if !strings.ContainsAny(number, ".eE") {
		return true
	}
	return jsontree.ParseDecimal(number).IsInteger()
}
