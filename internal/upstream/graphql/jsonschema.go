package graphql

import (
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"harbor/internal/jsontree"
)

// builtInScalars maps GraphQL's scalars to JSON Schema types.
var builtInScalars = map[string]string{
	"Int": `"integer"`, "Float": `"number"`, "String": `"string"`, "ID": `"string"`, "Boolean": `"boolean"`,
}

// schemaConverter writes GraphQL types as JSON Schema, from which argument checks, signatures and search are derived.
type schemaConverter struct{ types *ast.Schema }

func (c schemaConverter) convertRootField(field *ast.FieldDefinition) string {
	var node jsontree.ObjectBuilder
	addAnnotations(&node, field.Description, field.Directives)
	node.AddMember("arguments", c.convertInputObject(listArgumentsAsFields(field)).String())
	node.AddMember("result", convertType(field.Type, !field.Type.NonNull).String())
	return node.String()
}

// listArgumentsAsFields returns the arguments of field as the fields of an input object.
func listArgumentsAsFields(field *ast.FieldDefinition) ast.FieldList {
	fields := make(ast.FieldList, len(field.Arguments))
	for i, argument := range field.Arguments {
		fields[i] = &ast.FieldDefinition{
			Name: argument.Name, Description: argument.Description, Type: argument.Type,
			DefaultValue: argument.DefaultValue, Directives: argument.Directives,
		}
	}
	return fields
}

func (c schemaConverter) convertDefinition(definition *ast.Definition) string {
	var node jsontree.ObjectBuilder
	switch {
	case isRootType(c.types, definition):
		// Its fields are operations, which a policy may hide.
		return `{"type":"object"}`
	case definition.Kind == ast.InputObject:
		node = c.convertInputObject(definition.Fields)
		if isOneOf(definition) {
			node.AddMember("minProperties", "1")
			node.AddMember("maxProperties", "1")
		}
	case definition.Kind == ast.Enum:
		var names []string
		for _, value := range definition.EnumValues {
			names = append(names, quoteJSON(value.Name))
		}
		node.AddMember("type", `"string"`)
		node.AddMember("enum", formatArray(names))
	case definition.Kind == ast.Union:
		var members []string
		for _, name := range definition.Types {
			members = append(members, formatReference(name))
		}
		node.AddMember("anyOf", formatArray(members))
	case definition.IsCompositeType():
		node = c.convertOutputObject(definition.Fields)
	}
	addAnnotations(&node, definition.Description, nil)
	return node.String()
}

func (c schemaConverter) convertInputObject(fields ast.FieldList) jsontree.ObjectBuilder {
	var properties jsontree.ObjectBuilder
	var required []string
	for _, field := range fields {
		// The argument check accepts null for any optional property.
		property := convertType(field.Type, false)
		addAnnotations(&property, field.Description, field.Directives)
		if field.DefaultValue == nil && field.Type.NonNull {
			required = append(required, quoteJSON(field.Name))
		} else if value, err := jsontree.ParseJSON([]byte(convertLiteral(field.DefaultValue))); err == nil {
			coercer := inputCoercer{types: c.types}
			property.AddMember("default", string(coercer.appendValue(nil, field.Type, value)))
		}
		properties.AddMember(field.Name, property.String())
	}
	node := buildObjectNode(properties, required)
	node.AddMember("additionalProperties", "false")
	return node
}

// convertOutputObject marks as required the fields that the default selection has.
func (c schemaConverter) convertOutputObject(fields ast.FieldList) jsontree.ObjectBuilder {
	var properties jsontree.ObjectBuilder
	var required []string
	for _, field := range fields {
		property := convertType(field.Type, !field.Type.NonNull)
		addAnnotations(&property, strings.TrimSpace(formatArguments(field)+" "+field.Description), field.Directives)
		properties.AddMember(field.Name, property.String())
		if isDefaultField(c.types, field) {
			required = append(required, quoteJSON(field.Name))
		}
	}
	return buildObjectNode(properties, required)
}

func buildObjectNode(properties jsontree.ObjectBuilder, required []string) (node jsontree.ObjectBuilder) {
	node.AddMember("type", `"object"`)
	node.AddMember("properties", properties.String())
	node.AddMember("required", formatArray(required))
	return node
}

func convertType(reference *ast.Type, isNullable bool) (node jsontree.ObjectBuilder) {
	jsonType := builtInScalars[reference.NamedType]
	if reference.Elem != nil {
		jsonType = `"array"`
	}
	switch {
	case jsonType == "" && isNullable:
		node.AddMember("anyOf", "["+formatReference(reference.NamedType)+`,{"type":"null"}]`)
	case jsonType == "":
		node.AddMember("allOf", "["+formatReference(reference.NamedType)+"]")
	case isNullable:
		node.AddMember("type", "["+jsonType+`,"null"]`)
	default:
		node.AddMember("type", jsonType)
	}
	if reference.Elem != nil {
		node.AddMember("items", convertType(reference.Elem, !reference.Elem.NonNull).String())
	}
	return node
}

// convertLiteral returns a constant as JSON, or "" for nil.
func convertLiteral(value *ast.Value) string {
	if value == nil {
		return ""
	}
	switch value.Kind {
	case ast.StringValue, ast.BlockValue, ast.EnumValue:
		return quoteJSON(value.Raw)
	case ast.ListValue:
		var items []string
		for _, child := range value.Children {
			items = append(items, convertLiteral(child.Value))
		}
		return formatArray(items)
	case ast.ObjectValue:
		var object jsontree.ObjectBuilder
		for _, child := range value.Children {
			object.AddMember(child.Name, convertLiteral(child.Value))
		}
		return object.String()
	default:
		return value.Raw
	}
}

func addAnnotations(node *jsontree.ObjectBuilder, description string, directives ast.DirectiveList) {
	if description != "" {
		node.AddMember("description", quoteJSON(description))
	}
	if isDeprecated(directives) {
		node.AddMember("deprecated", "true")
	}
}

// formatArguments returns "(first: Int, after: String)", or "" if field has no arguments.
func formatArguments(field *ast.FieldDefinition) string {
	var arguments []string
	for _, argument := range field.Arguments {
		arguments = append(arguments, argument.Name+": "+argument.Type.String())
	}
	return joinInParentheses(arguments)
}

func joinInParentheses(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "(" + strings.Join(items, ", ") + ")"
}

func formatReference(typeName string) string { return `{"$ref":"#/types/` + typeName + `"}` }

func formatArray(items []string) string { return "[" + strings.Join(items, ",") + "]" }

func quoteJSON(text string) string { return string(jsontree.AppendString(nil, text)) }
