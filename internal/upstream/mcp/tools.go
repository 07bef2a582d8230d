package mcp

import (
	"cmp"
	"maps"
	"slices"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/jsontree"
)

// isAllowed reports whether the allowTools of service permits the tool or built-in operation name.
func isAllowed(service *config.Service, name string) bool {
	return len(service.MCP.AllowTools) == 0 || slices.Contains(service.MCP.AllowTools, name)
}

func (b catalogBuilder) addTools(list *itemList) {
	for _, tool := range list.items {
		name := tool.GetMember("name").GetText()
		if !isAllowed(b.Config, name) {
			continue
		}
		switch {
		case name == "":
			b.addWarning("a tool without a name was left out")
		case !list.usableTools[name]:
			b.addWarning("the tool %q was left out, as its x-mcp-header annotations are not valid", name)
		default:
			b.result.Operations = append(b.result.Operations, newOperation(tool))
		}
	}
	catalog.NameOperations(b.result.Operations)
}

// checkAllowedNames warns of each name in allowTools that is neither one of tools nor a built-in operation.
func (b catalogBuilder) checkAllowedNames(tools *itemList) {
	for _, name := range b.Config.MCP.AllowTools {
		hasName := func(operation *catalog.Operation) bool { return operation.ID == name }
		if !tools.seenIDs[name] && !slices.ContainsFunc(b.result.Operations, hasName) {
			b.addWarning("allowTools names %q, which the server does not list. %s",
				name, apierror.FormatSuggestion(name, maps.Keys(tools.seenIDs)))
		}
	}
}

func newOperation(tool jsontree.Value) *catalog.Operation {
	hints := tool.GetMember("annotations")
	description := tool.GetMember("description").GetText()
	title := cmp.Or(tool.GetMember("title").GetText(), hints.GetMember("title").GetText())
	inputSchema := tool.GetMember("inputSchema")
	write := !hints.GetMember("readOnlyHint").IsTrue()
	return &catalog.Operation{
		ID:           tool.GetMember("name").GetText(),
		ToolName:     tool.GetMember("name").GetText(),
		InputSchema:  inputSchema,
		Summary:      cmp.Or(catalog.SummarizeDescription(description), title),
		Description:  description,
		Write:        write,
		Destructive:  write && hints.GetMember("destructiveHint").GetText() != "false",
		Bodies:       []catalog.Media{{Type: "application/json", Schema: copyAsDocument(inputSchema)}},
		BodyRequired: true,
		Result:       copyAsDocument(tool.GetMember("outputSchema")),
		Node:         tool,
	}
}

// copyAsDocument makes a schema its own document, which is what its $refs assume.
func copyAsDocument(schema jsontree.Value) jsontree.Value {
	if schema.GetKind() != jsontree.Object {
		return jsontree.Value{}
	}
	return jsontree.MustParse(schema.GetRaw())
}
