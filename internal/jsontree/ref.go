package jsontree

import (
	"net/url"
	"strconv"
	"strings"
)

// maxRefHops terminates a cyclic chain of references.
const maxRefHops = 32

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// GetRoot returns the root value of v's document.
func (v Value) GetRoot() Value { return Value{doc: v.doc} }

// GetRef returns v's "$ref", or "" if v is not a reference.
func (v Value) GetRef() string {
	if ref := v.findMember("$ref"); ref.GetKind() == String {
		return ref.GetText()
	}
	return ""
}

// ResolveRef follows references within v's own document until it reaches a value
// that is not one. A dangling reference gives Missing.
func (v Value) ResolveRef() Value {
	for range maxRefHops {
		ref := v.GetRef()
		if ref == "" {
			return v
		}
		fragment, local := strings.CutPrefix(ref, "#")
		if !local {
			break
		}
		v = v.GetRoot().GetByPointer(fragment)
	}
	return Value{}
}

// GetByPointer follows a JSON Pointer (RFC 6901), which may be percent-encoded.
func (v Value) GetByPointer(pointer string) Value {
	if pointer == "" {
		return v
	}
	if pointer[0] != '/' {
		return Value{}
	}
	if decoded, err := url.PathUnescape(pointer); err == nil {
		pointer = decoded
	}
	for token := range strings.SplitSeq(pointer[1:], "/") {
		if strings.Contains(token, "~") {
			token = pointerEscapes.Replace(token)
		}
		if v.GetKind() == Array {
			v = v.findItem(token)
		} else {
			v = v.findMember(token)
		}
	}
	return v
}

func (v Value) findItem(token string) Value {
	i, err := strconv.Atoi(token)
	if err != nil || i < 0 {
		return Value{}
	}
	if i > indexThreshold {
		return v.findIndexedItem(i)
	}
	for item := range v.IterateItems() {
		if i == 0 {
			return item
		}
		i--
	}
	return Value{}
}

func (v Value) findIndexedItem(i int) Value {
	index, ok := v.doc.indexCache.Load(v.index)
	if !ok {
		var itemIndexes []uint32
		for item := range v.IterateItems() {
			itemIndexes = append(itemIndexes, item.index)
		}
		index, _ = v.doc.indexCache.LoadOrStore(v.index, itemIndexes)
	}
	if itemIndexes := index.([]uint32); i < len(itemIndexes) {
		return Value{v.doc, itemIndexes[i]}
	}
	return Value{}
}

// GetIndex identifies v within its document, and within any parse of the same text.
func (v Value) GetIndex() uint32 { return v.index }

// GetByIndex returns the value of v's document for which GetIndex returns index, or Missing.
func (v Value) GetByIndex(index uint32) Value {
	if v.doc == nil || int(index) >= len(v.doc.nodes) {
		return Value{}
	}
	return Value{v.doc, index}
}
