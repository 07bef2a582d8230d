package graphql

import (
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

const typeNameField = "__typename"

// defaultSelector writes the selection of a call that has no select option.
type defaultSelector struct {
	types *ast.Schema
	// selections caches getSelection by type name.
	selections map[string]string
}

func newDefaultSelector(types *ast.Schema) defaultSelector {
	return defaultSelector{types: types, selections: map[string]string{}}
}

// getSelection returns a type's scalar fields, and a connection's nodes and pageInfo. It is "" for a leaf type.
func (d defaultSelector) getSelection(typeName string) string {
	selection, isCached := d.selections[typeName]
	if definition := d.types.Types[typeName]; !isCached && !definition.IsLeafType() {
		scalars := d.listScalarSelections(definition)
		selection = joinSelections(append(scalars, d.listConnectionSelections(definition)...))
		d.selections[typeName] = selection
	}
	return selection
}

func (d defaultSelector) listConnectionSelections(connection *ast.Definition) []string {
	pageInfo := d.getCompositeFieldType(connection, "pageInfo")
	if pageInfo == nil {
		return nil
	}
	pageInfoSelection := formatNestedField("pageInfo", d.listScalarSelections(pageInfo))
	if node := d.getCompositeFieldType(connection, "nodes"); node != nil {
		return []string{formatNestedField("nodes", d.listScalarSelections(node)), pageInfoSelection}
	}
	edge := d.getCompositeFieldType(connection, "edges")
	if edge == nil {
		return []string{pageInfoSelection}
	}
	edgeSelections := d.listScalarSelections(edge)
	if node := d.getCompositeFieldType(edge, "node"); node != nil {
		edgeSelections = append(edgeSelections, formatNestedField("node", d.listScalarSelections(node)))
	}
	return []string{formatNestedField("edges", edgeSelections), pageInfoSelection}
}

// getCompositeFieldType returns nil unless parent has the field, which needs no argument and takes a selection.
func (d defaultSelector) getCompositeFieldType(parent *ast.Definition, fieldName string) *ast.Definition {
	field := parent.Fields.ForName(fieldName)
	if field == nil || isRootType(d.types, parent) || requiresArgument(field) || isDefaultField(d.types, field) {
		return nil
	}
	return d.types.Types[field.Type.Name()]
}

func (d defaultSelector) listScalarSelections(definition *ast.Definition) (selections []string) {
	if definition.IsAbstractType() {
		selections = append(selections, typeNameField)
	}
	for _, field := range d.listDefaultFields(definition) {
		selections = append(selections, field.Name)
	}
	// Fields of one name must have one type across a union's members, so the others get an alias.
	typesByName := map[string]string{}
	for _, memberName := range definition.Types {
		var names []string
		for _, field := range d.listDefaultFields(d.types.Types[memberName]) {
			if firstType, exists := typesByName[field.Name]; exists && firstType != field.Type.String() {
				names = append(names, memberName+"_"+field.Name+": "+field.Name)
			} else {
				typesByName[field.Name], names = field.Type.String(), append(names, field.Name)
			}
		}
		if len(names) > 0 {
			selections = append(selections, formatNestedField("... on "+memberName, names))
		}
	}
	return selections
}

func (d defaultSelector) listDefaultFields(definition *ast.Definition) (fields ast.FieldList) {
	for _, field := range definition.Fields {
		if isDefaultField(d.types, field) && !isRootType(d.types, definition) {
			fields = append(fields, field)
		}
	}
	return fields
}

func isDefaultField(types *ast.Schema, field *ast.FieldDefinition) bool {
	return types.Types[field.Type.Name()].IsLeafType() && !requiresArgument(field)
}

func requiresArgument(field *ast.FieldDefinition) bool {
	return slices.ContainsFunc(field.Arguments, func(argument *ast.ArgumentDefinition) bool {
		return argument.Type.NonNull && argument.DefaultValue == nil
	})
}

func formatNestedField(name string, selections []string) string {
	return name + " { " + joinSelections(selections) + " }"
}

// joinSelections falls back to __typename, since a selection set cannot be empty.
func joinSelections(selections []string) string {
	if len(selections) == 0 {
		return typeNameField
	}
	return strings.Join(selections, " ")
}
