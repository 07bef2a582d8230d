package policy

import (
	"fmt"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"

	"harbor/internal/auth"
	"harbor/internal/upstream"
)

// maxCost bounds one evaluation, in CEL's units of about one step each.
const maxCost = 1_000_000

// getEnvironment is built for the first rule that has a condition.
var getEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	object := cel.MapType(cel.StringType, cel.DynType)
	return cel.NewEnv(
		cel.Variable("operation", cel.StringType),
		cel.Variable("method", cel.StringType),
		cel.Variable("path", cel.StringType),
		cel.Variable("write", cel.BoolType),
		cel.Variable("destructive", cel.BoolType),
		cel.Variable("args", object),
		cel.Variable("params", object),
		cel.Variable("body", cel.DynType),
		cel.Variable("fields", cel.ListType(cel.StringType)),
		cel.Variable("caller", object),
		cel.CrossTypeNumericComparisons(true),
		cel.OptionalTypes(),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		ext.Strings(),
	)
})

// condition is a rule's `when`.
type condition struct{ program cel.Program }

func compileCondition(text string) (*condition, error) {
	env, err := getEnvironment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(text)
	if err := issues.Err(); err != nil {
		return nil, err
	}
	if result := checked.OutputType(); !result.IsAssignableType(cel.BoolType) {
		return nil, fmt.Errorf("it gives %s, and must give true or false", result)
	}
	program, err := env.Program(checked, cel.EvalOptions(cel.OptOptimize), cel.CostLimit(maxCost))
	if err != nil {
		return nil, err
	}
	return &condition{program}, nil
}

func (c *condition) evaluateCondition(f *variables) (bool, error) {
	value, _, err := c.program.Eval(f)
	if err != nil {
		return false, err
	}
	result, ok := value.(types.Bool)
	if !ok {
		return false, fmt.Errorf("it gave %s, not true or false", value.Type().TypeName())
	}
	return bool(result), nil
}

// variables are a condition's variables. Without a request, reading one that
// depends on it is an error, which && and || absorb where the other side
// determines the result. So a result that a condition still gives holds for any request.
type variables struct {
	operation, method  string
	write, destructive bool
	caller             *auth.Principal
	callerFields       map[string]any
	// operationUnknown makes operation, and method if it is empty, unknown in the way that the request is.
	operationUnknown bool

	request             *upstream.Request
	values              upstream.Values
	readUnknownVariable bool
}

// ResolveName implements cel.Activation.
func (f *variables) ResolveName(name string) (any, bool) {
	if f.operationUnknown && (name == "operation" || name == "method" && f.method == "") {
		f.readUnknownVariable = true
		return nil, false
	}
	switch name {
	case "operation":
		return f.operation, true
	case "method":
		return f.method, true
	case "write":
		return f.write, true
	case "destructive":
		return f.destructive, true
	case "caller":
		if f.callerFields == nil && f.caller != nil {
			f.callerFields = map[string]any{
				"id": f.caller.ID, "email": f.caller.Email, "groups": f.caller.Groups,
				"scopes": f.caller.Scopes, "claims": f.caller.Claims,
			}
		}
		return f.callerFields, true
	}
	if f.request == nil {
		f.readUnknownVariable = true
		return nil, false
	}
	switch name {
	case "path":
		return f.request.Path, true
	case "args":
		return f.values.Args, true
	case "params":
		return f.values.Params, true
	case "body":
		return f.values.Body, true
	case "fields":
		return f.values.Fields, true
	}
	return nil, false
}

// Parent implements cel.Activation.
func (f *variables) Parent() cel.Activation { return nil }
