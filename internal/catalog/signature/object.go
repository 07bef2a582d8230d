package signature

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
	"harbor/internal/textutil"
)

const (
	// briefBytes is the budget of a property's type before the remaining bytes are distributed.
	briefBytes = 28
	// A description gets between these two lengths, or is left out.
	minDocBytes, maxDocBytes = 30, 400
	// minFields is how many of a nested object's many fields are worth showing.
	minFields = 3
	// truncationNoteBytes is reserved for the comment that counts the omitted fields.
	truncationNoteBytes = len(" /* +99999 more */")
)

// field is a property or an argument.
type field struct {
	name, doc string
	required  bool
	// isArgument is set for the call's own keys, which are listed whatever their schemas say.
	isArgument bool
	schemas    []jsontree.Value
}

// listFields lists an object's properties, then as optional those of its variants.
func (p *printer) listFields(s *schema.Schema) []field {
	fields := make([]field, 0, len(s.Properties))
	index := make(map[string]int, len(s.Properties))
	queue := []*schema.Schema{s}
	for i := 0; i < len(queue); i++ {
		for _, property := range queue[i].Properties {
			if existing, ok := index[property.Name]; !ok {
				index[property.Name] = len(fields)
				fields = append(fields, field{
					name: property.Name, required: property.Required && i == 0,
					schemas: []jsontree.Value{property.Schema},
				})
			} else if existing >= len(s.Properties) {
				fields[existing].schemas = append(fields[existing].schemas, property.Schema)
			}
		}
		for _, v := range queue[i].Variants {
			if len(queue) < maxBranches {
				queue = append(queue, p.flattenSchema(v))
			}
		}
	}
	return fields
}

// isOmitted reports whether f is readOnly in a request, or writeOnly in a response.
func (p *printer) isOmitted(f field) bool {
	s := p.flattenSchema(f.schemas[0])
	return p.isRequest && s.ReadOnly && !f.isArgument || !p.isRequest && s.WriteOnly
}

// fieldLine is a field as it will be written.
type fieldLine struct {
	field
	label, text, comment string
}

// formatObject writes as many fields as fit in maxBytes, the required before the optional, and then distributes the
// remaining bytes among their descriptions and types. additional is the type of any other key, or nil to omit it.
func (p *printer) formatObject(fields []field, additional []jsontree.Value, maxBytes int) string {
	if p.isRequest {
		fields = p.sortRequiredFirst(fields)
	}
	lines := make([]fieldLine, 0, len(fields)+1)
	overhead := len(p.getSeparator())
	remainingBytes := maxBytes - len("{}") - overhead - truncationNoteBytes
	// Bytes for required names are reserved first, so that no type can displace one.
	reservedCount := 0
	for _, f := range fields {
		cost := len(formatKey(f.name)) + overhead
		if !p.isRequest || !f.required || cost > remainingBytes {
			break
		}
		remainingBytes -= cost
		reservedCount++
	}
	omittedCount := len(fields)
	for i, f := range fields {
		if i >= reservedCount && p.isOmitted(f) {
			omittedCount--
			continue
		}
		l := fieldLine{field: f, label: formatLabel(f), text: p.formatUnion(f.schemas, briefBytes)}
		cost := len(l.label) + len(l.text) + overhead
		if i < reservedCount {
			cost -= len(formatKey(f.name)) + overhead
		}
		if cost > remainingBytes && i >= reservedCount {
			break
		}
		switch {
		case cost <= remainingBytes:
			remainingBytes -= cost
		case p.level > 0:
			return "object"
		default:
			l.label, l.text = formatKey(f.name), ""
		}
		lines = append(lines, l)
		omittedCount--
	}
	if other := (fieldLine{schemas: additional, label: "[key: string]: "}); additional != nil && omittedCount == 0 {
		other.text = p.formatUnion(additional, briefBytes)
		if cost := len(other.label) + len(other.text) + overhead; cost <= remainingBytes {
			lines, remainingBytes = append(lines, other), remainingBytes-cost
		}
	}
	if len(lines) == 0 || p.level > 0 && len(lines) < min(omittedCount, minFields) {
		return "object"
	}
	if p.withComments {
		remainingBytes -= p.addComments(lines, remainingBytes)
	}
	p.level++
	p.expandTypes(lines, remainingBytes)
	p.level--
	return p.joinLines(lines, omittedCount)
}

// sortRequiredFirst is for requests; a result's own order tends to start with the important fields.
func (p *printer) sortRequiredFirst(fields []field) []field {
	var required, optional []field
	for _, f := range fields {
		if f.required && !p.isOmitted(f) {
			required = append(required, f)
		} else {
			f.required = false
			optional = append(optional, f)
		}
	}
	return append(required, optional...)
}

func formatLabel(f field) string {
	if f.required {
		return formatKey(f.name) + ": "
	}
	return formatKey(f.name) + "?: "
}

