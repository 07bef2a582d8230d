package openapi

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/jsontree"
	"harbor/internal/upstream"
)

// pathItemMethods are the keys of a Path Item Object that hold an operation.
var pathItemMethods = []string{"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"}

// BuildSpecOutline writes the top levels of the spec, down to each operation and its name.
// Everything deeper is a reference into the shared c.Document.
func (Kind) BuildSpecOutline(c *catalog.Service, operations iter.Seq[*catalog.Operation]) jsontree.Value {
	var paths []string
	byPath := map[string][]*catalog.Operation{}
	for operation := range operations {
		if byPath[operation.Path] == nil {
			paths = append(paths, operation.Path)
		}
		byPath[operation.Path] = append(byPath[operation.Path], operation)
	}
	var pathItems, root jsontree.ObjectBuilder
	for _, path := range paths {
		pathItems.AddMember(path, formatPathItem(c, path, byPath[path]))
	}
	for key, value := range c.Document.IterateMembers() {
		if key == "paths" {
			root.AddMember(key, pathItems.String())
		} else {
			root.AddMember(key, formatNodeReference(value))
		}
	}
	return jsontree.MustParse(root.String())
}

func formatPathItem(c *catalog.Service, path string, operations []*catalog.Operation) string {
	var item, additional jsontree.ObjectBuilder
	for key, value := range c.Document.GetMember("paths", path).ResolveRef().IterateMembers() {
		if key != "additionalOperations" && !slices.Contains(pathItemMethods, strings.ToLower(key)) {
			item.AddMember(key, formatNodeReference(value))
		}
	}
	for _, operation := range operations {
		name := upstream.FormatSpecName(c, operation)
		reference := fmt.Sprintf(`{"$ref":%d,"x-harbor-name":%s}`, operation.Node.GetIndex(), name)
		if method := strings.ToLower(operation.Method); slices.Contains(pathItemMethods, method) {
			item.AddMember(method, reference)
		} else {
			additional.AddMember(operation.Method, reference)
		}
	}
	if additional != nil {
		item.AddMember("additionalOperations", additional.String())
	}
	return item.String()
}

func formatNodeReference(node jsontree.Value) string {
	return fmt.Sprintf(`{"$ref":%d}`, node.GetIndex())
}
