package graphql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

// selectionPrinter writes a validated selection set with its fragments inlined, and collects its fields.
// The server gets only this output, so it cannot parse a field that policy has not seen.
type selectionPrinter struct {
	types               *ast.Schema
	out                 strings.Builder
	fields              map[string]bool
	selectionCount      int
	hasDestructiveField bool
	isNamespace         bool
}

// printSelectionSet writes set, which applies to an object of one of objectTypes, at nesting level depth.
func (p *selectionPrinter) printSelectionSet(set ast.SelectionSet, objectTypes []*ast.Definition, depth int) error {
	if depth > maxSelectionDepth {
		return fmt.Errorf("it is nested more than %d levels deep; split it into several calls", maxSelectionDepth)
	}
	p.out.WriteString(" {")
	for _, item := range set {
		if p.selectionCount++; p.selectionCount > maxSelectionCount || p.out.Len() > maxExpandedBytes {
			return fmt.Errorf("with its fragments expanded, it has more than %d selections or %d bytes; "+
				"select fewer fields", maxSelectionCount, maxExpandedBytes)
		}
		var err error
		switch item := item.(type) {
		case *ast.Field:
			err = p.printField(item, objectTypes, depth)
		case *ast.InlineFragment:
			err = p.printFragment(item, objectTypes, depth)
		case *ast.FragmentSpread:
			err = p.printFragment(&ast.InlineFragment{
				TypeCondition: item.Definition.TypeCondition, Directives: item.Directives,
				SelectionSet: item.Definition.SelectionSet,
			}, objectTypes, depth)
		}
		if err != nil {
			return err
		}
	}
	p.out.WriteString(" }")
	return nil
}

func (p *selectionPrinter) printField(field *ast.Field, objectTypes []*ast.Definition, depth int) error {
	// A field such as "query: Query" would otherwise bypass the policy's rules on operations.
	if p.isRootField(field, objectTypes) {
		return fmt.Errorf("%s.%s is a root field; call it as its own operation",
			field.ObjectDefinition.Name, field.Name)
	}
	p.addField(field.ObjectDefinition, objectTypes, field.Name)
	// Some schemas nest mutations, as in "orders { delete(id: 1) }". The data field "canDelete" has no arguments.
	mayBeMutation := len(field.Definition.Arguments) > 0 || p.isNamespace
	if isDestructiveVerb(field.Name) || mayBeMutation && hasDestructiveVerb(field.Name) {
		p.hasDestructiveField = true
	}
	p.out.WriteString(" ")
	if field.Alias != "" && field.Alias != field.Name {
		p.out.WriteString(field.Alias + ": ")
	}
	p.out.WriteString(field.Name)
	p.printArguments(field.Arguments)
	p.printDirectives(field.Directives)
	if len(field.SelectionSet) == 0 {
		return nil
	}
	return p.printSelectionSet(field.SelectionSet, p.types.PossibleTypes[field.Definition.Type.Name()], depth+1)
}

// isRootField reports whether field may resolve on a root type, directly or through an interface. The exception
// is an interface's ID, since the query type often implements Node.
func (p *selectionPrinter) isRootField(field *ast.Field, objectTypes []*ast.Definition) bool {
	if field.Name == typeNameField {
		return false
	}
	return isRootType(p.types, field.ObjectDefinition) || !isIdentifierField(field.Definition) &&
		slices.ContainsFunc(objectTypes, func(object *ast.Definition) bool { return isRootType(p.types, object) })
}

func isIdentifierField(field *ast.FieldDefinition) bool {
	return field.Type.NamedType == "ID" && len(field.Arguments) == 0
}

func (p *selectionPrinter) printFragment(fragment *ast.InlineFragment, objectTypes []*ast.Definition, depth int) error {
	p.out.WriteString(" ...")
	if condition := p.types.Types[fragment.TypeCondition]; condition != nil {
		p.out.WriteString(" on " + condition.Name)
		objectTypes = slices.DeleteFunc(slices.Clone(objectTypes), func(object *ast.Definition) bool {
			return object != condition && !slices.Contains(p.types.GetImplements(object), condition)
		})
	}
	p.printDirectives(fragment.Directives)
	return p.printSelectionSet(fragment.SelectionSet, objectTypes, depth)
}

func (p *selectionPrinter) printDirectives(directives ast.DirectiveList) {
	for _, directive := range directives {
		p.out.WriteString(" @" + directive.Name)
		p.printArguments(directive.Arguments)
	}
}

func (p *selectionPrinter) printArguments(arguments ast.ArgumentList) {
	var texts []string
	for _, argument := range arguments {
		texts = append(texts, argument.Name+": "+argument.Value.String())
	}
	p.out.WriteString(joinInParentheses(texts))
}

// addField records a field under every type through which a rule could name it: parent, each of objectTypes,
// and their interfaces that declare it.
func (p *selectionPrinter) addField(parent *ast.Definition, objectTypes []*ast.Definition, name string) {
	if name == typeNameField {
		return
	}
	for _, owner := range append(slices.Clip(objectTypes), parent) {
		if coordinate := owner.Name + "." + name; !p.fields[coordinate] {
			p.fields[coordinate] = true
			for _, implemented := range p.types.GetImplements(owner) {
				if implemented.Fields.ForName(name) != nil {
					p.fields[implemented.Name+"."+name] = true
				}
			}
		}
	}
}
