package search

import (
	"strings"
	"unicode"

	"harbor/internal/catalog"
	"harbor/internal/jsontree"
)

// maxExampleValues bounds the values that are read of one example.
const maxExampleValues = 2000

// addExampleValues adds the one-word values in the examples of op's result. Most specs
// show a field's allowed values, such as a status or a role, only there.
func (b *builder) addExampleValues(op *catalog.Operation) {
	for status, response := range op.Node.GetMember("responses").IterateMembers() {
		if !strings.HasPrefix(status, "2") {
			continue
		}
		for _, media := range response.ResolveRef().GetMember("content").IterateMembers() {
			example := media.GetMember("example")
			for _, named := range media.GetMember("examples").IterateMembers() {
				example = named.ResolveRef().GetMember("value")
				break
			}
			summary := b.exampleSummaries[example]
			if summary == nil {
				summary = &schemaSummary{}
				b.exampleSummaries[example] = summary
				b.readExample(summary, example, maxExampleValues)
			}
			b.addTerms(summary.terms)
			return
		}
	}
}

// readExample reads up to remaining values of v, and returns how many more may be read.
func (b *builder) readExample(summary *schemaSummary, v jsontree.Value, remaining int) int {
	if v.GetKind() == jsontree.String && strings.TrimFunc(v.GetText(), unicode.IsLetter) == "" {
		b.readWords(summary, v.GetText())
	}
	remaining--
	for item := range v.IterateItems() {
		if remaining > 0 {
			remaining = b.readExample(summary, item, remaining)
		}
	}
	for _, member := range v.IteratePairs() {
		if remaining > 0 {
			remaining = b.readExample(summary, member, remaining)
		}
	}
	return remaining
}
