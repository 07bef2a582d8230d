package search

// Weights of a word, by the best field that has it.
const (
	nameWeight    = 1.0
	familyWeight  = 0.95
	tagsWeight    = 0.9
	summaryWeight = 0.85
	pathWeight    = 0.8
	// contentWeight is for what a result wraps, such as the "orders" of {orders, next}.
	contentWeight = 0.7
	// detailWeight is the maximum for descriptions, arguments and results.
	detailWeight = 0.65
	// extraFieldWeight is the share that each further field adds.
	extraFieldWeight = 0.08
)

// Weights of a term, by how it matches the query word.
const (
	phraseWeight       = 1.2
	stemWeight         = 0.75
	typoWeight         = 0.75
	abbreviationWeight = 0.7
	synonymWeight      = 0.6
	prefixWeight       = 0.6
)

// Weights of a query word, by its role in the query.
const (
	genericVerbWeight = 0.25
	properNameWeight  = 0.2
	// baseIDF is added to each word's IDF: in a short query even a frequent word is significant.
	baseIDF = 1.0
)

// Factors on a word's score when the document's action differs from the requested one.
const (
	noActionFactor         = 0.9
	unrequestedWriteFactor = 0.85
	otherReadFactor        = 0.8
	commandFactor          = 0.8
	otherWriteFactor       = 0.6
	mismatchFactor         = 0.5
)

// Factors on a whole score.
const (
	// coverageBonus is added in full when the query matches every word of the titles.
	coverageBonus    = 1.3
	deprecatedFactor = 0.7
	// When the query has a proper name, lookupFactor boosts operations that search, and parameterlessFactor demotes
	// reads that cannot take the name.
	lookupFactor        = 1.8
	parameterlessFactor = 0.5
)

// Effects of a selected hit on the remaining candidates.
const (
	// matchedWordDecay scales a query word's weight after a hit that matches it.
	matchedWordDecay = 0.65
	// producerScoreShare is the fraction of a hit's score that its ID producers inherit.
	producerScoreShare = 0.5
	// producerBaseShare sets how much of the query a producer must match to displace one with higher confidence.
	producerBaseShare = 0.3
)
