// Package schema interprets JSON Schema as real specs use it: it flattens schemas, lists an operation's arguments, and
// validates a call against them.
package schema

import (
	"slices"
	"strings"

	"harbor/internal/jsontree"
)

// Schema is one level of a schema, with its $ref followed and its allOf merged.
// The schemas inside it are left as they are, so cycles cost nothing.
type Schema struct {
	// Node is the schema with its $ref followed; equal Nodes are the same schema.
	Node jsontree.Value
	// Name is the last part of the $ref that led here, if one did.
	Name string
	// Types is inferred from the other keywords where "type" is left out.
	Types               Types
	Format, Description string

	Properties []Property
	// Additional is the schema of undeclared properties, if one is given.
	Additional jsontree.Value
	// Open and Closed are set where undeclared properties are expressly allowed, or forbidden.
	Open, Closed bool
	Items        jsontree.Value
	// Enum holds "enum" or "const".
	Enum []jsontree.Value
	// Variants are the branches of oneOf and anyOf; the other fields hold for each of them.
	Variants []jsontree.Value

	Default, Example jsontree.Value
	// Binary marks a string that represents a file's bytes.
	Binary                          bool
	ReadOnly, WriteOnly, Deprecated bool

	// Size is the number of entries in its keywords and lists.
	Size int

	// parts are the nodes that were merged, the outermost first.
	parts []jsontree.Value
	// required also holds names that are not among Properties.
	required []string
	// propertyIndexes maps a name to its index in Properties, above propertyIndexThreshold.
	propertyIndexes map[string]int
	// overBudget is set, and all other fields are zero, if the schema exceeded the Budget.
	overBudget bool
}

// Property is a declared property of an object.
type Property struct {
	Name     string
	Schema   jsontree.Value
	Required bool

	// otherSchemas are further declarations of the same property.
	otherSchemas []jsontree.Value
}

// FlattenSchema reads a schema and charges b for it. A missing, dangling or boolean one allows any value.
func (b *Budget) FlattenSchema(v jsontree.Value) *Schema {
	s := b.mergeSchemas(v)
	if ref := v.GetRef(); ref != "" {
		s.Name = ref[strings.LastIndexByte(ref, '/')+1:]
	}
	return s
}

// mergeSchemas reads several schemas that all apply to one value.
func (b *Budget) mergeSchemas(all ...jsontree.Value) *Schema {
	s := b.collectParts(all...)
	if s.overBudget {
		return s
	}
	s.Node = all[0].ResolveRef()
	// The outermost part goes last, so that its keywords take precedence.
	nullable := false
	for _, part := range slices.Backward(s.parts) {
		if !b.SpendSteps(0) {
			return &Schema{overBudget: true}
		}
		before := s.Size
		s.readKeywords(part)
		b.SpendSteps(s.Size - before)
		nullable = nullable || part.GetMember("nullable").IsTrue() || part.GetMember("x-nullable").IsTrue()
	}
	s.inferImpliedFields()
	if nullable && s.Types != 0 {
		s.Types |= Null
	}
	return s
}

// GetKeyword returns a keyword that has no field of its own, such as "minimum".
func (s *Schema) GetKeyword(name string) jsontree.Value {
	for _, part := range s.parts {
		if v := part.GetMember(name); v.IsPresent() {
			return v
		}
	}
	return jsontree.Value{}
}

// DeclaresProperty reports whether name is among Properties.
func (s *Schema) DeclaresProperty(name string) bool { return s.findPropertyIndex(name) >= 0 }

// collectParts finds a schema's parts, which is enough for GetKeyword.
func (b *Budget) collectParts(all ...jsontree.Value) *Schema {
	s := &Schema{}
	for _, v := range all {
		b.documentBytes = max(b.documentBytes, len(v.GetRoot().GetRaw()))
		s.addParts(v, b)
	}
	if s.overBudget {
		return &Schema{overBudget: true}
	}
	return s
}

func (s *Schema) addParts(v jsontree.Value, b *Budget) {
	if s.overBudget || v.GetKind() != jsontree.Object || slices.Contains(s.parts, v) {
		return
	}
	ref, allOf := v.GetRef(), slices.Collect(v.GetMember("allOf").IterateItems())
	if s.overBudget = !b.SpendSteps(1+len(allOf)+len(ref)/bytesPerEntry) || len(s.parts) == maxParts; s.overBudget {
		return
	}
	s.parts = append(s.parts, v)
	if pointer, local := strings.CutPrefix(ref, "#"); local {
		s.addParts(v.GetRoot().GetByPointer(pointer), b)
	}
	for _, part := range slices.Backward(allOf) {
		s.addParts(part, b)
	}
}

