package mcp

import (
	"fmt"
	"slices"

	"harbor/internal/catalog"
	"harbor/internal/jsontree"
)

// Resources and prompts are reached through these operations, so that policy, approvals and audit apply to them.
var (
	readResourceOperation = newBuiltinOperation("resources.read",
		"Read a resource by its URI, or by a URI template and its variables. Text is in data, and binary in content.",
		`"required":["uri"],"properties":{"uri":{"type":"string"},"variables":{"type":"object"}}`)
	listResourcesOperation = newBuiltinOperation("resources.list",
		"Get one page of the server's resources, as {resources, nextCursor?}.", cursorProperty)
	listTemplatesOperation = newBuiltinOperation("resources.listTemplates",
		"Get one page of the server's resource templates, as {resourceTemplates, nextCursor?}.", cursorProperty)
	getPromptOperation = newBuiltinOperation("prompts.get",
		"Get the text of a prompt. The service's skills describe each prompt and its arguments.",
		`"required":["name"],"properties":{"name":{"type":"string"},`+
			`"arguments":{"type":"object","additionalProperties":{"type":"string"}}}`)
)

const cursorProperty = `"properties":{"cursor":{"type":"string"}}`

// builtinMethods maps each built-in operation to its JSON-RPC method, whose params are the operation's arguments.
var builtinMethods = map[*catalog.Operation]string{
	readResourceOperation:  methodReadResource,
	listResourcesOperation: methodListResources,
	listTemplatesOperation: methodListTemplates,
	getPromptOperation:     methodGetPrompt,
}

func newBuiltinOperation(name, description, schemaMembers string) *catalog.Operation {
	operation := newOperation(jsontree.MustParse(fmt.Sprintf(
		`{"name":%q,"description":%q,"inputSchema":{"type":"object",%s,"additionalProperties":false},`+
			`"annotations":{"readOnlyHint":true}}`, name, description, schemaMembers)))
	operation.Name = name
	return operation
}

// addBuiltin adds operation, and reports whether it did: allowTools may exclude it, or a tool may have its name.
func (b catalogBuilder) addBuiltin(operation *catalog.Operation) bool {
	if !isAllowed(b.Config, operation.ID) {
		return false
	}
	if slices.ContainsFunc(b.result.Operations, func(tool *catalog.Operation) bool {
		return catalog.NormalizeName(tool.ID) == operation.Name
	}) {
		b.addWarning("the built-in operation %s was left out, as a tool has that name", operation.Name)
		return false
	}
	b.result.Operations = append(b.result.Operations, operation)
	return true
}

// formatBuiltinCall returns a script's call of operation with args, which is JavaScript source.
func (b catalogBuilder) formatBuiltinCall(operation *catalog.Operation, args string) string {
	return "await harbor." + catalog.ToIdentifier(b.result.Name) + "." + operation.Name + "(" + args + ")"
}
