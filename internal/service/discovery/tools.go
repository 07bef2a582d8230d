package discovery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/catalog/search"
	"harbor/internal/catalog/signature"
	"harbor/internal/jsontree"
	"harbor/internal/service"
)

const (
	// MaxSearchHits is the number of results of a search.
	MaxSearchHits = 8
	maxTypesBytes = 16 << 10
)

// ToolList is the result of run_js_help, and of help in a run_js script.
type ToolList struct {
	Servers []string     `json:"servers"`
	Tools   []ToolHelp   `json:"tools"`
	Scripts []ScriptHelp `json:"scripts,omitempty"`
	// Instructions is the server's own, if the list is of one whole server.
	Instructions string `json:"instructions,omitzero"`

	Listing Listing `json:"-"`
}

// ToolHelp describes one operation as a tool.
type ToolHelp struct {
	Server      string         `json:"server"`
	Name        string         `json:"name"`
	Description string         `json:"description"`
	InputSchema jsontree.Value `json:"inputSchema,omitzero"`
	// Types is TypeScript, which unlike InputSchema also describes the result.
	Types string `json:"types,omitzero"`

	op *catalog.Operation
}

// FindTools reads name as words to search for, a group or a tool. A server whose
// tools would make the list longer than maxTools gets a note instead.
func FindTools(
	ctx context.Context, view *service.View, server, name string, maxTools int,
) (_ *ToolList, notes []string, _ error) {
	services, err := selectServices(ctx, view, server)
	if err != nil {
		return nil, nil, err
	}
	listed := &ToolList{Listing: ListCatalogs(ctx, services)}
	var unknownErr error
	for i, scope := range listed.Listing.Scopes {
		access, c := listed.Listing.services[i], scope.Service
		listed.Servers = append(listed.Servers, c.Name)
		name := trimServicePrefix(c, name)
		if server != "" && name == "" {
			listed.Instructions = c.Instructions
		}
		prefix, ops := findGroup(access, c, name)
		for _, script := range listScripts(access) {
			if name == "" || script.Name == name || script.Name == c.Name+"/"+name {
				listed.Scripts = append(listed.Scripts, script)
			}
		}
		switch {
		case len(ops) > maxTools-len(listed.Tools):
			notes = append(notes, formatOverflowNote(c, prefix, ops))
		case len(ops) > 0, name == "":
			for _, op := range ops {
				listed.Tools = append(listed.Tools, buildToolSummary(c, op))
			}
		default:
			if op, err := access.GetVisibleOperation(ctx, name); err == nil {
				listed.Tools = append(listed.Tools, buildToolDetails(c, op))
			} else {
				unknownErr = err
			}
		}
	}
	if unknownErr == nil || len(listed.Tools)+len(listed.Scripts)+len(notes) > 0 {
		if omittedCount := len(notes) - maxNotes; omittedCount > 0 {
			notes = append(notes[:maxNotes],
				fmt.Sprintf("Output truncated: nor are those of %d other servers.", omittedCount))
		}
		return listed, notes, nil
	}
	// One word may be a misspelt name, which is better served by the error's suggestions.
	listed.addSearchHits(name)
	if len(listed.Scripts) == 0 && (len(listed.Tools) == 0 || len(strings.Fields(name)) == 1) {
		return nil, nil, unknownErr
	}
	return listed, nil, nil
}

// selectServices returns the named server, which must be up, or else all of them.
func selectServices(ctx context.Context, view *service.View, server string) ([]service.Access, error) {
	if server == "" {
		return view.ListServices(ctx), nil
	}
	access, err := view.GetService(ctx, server)
	if err != nil {
		return nil, err
	}
	if c, err := access.Upstream.GetCatalog(ctx); err != nil && len(c.Operations) == 0 {
		return nil, err
	}
	return []service.Access{access}, nil
}

func formatOverflowNote(c *catalog.Service, prefix string, ops []*catalog.Operation) string {
	note := fmt.Sprintf("The %d tools of %s are not listed. Ask with that server and, as the tool, a few words",
		len(ops), c.Name)
	if groups := formatGroupNames(ops, prefix); groups != "" {
		return note + " or one of these groups: " + groups
	}
	return note + "."
}

func (l *ToolList) addSearchHits(query string) {
	scopes := l.Listing.Scopes
	for _, hit := range search.FindHits(query, MaxSearchHits, scopes) {
		if hit.Kind == catalog.ScriptKind && hit.Signature != "" { // entries.json may use the kind too.
			l.Scripts = append(l.Scripts, ScriptHelp{hit.Name, hit.Summary, hit.Signature, hit.Example})
			continue
		}
		index := slices.IndexFunc(scopes, func(s search.Scope) bool { return s.Service.Name == hit.Service })
		c := scopes[index].Service
		if op := c.GetOperation(strings.TrimPrefix(hit.ID, catalog.ToIdentifier(c.Name)+".")); op != nil {
			l.Tools = append(l.Tools, buildToolSummary(c, op))
		} else if hit.EntryOperation != nil {
			tool := buildToolSummary(c, hit.EntryOperation)
			tool.Description = hit.Kind + " " + hit.Name + ": " + hit.Summary
			l.Tools = append(l.Tools, tool)
		}
	}
}

func buildToolSummary(c *catalog.Service, op *catalog.Operation) ToolHelp {
	return ToolHelp{Server: c.Name, Name: cmp.Or(op.ToolName, op.Name), Description: getSummary(op), op: op}
}

func buildToolDetails(c *catalog.Service, op *catalog.Operation) ToolHelp {
	help := buildToolSummary(c, op)
	if op.ToolName != "" {
		help.Description, help.InputSchema = cmp.Or(op.Description, help.Description), op.InputSchema
	} else {
		help.InputSchema = buildArgumentSchema(op)
		help.Types = signature.ToolResult.FormatHelp(signature.FormatCallPath("", c.Name, op), op)
	}
	return help
}

// AddTypes gives every tool its signature if they all fit, which saves a request for each.
func AddTypes(tools []ToolHelp) {
	var types []string
	size := 0
	for _, tool := range tools {
		types = append(types, cmp.Or(tool.Types, signature.ToolResult.FormatSignature(tool.op)))
		if size += len(types[len(types)-1]); size > maxTypesBytes {
			return
		}
	}
	for i := range tools {
		tools[i].Types = types[i]
	}
}

// buildArgumentSchema is the top level of an API operation's arguments; what lies deeper may be huge, or circular.
func buildArgumentSchema(op *catalog.Operation) jsontree.Value {
	var properties jsontree.ObjectBuilder
	var budget schema.Budget
	required := []string{}
	for _, arg := range schema.BuildArguments(op).List {
		var property jsontree.ObjectBuilder
		if types := strings.Split(budget.FlattenSchema(arg.Schema).Types.String(), " or "); len(types) > 1 {
			property.AddMember("type", jsontree.MustEncode(types))
		} else if types[0] != "" {
			property.AddMember("type", jsontree.MustEncode(types[0]))
		}
		properties.AddMember(arg.Name, property.String())
		if arg.Required {
			required = append(required, arg.Name)
		}
	}
	return jsontree.MustParse(fmt.Sprintf(`{"type":"object","properties":%s,"required":%s}`, properties,
		jsontree.MustEncode(required)))
}
