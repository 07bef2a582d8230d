package search

import (
	"cmp"
	"slices"
)

// poolEntry is a candidate during hit selection.
type poolEntry struct {
	candidate
	// wordScores is the contribution of each query word to the score.
	wordScores []float32
	// minScore is the score inherited from a hit that depends on this operation.
	minScore   float32
	isSelected bool
}

// selectHits selects hits one at a time. After each, the words that it matches lose weight, so that a query with
// several parts gets a hit for each, and its ID producers move up behind it.
func (r *ranking) selectHits(best []candidate, limit int) []Hit {
	pool := make([]poolEntry, len(best))
	wordScores := make([]float32, len(best)*len(r.words))
	for i, c := range best {
		pool[i] = poolEntry{candidate: c, wordScores: wordScores[i*len(r.words):][:len(r.words)]}
		r.computeWordScores(c, pool[i].wordScores)
	}
	wordWeights := slices.Repeat([]float32{1}, len(r.words))

	hits := []Hit{}
	for len(hits) < limit {
		poolIndex, rescored := findBestEntry(pool, wordWeights)
		if poolIndex < 0 {
			break
		}
		pool[poolIndex].isSelected = true
		c := pool[poolIndex]
		c.score = rescored.score
		for i, score := range c.wordScores {
			wordWeights[i] *= 1 - (1-matchedWordDecay)*min(score/r.words[i].weight, 1)
		}
		hit := c.buildHit(c.doc, rescored.score+tierPoints*float32(rescored.tier))
		for _, producers := range c.getHitDetails(c.doc).producers {
			if s, ok := r.selectProducer(c, producers, pool); ok {
				if name := c.getFullName(s.doc); !slices.Contains(hit.Needs, name) {
					hit.Needs = append(hit.Needs, name)
					pool = raiseMinScore(pool, c.serviceMatcher, s.doc,
						rescored.score*min(producerScoreShare*s.confidence, 1))
				}
			}
		}
		hits = append(hits, hit)
	}
	return hits
}

// tierPoints is added to a hit's score for each tier.
const tierPoints = 100

// computeWordScores fills wordScores with the contribution of each query word to c.
func (r *ranking) computeWordScores(c candidate, wordScores []float32) {
	compareDoc := func(p posting, doc int32) int { return cmp.Compare(p.doc, doc) }
	for i := range r.words {
		for _, v := range c.variants[i] {
			postings := c.getPostings(v.term)
			if position, ok := slices.BinarySearchFunc(postings, c.doc, compareDoc); ok {
				wordScores[i] = max(wordScores[i], r.words[i].scorePosting(v, postings[position], c.docs[c.doc].action))
			}
		}
	}
}

// findBestEntry returns the best unselected entry under wordWeights, or the index -1.
func findBestEntry(pool []poolEntry, wordWeights []float32) (poolIndex int, best candidate) {
	poolIndex = -1
	for i := range pool {
		if pool[i].isSelected {
			continue
		}
		var sum float32
		for word, score := range pool[i].wordScores {
			sum += score * wordWeights[word]
		}
		rescored := pool[i].candidate
		rescored.score = max(sum*rescored.factor, pool[i].minScore)
		if poolIndex < 0 || compareCandidates(rescored, best) < 0 {
			poolIndex, best = i, rescored
		}
	}
	return poolIndex, best
}

func findPoolIndex(pool []poolEntry, m *serviceMatcher, doc int32) int {
	for i := range pool {
		if pool[i].doc == doc && pool[i].serviceMatcher == m {
			return i
		}
	}
	return -1
}

// selectProducer returns the visible producer with the highest confidence. It prefers one that matches query words that
// hit does not.
func (r *ranking) selectProducer(hit poolEntry, producers []idProducer, pool []poolEntry) (chosen idProducer, ok bool) {
	var best float32
	for _, s := range producers {
		s.confidence *= r.getLookupFactor(&hit.docs[s.doc])
		priority := producerBaseShare * hit.score / max(hit.factor, 1)
		if poolIndex := findPoolIndex(pool, hit.serviceMatcher, s.doc); poolIndex >= 0 && hit.wordScores != nil {
			for word, score := range pool[poolIndex].wordScores {
				if hit.wordScores[word] == 0 && !r.words[word].isGenericVerb {
					priority += score
				}
			}
		}
		if priority *= s.confidence; (!ok || priority > best) && !hit.isHidden(s.doc) {
			chosen, best, ok = s, priority, true
		}
	}
	return chosen, ok
}

// raiseMinScore raises a document's minScore to score, and adds the document to pool if it is absent.
func raiseMinScore(pool []poolEntry, m *serviceMatcher, doc int32, score float32) []poolEntry {
	poolIndex := findPoolIndex(pool, m, doc)
	if poolIndex < 0 {
		poolIndex, pool = len(pool), append(pool, poolEntry{serviceMatcher: m, doc: doc})
	}
	pool[poolIndex].minScore = max(pool[poolIndex].minScore, score)
	return pool
}
