// Package signature describes an operation to a model: as TypeScript, and as a
// call that runs as it is. Nothing is kept between calls.
package signature

import (
	"cmp"
	"slices"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/catalog/paging"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
	"harbor/internal/textutil"
)

const (
	// MaxBytes bounds a signature.
	MaxBytes = 1500
	// MaxHelpBytes bounds the types in FormatHelp, so that its result fits the smallest output limit.
	MaxHelpBytes = 16_000

	maxResultBytes      = 6000
	maxDescriptionBytes = 2000
	maxHelpExampleBytes = 2000
)

// ResultStyle is the shape in which a script receives an operation's response.
type ResultStyle int

const (
	// DataResult is {ok, data}.
	DataResult ResultStyle = iota
	// ToolResult is an MCP tool result, {content, structuredContent}.
	ToolResult
)

func (s ResultStyle) getResultPrefix() string {
	if s == ToolResult {
		return " => Promise<{content, structuredContent?: "
	}
	return " => Promise<{ok, data: "
}

// FormatSignature returns op's type on one line: its arguments, then the data of its result.
// Over MaxBytes, it omits in this order: detail, the result, optional arguments.
func (s ResultStyle) FormatSignature(op *catalog.Operation) string {
	return newPrinter(false).formatFunction(op, schema.BuildArguments(op), s, MaxBytes)
}

// FormatHelp returns op's types with their descriptions, and an example. call is a result of FormatCallPath.
func (s ResultStyle) FormatHelp(call string, op *catalog.Operation) string {
	args := schema.BuildArguments(op)
	var out strings.Builder
	out.WriteString("/**\n")
	for _, line := range listHeadingLines(call, op, args) {
		out.WriteString(strings.TrimRight(" * "+escapeComment(line), " ") + "\n")
	}
	out.WriteString(" */\n")
	// The example stands outside the comment, where it needs no escaping.
	out.WriteString("type Call = " + newPrinter(true).formatFunction(op, args, s, MaxHelpBytes) + ";\n")
	if example := formatExampleCall(call, op, args); len(example) <= maxHelpExampleBytes {
		out.WriteString("\n// Example\n" + example + ";\n")
	}
	return out.String()
}

func listHeadingLines(call string, op *catalog.Operation, args *schema.Args) []string {
	lines := []string{textutil.TruncateLine(call+"(args)", maxDocBytes)}
	add := func(text string) {
		if text != "" {
			lines = append(lines, textutil.TruncateLine(text, maxDocBytes))
		}
	}
	add(strings.TrimSpace(op.Method + " " + op.Path))
	if !strings.HasPrefix(op.Description, op.Summary) {
		add(op.Summary)
	}
	if op.Description != "" {
		lines = append(lines, textutil.TruncateLine(op.Description, maxDescriptionBytes))
	}
	if op.Deprecated {
		add("@deprecated")
	}
	if paging.IsPaged(op, args) {
		add("Returns one page. With {allPages: true}, the result is one array of the items of every page.")
	}
	if len(args.Clashes) > 0 {
		add("To set the body's own " + strings.Join(args.Clashes, ", ") +
			", give the whole body as " + schema.RequestBody + ".")
	}
	if op.DefaultSelection != "" {
		add(`select is a GraphQL selection set, such as "a b(first: 5) { c }", and data has only the selected fields.`)
		if op.RequiresSelection {
			add("It is required, since each field may be a mutation: " + op.DefaultSelection)
		} else {
			add("Its default is: " + op.DefaultSelection)
		}
	}
	if len(op.Bodies) > 1 {
		var types []string
		for _, media := range op.Bodies {
			types = append(types, media.Type)
		}
		add("A second argument, {contentType}, picks the body's type; the first is the default: " +
			strings.Join(types, ", "))
	}
	return lines
}