func (s *Schema) readKeywords(part jsontree.Value) {
	for keyword, v := range part.IterateMembers() {
		s.Size += len(keyword)/bytesPerEntry + countEntries(v)
		switch keyword {
		case "required", "enum", "oneOf", "anyOf", "prefixItems", "items":
			for item := range v.IterateItems() {
				s.Size += countEntries(item)
			}
		case "type", "discriminator":
			s.Size += len(v.GetRaw()) / bytesPerEntry
		}
		switch keyword {
		case "type":
			s.Types = s.Types.intersectTypes(parseDeclaredTypes(v))
			s.Binary = s.Binary || v.GetText() == "file"
		case "format":
			s.Format = v.GetText()
		case "description":
			s.Description = v.GetText()
		case "properties":
			s.addProperties(v.ResolveRef())
		case "required":
			for name := range v.IterateItems() {
				s.required = append(s.required, name.GetText())
			}
		case "additionalProperties", "unevaluatedProperties":
			s.Closed = v.GetText() == "false"
			s.Open = !s.Closed
			if v.GetKind() == jsontree.Object {
				s.Additional = v
			}
		case "items":
			s.Items = v
		case "enum":
			s.Enum = slices.Collect(v.IterateItems())
		case "const":
			s.Enum = []jsontree.Value{v}
		case "oneOf", "anyOf":
			s.addVariants(v)
		case "default":
			s.Default = v
		case "example":
			s.Example = v
		case "examples":
			s.Example = v.GetByPointer("/0")
		case "readOnly":
			s.ReadOnly = v.IsTrue()
		case "writeOnly":
			s.WriteOnly = v.IsTrue()
		case "deprecated":
			s.Deprecated = v.IsTrue()
		}
	}
}

func (s *Schema) addProperties(properties jsontree.Value) {
	for name, v := range properties.IterateMembers() {
		s.Size += 1 + len(name)/bytesPerEntry
		// Swagger-era documents mark the property itself as required.
		if v.GetMember("required").IsTrue() {
			s.required = append(s.required, name)
		}
		if i := s.findPropertyIndex(name); i < 0 {
			s.appendProperty(Property{Name: name, Schema: v})
		} else if p := &s.Properties[i]; hasConstraints(v) {
			if hasConstraints(p.Schema) {
				p.otherSchemas = append(p.otherSchemas, p.Schema)
			}
			p.Schema = v
		}
	}
}

// propertyIndexThreshold is the property count up to which a linear search is faster than a map.
const propertyIndexThreshold = 64

func (s *Schema) appendProperty(p Property) {
	if s.Properties = append(s.Properties, p); len(s.Properties) <= propertyIndexThreshold {
		return
	}
	if s.propertyIndexes == nil {
		s.propertyIndexes = map[string]int{}
	}
	for i := len(s.propertyIndexes); i < len(s.Properties); i++ {
		s.propertyIndexes[s.Properties[i].Name] = i
	}
}

// findPropertyIndex returns a property's index, or -1.
func (s *Schema) findPropertyIndex(name string) int {
	if s.propertyIndexes == nil {
		return slices.IndexFunc(s.Properties, func(p Property) bool { return p.Name == name })
	}
	if i, ok := s.propertyIndexes[name]; ok {
		return i
	}
	return -1
}

// hasConstraints reports whether v is more than an annotation, such as a new description.
func hasConstraints(v jsontree.Value) bool {
	keywords := []string{"type", "$ref", "enum", "const", "properties", "items", "allOf", "oneOf", "anyOf"}
	return slices.ContainsFunc(keywords, func(keyword string) bool { return v.GetMember(keyword).IsPresent() })
}

// addVariants skips a list of which one variant is already merged, as when Cat extends a Pet that is one of Cat and
// Dog.
func (s *Schema) addVariants(list jsontree.Value) {
	variants := slices.Collect(list.IterateItems())
	isMerged := func(v jsontree.Value) bool { return slices.Contains(s.parts, v.ResolveRef()) }
	if !slices.ContainsFunc(variants, isMerged) {
		s.Variants = append(s.Variants, variants...)
	}
}

// inferImpliedFields sets the fields that the keywords imply.
func (s *Schema) inferImpliedFields() {
	for _, name := range s.required {
		if i := s.findPropertyIndex(name); i >= 0 {
			s.Properties[i].Required = true
		}
	}
	if s.GetKeyword("patternProperties").IsPresent() ||
		len(s.Variants) == 0 && s.GetKeyword("discriminator").IsPresent() {
		s.Open, s.Closed, s.Additional = true, false, jsontree.Value{}
	}
	if s.Items.GetKind() == jsontree.Array || s.GetKeyword("prefixItems").IsPresent() {
		s.Items = jsontree.Value{} // a tuple: its items have no one schema
	}
	s.Binary = s.Binary || s.Format == "binary" ||
		s.GetKeyword("contentMediaType").GetText() == "application/octet-stream" &&
			!s.GetKeyword("contentEncoding").IsPresent()
	if s.Types != 0 {
		return
	}
	switch {
	case len(s.Properties) > 0 || s.Additional.IsPresent():
		s.Types = Object
	case s.Items.IsPresent():
		s.Types = Array
	case s.Binary:
		s.Types = String
	default:
		for _, v := range s.Enum {
			s.Types |= getValueType(v)
		}
	}
}
