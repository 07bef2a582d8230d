package graphql

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/vektah/gqlparser/v2/ast"

	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

// rootField is a field of the query or mutation type.
type rootField struct {
	operationType ast.Operation
	parent        *ast.Definition
	definition    *ast.FieldDefinition
	operation     *catalog.Operation
	getArguments  func() *schema.Args
}

// buildOperations sets s.document, s.Operations and s.rootFields.
func (s *Schema) buildOperations() (err error) {
	var fields []*rootField
	addFields := func(operationType ast.Operation, parent *ast.Definition) {
		if parent == nil {
			return
		}
		for _, definition := range parent.Fields {
			fields = append(fields, &rootField{operationType: operationType, parent: parent, definition: definition})
		}
	}
	addFields(ast.Query, s.types.Query)
	addFields(ast.Mutation, s.types.Mutation)

	converter := schemaConverter{s.types}
	var rootNodes, typeNodes jsontree.ObjectBuilder
	for _, field := range fields {
		rootNodes.AddMember(field.getID(), converter.convertRootField(field.definition))
	}
	for _, name := range slices.Sorted(maps.Keys(s.types.Types)) {
		if definition := s.types.Types[name]; builtInScalars[name] == "" {
			typeNodes.AddMember(name, converter.convertDefinition(definition))
		}
	}
	s.document, err = jsontree.ParseJSON(fmt.Appendf(nil, `{"types":%s,"fields":%s}`, typeNodes, rootNodes))
	if err != nil {
		return fmt.Errorf("a type or a default value is nested too deeply: %w", err)
	}

	s.rootFields = make(map[string]*rootField, len(fields))
	defaults := newDefaultSelector(s.types)
	for id, node := range s.document.GetMember("fields").IterateMembers() {
		field := fields[len(s.Operations)]
		definition, isMutation := field.definition, field.operationType == ast.Mutation
		field.operation = &catalog.Operation{
			ID: id, Name: catalog.NormalizeName(id), Description: definition.Description,
			Deprecated: isDeprecated(definition.Directives),
			Write:      isMutation, Destructive: isMutation && hasDestructiveVerb(definition.Name),
			Bodies:       []catalog.Media{{Type: jsonMediaType, Schema: node.GetMember("arguments")}},
			BodyRequired: true, Result: node.GetMember("result"), Node: node,
			DefaultSelection: defaults.getSelection(definition.Type.Name()), RequiresSelection: s.isNamespace(field),
		}
		field.getArguments = sync.OnceValue(func() *schema.Args { return schema.BuildArguments(field.operation) })
		s.rootFields[id], s.Operations = field, append(s.Operations, field.operation)
	}
	return nil
}

func (f *rootField) getID() string { return string(f.operationType) + "." + f.definition.Name }

// isNamespace reports whether field may only group mutations, as "orders" does in "orders { purgeAll }".
func (s *Schema) isNamespace(field *rootField) bool {
	return field.operationType == ast.Mutation && len(field.definition.Arguments) == 0 &&
		!s.types.Types[field.definition.Type.Name()].IsLeafType()
}

func getFieldName(operation *catalog.Operation) string {
	_, name, _ := strings.Cut(operation.ID, ".")
	return name
}

// destructiveVerbs stand in for HTTP's DELETE, since a schema does not mark destructive mutations.
var destructiveVerbs = strings.Fields(`cancel clear del delete destroy discard drop erase flush kill overwrite prune
	purge remove reset revoke rm terminate trash truncate uninstall void wipe`)

var wordPattern = regexp.MustCompile(`[A-Z]?[a-z]+`)

// hasDestructiveVerb checks each word of name, as in deleteUser, userDelete, delete_users and DELETE_USER.
func hasDestructiveVerb(name string) bool {
	words := append(wordPattern.FindAllString(name, -1), strings.Split(name, "_")...)
	return slices.ContainsFunc(words, isDestructiveVerb)
}

func isDestructiveVerb(word string) bool {
	return slices.Contains(destructiveVerbs, strings.ToLower(word))
}

func isDeprecated(directives ast.DirectiveList) bool { return directives.ForName("deprecated") != nil }