// FormatCallPath returns the expression that names op, such as harbor.github.repos.get.
// Without a root, the service is a global.
func FormatCallPath(root, service string, op *catalog.Operation) string {
	call := strings.TrimPrefix(root+"."+catalog.ToIdentifier(service), ".")
	parts := strings.SplitSeq(op.Name, ".")
	for part := range parts {
		if !catalog.IsIdentifier(part) {
			return call + "[" + quoteString(op.Name) + "]"
		}
	}
	return call + "." + op.Name
}

// formatFunction divides maxBytes between the arguments and the result.
func (p *printer) formatFunction(op *catalog.Operation, args *schema.Args, style ResultStyle, maxBytes int) string {
	before, after := style.getResultPrefix(), "}>"
	if op.ResultIsSequence {
		before, after = before+"Array<", ">"+after
	}
	options := formatOptions(op, args)
	maxBytes -= len("(args?: )" + options + before + after)

	p.isRequest = true
	fields := p.listArguments(args)
	// A fifth of maxBytes is reserved for the result, unless the argument names need it.
	resultBytes := len("unknown")
	if op.Result.IsPresent() {
		resultBytes = max(resultBytes, min(maxBytes/5, maxBytes-p.measureBriefFields(fields)))
	}
	list := ""
	if len(fields) > 0 || args.Open {
		optionalMark := "?"
		for _, f := range fields {
			if f.required {
				optionalMark = ""
			}
		}
		var additional []jsontree.Value
		if args.Open {
			additional = []jsontree.Value{{}}
		}
		list = "args" + optionalMark + ": " + p.formatObject(fields, additional, maxBytes-resultBytes)
	} else if options != "" {
		list = "args?: {}"
	}

	p.isRequest = false
	result := p.formatUnion([]jsontree.Value{op.Result}, min(maxBytes-max(len(list)-len("args?: "), 0), maxResultBytes))
	return "(" + list + options + ")" + before + result + after
}

// formatOptions returns the second parameter of op's signature, or "" if op has no options of its own.
func formatOptions(op *catalog.Operation, args *schema.Args) string {
	var options []string
	if op.DefaultSelection != "" {
		options = append(options, "select?: string")
	}
	if paging.IsPaged(op, args) {
		options = append(options, "allPages?: true", "maxItems?: number")
	}
	if len(options) == 0 {
		return ""
	}
	return ", options?: {" + strings.Join(options, ", ") + "}"
}

func (p *printer) listArguments(args *schema.Args) []field {
	// If the body is a union, a property has the types of all its branches.
	declared := map[string]field{}
	if args.Media != nil {
		for _, f := range p.listFields(p.flattenSchema(args.Media.Schema)) {
			declared[f.name] = f
		}
	}
	fields := make([]field, len(args.List))
	for i, arg := range args.List {
		f := field{name: arg.Name, required: arg.Required, isArgument: true, schemas: []jsontree.Value{arg.Schema}}
		switch all, ok := declared[arg.Name]; {
		case arg.Param != nil:
			f.doc = cmp.Or(arg.Param.Description, p.flattenSchema(arg.Schema).Description)
		case ok:
			f.schemas = all.schemas
		case isEncodedBody(args, arg):
			f.schemas[0] = textOrBytes
		}
		fields[i] = f
	}
	// Optional fields are truncated from the end, and the parameters must not displace the body.
	if last := len(fields) - 1; last > 0 && !fields[last].required && fields[last].name == schema.RequestBody {
		fields = slices.Concat(fields[last:], fields[:last])
	}
	return fields
}

var textOrBytes = jsontree.MustParse(`{"anyOf":[{"type":"string"},{"format":"binary"}]}`)

// isEncodedBody reports whether arg is a body that the script must supply as text or bytes.
func isEncodedBody(args *schema.Args, arg schema.Arg) bool {
	return arg.Param == nil && arg.Name == schema.RequestBody &&
		schema.GetFormat(args.Media.Type) == schema.Opaque && !strings.Contains(args.Media.Type, "*/*")
}
