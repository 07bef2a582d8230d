package results

import (
	"bytes"
	"fmt"
	"strings"

	"harbor/internal/jsontree"
	"harbor/internal/textutil"
)

const (
	maxShapeDepth = 3
	maxShapeBytes = 240
)

// DescribeShape summarizes v in a short line, so that a script can be written against it.
func (v Value) DescribeShape() string {
	if v.Format != JSON {
		lineCount := bytes.Count(bytes.TrimSuffix(v.Data, []byte("\n")), []byte("\n")) + 1
		return fmt.Sprintf("a string with a line count of %d", lineCount)
	}
	tree, err := jsontree.ParseJSON(v.Data)
	if err != nil {
		return "deeply nested JSON"
	}
	return "shaped " + textutil.TruncateLine(formatShape(tree, maxShapeDepth), maxShapeBytes)
}

// formatShape describes an array by its length and its first item.
func formatShape(value jsontree.Value, depth int) string {
	switch kind := value.GetKind(); {
	case kind == jsontree.Array:
		for first := range value.IterateItems() {
			if depth > 0 {
				return fmt.Sprintf("Array(%d) of %s", value.CountElements(), formatShape(first, depth-1))
			}
			break
		}
		return fmt.Sprintf("Array(%d)", value.CountElements())
	case kind == jsontree.Object && depth > 0:
		var members []string
		size := 0
		for key, member := range value.IterateMembers() {
			members = append(members, key+": "+formatShape(member, depth-1))
			if size += len(members[len(members)-1]); size > maxShapeBytes {
				break
			}
		}
		return "{" + strings.Join(members, ", ") + "}"
	default:
		return kind.String()
	}
}
