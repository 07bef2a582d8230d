package graphql

import (
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"harbor/internal/jsontree"
)

// definitionKeywords maps a __TypeKind to its keyword in the schema definition language.
var definitionKeywords = map[string]string{
	"SCALAR": "scalar", "OBJECT": "type", "INTERFACE": "interface", "UNION": "union", "ENUM": "enum",
	"INPUT_OBJECT": "input",
}

// selectionLocations are the directive locations that can occur in the select option.
var selectionLocations = []string{"FIELD", "FRAGMENT_SPREAD", "INLINE_FRAGMENT"}

// formatSchema converts the value of __schema to the schema definition language.
func formatSchema(schema jsontree.Value) string {
	var roots []string
	for _, operationType := range []string{"query", "mutation"} {
		if name := getName(schema.GetMember(operationType + "Type")); name != "" {
			roots = append(roots, "  "+operationType+": "+name)
		}
	}
	definitions := []string{"schema" + formatBlock(roots)}
	for directive := range schema.GetMember("directives").IterateItems() {
		locations := slices.DeleteFunc(formatItems(directive, "locations", jsontree.Value.GetText),
			func(location string) bool { return !slices.Contains(selectionLocations, location) })
		if len(locations) > 0 {
			definitions = append(definitions, "directive @"+getName(directive)+
				joinInParentheses(formatItems(directive, "args", formatArgument))+" on "+strings.Join(locations, " | "))
		}
	}
	for definition := range schema.GetMember("types").IterateItems() {
		if name := getName(definition); !strings.HasPrefix(name, "__") && builtInScalars[name] == "" {
			definitions = append(definitions, formatDefinition(definition))
		}
	}
	return strings.Join(definitions, "\n\n") + "\n"
}

func formatDefinition(definition jsontree.Value) string {
	keyword := definitionKeywords[definition.GetMember("kind").GetText()]
	text := formatDescription(definition, "\n") + keyword + " " + getName(definition)
	if interfaces := formatItems(definition, "interfaces", getName); len(interfaces) > 0 {
		text += " implements " + strings.Join(interfaces, " & ")
	}
	if members := formatItems(definition, "possibleTypes", getName); keyword == "union" && len(members) > 0 {
		text += " = " + strings.Join(members, " | ")
	}
	if definition.GetMember("isOneOf").IsTrue() {
		text += " @oneOf"
	}
	formatLine := func(member jsontree.Value) string {
		return "  " + formatDescription(member, "\n  ") + formatMember(member)
	}
	return text + formatBlock(slices.Concat(formatItems(definition, "fields", formatLine),
		formatItems(definition, "inputFields", formatLine), formatItems(definition, "enumValues", formatLine)))
}

func formatArgument(argument jsontree.Value) string {
	return formatDescription(argument, " ") + formatMember(argument)
}

// formatMember writes a field, an argument or an enum value, without its description.
func formatMember(member jsontree.Value) string {
	text := getName(member) + joinInParentheses(formatItems(member, "args", formatArgument))
	if reference := member.GetMember("type"); reference.IsPresent() {
		text += ": " + formatTypeReference(reference)
	}
	// Some servers print a default in their own language's syntax, which must not fail the whole schema.
	if value := member.GetMember("defaultValue").GetText(); value != "" {
		if _, err := parser.ParseSchema(&ast.Source{Input: "input T { f: T = " + value + " }"}); err == nil {
			text += " = " + value
		}
	}
	if member.GetMember("isDeprecated").IsTrue() {
		text += " @deprecated"
	}
	return text
}

func formatTypeReference(reference jsontree.Value) string {
	switch reference.GetMember("kind").GetText() {
	case "NON_NULL":
		return formatTypeReference(reference.GetMember("ofType")) + "!"
	case "LIST":
		return "[" + formatTypeReference(reference.GetMember("ofType")) + "]"
	}
	return getName(reference)
}

// formatDescription returns node's description as a string literal followed by separator, or "".
func formatDescription(node jsontree.Value, separator string) string {
	description := ast.Value{Kind: ast.StringValue, Raw: node.GetMember("description").GetText()}
	if description.Raw == "" {
		return ""
	}
	return description.String() + separator
}

func formatItems(node jsontree.Value, key string, format func(jsontree.Value) string) (texts []string) {
	for item := range node.GetMember(key).IterateItems() {
		texts = append(texts, format(item))
	}
	return texts
}

func formatBlock(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return " {\n" + strings.Join(lines, "\n") + "\n}"
}

func getName(node jsontree.Value) string { return node.GetMember("name").GetText() }