// measureBriefFields returns the bytes that formatObject needs to list every field.
func (p *printer) measureBriefFields(fields []field) int {
	size := len("{}[key: string]: unknown") + 2*len(p.getSeparator()) + truncationNoteBytes
	for _, f := range fields {
		size += len(formatLabel(f)) + len(p.formatUnion(f.schemas, briefBytes)) + len(p.getSeparator())
		if size > MaxHelpBytes {
			break
		}
	}
	return size
}

// addComments adds comments within half of maxBytes, and returns their size.
func (p *printer) addComments(lines []fieldLine, maxBytes int) (used int) {
	overhead := len("/**  */") + len(p.getSeparator())
	for i := range lines {
		l := &lines[i]
		share := min((maxBytes/2-used)/(len(lines)-i)-overhead, maxDocBytes)
		if share < minDocBytes {
			continue
		}
		s := p.flattenSchema(l.schemas[0])
		doc := escapeComment(textutil.TruncateLine(formatConstraints(s)+cmp.Or(l.doc, s.Description), share))
		if doc != "" && used+len(doc)+overhead <= maxBytes {
			l.comment = "/** " + doc + " */"
			used += len(doc) + overhead
		}
	}
	return used
}

// formatConstraints returns the constraints that a TypeScript type cannot express.
func formatConstraints(s *schema.Schema) string {
	var all []string
	if s.Deprecated {
		all = append(all, "deprecated")
	}
	if s.Types.HasType(schema.String) && s.Format != "" && !s.Binary {
		all = append(all, s.Format)
	}
	for _, keyword := range []string{"default", "minimum", "maximum", "maxItems", "pattern"} {
		if v := s.GetKeyword(keyword); v.GetKind() > jsontree.Null && len(v.GetRaw()) <= 60 {
			all = append(all, keyword+" "+v.GetRaw())
		}
	}
	if len(all) == 0 {
		return ""
	}
	return "(" + strings.Join(all, ", ") + ") "
}

// expandTypes distributes maxBytes among the abbreviated types. Those where a wrong guess fails the call come first:
// required arguments, then enums.
func (p *printer) expandTypes(lines []fieldLine, maxBytes int) {
	const enumBytes = 120
	var required, enums, others []*fieldLine
	for i := range lines {
		l := &lines[i]
		if l.text == "" {
			continue
		}
		branches := p.listBranches(l.schemas, true)
		nested := slices.ContainsFunc(branches, p.isExpandable)
		hasArray := slices.ContainsFunc(branches, func(b branch) bool { return b.isArray })
		if !nested && !hasArray && joinUnion(p.formatBriefBranches(branches)) == l.text {
			continue
		}
		switch {
		case l.required && p.isRequest:
			required = append(required, l)
		case !nested:
			enums = append(enums, l)
		default:
			others = append(others, l)
		}
	}
	pendingCount := len(required) + len(enums) + len(others)
	expandLine := func(l *fieldLine, minimum int) {
		// Most need less than an even share, so each may take nearly two.
		share := min(maxBytes, max(minimum, 2*maxBytes/(pendingCount+1)))
		if text := p.formatUnion(l.schemas, len(l.text)+share); text != "unknown" {
			maxBytes -= len(text) - len(l.text)
			l.text = text
		}
		pendingCount--
	}
	for i, l := range required {
		expandLine(l, maxBytes/(len(required)-i+1))
	}
	for _, l := range enums {
		expandLine(l, min(enumBytes, maxBytes/2))
	}
	for _, l := range others {
		expandLine(l, 0)
	}
}

// isExpandable reports whether a branch is an object, or an array of objects or arrays.
func (p *printer) isExpandable(b branch) bool {
	if b.isArray {
		items := p.listBranches([]jsontree.Value{b.schema.Items}, false)
		return slices.ContainsFunc(items, func(item branch) bool { return item.schema != nil })
	}
	return b.schema != nil
}

// getSeparator returns the longest text between two fields.
func (p *printer) getSeparator() string {
	if p.withComments {
		return ";\n" + strings.Repeat("  ", p.level+1)
	}
	return "; "
}

func (p *printer) joinLines(lines []fieldLine, omittedCount int) string {
	var out strings.Builder
	between, edge := "; ", ""
	if p.withComments {
		between = p.getSeparator()
		edge = between[1:]
	}
	out.WriteString("{" + edge)
	for i, l := range lines {
		if i > 0 {
			out.WriteString(between)
		}
		if l.comment != "" {
			out.WriteString(l.comment + edge)
		}
		out.WriteString(l.label + l.text)
	}
	if omittedCount > 0 {
		out.WriteString(" /* +" + strconv.Itoa(omittedCount) + " more */")
	}
	return out.String() + strings.TrimSuffix(edge, "  ") + "}"
}
