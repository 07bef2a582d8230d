package signature

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

// These limits keep an example finite when a schema's required properties are recursive.
const (
	maxExampleDepth  = 16
	maxExampleValues = 1000
	maxExampleItems  = 100
	maxExampleBytes  = 8000
)

// generator generates the smallest value that a schema allows, as JSON.
type generator struct {
	schemaCache
	// In a parameter, or in a form's fields, an empty object would not be sent.
	inURL, inForm bool
	// ancestors are the schemas of the values being generated.
	ancestors []jsontree.Value
	// valueCount and checkCount bound the work.
	valueCount, checkCount int
	// itemIndex distinguishes the items of an array that must be unique.
	itemIndex int
}

func newGenerator() *generator { return &generator{schemaCache: newSchemaCache()} }

// constraints are the schemas that one value must satisfy, the most specific first.
type constraints []*schema.Schema

func (rules constraints) getKeyword(name string) jsontree.Value {
	for _, s := range rules {
		if v := s.GetKeyword(name); v.IsPresent() {
			return v
		}
	}
	return jsontree.Value{}
}

// getCount reads a keyword such as minItems.
func (rules constraints) getCount(name string, fallback int) int {
	if n, err := strconv.Atoi(rules.getKeyword(name).GetText()); err == nil {
		return max(n, 0)
	}
	return fallback
}

func (rules constraints) getTypes() (types schema.Types) {
	for _, s := range rules {
		if types == 0 {
			types = s.Types
		} else if both := types & s.Types; both != 0 {
			types = both
		}
	}
	return types
}

// generateValue prefers the candidates, and then the schemas' own examples, where they are valid.
func (g *generator) generateValue(schemas []jsontree.Value, candidates ...jsontree.Value) string {
	if g.valueCount++; g.valueCount > maxExampleValues || len(g.ancestors) >= maxExampleDepth {
		return "null"
	}
	g.ancestors = append(g.ancestors, schemas[0].ResolveRef())
	defer func() { g.ancestors = g.ancestors[:len(g.ancestors)-1] }()
	var rules constraints
	for _, v := range schemas {
		rules = append(rules, g.flattenSchema(v))
	}
	if text := g.resolveVariants(rules, rules, candidates); len(text) <= maxExampleBytes {
		return text
	}
	return "null"
}

// resolveVariants selects a variant of each pending schema in turn, preferring one whose value matches no other
// variant, as oneOf requires.
func (g *generator) resolveVariants(rules, pending constraints, candidates []jsontree.Value) string {
	const maxTries = 6
	i := slices.IndexFunc(pending, func(s *schema.Schema) bool { return len(s.Variants) > 0 && len(s.Enum) == 0 })
	if g.valueCount++; i < 0 || len(rules) > maxExampleDepth || g.valueCount > maxExampleValues {
		return g.generateByType(rules, candidates)
	}
	union, first := pending[i], ""
	variants := g.rankVariants(union)
	// If an empty object matches several variants, one property may distinguish them.
	for _, extra := range []constraints{nil, {g.flattenSchema(nonEmptyObjectSchema)}} {
		for _, v := range variants[:min(len(variants), maxTries)] {
			chosen := constraints{g.flattenSchema(v)}
			variantCandidates := append([]jsontree.Value{buildDiscriminatorValue(union, v)}, candidates...)
			text := g.resolveVariants(slices.Concat(chosen, rules, extra), slices.Concat(chosen, pending[i+1:]),
				variantCandidates)
			if first = cmp.Or(first, text); g.matchesVariants(union, jsontree.MustParse(text)) {
				return text
			}
		}
	}
	return first
}

var nonEmptyObjectSchema = jsontree.MustParse(`{"minProperties":1}`)

// rankVariants puts last the variants that make a poor example: null, or a cycle.
func (g *generator) rankVariants(union *schema.Schema) []jsontree.Value {
	penalty := func(v jsontree.Value) int {
		switch s := g.flattenSchema(v); {
		case slices.Contains(g.ancestors, s.Node):
			return 3
		case s.Types == schema.Null:
			return 2
		case s.Deprecated:
			return 1
		}
		return 0
	}
	variants := slices.Clone(union.Variants[:min(len(union.Variants), maxBranches)])
	slices.SortStableFunc(variants, func(a, b jsontree.Value) int { return penalty(a) - penalty(b) })
	return variants
}

