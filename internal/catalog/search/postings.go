package search

import (
	"math"
	"math/bits"
	"slices"
	"strings"
)

// BM25's constants, for the one field whose length varies much. A word seldom
// repeats there, so one occurrence counts for more than is usual.
const (
	bm25K1 = 0.5
	bm25B  = 0.75
)

// buildPostings inverts each document's occurrences into each term's postings.
func (b *builder) buildPostings() {
	b.starts = make([]int32, len(b.keys)+1)
	titleFrequencies := make([]int, len(b.keys))
	var totalDetailLength float32
	for _, occurrences := range b.finished {
		for _, entry := range occurrences {
			b.starts[entry.term+1]++
			if entry.fields&^detailField != 0 {
				titleFrequencies[entry.term]++
			}
		}
		totalDetailLength += getDetailLength(occurrences)
	}
	idfs := make([]float32, len(b.keys))
	for term := range b.keys {
		b.starts[term+1] += b.starts[term]
		idfs[term] = computeIDF(float32(titleFrequencies[term]), len(b.docs))
	}

	b.postings = make([]posting, b.starts[len(b.keys)])
	nextOffsets := slices.Clone(b.starts)
	bigrams := b.bigrams
	var postings []posting
	for doc, occurrences := range b.finished {
		length := getDetailLength(occurrences) * float32(len(b.docs)) / max(totalDetailLength, 1)
		postings = b.appendPostings(postings[:0], int32(doc), idfs, length)
		for ; len(bigrams) > 0 && int(bigrams[0].doc) == doc; bigrams = bigrams[1:] {
			j := bigrams[0]
			for title := range titleCount {
				both := min(int(postings[j.first].share[title])+int(postings[j.second].share[title]), fixedPointScale)
				postings[j.joined].share[title] = max(postings[j.joined].share[title], uint8(both))
			}
		}
		for i, entry := range occurrences {
			b.postings[nextOffsets[entry.term]] = postings[i]
			nextOffsets[entry.term]++
		}
	}

	for i := range b.vocabulary {
		b.vocabulary[i].isInTitle = titleFrequencies[b.vocabulary[i].term] > 0
	}
	slices.SortFunc(b.vocabulary, func(a, b wordForm) int { return strings.Compare(a.text, b.text) })
}

// appendPostings appends a posting for each of doc's terms. length is that of its detailField, divided by the mean.
func (b *builder) appendPostings(postings []posting, doc int32, idfs []float32, length float32) []posting {
	var totals [titleCount]float32
	for _, entry := range b.finished[doc] {
		for title, emphasis := range entry.emphasis {
			totals[title] += float32(emphasis) * idfs[entry.term]
		}
	}
	for _, total := range totals {
		if total > 0 {
			b.docs[doc].titleCount++
		}
	}
	for _, entry := range b.finished[doc] {
		p := posting{doc: doc, weight: uint8(entry.computeWeight(length)*fixedPointScale + 0.5)}
		for title, emphasis := range entry.emphasis {
			if emphasis > 0 {
				p.share[title] = uint8(float32(emphasis) * idfs[entry.term] / totals[title] * fixedPointScale)
			}
		}
		postings = append(postings, p)
	}
	return postings
}

// computeWeight returns the weight of the term's best field, plus a fraction of each other field's.
func (entry occurrence) computeWeight(length float32) float32 {
	count := float32(entry.count)
	detail := detailWeight * count / (count + bm25K1*(1-bm25B+bm25B*length))
	weights := [...]float32{nameWeight, familyWeight, tagsWeight, summaryWeight, pathWeight, contentWeight, detail}
	var sum float32
	for fields, share := entry.fields, float32(1); fields != 0; fields, share = fields&(fields-1), extraFieldWeight {
		sum += share * weights[bits.TrailingZeros8(uint8(fields))]
	}
	return sum
}

func getDetailLength(occurrences []occurrence) float32 {
	length := 0
	for _, entry := range occurrences {
		length += int(entry.count)
	}
	return float32(length)
}

// computeIDF returns BM25's inverse document frequency, which is always positive.
func computeIDF(docFrequency float32, docCount int) float32 {
	return float32(math.Log(1 + (float64(docCount)-float64(docFrequency)+0.5)/(float64(docFrequency)+0.5)))
}
