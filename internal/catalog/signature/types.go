package signature

import (
	"slices"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

const (
	// maxBranches bounds the members of one union that are looked at.
	maxBranches = 64
	// minExpandedBytes is the smallest budget in which an expanded object is more informative than "object".
	minExpandedBytes = 40
	// branchBytes is about what one object in a union needs.
	branchBytes = 250
)

// printer writes schemas as TypeScript. Each method takes a byte budget, so that output and time are bounded for any
// schema.
type printer struct {
	schemaCache
	// withComments adds descriptions, and puts each property on its own line.
	withComments bool
	// isRequest selects whether readOnly (true) or writeOnly (false) properties are omitted.
	isRequest bool
	// ancestors are the objects being written, which a cycle must not enter again.
	ancestors []jsontree.Value
	// level is the indentation.
	level int
}

func newPrinter(withComments bool) *printer {
	return &printer{withComments: withComments, schemaCache: newSchemaCache()}
}

// A branch is one member of a union: its text, or an object or array yet to be written.
type branch struct {
	text    string
	schema  *schema.Schema
	isArray bool
}

// formatUnion writes the type of a value that matches any of schemas. maxBytes must fit "unknown" at least.
func (p *printer) formatUnion(schemas []jsontree.Value, maxBytes int) string {
	branches := p.listBranches(schemas, true)
	texts := p.formatBriefBranches(branches)
	if measureUnion(texts) > maxBytes {
		// Keep the first of a long enum's values, beside the type of the others.
		baseTypes := p.formatBriefBranches(p.listBranches(schemas, false))
		if maxBytes -= measureUnion(baseTypes); maxBytes < 0 {
			return "unknown"
		}
		var literals []string
		for _, text := range texts {
			if maxBytes -= len(text) + 1; maxBytes < 0 {
				break
			}
			literals = append(literals, text)
		}
		if len(literals) < 3 {
			literals = nil
		}
		return joinUnion(append(literals, baseTypes...))
	}

	maxBytes -= measureUnion(texts)
	nestedCount := 0
	for _, b := range branches {
		if b.schema != nil {
			nestedCount++
		}
	}
	texts = texts[:0]
	for _, b := range branches {
		text := p.formatBriefBranch(b)
		if b.schema != nil {
			// A few complete branches are more useful than a fragment of each. One byte is for the "|".
			if full := p.expandBranch(b, max(maxBytes/nestedCount, min(maxBytes, branchBytes))-1); full != "" {
				text, maxBytes = full, maxBytes-len(full)-1
			}
			nestedCount--
		}
		texts = append(texts, text)
	}
	return joinUnion(texts)
}

func (p *printer) listBranches(schemas []jsontree.Value, literals bool) []branch {
	var all []branch
	visits := 0
	var visit func(v jsontree.Value, inherited schema.Types)
	visit = func(v jsontree.Value, inherited schema.Types) {
		s := p.flattenSchema(v)
		types := s.Types
		if types == 0 {
			types = inherited
		}
		visits++
		switch {
		case literals && len(s.Enum) > 0 && !types.HasType(schema.Object|schema.Array):
			for _, value := range s.Enum {
				if value.GetKind() < jsontree.Array {
					all = append(all, branch{text: formatLiteral(value)})
				}
			}
		case len(s.Variants) > 0 && len(s.Properties) == 0 && !s.Items.IsPresent() &&
			visits+len(s.Variants) < maxBranches:
			for _, variant := range s.Variants {
				visit(variant, types&^schema.Null)
			}
		default:
			all = appendTypes(all, s, types&^schema.Null)
		}
		if types.HasType(schema.Null) {
			all = append(all, branch{text: "null"})
		}
	}
	for _, v := range schemas[:min(len(schemas), maxBranches)] {
		visit(v, 0)
	}
	return all
}

func appendTypes(all []branch, s *schema.Schema, types schema.Types) []branch {
	switch {
	case s.Binary:
		return append(all, branch{text: "Blob"}, branch{text: "Uint8Array"})
	case types == 0 && s.Types == 0:
		return append(all, branch{text: "unknown"})
	}
	if types.HasType(schema.String) {
		all = append(all, branch{text: "string"})
	}
	if types.HasType(schema.Integer | schema.Number) {
		all = append(all, branch{text: "number"})
	}
	if types.HasType(schema.Boolean) {
		all = append(all, branch{text: "boolean"})
	}
	if types.HasType(schema.Array) {
		all = append(all, branch{schema: s, isArray: true})
	}
	if types.HasType(schema.Object) {
		all = append(all, branch{schema: s})
	}
	return all
}

func (p *printer) formatBriefBranches(branches []branch) []string {
	texts := make([]string, len(branches))
	for i, b := range branches {
		texts[i] = p.formatBriefBranch(b)
	}
	return removeDuplicates(texts)
}

// formatBriefBranch writes a branch without expanding any object.
func (p *printer) formatBriefBranch(b branch) string {
	switch {
	case b.schema == nil:
		return b.text
	case !b.isArray:
		return "object"
	}
	items := p.listBranches([]jsontree.Value{b.schema.Items}, false)
	for i, item := range items {
		if item.isArray {
			items[i] = branch{text: "unknown[]"}
		}
	}
	texts := p.formatBriefBranches(items)
	return formatArrayType(joinUnion(texts), len(texts) > 1)
}

// expandBranch expands an object or an array, or returns "" if that would add nothing.
func (p *printer) expandBranch(b branch, maxBytes int) string {
	s := b.schema
	if maxBytes < minExpandedBytes || len(p.ancestors) >= p.getMaxDepth() || slices.Contains(p.ancestors, s.Node) {
		return ""
	}
	p.ancestors = append(p.ancestors, s.Node)
	defer func() { p.ancestors = p.ancestors[:len(p.ancestors)-1] }()
	if b.isArray {
		items := []jsontree.Value{s.Items}
		text := p.formatUnion(items, maxBytes-len("()[]"))
		if text == "unknown" {
			return ""
		}
		return formatArrayType(text, len(p.listBranches(items, true)) > 1)
	}
	var additional []jsontree.Value
	if s.Additional.CountElements() > 0 && len(s.Properties) == 0 {
		additional = []jsontree.Value{s.Additional}
	}
	fields := p.listFields(s)
	if len(fields)+len(additional) == 0 {
		return ""
	}
	if text := p.formatObject(fields, additional, maxBytes); text != "object" {
		return text
	}
	return ""
}

// getMaxDepth is lower for results, whose deep properties matter less than an argument's.
func (p *printer) getMaxDepth() int {
	switch {
	case p.isRequest:
		return 8
	case p.withComments:
		return 5
	}
	return 4
}

func formatArrayType(item string, isUnion bool) string {
	if isUnion && !catalog.IsIdentifier(item) {
		return "(" + item + ")[]"
	}
	return item + "[]"
}

func joinUnion(texts []string) string {
	if texts = removeDuplicates(texts); len(texts) == 0 || slices.Contains(texts, "unknown") {
		return "unknown"
	}
	return strings.Join(texts, "|")
}

func measureUnion(texts []string) int {
	size := -1
	for _, text := range texts {
		size += len(text) + 1
	}
	return size
}

func removeDuplicates(texts []string) []string {
	if len(texts) < 2 {
		return texts
	}
	seen := make(map[string]bool, len(texts))
	return slices.DeleteFunc(texts, func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}
