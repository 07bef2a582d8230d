package schema

import "harbor/internal/jsontree"

// maxAlternatives bounds the work on nested oneOf and anyOf lists.
const maxAlternatives = 512

// expandAlternatives returns one Schema without Variants for each way to satisfy v.
func (b *Budget) expandAlternatives(v jsontree.Value) []*Schema {
	var found []*Schema
	remaining, anyValue := maxAlternatives, false
	var expand func(schemas []jsontree.Value)
	expand = func(schemas []jsontree.Value) {
		if remaining--; remaining < 0 {
			anyValue = true
			return
		}
		s := b.mergeSchemas(schemas...)
		// One list of variants at a time: choosing from it removes the whole list.
		for _, variant := range s.Variants {
			if !variant.ResolveRef().IsPresent() {
				anyValue = true
			} else if remaining >= 0 {
				expand(append([]jsontree.Value{variant}, schemas...))
			}
		}
		if len(s.Variants) == 0 || remaining < 0 {
			s.Variants = nil
			found = append(found, s)
		}
	}
	if expand([]jsontree.Value{v}); anyValue {
		found = append(found, &Schema{})
	}
	return found
}