// buildDiscriminatorValue returns an object with the property that selects variant, if union has one.
func buildDiscriminatorValue(union *schema.Schema, variant jsontree.Value) jsontree.Value {
	discriminator := union.GetKeyword("discriminator")
	property := discriminator.GetMember("propertyName").GetText()
	if property == "" {
		return jsontree.Value{}
	}
	name := ""
	if ref := variant.GetRef(); ref != "" {
		name = path.Base(strings.ReplaceAll(ref, "~1", "/")) // A bundled file is one token.
	}
	for value, target := range discriminator.GetMember("mapping").IterateMembers() {
		if path.Base(target.GetText()) == name {
			name = value
			break
		}
	}
	return jsontree.MustParse(encodeObject([]member{{property, quoteString(name)}}))
}

func (g *generator) generateByType(rules constraints, candidates []jsontree.Value) string {
	for _, s := range rules {
		if !g.chargeTraversal(s) {
			return "null"
		}
		candidates = append(candidates, s.Example, s.Default)
	}
	types := rules.getTypes()
	switch {
	case slices.ContainsFunc(rules, func(s *schema.Schema) bool { return s.Binary }):
		return sampleBlob
	case slices.ContainsFunc(rules, func(s *schema.Schema) bool { return len(s.Enum) > 0 }):
		return g.selectEnumValue(rules, candidates)
	case types.HasType(schema.String | schema.Integer | schema.Number | schema.Boolean):
		return g.generateScalar(rules, candidates)
	case types.HasType(schema.Array):
		return g.generateArray(rules, candidates)
	case types.HasType(schema.Object),
		types == 0 && (len(g.ancestors) == 1 && !g.inURL || rules.getKeyword("required").CountElements() > 0):
		return g.generateObject(rules, candidates)
	case types == schema.Null:
		return "null"
	}
	return g.generateScalar(rules, candidates)
}

func (g *generator) generateArray(rules constraints, candidates []jsontree.Value) string {
	var items []jsontree.Value
	for _, s := range rules {
		if s.Items.IsPresent() {
			items = append(items, s.Items)
		}
	}
	tuple := slices.Collect(cmp.Or(rules.getKeyword("prefixItems"), rules.getKeyword("items")).IterateItems())
	defaultCount := max(len(tuple), 1)
	if len(items) == 0 {
		items = []jsontree.Value{{}}
	} else if slices.Contains(g.ancestors, items[0].ResolveRef()) {
		defaultCount = 0
	}
	itemCount := max(rules.getCount("minItems", 0), defaultCount)
	texts := make([]string, min(itemCount, rules.getCount("maxItems", maxExampleItems), maxExampleItems))
	defer func(itemIndex int) { g.itemIndex = itemIndex }(g.itemIndex)
	for i := range texts {
		var itemCandidates []jsontree.Value
		for _, list := range candidates {
			itemCandidates = append(itemCandidates, list.GetByPointer("/"+strconv.Itoa(i)))
		}
		if i < len(tuple) {
			texts[i] = g.generateValue(tuple[i:i+1], itemCandidates...)
		} else {
			texts[i] = g.generateValue(items, itemCandidates...)
		}
		if rules.getKeyword("uniqueItems").IsTrue() {
			g.itemIndex++
		}
	}
	return "[" + strings.Join(texts, ",") + "]"
}

func (g *generator) generateObject(rules constraints, candidates []jsontree.Value) string {
	declared := map[string][]jsontree.Value{}
	var required, optional []string
	for _, s := range rules {
		for _, p := range s.Properties {
			declared[p.Name] = append(declared[p.Name], p.Schema)
			if optional = append(optional, p.Name); p.Required {
				required = append(required, p.Name)
			}
		}
		for name := range s.GetKeyword("required").IterateItems() {
			required = append(required, name.GetText())
		}
	}
	if name := rules.getKeyword("discriminator").GetMember("propertyName").GetText(); declared[name] != nil {
		required = append(required, name)
	}
	minimum := min(rules.getCount("minProperties", 0), maxExampleItems)
	if g.inURL || g.inForm && len(g.ancestors) > 1 {
		minimum = max(minimum, 1)
	}
	for i := range minimum {
		optional = append(optional, "key"+strconv.Itoa(i+1))
	}

	var members []member
	required = removeDuplicates(required)
	for i, name := range removeDuplicates(slices.Concat(required, optional)) {
		if i >= len(required) && len(members) >= minimum || len(members) > maxExampleValues {
			break
		}
		schemas := declared[name]
		if schemas == nil {
			schemas = []jsontree.Value{rules.getKeyword("additionalProperties")}
		}
		if g.flattenSchema(schemas[0]).ReadOnly {
			continue
		}
		var propertyCandidates []jsontree.Value
		for _, v := range candidates {
			propertyCandidates = append(propertyCandidates, v.GetMember(name))
		}
		members = append(members, member{name, g.generateValue(schemas, propertyCandidates...)})
	}
	return encodeObject(members)
}
