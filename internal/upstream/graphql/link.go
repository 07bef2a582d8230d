package graphql

import (
	"errors"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/validator"
)

// linkTypes resolves the names in document. Unlike validator.ValidateSchemaDocument, it checks only what a client
// depends on: published schemas have undeclared directives, repeated fields and invalid defaults, and still work.
func linkTypes(document *ast.SchemaDocument) (*ast.Schema, error) {
	types := &ast.Schema{
		Types: map[string]*ast.Definition{}, Directives: map[string]*ast.DirectiveDefinition{},
		PossibleTypes: map[string][]*ast.Definition{}, Implements: map[string][]*ast.Definition{},
	}
	prelude := validator.PreludeDocument()
	definitions, err := mergeDefinitions(types, prelude.Definitions, document)
	if err != nil {
		return nil, err
	}
	for _, definition := range definitions {
		if err := linkDefinition(types, definition); err != nil {
			return nil, err
		}
	}
	for _, directive := range slices.Concat(prelude.Directives, document.Directives) {
		// @defer and @stream ask for a multipart response. A directive with an undefined type cannot be validated.
		isIncremental := directive.Name == "defer" || directive.Name == "stream"
		if !isIncremental && checkArguments(types, directive.Arguments) == nil {
			types.Directives[directive.Name] = directive
		}
	}
	return types, linkRootTypes(types, document)
}

// mergeDefinitions fills types.Types, with extensions applied, and returns the definitions in source order.
func mergeDefinitions(
	types *ast.Schema, builtIns ast.DefinitionList, document *ast.SchemaDocument,
) (definitions ast.DefinitionList, err error) {
	for _, definition := range slices.Concat(builtIns, document.Definitions) {
		if existing := types.Types[definition.Name]; existing == nil {
			types.Types[definition.Name], definitions = definition, append(definitions, definition)
		} else if !existing.BuiltIn {
			return nil, gqlerror.ErrorPosf(definition.Position, "the type %s is already defined on line %d",
				definition.Name, existing.Position.Line)
		}
	}
	for _, extension := range document.Extensions {
		base := types.Types[extension.Name]
		if base == nil {
			types.Types[extension.Name], definitions = extension, append(definitions, extension)
			continue
		}
		if base.Kind != extension.Kind {
			return nil, gqlerror.ErrorPosf(extension.Position, "%s is of kind %s, but its extension is of kind %s",
				base.Name, base.Kind, extension.Kind)
		}
		base.Directives = append(base.Directives, extension.Directives...)
		base.Interfaces = append(base.Interfaces, extension.Interfaces...)
		base.Fields = append(base.Fields, extension.Fields...)
		base.Types = append(base.Types, extension.Types...)
		base.EnumValues = append(base.EnumValues, extension.EnumValues...)
	}
	return definitions, nil
}

// linkDefinition checks the types that definition names, and records it among the possible types.
func linkDefinition(types *ast.Schema, definition *ast.Definition) error {
	seenNames := make(map[string]bool, len(definition.Fields))
	definition.Fields = slices.DeleteFunc(definition.Fields, func(field *ast.FieldDefinition) bool {
		isRepeated := seenNames[field.Name]
		seenNames[field.Name] = true
		return isRepeated || strings.HasPrefix(field.Name, "__")
	})
	for _, field := range definition.Fields {
		if err := checkTypeReference(types, field.Type, definition.Kind == ast.InputObject); err != nil {
			return err
		}
		if err := checkArguments(types, field.Arguments); err != nil {
			return err
		}
	}
	for _, name := range definition.Types {
		member := types.Types[name]
		if member == nil || member.Kind != ast.Object {
			return gqlerror.ErrorPosf(definition.Position, "the union member %s is not a defined object type", name)
		}
		types.AddPossibleType(definition.Name, member)
		types.AddImplements(name, definition)
	}
	for _, name := range definition.Interfaces {
		implemented := types.Types[name]
		if implemented == nil || implemented.Kind != ast.Interface {
			return gqlerror.ErrorPosf(definition.Position, "%s is not a defined interface", name)
		}
		types.AddImplements(definition.Name, implemented)
		if definition.Kind == ast.Object {
			types.AddPossibleType(name, definition)
		}
	}
	if definition.Kind == ast.Object {
		types.AddPossibleType(definition.Name, definition)
	}
	return nil
}

func checkArguments(types *ast.Schema, arguments ast.ArgumentDefinitionList) error {
	for _, argument := range arguments {
		if err := checkTypeReference(types, argument.Type, true); err != nil {
			return err
		}
	}
	return nil
}

func checkTypeReference(types *ast.Schema, reference *ast.Type, isInput bool) error {
	switch name, definition := reference.Name(), types.Types[reference.Name()]; {
	case definition == nil:
		return gqlerror.ErrorPosf(reference.Position,
			`the type %s is not defined; if it is a scalar, add "scalar %s"`, name, name)
	case isInput && !definition.IsInputType():
		return gqlerror.ErrorPosf(reference.Position, "%s is not an input type", name)
	case !isInput && definition.Kind == ast.InputObject:
		return gqlerror.ErrorPosf(reference.Position, "%s is not an output type", name)
	}
	return nil
}

func linkRootTypes(types *ast.Schema, document *ast.SchemaDocument) error {
	roots := map[ast.Operation]*ast.Definition{}
	if len(document.Schema) == 0 {
		roots[ast.Query], roots[ast.Mutation] = types.Types["Query"], types.Types["Mutation"]
	} else {
		types.Description = document.Schema[0].Description
	}
	for _, schema := range slices.Concat(document.Schema, document.SchemaExtension) {
		for _, root := range schema.OperationTypes {
			definition := types.Types[root.Type]
			if definition == nil {
				return gqlerror.ErrorPosf(root.Position, "the root type %s is not defined", root.Type)
			}
			roots[root.Operation] = definition
		}
	}
	types.Query, types.Mutation = roots[ast.Query], roots[ast.Mutation]
	for _, root := range []*ast.Definition{types.Query, types.Mutation} {
		if root != nil && root.Kind != ast.Object {
			return gqlerror.ErrorPosf(root.Position, "the root type %s is not an object type", root.Name)
		}
	}
	if types.Query == nil && types.Mutation == nil {
		return errors.New(`the schema has no root type; define "type Query", or name one in "schema { query: ... }"`)
	}
	return nil
}

func isRootType(types *ast.Schema, definition *ast.Definition) bool {
	return definition == types.Query || definition == types.Mutation
}
