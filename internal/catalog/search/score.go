package search

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// A tier outranks any score.
type tier uint8

const (
	tierWords tier = iota
	tierFamily
	// tierCaselessName matches a name in another case, and tierLocalName one without its service.
	tierCaselessName
	tierLocalName
	tierFullName
)

// candidate is a document that may become a hit.
type candidate struct {
	*serviceMatcher
	doc   int32
	tier  tier
	score float32
	// factor multiplies the sum of its word scores.
	factor float32
}

// compareCandidates sorts the best candidate first.
func compareCandidates(a, b candidate) int {
	return cmp.Or(cmp.Compare(b.tier, a.tier), cmp.Compare(b.score, a.score))
}

// topCandidates keeps the best candidates, sorted. Ties keep their insertion order.
type topCandidates struct {
	capacity int
	best     []candidate
}

func (s *topCandidates) addCandidate(c candidate) {
	isFull := len(s.best) == s.capacity
	if isFull && compareCandidates(c, s.best[s.capacity-1]) >= 0 || c.isHidden(c.doc) {
		return
	}
	position, _ := slices.BinarySearchFunc(s.best, c,
		func(kept, c candidate) int { return cmp.Or(compareCandidates(kept, c), -1) })
	if isFull {
		s.best = s.best[:s.capacity-1]
	}
	s.best = slices.Insert(s.best, position, c)
}

// accumulator sums one document's score. A word counts once, by its best variant.
type accumulator struct {
	sum, last float32
	coverage  [titleCount]uint16
	lastShare [titleCount]uint8
	// lastWord is the index, plus one, of the word that last and lastShare are for.
	lastWord uint8
	tier     tier
}

var accumulatorPool = sync.Pool{New: func() any { return new([]accumulator) }}

// scoreService adds each matching document of m to top. It returns the service's own document if that matches.
func (r *ranking) scoreService(m *serviceMatcher, top *topCandidates) (serviceCandidate candidate) {
	pooled := accumulatorPool.Get().(*[]accumulator)
	*pooled = slices.Grow((*pooled)[:0], len(m.docs))
	accumulators := (*pooled)[:len(m.docs)]

	r.markExactMatches(m, accumulators)
	for i := range r.words {
		for _, v := range m.variants[i] {
			r.accumulateVariant(m, accumulators, i, v)
		}
	}
	for doc := range accumulators {
		t := &accumulators[doc]
		if t.lastWord == 0 && t.tier == tierWords {
			continue
		}
		c := candidate{serviceMatcher: m, doc: int32(doc), tier: t.tier, factor: r.computeScoreFactor(&m.docs[doc], t)}
		c.score = t.sum * c.factor
		*t = accumulator{}
		if c.doc == m.getServiceDoc() {
			serviceCandidate = c
		} else {
			top.addCandidate(c)
		}
	}
	accumulatorPool.Put(pooled) // Every accumulator is zero again.
	return serviceCandidate
}

func (r *ranking) accumulateVariant(m *serviceMatcher, accumulators []accumulator, wordIndex int, v variant) {
	w := &r.words[wordIndex]
	wordNumber, coverageFactor := uint8(wordIndex+1), min(v.weight, 1)/v.span
	for _, p := range m.getPostings(v.term) {
		t := &accumulators[p.doc]
		if t.lastWord != wordNumber {
			t.lastWord, t.last, t.lastShare = wordNumber, 0, [titleCount]uint8{}
		}
		if score := w.scorePosting(v, p, m.docs[p.doc].action); score > t.last {
			t.sum += score - t.last
			t.last = score
		}
		// A phrase adds coverage only if its words have not matched separately.
		if p.share == [titleCount]uint8{} || v.span > 1 && t.lastShare != [titleCount]uint8{} {
			continue
		}
		for title, fullShare := range p.share {
			if share := uint8(float32(fullShare) * coverageFactor); share > t.lastShare[title] {
				t.coverage[title] += uint16(share - t.lastShare[title])
				t.lastShare[title] = share
			}
		}
	}
}

// scorePosting returns the contribution of w to a document that has the variant v.
func (w *queryWord) scorePosting(v variant, p posting, actual action) float32 {
	return w.weight * v.weight * float32(p.weight) / fixedPointScale * actual.getMatchFactor(w.clauseAction)
}

func (r *ranking) computeScoreFactor(doc *document, t *accumulator) float32 {
	// A one-word query ranks by field weight, so summary coverage is ignored.
	if len(r.words) == 1 {
		t.coverage[summaryTitle] = 0
	}
	var sum, best uint16
	for _, coverage := range t.coverage {
		sum += min(coverage, fixedPointScale)
		best = max(best, min(coverage, fixedPointScale))
	}
	// The best-covered title dominates, and the mean breaks ties.
	coverage := (float32(best) + float32(sum)/float32(max(doc.titleCount, 1))) / (2 * fixedPointScale)
	factor := 1 + coverageBonus*coverage
	if r.prefersLookup {
		factor *= r.getLookupFactor(doc)
	}
	if doc.deprecated {
		factor *= deprecatedFactor
	}
	return factor
}

// getLookupFactor boosts the operations that can resolve a proper name in the query to an id.
func (r *ranking) getLookupFactor(doc *document) float32 {
	switch {
	case r.hasProperName && doc.action&actionLookup != 0:
		return lookupFactor
	case r.hasProperName && doc.isParameterless:
		return parameterlessFactor
	}
	return 1
}

// markExactMatches sets the tier of the documents whose name or family equals the query.
func (r *ranking) markExactMatches(m *serviceMatcher, accumulators []accumulator) {
	for _, p := range m.findPostings(r.familyKey) {
		accumulators[p.doc].tier = tierFamily
	}
	markMatches := func(key, original string, exact tier) {
		for _, p := range m.findPostings(key) {
			accumulators[p.doc].tier = max(accumulators[p.doc].tier, tierCaselessName)
			if m.matchesNameExactly(p.doc, original) {
				accumulators[p.doc].tier = exact
			}
		}
	}
	markMatches(r.nameKey, r.query, tierLocalName)
	if _, name, ok := strings.Cut(r.query, "."); ok && r.serviceKey == m.family {
		markMatches(nameKeyPrefix+normalizeWord(name), name, tierFullName)
	}
}
