// Package jsontree reads JSON in place: the text, plus a flat index of its tokens.
//
// Key order and the digits of numbers are kept, and the garbage collector has
// nothing to trace. Specs, arguments and responses all use it.
package jsontree

import (
	"encoding/json/jsontext"
	"iter"
	"strings"
	"sync"
)

// Kind is a JSON type, or Missing.
type Kind uint8

// The kinds.
const (
	Missing Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"nothing", "null", "boolean", "number", "string", "array", "object"}[k]
}

// node is one token; size counts the nodes of its subtree, itself included.
type node struct{ start, end, size uint32 }

type document struct {
	text  string
	nodes []node
	// indexCache maps the node index of a large object to its map[string]uint32, and that of a large array to its
	// []uint32. Entries are built on first use.
	indexCache sync.Map
}

// Value refers to one node of an immutable document. It is comparable, and safe for concurrent use. The zero Value is
// Missing, and every method accepts it, so lookups chain without checks.
type Value struct {
	doc   *document
	index uint32
}

// GetKind returns v's JSON type.
func (v Value) GetKind() Kind {
	if v.doc == nil {
		return Missing
	}
	switch v.doc.text[v.doc.nodes[v.index].start] {
	case '{':
		return Object
	case '[':
		return Array
	case '"':
		return String
	case 't', 'f':
		return Bool
	case 'n':
		return Null
	}
	return Number
}

// IsPresent reports whether v is anything but Missing.
func (v Value) IsPresent() bool { return v.doc != nil }

// GetRaw returns v's JSON text as it was written, without copying it.
func (v Value) GetRaw() string {
	if v.doc == nil {
		return ""
	}
	n := v.doc.nodes[v.index]
	return v.doc.text[n.start:n.end]
}

// GetText returns a string's contents, a number's or boolean's literal, or else "".
func (v Value) GetText() string {
	switch raw := v.GetRaw(); v.GetKind() {
	case String:
		if strings.IndexByte(raw, '\\') < 0 {
			return raw[1 : len(raw)-1]
		}
		// The only possible error is a lone surrogate, which becomes U+FFFD.
		text, _ := jsontext.AppendUnquote(nil, raw)
		return string(text)
	case Number, Bool:
		return raw
	default:
		return ""
	}
}

// HasLoneSurrogate reports whether a string or key within v has an unpaired surrogate escape, which GetText replaces.
func (v Value) HasLoneSurrogate() bool {
	raw := v.GetRaw()
	hasEscape := strings.Contains(raw, `\ud`) || strings.Contains(raw, `\uD`)
	return hasEscape && !jsontext.Value(raw).IsValid(jsontext.AllowDuplicateNames(true))
}

// IsTrue reports whether v is true, or "true" as some specs write it.
func (v Value) IsTrue() bool { return v.GetText() == "true" }

// CountElements counts an array's items or an object's members, by walking them.
func (v Value) CountElements() int {
	if v.doc == nil {
		return 0
	}
	count := 0
	for index, end := v.index+1, v.getEndIndex(); index < end; index += v.doc.nodes[index].size {
		count++
	}
	if v.GetKind() == Object {
		return count / 2
	}
	return count
}

// IterateItems walks an array.
func (v Value) IterateItems() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.GetKind() != Array {
			return
		}
		for index, end := v.index+1, v.getEndIndex(); index < end && yield(Value{v.doc, index}); {
			index += v.doc.nodes[index].size
		}
	}
}

// IteratePairs walks an object in the document's order, with each key as a Value.
func (v Value) IteratePairs() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		if v.GetKind() != Object {
			return
		}
		index, end := v.index+1, v.getEndIndex()
		for index < end && yield(Value{v.doc, index}, Value{v.doc, index + 1}) {
			index += 1 + v.doc.nodes[index+1].size
		}
	}
}

// IterateMembers walks an object in the document's order.
func (v Value) IterateMembers() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for key, member := range v.IteratePairs() {
			if !yield(key.GetText(), member) {
				return
			}
		}
	}
}

// indexThreshold is the member or item count above which lookups use indexCache.
const indexThreshold = 48

// GetMember follows keys through nested objects. The last of duplicate keys takes precedence.
func (v Value) GetMember(keys ...string) Value {
	for _, key := range keys {
		v = v.findMember(key)
	}
	return v
}

func (v Value) findMember(key string) Value {
	var found Value
	memberCount := 0
	for name, member := range v.IterateMembers() {
		if memberCount++; memberCount > indexThreshold {
			return v.findIndexedMember(key)
		}
		if name == key {
			found = member
		}
	}
	return found
}

func (v Value) findIndexedMember(key string) Value {
	index, ok := v.doc.indexCache.Load(v.index)
	if !ok {
		members := map[string]uint32{}
		for name, member := range v.IterateMembers() {
			members[name] = member.index
		}
		index, _ = v.doc.indexCache.LoadOrStore(v.index, members)
	}
	if memberIndex, ok := index.(map[string]uint32)[key]; ok {
		return Value{v.doc, memberIndex}
	}
	return Value{}
}

// MarshalJSON writes v as it was read, and Missing as null.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.doc == nil {
		return []byte("null"), nil
	}
	return []byte(v.GetRaw()), nil
}

// UnmarshalJSON makes v the root of a copy of text.
func (v *Value) UnmarshalJSON(text []byte) (err error) {
	*v, err = ParseJSON(append([]byte(nil), text...))
	return err
}

func (v Value) getEndIndex() uint32 { return v.index + v.doc.nodes[v.index].size }

// AppendString appends text as a JSON string; invalid UTF-8 becomes U+FFFD.
func AppendString(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}
