package signature

import (
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

// matchesVariants reports whether v matches exactly one variant of a oneOf, or any variant of an anyOf.
func (g *generator) matchesVariants(union *schema.Schema, v jsontree.Value) bool {
	matchCount := g.countMatchingVariants(union, v, 0)
	return matchCount == 1 || matchCount > 1 && !union.GetKeyword("oneOf").IsPresent()
}

func (g *generator) countMatchingVariants(union *schema.Schema, v jsontree.Value, depth int) (matchCount int) {
	for _, variant := range union.Variants[:min(len(union.Variants), maxBranches)] {
		if g.matchesSchema(g.flattenSchema(variant), v, depth+1) {
			matchCount++
		}
	}
	return matchCount
}

// matchesSchema is strict, unlike the validation of a call's arguments, because it must distinguish variants.
func (g *generator) matchesSchema(s *schema.Schema, v jsontree.Value, depth int) bool {
	const maxChecks = 5000
	if g.checkCount++; g.checkCount > maxChecks || depth > maxExampleDepth {
		return true
	}
	if len(s.Variants) > 0 && g.countMatchingVariants(s, v, depth) == 0 {
		return false
	}
	switch {
	case schema.IsBlob(v):
		return s.Types == 0 || s.Types.HasType(schema.String)
	case v.GetKind() == jsontree.Array:
		for item := range v.IterateItems() {
			if !g.matchesSchema(g.flattenSchema(s.Items), item, depth+1) {
				return false
			}
		}
		return s.Types == 0 || s.Types.HasType(schema.Array)
	case v.GetKind() == jsontree.Object:
		return (s.Types == 0 || s.Types.HasType(schema.Object)) && g.matchesObjectSchema(s, v, depth)
	}
	return constraints{s}.allowsScalar(v)
}

func (g *generator) matchesObjectSchema(s *schema.Schema, v jsontree.Value, depth int) bool {
	for name := range s.GetKeyword("required").IterateItems() {
		if !v.GetMember(name.GetText()).IsPresent() && !s.DeclaresProperty(name.GetText()) {
			return false
		}
	}
	declared := 0
	for _, p := range s.Properties {
		if value := v.GetMember(p.Name); value.IsPresent() {
			if declared++; !g.matchesSchema(g.flattenSchema(p.Schema), value, depth+1) {
				return false
			}
		} else if p.Required && !g.flattenSchema(p.Schema).ReadOnly {
			return false
		}
	}
	return !s.Closed || declared == v.CountElements()
}
