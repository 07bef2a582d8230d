package search

import (
	"math"
	"slices"
	"strings"

	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

// field is a bit set of the fields in which a term occurs. Lower bits have more weight.
type field uint8

const (
	nameField field = 1 << iota
	familyField
	tagsField
	summaryField
	pathField
	contentField
	detailField
)

// builder collects the terms of each document in turn, and then builds the inverted index.
type builder struct {
	*index
	keys []string
	// These are caches, since a spec repeats words and schemas.
	tokens                            map[string]token
	bigramTerms                       map[[2]int32]int32
	schemaSummaries, exampleSummaries map[jsontree.Value]*schemaSummary
	budget                            schema.Budget
	// depth is the recursion depth of summarizeSchema.
	depth int

	// current holds the occurrences of the current document; slots maps a term to its index there, plus one.
	current  []occurrence
	slots    []int32
	finished [][]occurrence
	bigrams  []bigram
}

// bigram holds the indexes, among the occurrences of doc, of two adjacent terms and of their concatenation.
type bigram struct{ doc, joined, first, second int32 }

// token is a word as written. Its term is noTerm if it is a stop word.
type token struct {
	term          int32
	isGenericVerb bool
}

const noTerm = -1

// occurrence is one term in one document.
type occurrence struct {
	term   int32
	fields field
	// count is the term's frequency in detailField.
	count uint8
	// emphasis is the term's fixed-point weight in each title.
	emphasis [titleCount]uint8
}

func (b *builder) getCurrentDoc() int32 { return int32(len(b.finished)) }

func (b *builder) finishDocument() {
	for _, entry := range b.current {
		b.slots[entry.term] = 0
	}
	b.finished = append(b.finished, slices.Clone(b.current))
	b.current = b.current[:0]
}

func (b *builder) internTerm(key string) int32 {
	term, ok := b.terms[key]
	if !ok {
		term = int32(len(b.keys))
		b.terms[key] = term
		b.keys, b.slots = append(b.keys, key), append(b.slots, 0)
	}
	return term
}

func (b *builder) internToken(original string) token {
	t, ok := b.tokens[original]
	if ok {
		return t
	}
	word := normalizeWord(original)
	if word != original && word != "" {
		t = b.internToken(word)
	} else if m := getLexeme(word); m.isStopWord || word == "" {
		t.term = noTerm
	} else {
		t = token{b.internTerm(foldPlural(word)), m.isGenericVerb}
		b.vocabulary = append(b.vocabulary, newWordForm(word, t.term))
	}
	b.tokens[original] = t
	return t
}

func (b *builder) addOccurrence(term int32, targetField field) *occurrence {
	if b.slots[term] == 0 {
		b.current = append(b.current, occurrence{term: term})
		b.slots[term] = int32(len(b.current))
	}
	entry := &b.current[b.slots[term]-1]
	entry.fields |= targetField
	if targetField == detailField && entry.count < math.MaxUint8 {
		entry.count++
	}
	return entry
}

// addText adds text's words, and each adjacent pair concatenated. A pair matches a phrase, or a compound that the query
// and the spec space differently.
func (b *builder) addText(targetField field, text string) {
	b.addTitle(targetField, nameTitle, text, 0)
}

// addTitle is addText for words that make up a title, unless emphasis is 0.
func (b *builder) addTitle(targetField field, title int, text string, emphasis float32) {
	last := int32(noTerm)
	for _, original := range splitWords(text) {
		t := b.internToken(original)
		if t.term != noTerm {
			if entry := b.addOccurrence(t.term, targetField); !t.isGenericVerb {
				entry.emphasis[title] = max(entry.emphasis[title], uint8(emphasis*fixedPointScale))
			}
			if last != noTerm && targetField != detailField {
				b.addBigram(last, t.term, targetField)
			}
		}
		last = t.term
	}
}

func (b *builder) addBigram(first, second int32, targetField field) {
	term, ok := b.bigramTerms[[2]int32{first, second}]
	if !ok {
		term = b.internTerm(b.keys[first] + b.keys[second])
		b.bigramTerms[[2]int32{first, second}] = term
	}
	b.addOccurrence(term, targetField)
	b.bigrams = append(b.bigrams, bigram{b.getCurrentDoc(), b.slots[term] - 1, b.slots[first] - 1, b.slots[second] - 1})
}

// addDescription adds the first limit bytes of text, without URLs.
func (b *builder) addDescription(text string, limit int) {
	for chunk := range strings.FieldsSeq(text[:min(len(text), limit)]) {
		if offset := strings.Index(chunk, "http"); offset >= 0 && strings.Contains(chunk[offset:], "://") {
			chunk = chunk[:offset]
		}
		b.addText(detailField, chunk)
	}
}
