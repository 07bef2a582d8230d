package graphql

import (
	"cmp"

	"github.com/vektah/gqlparser/v2/ast"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
	"harbor/internal/upstream"
)

// PrepareRequest encodes a call with the default selection.
func (u *Upstream) PrepareRequest(
	op *catalog.Operation, args jsontree.Value, contentType string,
) (*upstream.Request, error) {
	return u.PrepareSelection(op, args, contentType, "")
}

// PrepareSelection implements upstream.Selector.
func (u *Upstream) PrepareSelection(
	op *catalog.Operation, args jsontree.Value, contentType, selectText string,
) (*upstream.Request, error) {
	current := u.state.Load().schema
	field := current.rootFields[op.ID]
	if field == nil {
		return nil, apierror.New(apierror.UnknownOperation, "%s was removed from the schema", op.ID).WithUnsent(true)
	}
	if contentType != "" && schema.GetFormat(contentType) != schema.JSON {
		return nil, apierror.New(apierror.InvalidArguments, "a GraphQL operation takes only JSON; omit contentType").
			WithUnsent(true)
	}
	variables, argumentErr := current.buildVariables(field, args)
	selected, selectionErr := current.getSelection(field, selectText)
	if err := cmp.Or(argumentErr, selectionErr); err != nil {
		return nil, err
	}
	request := u.client.newRequest(formatQuery(field, variables, selected), variables.GetRaw())
	request.Operation, request.Path, request.DisplayName = op, op.ID, u.base.Name+"."+op.ID
	request.Write, request.Destructive = op.Write, op.Destructive || op.Write && selected.hasDestructiveField
	request.Values = func() (upstream.Values, error) {
		var problems schema.Problems
		body := schema.ConvertValue("", field.getArguments().GetBodySchema(), variables, &problems)
		named, _ := body.(map[string]any)
		values := upstream.Values{Args: named, Params: map[string]any{}, Body: body, Fields: selected.fields}
		return values, problems.ToError(apierror.InvalidArguments)
	}
	return request, nil
}

// buildVariables coerces and checks args, and returns them as the request's variables.
func (s *Schema) buildVariables(field *rootField, args jsontree.Value) (_ jsontree.Value, err error) {
	if args, err = s.coerceArguments(field, args); err != nil {
		return args, err
	}
	call, err := field.getArguments().CheckArguments(args, nil)
	if err != nil {
		return args, err
	}
	if text := schema.EncodeBlobsAsBase64(call.Body); text != call.Body.GetRaw() {
		return jsontree.MustParse(text), nil
	}
	return call.Body, nil
}

func (s *Schema) coerceArguments(field *rootField, args jsontree.Value) (_ jsontree.Value, err error) {
	if args.GetKind() != jsontree.Object {
		return args, nil
	}
	coercer := inputCoercer{types: s.types}
	text := coercer.appendObject(make([]byte, 0, len(args.GetRaw())), args, func(name string) *ast.Type {
		if argument := field.definition.Arguments.ForName(name); argument != nil {
			return argument.Type
		}
		return nil
	})
	if string(text) != args.GetRaw() {
		if args, err = jsontree.ParseJSON(text); err != nil {
			coercer.problems.AddProblem("the arguments cannot be sent: %v", err)
		}
	}
	return args, coercer.problems.ToError(apierror.InvalidArguments)
}

// formatQuery declares only the arguments that variables has, so that the server applies its defaults to the rest.
func formatQuery(field *rootField, variables jsontree.Value, selected *selection) string {
	var declarations, arguments []string
	for _, argument := range field.definition.Arguments {
		if variables.GetMember(argument.Name).IsPresent() {
			declarations = append(declarations, "$"+argument.Name+": "+argument.Type.String())
			arguments = append(arguments, argument.Name+": $"+argument.Name)
		}
	}
	return string(field.operationType) + joinInParentheses(declarations) +
		" { " + field.definition.Name + joinInParentheses(arguments) + selected.text + " }"
}
