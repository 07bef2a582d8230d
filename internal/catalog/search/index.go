package search

import (
	"sync/atomic"

	"harbor/internal/catalog"
)

// index is one service's inverted index. Its documents are the service's
// operations, then its skills, then its entries, and last its own description.
type index struct {
	service *catalog.Service
	// family is the family key of the service's name.
	family string
	docs   []document

	// terms maps a key to its term id. A key is a folded word, a bigram, or a prefixed exact name.
	terms map[string]int32
	// Term t is in postings[starts[t]:starts[t+1]], in the order of documents.
	starts   []int32
	postings []posting
	// vocabulary has every form of every word, sorted.
	vocabulary []wordForm
	// producers lists, for each resource type, the operations that return its ids.
	producers map[string][]idProducer
}

// Prefixes of the keys that only a whole query can match. No word contains either.
const (
	nameKeyPrefix   = "="
	familyKeyPrefix = "@"
)

type document struct {
	action     action
	deprecated bool
	// isParameterless marks a read that requires no argument.
	isParameterless bool
	// titleCount counts the titles that have any words.
	titleCount uint8
	// details is built when the document is first a hit.
	details atomic.Pointer[hitDetails]
}

// Titles are the short fields that identify a document.
const (
	nameTitle = iota
	pathTitle
	summaryTitle
	titleCount
)

// posting records that a document has a term. Its fractions are fixed-point.
type posting struct {
	doc    int32
	weight uint8
	// share is how much of each title the term makes up.
	share [titleCount]uint8
}

// fixedPointScale represents 1.0 in a posting.
const fixedPointScale = 160

func getIndex(s *catalog.Service) *index { return catalog.GetDerived(s, buildIndex) }

func (x *index) getPostings(term int32) []posting {
	return x.postings[x.starts[term]:x.starts[term+1]]
}

// findPostings returns the postings of a key, if it has any.
func (x *index) findPostings(key string) []posting {
	if term, ok := x.terms[key]; ok {
		return x.getPostings(term)
	}
	return nil
}

// getOperation returns the operation that doc represents, or nil.
func (x *index) getOperation(doc int32) *catalog.Operation {
	if int(doc) < len(x.service.Operations) {
		return x.service.Operations[doc]
	}
	return nil
}

// getUsedOperation returns the operation that doc is, or that doc describes a use of, or nil.
func (x *index) getUsedOperation(doc int32) *catalog.Operation {
	s := x.service
	switch offset := int(doc) - len(s.Operations); {
	case offset < 0:
		return s.Operations[doc]
	case offset < len(s.Skills):
		return s.Skills[offset].Operation
	case offset < len(s.Skills)+len(s.Entries):
		return s.Entries[offset-len(s.Skills)].Operation
	}
	return nil
}

// getServiceDoc returns the document of the service's own description.
func (x *index) getServiceDoc() int32 { return int32(len(x.docs) - 1) }
