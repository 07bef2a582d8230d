package search

import (
	"math/bits"
	"slices"
	"sort"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Short words resemble too many others to be matched loosely.
const (
	minPrefixLength       = 3
	minAbbreviationLength = 3
	minOneTypoLength      = 4
	minTwoTypoLength      = 8
	// maxPrefixMatches bounds the words that one prefix is compared with.
	maxPrefixMatches = 256
)

// wordForm is one form in which a service writes a term.
type wordForm struct {
	text, stem string
	term       int32
	// letters has a bit for each letter, to rule out most typos without reading text.
	letters uint32
	// isInTitle is set if the term is in any field but detailField.
	isInTitle bool
}

func newWordForm(word string, term int32) wordForm {
	s := wordForm{text: word, stem: stemWord(word), term: term}
	for i := range len(word) {
		s.letters |= 1 << (word[i] % 32)
	}
	return s
}

// variant is a term that matches a word of the query.
type variant struct {
	term   int32
	weight float32
	// span is how many of the query's words the term covers.
	span float32
}

// findByPrefix returns the word forms that begin with prefix.
func (x *index) findByPrefix(prefix string) []wordForm {
	rest := x.vocabulary[sort.Search(len(x.vocabulary), func(i int) bool { return x.vocabulary[i].text >= prefix }):]
	rest = rest[:min(len(rest), maxPrefixMatches)]
	return rest[:sort.Search(len(rest), func(i int) bool { return !strings.HasPrefix(rest[i].text, prefix) })]
}

// findVariants returns the terms that match w, except for typos.
func (x *index) findVariants(w *queryWord) []variant {
	var found []variant
	addKey := func(key string, weight, span float32) {
		if term, ok := x.terms[key]; ok {
			found = addVariant(found, variant{term, weight, span})
		}
	}
	addKey(w.key, 1, 1)
	for _, phrase := range w.phrases {
		addKey(phrase, phraseWeight, 2)
	}
	for _, synonym := range w.synonyms {
		addKey(foldPlural(synonym), synonymWeight, 1)
	}
	if len(w.text) < minPrefixLength || w.isGenericVerb {
		return found
	}
	for _, s := range x.findByPrefix(w.getStemPrefix()) {
		if s.stem == w.stem {
			found = addVariant(found, variant{s.term, stemWeight, 1})
		} else if s.isInTitle && strings.HasPrefix(s.text, w.text) {
			found = addVariant(found, variant{s.term, prefixWeight, 1})
		}
	}
	return x.appendAbbreviations(w, found)
}

// hasStemInTitle reports whether w, or a word with its stem, is in any title.
func (x *index) hasStemInTitle(w *queryWord) bool {
	return slices.ContainsFunc(x.findByPrefix(w.getStemPrefix()),
		func(s wordForm) bool { return s.isInTitle && s.stem == w.stem })
}

// getStemPrefix returns the prefix that words with w's stem share: the stem without its last letter.
func (w *queryWord) getStemPrefix() string {
	return w.text[:min(len(w.text), max(minPrefixLength, len(w.stem)-1))]
}

// appendAbbreviations adds the terms that w begins with, as "organization" does with
// "org". Many do so by chance, so the service must use the two together.
func (x *index) appendAbbreviations(w *queryWord, found []variant) []variant {
	postings := x.findPostings(w.key)
	for size := minAbbreviationLength; len(postings) > 0 && size <= len(w.key)-minAbbreviationLength; size++ {
		term, ok := x.terms[w.key[:size]]
		if ok && 2*countSharedDocuments(postings, x.getPostings(term)) > len(postings) {
			found = addVariant(found, variant{term, abbreviationWeight, 1})
		}
	}
	return found
}

// countSharedDocuments counts the documents that two terms share.
func countSharedDocuments(a, b []posting) (count int) {
	for _, p := range a {
		for len(b) > 0 && b[0].doc < p.doc {
			b = b[1:]
		}
		if len(b) > 0 && b[0].doc == p.doc {
			count++
		}
	}
	return count
}

// findTypoVariants returns the terms of which w may be a typo. Outside titles, where most of the vocabulary is, it
// allows one edit fewer.
func (x *index) findTypoVariants(w *queryWord) []variant {
	if len(w.text) < minOneTypoLength {
		return nil
	}
	allowed := 1
	if len(w.text) >= minTwoTypoLength {
		allowed = 2
	}
	var found []variant
	for i := range x.vocabulary {
		s := &x.vocabulary[i]
		if bits.OnesCount32(s.letters^w.letters) > 2*allowed {
			continue
		}
		if s.isInTitle && isWithinEditDistance(w.text, s.text, allowed) ||
			allowed > 1 && isWithinEditDistance(w.text, s.text, 1) {
			found = addVariant(found, variant{s.term, typoWeight, 1})
		}
	}
	return found
}

// isWithinEditDistance reports whether at most maxEdits edits, or one transposition, turn typed into known.
func isWithinEditDistance(typed, known string, maxEdits int) bool {
	if len(known) < minOneTypoLength || max(len(typed)-len(known), len(known)-len(typed)) > maxEdits {
		return false
	}
	offset := 0
	for offset < min(len(typed), len(known)) && typed[offset] == known[offset] {
		offset++
	}
	if len(typed) == len(known) && offset+1 < len(typed) &&
		typed[offset] == known[offset+1] && typed[offset+1] == known[offset] && typed[offset+2:] == known[offset+2:] {
		return true
	}
	// The first letter is seldom mistyped, and short words often differ only in it.
	if offset == 0 {
		maxEdits = min(1, len(typed)/(minOneTypoLength+2))
	}
	return maxEdits > 0 && levenshtein.ComputeDistance(typed[offset:], known[offset:]) <= maxEdits
}

// addVariant adds v, unless its term is there already with as much weight.
func addVariant(found []variant, v variant) []variant {
	for i := range found {
		if found[i].term == v.term {
			if v.weight > found[i].weight {
				found[i] = v
			}
			return found
		}
	}
	return append(found, v)
}
