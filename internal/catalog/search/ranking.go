package search

import (
	"slices"
	"strings"
)

// ranking is one query, matched against the vocabulary of some services.
type ranking struct {
	// query is the full text, without the prefix "harbor.".
	query string
	// nameKey and familyKey are its exact keys, and serviceKey is that of the part before its first dot.
	nameKey, familyKey, serviceKey string

	words    []queryWord
	services []*serviceMatcher
	// docCount is the number of documents in all services.
	docCount int
	// hasProperName is set if the query has a proper name, which some operation must look up.
	hasProperName bool
	// prefersLookup is set if the query has a proper name and does not begin with a list or write verb.
	prefersLookup bool
}

// serviceMatcher holds one service's matches for the query.
type serviceMatcher struct {
	*index
	scope Scope
	// variants is parallel to the ranking's words.
	variants [][]variant
}

func (m *serviceMatcher) isHidden(doc int32) bool {
	if m.scope.Hidden == nil {
		return false
	}
	op := m.getUsedOperation(doc)
	return op != nil && m.scope.Hidden(op)
}

// newRanking weights a query's words by their IDF over all scopes, so that scores are comparable across services.
func newRanking(query string, scopes []Scope) *ranking {
	query = strings.TrimSpace(query[:min(len(query), maxQueryBytes)])
	r := &ranking{query: strings.TrimPrefix(query, rootGlobal+"."), services: make([]*serviceMatcher, len(scopes))}
	service, _, _ := strings.Cut(r.query, ".")
	r.nameKey = nameKeyPrefix + normalizeWord(r.query)
	r.familyKey, r.serviceKey = buildFamilyKey(r.query), buildFamilyKey(service)
	r.words = parseQuery(r.query)
	for i, scope := range scopes {
		// The extra element is for the word that detectProperNames may add.
		variants := make([][]variant, len(r.words)+1)
		r.services[i] = &serviceMatcher{index: getIndex(scope.Service), scope: scope, variants: variants}
		r.docCount += len(r.services[i].docs)
	}
	unknownCount := 0
	for i := range r.words {
		if !r.weighWord(i) && r.words[i].nameGroup == 0 {
			unknownCount++
		}
	}
	// A single accidental match among unknown words is not a result.
	if 2*unknownCount > len(r.words) && !slices.ContainsFunc(r.words, func(w queryWord) bool { return w.isInTitle }) {
		r.words = nil
	}
	r.detectProperNames()
	return r
}

// weighWord finds the variants of word i in each service, scales its weight by IDF, and reports whether any exist.
func (r *ranking) weighWord(i int) bool {
	w := &r.words[i]
	w.isInTitle = slices.ContainsFunc(r.services, func(m *serviceMatcher) bool { return m.hasStemInTitle(w) })
	docFrequency := r.matchVariants(i, func(m *serviceMatcher) []variant { return m.findVariants(w) })
	if docFrequency == 0 {
		docFrequency = r.matchVariants(i, func(m *serviceMatcher) []variant { return m.findTypoVariants(w) })
	}
	w.weight *= baseIDF + computeIDF(docFrequency, r.docCount)
	return docFrequency > 0
}

// detectProperNames lowers the weight of each group of capitalised words of which one is in no title. Such a group is
// an argument value, and says little about the operation.
func (r *ranking) detectProperNames() {
	hasUserName := false
	for i := range r.words {
		w := &r.words[i]
		isUntitledInGroup := func(other queryWord) bool { return other.nameGroup == w.nameGroup && !other.isInTitle }
		if w.nameGroup != 0 && slices.ContainsFunc(r.words, isUntitledInGroup) {
			w.weight *= properNameWeight
			r.hasProperName, hasUserName = true, hasUserName || w.isUserName
		}
	}
	r.prefersLookup = r.hasProperName && r.words[0].action != actionList && r.words[0].clauseAction&writeActions == 0
	who := newQueryWord("who")
	hasWord := func(test func(queryWord) bool) bool { return slices.ContainsFunc(r.words, test) }
	if hasUserName && r.prefersLookup && hasWord(func(w queryWord) bool { return w.isInTitle }) &&
		!hasWord(func(w queryWord) bool { return w.key == who.key }) {
		r.words = append(r.words, who)
		r.weighWord(len(r.words) - 1)
	}
}

// matchVariants sets each service's variants of a word, and estimates how many documents have one.
func (r *ranking) matchVariants(wordIndex int, findVariants func(*serviceMatcher) []variant) (docFrequency float32) {
	for _, m := range r.services {
		m.variants[wordIndex] = findVariants(m)
		var maxFrequency float32
		for _, v := range m.variants[wordIndex] {
			maxFrequency = max(maxFrequency, min(v.weight, 1)*float32(len(m.getPostings(v.term))))
		}
		docFrequency += maxFrequency
	}
	return docFrequency
}
