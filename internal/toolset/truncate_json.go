package toolset

import (
	"fmt"
	"math"
	"sort"
	"strings"

	"harbor/internal/jsontree"
	"harbor/internal/textutil"
)

const (
	// minStringBytes keeps ids, URLs and the resume text whole.
	minStringBytes = 320
	// minMemberCount keeps every member of the gateway's own objects.
	minMemberCount = 16
	maxOmissions   = 3
)

// truncateJSON returns valid JSON of at most limit bytes, with a description of what it omits. It shortens long
// strings first, and then drops the last items of long arrays and objects. An object gains `"truncated":true`.
func truncateJSON(text string, limit int) (_ string, omissions []string) {
	if len(text) <= limit {
		return text, nil
	}
	root, err := jsontree.ParseJSON([]byte(text))
	if err != nil { // It nests deeper than the parser allows.
		return `{"truncated":true}`, []string{"it is nested too deeply"}
	}
	limit -= len(`,"truncated":true`)
	encode := func(maxStringBytes, maxItemCount int) *jsonTruncator {
		t := &jsonTruncator{limit: limit, maxStringBytes: maxStringBytes, maxItemCount: maxItemCount}
		t.writeValue(root, "the result")
		return t
	}
	stringBytes, itemCount := minStringBytes, math.MaxInt
	if encode(stringBytes, itemCount).isOverLimit() {
		itemCount = sort.Search(limit, func(n int) bool { return encode(stringBytes, n+1).isOverLimit() })
	} else {
		stringBytes += sort.Search(limit,
			func(n int) bool { return encode(minStringBytes+n+1, itemCount).isOverLimit() })
	}
	limit = math.MaxInt // The smallest form is written whole even if it does not fit.
	t := encode(stringBytes, itemCount)
	if root.GetKind() == jsontree.Object && t.omissions != nil {
		return appendMember(string(t.output), "truncated", "true"), t.omissions
	}
	return string(t.output), t.omissions
}

// jsonTruncator writes a value with bounded strings and containers. It stops early once output is over limit.
type jsonTruncator struct {
	limit, maxStringBytes, maxItemCount int

	output    []byte
	omissions []string
}

func (t *jsonTruncator) isOverLimit() bool { return len(t.output) > t.limit }

func (t *jsonTruncator) writeValue(value jsontree.Value, name string) {
	switch kind := value.GetKind(); {
	case kind == jsontree.Array:
		t.writeArray(value, name)
	case kind == jsontree.Object:
		t.writeObject(value, name)
	case kind == jsontree.String && len(value.GetRaw()) > t.maxStringBytes:
		t.writeTruncatedString(value.GetRaw())
		if t.omissions == nil {
			t.omissions = []string{"long strings are cut"}
		}
	default:
		t.output = append(t.output, value.GetRaw()...)
	}
}

// writeTruncatedString cuts an encoded string between characters and escape sequences.
func (t *jsonTruncator) writeTruncatedString(encoded string) {
	const suffix = truncationMarker + `"`
	end := 0
	for {
		width := 1
		if strings.HasPrefix(encoded[end:], `\u`) {
			width = len(`\u0000`)
		} else if encoded[end] == '\\' {
			width = len(`\n`)
		}
		if end+width > t.maxStringBytes-len(suffix) {
			break
		}
		end += width
	}
	t.output = append(append(t.output, textutil.GetPrefix(encoded, end)...), suffix...)
}

func (t *jsonTruncator) writeArray(array jsontree.Value, name string) {
	t.output = append(t.output, '[')
	count := 0
	for item := range array.IterateItems() {
		if !t.beginItem(array, name, count, t.maxItemCount) {
			break
		}
		t.writeValue(item, name)
		count++
	}
	t.output = append(t.output, ']')
}

func (t *jsonTruncator) writeObject(object jsontree.Value, name string) {
	t.output = append(t.output, '{')
	count := 0
	for key, member := range object.IterateMembers() {
		if !t.beginItem(object, name, count, max(t.maxItemCount, minMemberCount)) {
			break
		}
		t.output = append(jsontree.AppendString(t.output, key), ':')
		t.writeValue(member, key)
		count++
	}
	t.output = append(t.output, '}')
}

// beginItem reports whether the container's item at index is written, and if so writes its separator.
func (t *jsonTruncator) beginItem(container jsontree.Value, name string, index, maxCount int) bool {
	if index == maxCount && len(t.omissions) < maxOmissions {
		omission := fmt.Sprintf("%s has the first %d of %d items", textutil.TruncateLine(name, 24), index,
			container.CountElements())
		t.omissions = append(t.omissions, omission)
	}
	if index == maxCount || t.isOverLimit() {
		return false
	}
	if index > 0 {
		t.output = append(t.output, ',')
	}
	return true
}
