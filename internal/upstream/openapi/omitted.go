package openapi

import (
	"strconv"

	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

// This file rejects a write that has a value whose only encoding is its omission. Without a filter or a
// precondition, a write affects more than the script intended.

// rejectOmittedValue records a problem, and returns true, if st would omit v or a part of it from a write.
func (b *builder) rejectOmittedValue(name string, st style, v jsontree.Value) bool {
	if !b.endpoint.op.Write {
		return false
	}
	suffix, omitted := st.findOmittedValue(v, 0)
	if !omitted.IsPresent() {
		return false
	}
	description := "null"
	if omitted.GetKind() != jsontree.Null {
		description = "an empty " + omitted.GetKind().String()
	}
	b.problems.AddProblem("%s is %s, which cannot be encoded, so the write would be sent without it: "+
		"skip the call, pass another value, or omit it explicitly", schema.TruncateQuote(name+suffix), description)
	return true
}

// findOmittedValue returns the first value in v that st does not encode, and its path below v.
func (st style) findOmittedValue(v jsontree.Value, depth int) (path string, omitted jsontree.Value) {
	switch {
	case v.GetKind() == jsontree.Null:
		return "", v
	case !isComposite(v), st.isJSON, depth == maxBracketDepth, depth > 0 && st.embedsJSON():
		return "", jsontree.Value{}
	case v.CountElements() == 0 &&
		(!st.encodesEmpty || depth == 0 && v.GetKind() == jsontree.Object && st.spreadsProperties()):
		return "", v
	}
	for key, member := range v.IterateMembers() {
		if path, omitted = st.findOmittedValue(member, depth+1); omitted.IsPresent() {
			return "." + key + path, omitted
		}
	}
	index := 0
	for item := range v.IterateItems() {
		if path, omitted = st.findOmittedValue(item, depth+1); omitted.IsPresent() {
			return "[" + strconv.Itoa(index) + "]" + path, omitted
		}
		index++
	}
	return "", jsontree.Value{}
}

// embedsJSON reports whether st writes nested arrays and objects as JSON, which omits nothing.
func (st style) embedsJSON() bool {
	return st.joinsItems() || st.name == "simple" || st.name == "label" || st.name == "matrix"
}
