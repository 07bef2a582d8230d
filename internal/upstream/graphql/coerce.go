package graphql

import (
	"github.com/vektah/gqlparser/v2/ast"

	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

// inputCoercer applies GraphQL's input coercion, so that policy evaluates the value that the server will use:
// an integer ID becomes a string, and a single value for a list becomes a list. It copies an invalid value
// unchanged, for the argument check to report.
type inputCoercer struct {
	types    *ast.Schema
	problems schema.Problems
}

func (c *inputCoercer) appendValue(out []byte, expected *ast.Type, value jsontree.Value) []byte {
	switch kind, definition := value.GetKind(), c.types.Types[expected.NamedType]; {
	case kind == jsontree.Null:
		return append(out, "null"...)
	case expected.Elem != nil && kind != jsontree.Array:
		return append(c.appendValue(append(out, '['), expected.Elem, value), ']')
	case expected.Elem != nil:
		out = append(out, '[')
		for item := range value.IterateItems() {
			out = c.appendValue(appendSeparator(out), expected.Elem, item)
		}
		return append(out, ']')
	case expected.NamedType == "ID" && kind == jsontree.Number && jsontree.ParseDecimal(value.GetRaw()).IsInteger():
		return jsontree.AppendString(out, schema.FormatText(value))
	case definition.Kind == ast.InputObject && kind == jsontree.Object:
		if isOneOf(definition) && !hasOneValue(value) {
			c.problems.AddProblem("a value of type %s must have exactly one field, which is not null", definition.Name)
		}
		return c.appendObject(out, value, func(name string) *ast.Type {
			if field := definition.Fields.ForName(name); field != nil {
				return field.Type
			}
			return nil
		})
	}
	return append(out, value.GetRaw()...)
}

// appendObject coerces each member for which getType returns a type.
func (c *inputCoercer) appendObject(out []byte, object jsontree.Value, getType func(name string) *ast.Type) []byte {
	out = append(out, '{')
	for key, member := range object.IteratePairs() {
		out = append(append(appendSeparator(out), key.GetRaw()...), ':')
		if expected := getType(key.GetText()); expected != nil {
			out = c.appendValue(out, expected, member)
		} else {
			out = append(out, member.GetRaw()...)
		}
	}
	return append(out, '}')
}

func appendSeparator(out []byte) []byte {
	if last := out[len(out)-1]; last == '[' || last == '{' {
		return out
	}
	return append(out, ',')
}

func isOneOf(definition *ast.Definition) bool { return definition.Directives.ForName("oneOf") != nil }

func hasOneValue(object jsontree.Value) bool {
	for _, member := range object.IterateMembers() {
		return member.GetKind() != jsontree.Null && object.CountElements() == 1
	}
	return false
}
