package search

import (
	"slices"
	"strconv"

	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

const (
	// maxSummaryItems limits each list in a schemaSummary, so that a huge schema does not match every query.
	maxSummaryItems = 96
	// maxEnumValues is the longest enum that is indexed; a longer one is data, and does not describe the operation.
	maxEnumValues = 12
	// maxEnvelopeProperties is the most properties of an object that counts as an envelope around its content.
	maxEnvelopeProperties = 6
	// maxSummaryDepth limits the recursion through arrays and variants.
	maxSummaryDepth = 32
)

// enumOverflowPointer resolves only in an enum over maxEnumValues, which avoids counting its items.
var enumOverflowPointer = "/" + strconv.Itoa(maxEnumValues)

// schemaSummary is what search indexes of one level of a schema.
type schemaSummary struct {
	// terms are those of its properties' names and of its enum values.
	terms []int32
	// arrayResources and idResources are the resource types of its array and id properties.
	arrayResources, idResources []string
	isArray                     bool
	// wrapped holds the objects and arrays in it, if it is only an envelope.
	wrapped []wrappedProperty
}

// wrappedProperty is a property of an envelope.
type wrappedProperty struct {
	name   string
	schema jsontree.Value
}

// summarizeSchema summarizes v, including its array items and variants.
func (b *builder) summarizeSchema(v jsontree.Value) *schemaSummary {
	v = v.ResolveRef()
	if known := b.schemaSummaries[v]; known != nil {
		return known
	}
	summary := &schemaSummary{}
	if b.depth == maxSummaryDepth {
		return summary
	}
	b.depth++
	defer func() { b.depth-- }()
	b.schemaSummaries[v] = summary
	s := b.budget.FlattenSchema(v)
	b.readEnumValues(summary, v)
	for _, property := range s.Properties {
		b.readProperty(summary, property, len(s.Properties) <= maxEnvelopeProperties)
	}
	summary.isArray = s.Items.IsPresent()
	for _, part := range append([]jsontree.Value{s.Items}, s.Variants[:min(len(s.Variants), maxEnumValues)]...) {
		inner := b.summarizeSchema(part)
		summary.terms = appendUnique(summary.terms, inner.terms...)
		summary.wrapped = appendUnique(summary.wrapped, inner.wrapped...)
		summary.arrayResources = appendUnique(summary.arrayResources, inner.arrayResources...)
		summary.idResources = appendUnique(summary.idResources, inner.idResources...)
	}
	return summary
}

func (b *builder) readProperty(summary *schemaSummary, property schema.Property, inEnvelope bool) {
	b.readWords(summary, property.Name)
	if resourceType, isCertain := parseIDName(property.Name); isCertain && resourceType != "" {
		summary.idResources = appendUnique(summary.idResources, resourceType)
	}
	inner := property.Schema.ResolveRef()
	b.readEnumValues(summary, inner)
	isArray := inner.GetMember("items").IsPresent()
	if isArray {
		summary.arrayResources = appendUnique(summary.arrayResources,
			buildResourceKey(listNormalizedWords(property.Name)))
	}
	if inEnvelope && (isArray || inner.GetMember("properties").IsPresent()) {
		summary.wrapped = appendUnique(summary.wrapped, wrappedProperty{property.Name, inner})
	}
}

func (b *builder) readEnumValues(summary *schemaSummary, v jsontree.Value) {
	if enum := v.GetMember("enum"); !enum.GetByPointer(enumOverflowPointer).IsPresent() {
		for value := range enum.IterateItems() {
			if value.GetKind() == jsontree.String && len(value.GetRaw()) <= maxDescriptionBytes {
				b.readWords(summary, value.GetText())
			}
		}
	}
}

func (b *builder) readWords(summary *schemaSummary, text string) {
	for _, original := range splitWords(text) {
		if term := b.internToken(original).term; term != noTerm {
			summary.terms = appendUnique(summary.terms, term)
		}
	}
}

// appendUnique appends the items that target lacks, up to maxSummaryItems.
func appendUnique[T comparable](target []T, items ...T) []T {
	for _, item := range items {
		if len(target) < maxSummaryItems && !slices.Contains(target, item) {
			target = append(target, item)
		}
	}
	return target
}

// addSchema adds the terms of a schema and of what it wraps.
func (b *builder) addSchema(v jsontree.Value) *schemaSummary {
	summary := b.summarizeSchema(v)
	b.addTerms(summary.terms)
	var inner []int32
	for _, wrapped := range summary.wrapped {
		inner = appendUnique(inner, b.summarizeSchema(wrapped.schema).terms...)
	}
	b.addTerms(inner)
	return summary
}

func (b *builder) addTerms(terms []int32) {
	for _, term := range terms {
		b.addOccurrence(term, detailField)
	}
}
