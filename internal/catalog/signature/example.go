package signature

import (
	"slices"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

// FormatExample returns a call of op with its required arguments. call is a result of FormatCallPath.
func FormatExample(call string, op *catalog.Operation) string {
	return formatExampleCall(call, op, schema.BuildArguments(op))
}

func formatExampleCall(call string, op *catalog.Operation, args *schema.Args) string {
	return "await " + call + "(" + formatJavaScript(generateExampleArguments(op, args)) + ")"
}

func generateExampleArguments(op *catalog.Operation, args *schema.Args) jsontree.Value {
	g := newGenerator()
	var members []member
	for _, arg := range args.List {
		if arg.Param != nil && arg.Required && len(members) <= maxExampleValues {
			members = append(members, member{arg.Name, g.generateParameter(arg.Param)})
		}
	}
	if args.Media != nil {
		members = append(members, g.generateBody(op, args)...)
	}
	if text := encodeObject(members); len(text) <= maxExampleBytes {
		return jsontree.MustParse(text)
	}
	return jsontree.MustParse("{}")
}

func (g *generator) generateParameter(p *catalog.Param) string {
	candidates := []jsontree.Value{p.Node.GetMember("example")}
	for _, example := range p.Node.GetMember("examples").IterateMembers() {
		if candidates = append(candidates, example.ResolveRef().GetMember("value")); len(candidates) == maxCandidates {
			break
		}
	}
	g.inURL = true
	defer func() { g.inURL = false }()
	return g.generateValue([]jsontree.Value{p.Schema}, candidates...)
}

// generateBody returns the body's properties as separate arguments if possible, and otherwise requestBody.
func (g *generator) generateBody(op *catalog.Operation, args *schema.Args) []member {
	bodyArgs := slices.DeleteFunc(slices.Clone(args.List), func(arg schema.Arg) bool { return arg.Param != nil })
	needsValue := func(arg schema.Arg) bool { return arg.Required || arg.Name == schema.RequestBody }
	if !op.BodyRequired && !slices.ContainsFunc(bodyArgs, needsValue) {
		return nil
	}
	if len(bodyArgs) == 1 && isEncodedBody(args, bodyArgs[0]) {
		return []member{{schema.RequestBody, g.generateEncodedBody(args.Media)}}
	}
	g.inForm = schema.GetFormat(args.Media.Type) == schema.Form
	body := g.generateValue([]jsontree.Value{args.Media.Schema})
	wholeBody := []member{{schema.RequestBody, body}}
	parsed := jsontree.MustParse(body)
	takesWholeBody := len(bodyArgs) == 1 && bodyArgs[0].Name == schema.RequestBody &&
		!args.GetBodySchema().DeclaresProperty(schema.RequestBody)
	if parsed.GetKind() != jsontree.Object || schema.IsBlob(parsed) || takesWholeBody {
		return wholeBody
	}
	var spread []member
	for name, v := range parsed.IterateMembers() {
		isParam := slices.ContainsFunc(op.Params, func(p catalog.Param) bool { return p.Arg == name })
		if isParam || !args.Open && !args.GetBodySchema().DeclaresProperty(name) {
			return wholeBody
		}
		spread = append(spread, member{name, v.GetRaw()})
	}
	return spread
}

func (g *generator) generateEncodedBody(media *catalog.Media) string {
	s := g.flattenSchema(media.Schema)
	switch essence := schema.GetMediaTypeEssence(media.Type); {
	case s.Binary:
		return sampleBlob
	case s.Types.HasType(schema.String):
		return g.generateValue([]jsontree.Value{media.Schema}, media.Node.GetMember("example"))
	case strings.HasSuffix(essence, "xml"):
		return `"<example/>"`
	case strings.HasSuffix(essence, "yaml"), strings.Contains(essence, "json"):
		return quoteString(g.generateValue([]jsontree.Value{media.Schema}))
	case strings.HasPrefix(essence, "text/"):
		return quoteString(sampleText)
	}
	return sampleBlob
}

// sampleBlob holds the bytes of sampleText.
const (
	sampleText = "example"
	sampleBlob = `{"` + schema.BlobKey + `":"ZXhhbXBsZQ=="}`
)

// member is a key and its value as JSON.
type member struct{ name, value string }

func encodeObject(members []member) string {
	texts := make([]string, len(members))
	for i, m := range members {
		texts[i] = quoteString(m.name) + ":" + m.value
	}
	return "{" + strings.Join(texts, ",") + "}"
}

func formatJavaScript(v jsontree.Value) string {
	var texts []string
	switch {
	case schema.IsBlob(v):
		return "new Blob([" + quoteString(sampleText) + "])"
	case v.GetKind() == jsontree.Array:
		for item := range v.IterateItems() {
			texts = append(texts, formatJavaScript(item))
		}
		return "[" + strings.Join(texts, ", ") + "]"
	case v.GetKind() == jsontree.Object:
		for name, value := range v.IterateMembers() {
			label := formatKey(name)
			if name == "__proto__" { // A literal key would set the prototype.
				label = "[" + quoteString(name) + "]"
			}
			texts = append(texts, label+": "+formatJavaScript(value))
		}
		return "{" + strings.Join(texts, ", ") + "}"
	}
	return formatLiteral(v)
}
